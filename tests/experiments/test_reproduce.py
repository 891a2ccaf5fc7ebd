import csv
from collections import Counter

import numpy as np
import pytest
from doubles import HashEncoder, RuleReader
from msgspec import structs

from aec.agents.parts import Parts
from aec.envs.babyai import PAPER_TASKS
from aec.experiments import neighbours, protocol, reproduce
from aec.experiments.sweep.job import perform
from aec.experiments.sweep.results import memory_path, write_records
from aec.experiments.sweep.runner import check_runs
from aec.reports.report import write_report


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8-sig") as file:
        return {row[0]: row[1:] for row in csv.reader(file)}


def test_the_full_protocol_is_the_papers():
    runs = protocol.plan(protocol.FULL, 3, list(protocol.STUDIES))
    assert len({run.key for run in runs}) == len(runs)
    keys = {run.key for run in runs if run.episodes == 100 and protocol.NEW_WORDS in run.tests}
    published = [f"{agent} (published)" for agent in ("mfec", "drrn", "em-drrn", "necsa-drrn")]
    for label in ("random", "aec-small", "aec-plus", "glam", *published):
        assert {(label, task, 70_000, seed) for task in PAPER_TASKS for seed in range(3)} <= keys
    assert any("1.7B" in run.label for run in runs)
    assert [run.seed for run in runs] == sorted(run.seed for run in runs)


def test_a_server_adds_the_papers_agent_and_full_size_prompting():
    server = protocol.Server("http://localhost:8000/v1", ("org/large", "org/small"))
    served = [
        run for run in protocol.plan(protocol.FULL, 1, list(protocol.STUDIES), server) if "base_url" in run.options
    ]
    assert {"aec", "aec (no augmenter)", "aec (with small)", "tot (with large)"} <= {run.label for run in served}
    assert {run.episodes for run in served} == {100}


def test_the_quick_protocol_is_valid_and_leaves_out_the_largest_model():
    pytest.importorskip("torch")
    runs = protocol.plan(protocol.QUICK, 1, list(protocol.STUDIES))
    check_runs(runs)
    assert not any("1.7B" in str(run.options) for run in runs)


def test_the_command_reports_what_was_run_and_says_what_was_not(run, tmp_path):
    command = ("reproduce", "--out", "out", "--agent", "random", "--workers", 1)
    done = run(*command, "--quick")
    assert done.returncode == 0, done.stderr
    assert "not the full protocol" in done.stdout
    assert "not the full protocol" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    rows = table(tmp_path / "out", "table-1-seen")
    assert 0.1 < float(rows["random"][2]) < 0.7
    assert rows["glam"][2:] == ["not run"] * 5
    assert rows["AEC (the paper)"][2] == "0.84 ± 0.02"
    full = run(*command)
    assert (full.returncode, "holds a quick reproduction" in full.stderr) == (2, True)
    assert run("reproduce", "--out", "other", "--model", "large").returncode == 2
    assert not (tmp_path / "other").exists()


def test_each_evaluation_lands_in_its_own_cell(monkeypatch, tmp_path):
    monkeypatch.setattr(Parts, "reader", RuleReader())
    monkeypatch.setattr(Parts, "encoder", HashEncoder())
    size = structs.replace(protocol.QUICK, frames=120, ablation_frames=100, episodes=5, checkpoint_episodes=2)
    runs = protocol.plan(size, 1, ["learning", "transfer", "ablations"])
    records = []
    for run in (run for run in runs if run.agent == "aec-small" and run.task in protocol.TRANSFER_TASKS):
        record, memory = perform(run)
        assert record.error is None
        # Each evaluation gets a score of its own, by which the tables can be traced back.
        scored = [
            structs.replace(each, result=structs.replace(each.result, success=(len(records) * 11 + number) % 100 / 100))
            for number, each in enumerate(record.evaluations)
        ]
        records.append(structs.replace(record, evaluations=tuple(scored)))
        if memory:
            (tmp_path / "memories").mkdir()
            memory_path(tmp_path, run).write_bytes(memory)
    write_records(tmp_path / "results.jsonl", records)
    reproduce.write_extras(
        tmp_path, reproduce.with_neighbours(reproduce.open_extras(tmp_path, size), records, tmp_path)
    )
    write_report(tmp_path)

    def score(label, task, test, env):
        [record] = [record for record in records if (record.run.label, record.run.task) == (label, task)]
        return f"{[e for e in record.evaluations if (e.test, e.env) == (test, env)][-1].result.success:.2f}"

    go, pick = protocol.TRANSFER_TASKS
    cells = [("other task", go), ("standard", pick), ("other task, new words", go), ("new words", pick)]
    assert table(tmp_path, "table-2")["aec-small: PickupLocal"][2:] == [score("aec-small", pick, *at) for at in cells]
    assert table(tmp_path, "table-2")["aec-small: raw states"][5] == score("aec-small (raw states)", pick, *cells[3])
    assert table(tmp_path, "table-1-new")["aec-small"][2:4] == [score("aec-small", go, "new words", go), "not run"]
    always = table(tmp_path, "retrieval")["aec-small, recall at every step"][3]
    assert always.startswith(score("aec-small", pick, "recall at every step", pick))
    label = "aec-small (no augmenter)"
    assert table(tmp_path, "ablations")[label][4] == score(label, pick, "standard", pick)
    assert table(tmp_path, "thresholds")["aec-small"][2:4] == ["not reached", "not run"]
    agreements = table(tmp_path, "neighbours")
    assert float(agreements["aec-small's abstraction"][-1]) > float(agreements["raw text"][-1])
    assert {path.stem for path in (tmp_path / "figures").iterdir()} >= {f"figure-{n}" for n in (2, 3, 4, 5)}


def test_states_are_balanced_and_from_different_episodes():
    states = neighbours.sample_states(0)
    assert Counter(state.action for state in states) == dict.fromkeys(neighbours.ACTIONS, 100)
    assert len({id(state.recording) for state in states}) == 300


def test_agreement_on_a_worked_example(monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_K", 2)
    angles = np.radians([0, 10, 25, 90])
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1) * [[1], [5], [1], [2]]
    # The nearest two of each point have the labels ab, ab, aa and ba.
    assert neighbours.agreement(vectors, "aabb") == pytest.approx((3 / 4, 3 / 8))

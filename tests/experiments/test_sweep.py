import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from doubles import HashEncoder, RuleReader
from msgspec import structs

import aec
from aec import InputError
from aec.agents.parts import Parts
from aec.experiments.scripted.answers import answer
from aec.experiments.scripted.http import serve
from aec.experiments.sweep.job import perform
from aec.experiments.sweep.plan import Run, Trial, read_plan
from aec.experiments.sweep.results import read_records
from aec.experiments.sweep.runner import sweep

SWEEP = """
agents = ["random", "mfec"]
envs = ["GoToObjS4", ["PickupDist", "GoToLocal"]]
seeds = 2
frames = 120
episodes = 4
checkpoints = [0, 50]
keep_memory = true

[[tests]]
name = "new words"
env_args = { words = "new" }
"""
COINS = """
agents = ["random"]
envs = ["sweep_envs:Coin-v0"]
frames = 5
episodes = 3
[[grids]]
variant = "first"
[[grids]]
variant = "faulty"
env_args = {{ fault = "{}", unless = "mended" }}
[[grids]]
variant = "last"
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        shutil.copy(Path(__file__).with_name("sweep_envs.py"), tmp_path)
        (tmp_path / "s.toml").write_bytes(text.encode())
        return tmp_path / "s.toml"

    return write


def untimed(folder):
    def drop_times(fields):
        return {name: value for name, value in fields.items() if not name.endswith("seconds")}

    return [json.loads(line, object_hook=drop_times) for line in (folder / "results.jsonl").read_text().splitlines()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def test_results_are_whole_and_the_same_for_any_number_of_workers(write, run, tmp_path):
    write(SWEEP)
    for workers in (1, 3):
        done = run("sweep", "s.toml", "--workers", workers, "--out", workers, "--json")
        assert json.loads(done.stdout) == {"runs": 8, "failed": 0, "results": f"{workers}/results.jsonl"}
    lines = untimed(tmp_path / "1")
    assert lines == untimed(tmp_path / "3")
    line = lines[0]
    assert line["run"]["agent"] == "mfec"
    assert line["settings"]["max_steps"] == 2000
    assert {"aec", "python", "minigrid"} <= line["versions"].keys()
    assert sum(episode["steps"] for episode in line["training"]["outcomes"]) == 120
    evaluations = [(each["test"], each["trained"], len(each["result"]["outcomes"])) for each in line["evaluations"]]
    assert evaluations == [("standard", 0, 4), ("standard", 50, 4), ("standard", 120, 4), ("new words", 120, 4)]
    assert len(list((tmp_path / "1/memories").iterdir())) == 8


def test_a_real_ray_gives_the_results_of_local_processes(write, run, tmp_path):
    pytest.importorskip("ray")
    write(SWEEP.replace("seeds = 2", "seeds = 1"))
    on_ray = run("sweep", "s.toml", "--ray", "local", "--out", "ray")
    assert on_ray.returncode == 0, on_ray.stderr
    run("sweep", "s.toml", "--out", "local", "--workers", 1)
    assert untimed(tmp_path / "ray") == untimed(tmp_path / "local")
    assert len(list((tmp_path / "ray/memories").iterdir())) == 4


def test_an_address_without_ray_is_refused_at_once(write, tmp_path):
    pytest.importorskip("ray")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach Ray"):
            sweep(read_plan(write(SWEEP)), tmp_path / "out", ray=f"127.0.0.1:{unanswered.getsockname()[1]}")
    assert not (tmp_path / "out").exists()


def test_checkpoints_and_tests_leave_training_as_the_api_gives_it(monkeypatch):
    monkeypatch.setattr(Parts, "reader", RuleReader())
    monkeypatch.setattr(Parts, "encoder", HashEncoder())
    tests = (Trial("empty", empty=True), Trial("elsewhere", envs=("GoToObj",), episodes=3))
    run = Run(
        agent="aec-plus", envs=("GoToLocal",), seed=4, frames=300, episodes=10, checkpoints=(0, 7, 90), tests=tests
    )
    record, _ = perform(run)
    assert record.error is None
    agent = aec.Agent()
    untrained = aec.evaluate(agent, "GoToLocal", 10, seed=4).outcomes
    assert record.training.outcomes == agent.learn("GoToLocal", 300, seed=4).outcomes
    found = {(each.test, each.trained): each.result for each in record.evaluations}
    assert found["standard", 300].outcomes == aec.evaluate(agent, "GoToLocal", 10, seed=4).outcomes
    assert found["empty", 0].outcomes == untrained
    assert found["elsewhere", 300].episodes == 3
    assert found["standard", 0].success < found["standard", 300].success == 1


@pytest.mark.parametrize(("fault", "error"), [("raise", "KeyError"), ("die", "died with status 7")])
def test_a_failed_run_stops_no_other_and_is_tried_again(write, run, tmp_path, fault, error):
    write(COINS.format(fault))
    done = run("sweep", "s.toml", "--workers", 1)
    assert done.returncode == 1
    assert error in done.stderr
    assert "chatter" not in done.stdout
    path = tmp_path / "s-results/results.jsonl"
    before = read_records(path)
    assert {record.run.variant for record in before if not record.error} == {"first", "last"}
    (tmp_path / "mended").touch()
    assert run("sweep", "s.toml", "--workers", 1).returncode == 0
    after = read_records(path)
    assert [record.error for record in after] == [None] * 3
    assert after[1:] == before[1:]


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_sweep_leaves_no_worker_and_resumes(write, run, tmp_path, stop, status):
    write(COINS.format("hang"))
    command = [sys.executable, "-m", "aec", "sweep", "s.toml", "--workers", "1"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        wait_until((tmp_path / "hanging").exists)
        second = run("sweep", "s.toml")
        os.kill(process.pid, stop)
    assert (second.returncode, process.returncode) == (2, status)
    assert "Another sweep" in second.stderr
    wait_until(lambda: not is_running((tmp_path / "hanging").read_text()))
    path = tmp_path / "s-results/results.jsonl"
    [first] = read_records(path)
    path.write_bytes(path.read_bytes() + path.read_bytes()[:200])
    (tmp_path / "mended").touch()
    assert run("sweep", "s.toml", "--workers", 1).returncode == 0
    assert first in read_records(path)
    assert len(path.read_text().splitlines()) == 3


BASE = 'agents = ["random"]\nenvs = ["GoToLocal"]\nframes = 10\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "seedz = 3", "Did you mean 'seeds'"),
        (BASE + "[[grids]]\n[[grids]]\nframe = 3", "Grid 2: .*Did you mean 'frames'"),
        (BASE + '[[tests]]\nname = "a"\nenv_arg = {}', "Did you mean 'env_args'"),
        (BASE + '[[grids]]\n[[grids]]\nagents = ["aec-pls"]', "Did you mean 'aec-plus'"),
        (BASE + '[[grids]]\n[[grids]]\nenvs = [["GoToLocal", "FindOb"]]', "Did you mean 'FindObj'"),
        (BASE + '[[tests]]\nname = "a"\nenv_args = { words = "old" }', "test 'a'.*invented"),
        (BASE + "[options]\nmax_step = 3", "Did you mean 'max_steps'"),
        (BASE + '[options]\nmemory = "mine.db"', "sets 'memory' itself"),
        (BASE + "checkpoints = [11]", "beyond"),
        (BASE + "seeds = [1, 1]", "listed twice"),
        (BASE + "seeds = 0", "seeds"),
        (BASE + "seeds = 1_000_000_000_000", "at most 100,000"),
        (BASE + 'episodes = "ten"', "episodes"),
        (BASE + '[[tests]]\nname = "standard"', "name of its own"),
        (BASE + "[grids]\nframes = 1", r"\[\[grids\]\]"),
        (BASE + "seeds = [", "s.toml"),
        ("", "missing required field"),
    ],
)
def test_a_wrong_file_is_refused_before_anything_is_written(write, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        sweep(read_plan(write(text)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_is_the_same_sweep(write):
    assert read_plan(write("\ufeff" + SWEEP.replace("\n", "\r\n"))) == read_plan(write(SWEEP))


def test_grids_override_the_top_level_and_merge_its_tables(write):
    text = BASE + 'env_args = { words = "new" }\n[[grids]]\nframes = 20\nseeds = [7]\nenv_args = { lost = 0.1 }'
    [only] = read_plan(write(text))
    assert (only.frames, only.seed, only.env_args) == (20, 7, {"words": "new", "lost": 0.1})


def test_results_are_never_mixed_or_replaced(write, tmp_path):
    path = tmp_path / "out/results.jsonl"
    sweep(read_plan(write(BASE + "episodes = 1")), path.parent)
    stored = path.read_bytes()
    with pytest.raises(InputError, match="with other episodes"):
        sweep(read_plan(write(BASE + "episodes = 2")), path.parent)
    assert path.read_bytes() == stored
    newer = stored.replace(b'"format_version":2', b'"format_version":3')
    for content, message in [(newer, "newer aec"), (b"my notes", "line 1"), (stored + b'{"a": 1}', "line 2")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            sweep(read_plan(write(BASE)), path.parent)
        assert path.read_bytes() == content


def test_a_preset_is_recorded_as_it_ran_and_corrected_in_results_of_format_1(tmp_path):
    stored = Path(__file__).with_name("published-format-1.jsonl")
    [old] = read_records(stored)
    new, _ = perform(structs.replace(old.run, frames=0, checkpoints=(), episodes=1, tests=()))
    assert (new.settings["neighbours"], new.settings["discount"]) == (11, 1.0)
    assert old.settings.items() <= new.settings.items()
    # An option that the sweep set was recorded rightly, and stays.
    line = json.loads(stored.read_text())
    line["run"]["options"]["neighbours"] = line["settings"]["neighbours"] = 3
    (tmp_path / "results.jsonl").write_text(json.dumps(line))
    assert read_records(tmp_path / "results.jsonl")[0].settings == old.settings | {"neighbours": 3}


def test_a_run_from_a_cold_cache_pays_for_every_reply():
    with serve(answer) as url:
        options = {"base_url": url, "model": "m", "max_steps": 2}
        run = Run(agent="react", envs=("GoToLocal",), seed=0, frames=0, episodes=1, options=options)
        runs = [run, structs.replace(run, cold_cache=True), run]
        assert [perform(each)[0].evaluations[0].result.model_calls for each in runs] == [2, 2, 0]

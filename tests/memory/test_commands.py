import json
import os
import shutil
import sqlite3
from contextlib import closing
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from doubles import HashEncoder, RuleReader
from episodes import played

import aec
from aec.core.settings import DEFAULT_ENCODER
from aec.envs import make
from aec.envs.babyai.expert import expert_recording
from aec.language.encoder import SentenceEncoder
from aec.memory import AgentMemory, Evidence, Identity, Step, derived
from aec.memory.recordings import read_recordings, recording_line

IDENTITY = Identity("aec-plus", "a-model", HashEncoder.name)
DEMO = {"mission": "eat", "text": "a pie", "actions": ["eat", "wait"], "steps": [{"action": "eat", "text": ""}]}


def write(name, *things, identity=IDENTITY, encoder=None):
    """A memory with one episode for each thing."""
    with closing(AgentMemory(Path(name), identity, encoder or HashEncoder())) as memory:
        for thing in things:
            evidence = [
                Evidence("effect", f"facing a {thing}", "push", outcomes={"it opens": 4, "nothing": 1}),
                Evidence("value", "at the start", "walk", returns=(len(thing) / 10,)),
            ]
            steps = [Step("at the start", "walk", 0, f"facing a {thing}"), Step(f"facing a {thing}", "push", 1, "out")]
            memory.commit(played(thing, 2), evidence=evidence, steps=steps)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_stats_show_and_check_leave_the_file_as_it_was(memory):
    write("m.db", "door", "g\x1b[2Jate")
    before = folder()
    stats = memory("stats", "m.db", "--json")
    assert [stats[name] for name in ("entries", "episodes", "frames", "format_version")] == [3, 2, 4, 2]
    assert (stats["model"], stats["encoder"]) == ("a-model", HashEncoder.name)
    shown = memory("show", "m.db")
    assert "facing a door: push -> it opens (4 of 5 times) or nothing (1 of 5 times)" in shown
    assert "at the start: walk -> return 0.6 on average, from 0.4 to 0.8 (2 times)" in shown
    assert "\x1b" not in shown
    assert "door" not in memory("show", "m.db", "--topic", "value")
    assert "sound" in memory("check", "m.db")
    assert folder() == before


@pytest.mark.parametrize(
    "command",
    [
        "stats",
        "show",
        "check",
        "search x",
        "export --out o",
        "forget --id 1 -y",
        "merge m.db --out o",
        "distil --env GoToLocal --out o",
    ],
)
def test_a_missing_or_foreign_file_is_refused_and_nothing_is_made(memory, command):
    name, *rest = command.split()
    write("m.db", "door")
    Path("notes.txt").write_text("some notes\n" * 20)
    before = folder()
    assert "no memory at absent.db" in memory(name, "absent.db", *rest, status=2)
    assert "not an aec memory" in memory(name, "notes.txt", *rest, status=2)
    assert folder() == before


@pytest.mark.parametrize(
    "harm", ["UPDATE states SET vector = zeroblob(12)", "DELETE FROM states", "UPDATE episodes SET frames = 7"]
)
def test_check_finds_damage_that_opening_does_not(memory, harm):
    with aec.EpisodicMemory("m.db", 3) as alone:
        alone.add([[1, 2, 3]], [0], [1])
    with closing(sqlite3.connect("m.db", isolation_level=None)) as sql:
        sql.execute(harm)
    assert "damaged" in memory("check", "m.db", status=2)


def test_forget_says_what_will_go_and_then_leaves_no_trace(memory, own_cache):
    write("m.db", *(f"{'Vault' if number % 7 == 0 else 'door'} {number}" for number in range(280)))
    before = folder()
    assert "what to forget" in memory("forget", "m.db", "--yes", status=2)
    preview = memory("forget", "m.db", "--containing", "vault", status=2)
    assert "40 episodes, 40 entries and 80 stored steps" in preview
    assert "facing a Vault 0" in preview
    memory("forget", "m.db", "--containing", "vault", "--dry-run")
    assert folder() == before
    assert "Forgot 40 episodes" in memory("forget", "m.db", "--containing", "vault", "--yes")
    assert b"Vault" not in b"".join(folder().values())
    assert memory("check", "m.db", "--json")["entries"] == 241


def test_merge_adds_up_evidence_and_replaces_nothing_unasked(memory):
    write("a.db", "door", "gate")
    write("b.db", "hatch", "door")
    assert memory("merge", "a.db", "b.db", "--out", "ab.db", "--json")["frames"] == 8
    assert "facing a door: push -> it opens (8 of 10 times)" in memory("show", "ab.db")
    assert memory("predict", "ab.db", "--state", "facing a hatch", "--action", "push", "--json")["next_state"] == "out"
    before = folder()
    assert "2 episodes), and would be replaced" in memory("merge", "a.db", "b.db", "--out", "a.db", status=2)
    assert folder() == before
    memory("merge", "a.db", "b.db", "--out", "a.db", "--yes")
    assert memory("export", "a.db") == memory("export", "ab.db")
    memory("check", "a.db")


def test_merging_leaves_out_an_earlier_copy(memory):
    write("a.db", "door")
    shutil.copy("a.db", "later.db")
    write("later.db", "gate")
    memory("merge", "a.db", "later.db", "later.db", "--out", "1.db")
    assert memory("export", "1.db") == memory("export", "later.db")


@pytest.mark.parametrize("names", list(permutations(["a.db", "b.db", "c.db", "apart.db"]))[::3])
def test_forks_count_their_shared_start_once(memory, names):
    write("c.db", "door")
    write(shutil.copy("c.db", "a.db"), "gate")
    write(shutil.copy("a.db", "b.db"), "door", "hatch")
    write("a.db", "lid")
    write("c.db", "flap")
    write("apart.db", "lid", "door")
    memory("merge", *names, "--out", "all.db")
    stats = memory("stats", "all.db", "--json")
    assert (stats["episodes"], stats["frames"], stats["steps"]) == (8, 16, 16)
    entries = memory("show", "all.db", "--topic", "effect", "--json")["entries"]
    episodes = {entry["key"].removeprefix("facing a "): entry["count"] / 5 for entry in entries}
    assert episodes == {"door": 3, "gate": 1, "lid": 2, "hatch": 1, "flap": 1}
    assert max(entry["written"] for entry in entries) == 8
    assert memory("show", "all.db", "--topic", "value", "--json")["entries"][0]["count"] == 8
    memory("check", "all.db")


def test_a_fork_can_be_merged_again_after_it_has_gone_on(memory):
    write("a.db", "door")
    write(shutil.copy("a.db", "b.db"), "hatch")
    write("a.db", "gate")
    memory("merge", "a.db", "b.db", "--out", "ab.db")
    write("b.db", "flap")
    assert memory("merge", "ab.db", "b.db", "--out", "ab.db", "--yes", "--json")["episodes"] == 4
    assert {entry["count"] for entry in memory("show", "ab.db", "--topic", "effect", "--json")["entries"]} == {5}


def test_separate_runs_that_begin_alike_and_keep_no_evidence_are_not_forks(memory):
    for name, lengths in {"a.db": (64, 10), "b.db": (64, 20)}.items():
        with closing(AgentMemory(Path(name), IDENTITY, HashEncoder())) as run:
            for frames in lengths:
                run.commit(played(frames=frames))
    assert memory("merge", "a.db", "b.db", "--out", "ab.db", "--json")["frames"] == 158


@pytest.mark.parametrize("command", ["export a.db", "merge a.db b.db"])
def test_a_pipe_is_never_replaced_by_a_file(memory, command):
    write("a.db", "door")
    write("b.db", "gate")
    os.mkfifo("pipe")
    assert "device or a pipe" in memory(*command.split(), "--out", "pipe", "--yes", status=2)
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize(
    ("other", "mixable"),
    [
        (Identity("aec", "a-model", HashEncoder.name), False),
        (Identity("aec-plus", "a-model", "another"), False),
        (Identity("aec-plus", "another", HashEncoder.name), True),
        (Identity("aec-plus", "a-model", HashEncoder.name, {"augment": False}), True),
    ],
)
def test_merge_refuses_memories_that_do_not_match(memory, other, mixable):
    write("a.db", "door")
    write("b.db", "gate", identity=other)
    assert "differ in their" in memory("merge", "a.db", "b.db", "--out", "ab.db", status=2)
    assert set(folder()) == {"a.db", "b.db"}
    memory("merge", "a.db", "b.db", "--out", "ab.db", "--mix", status=0 if mixable else 2)


def test_one_merged_memory_does_both_tasks(tmp_path):
    parts, tasks = {"reader": RuleReader(), "encoder": HashEncoder()}, ["GoToLocal", "UnlockLocal"]
    for task in tasks:
        with aec.Agent(memory=tmp_path / task, **parts) as agent:
            agent.learn(task, frames=500)
    derived.merge([tmp_path / task for task in tasks], tmp_path / "both.db")
    with aec.Agent(memory=tmp_path / "both.db", **parts) as agent:
        assert min(aec.evaluate(agent, task, episodes=20).success for task in tasks) >= 0.95


@pytest.mark.parametrize("kind", ["agent", "alone"])
def test_an_export_round_trips_however_it_was_saved(memory, kind):
    if kind == "agent":
        write("m.db", "dóor\u2028", "gate", "hatch")
    else:
        with aec.EpisodicMemory("m.db", 5) as alone:
            alone.add_trajectory(np.random.default_rng(0).normal(size=(5, 5)), [1, "1", "x", 2], [0, 0.1, 0, 1])
    memory("forget", "m.db", "--id", 1, "--yes")
    memory("export", "m.db", "--out", "m.jsonl")
    clean = Path("m.jsonl").read_bytes()
    Path("saved.jsonl").write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n"))
    memory("import", "saved.jsonl", "--out", "again.db")
    assert memory("export", "again.db").encode() == clean
    memory("check", "again.db")
    before = folder()
    memory("export", "m.db", "--out", "saved.jsonl", status=2)
    memory("export", "m.db", "--out", "m.db", "--yes", status=2)
    memory("import", "m.jsonl", "--out", "again.db", status=2)
    assert folder() == before


@pytest.mark.parametrize(
    ("line", "change", "message"),
    [
        (2, lambda text: text[:40], "line 3"),
        (2, lambda text: text.replace('"count":2', '"count":-2'), "line 3: Expected `int` >= 1"),
        (1, lambda text: text.replace('"vector":[', '"vector":[1,'), "line 2: vector[0] has width 65"),
        (1, lambda text: text.replace('"vector":[', '"vector":[NaN,'), "line 2"),
        (2, lambda text: text.replace('"id":2', '"id":1'), "line 3: the id 1"),
        (4, lambda text: "[" * 100_000, "line 5"),
        (0, lambda text: text.replace('"format_version":2', '"format_version":3'), "newer format"),
        (-1, lambda text: "", "cut short"),
        (-1, lambda text: f"{text}\n{text}", "line 8"),
    ],
)
def test_a_bad_export_is_refused_with_its_line(memory, line, change, message):
    write("m.db", "door", "gate")
    lines = memory("export", "m.db").splitlines()
    lines[line] = change(lines[line])
    Path("bad.jsonl").write_text("\n".join(lines))
    before = folder()
    for out in ("new.db", "m.db"):
        assert message in memory("import", "bad.jsonl", "--out", out, "--yes", status=2)
    assert folder() == before


def test_demonstrations_round_trip_and_teach_an_agent(tmp_path):
    recordings = [expert_recording(make("UnlockLocal"), seed) for seed in range(0, 20, 2)]
    (tmp_path / "demos.jsonl").write_bytes(b"".join(map(recording_line, recordings)))
    assert read_recordings(tmp_path / "demos.jsonl") == recordings
    with aec.Agent(reader=RuleReader(), encoder=HashEncoder()) as agent:
        agent.learn_from(read_recordings(tmp_path / "demos.jsonl"))
        assert aec.evaluate(agent, "UnlockLocal", episodes=10).success >= 0.9


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"steps": [{"action": " ", "text": ""}]}, "' ' is not an allowed action"),
        ({"steps": [{"action": 2, "text": ""}]}, "2 is not an allowed action"),
        ({"steps": [{"action": "eat", "text": "", "rewrad": 1}]}, "rewrad"),
        ({"steps": []}, "steps"),
        ({"text": None}, "text"),
    ],
)
def test_a_bad_recording_stops_the_import_before_it_starts(memory, bad, message):
    Path("demos.jsonl").write_text(f"{json.dumps(DEMO)}\n\n{json.dumps(DEMO | bad)}\n")
    said = memory("import", "demos.jsonl", "--memory", "m.db", "--agent", "random", status=2)
    assert "line 3" in said
    assert message in said
    assert set(folder()) == {"demos.jsonl"}
    Path("demos.jsonl").write_text(json.dumps(DEMO))
    assert memory("import", "demos.jsonl", "--memory", "m.db", "--agent", "random", "--json")["frames"] == 1


def test_reindex_moves_to_a_real_encoder_that_then_searches_by_meaning(memory):
    write("m.db", "door", "bowl of soup")
    shown, before = memory("show", "m.db"), folder()
    memory("reindex", "m.db", "--encoder", DEFAULT_ENCODER, status=2)
    memory("reindex", "m.db", "--encoder", "./no such folder", "--yes", status=2)
    assert folder() == before
    assert memory("reindex", "m.db", "--encoder", DEFAULT_ENCODER, "--yes", "--json")["dim"] == 384
    assert memory("show", "m.db") == shown
    assert memory("search", "m.db", "something to eat", "--json")["entries"][0]["key"] == "facing a bowl of soup"
    with pytest.raises(aec.InputError, match="encoder"):
        write("m.db", "gate")
    write("m.db", "gate", identity=Identity("aec-plus", None, DEFAULT_ENCODER), encoder=SentenceEncoder())


def test_search_takes_a_vector_where_there_is_no_text(memory):
    with aec.EpisodicMemory("m.db", 2) as alone:
        alone.add([[1, 0], [0, 1]], [3, 4], [0.5, 1])
    [found] = memory("search", "m.db", "[1, 0]", "--action", 4, "--json")["entries"]
    assert (found["action"], found["similarity"]) == (4, 0)
    assert "JSON list of 2 numbers" in memory("search", "m.db", "a door", status=2)


def test_a_correction_in_an_export_overrules_the_episodes_and_counts_once(memory):
    write("m.db", "door", "gate")
    lines = memory("export", "m.db").splitlines()
    lines[1] = lines[1].replace('"it opens":4', '"it sticks":4')
    del lines[3]
    Path("m.jsonl").write_text("\n".join(lines))
    memory("import", "m.jsonl", "--out", "new.db")
    memory("merge", "new.db", "m.db", "new.db", "--out", "both.db")
    for name in ("new.db", "both.db"):
        assert memory("check", name, "--json") == {"ok": True, "entries": 2, "episodes": 2}
        assert "it sticks (4 of 5 times)" in memory("show", name)


def test_episodes_are_listed_and_printed(memory):
    write("m.db", "door", "g\x1b[2Jate\ud800")
    first, second = memory("episodes", "m.db", "--json")["episodes"]
    assert (first["number"], first["return"], first["mission"]) == (1, 1, "a task")
    assert first["id"] not in memory("episodes", "m.db", "--limit", 1)
    assert "  door\n> go  [teacher, reward 1]" in memory("episodes", "m.db", first["id"])
    assert "\x1b" not in memory("episodes", "m.db", 2)
    assert memory("episodes", "m.db", 2, "--json")["episodes"][0]["id"] == second["id"]
    assert "no episode 3" in memory("episodes", "m.db", 3, status=2)


def test_every_file_made_is_private(memory):
    write("m.db", "door")
    Path("old").touch(0o644)
    memory("export", "m.db", "--out", "old", "--yes")
    memory("import", "old", "--out", "again.db")
    memory("merge", "m.db", "again.db", "--out", "both.db")
    assert [path.stat().st_mode & 0o777 for path in Path().iterdir()] == [0o600] * 4

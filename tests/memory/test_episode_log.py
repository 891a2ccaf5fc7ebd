import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import pytest
from doubles import HashEncoder
from episodes import played

from aec.core.records import Call, Percept, Recording, Tool, Transition
from aec.language.cache import ReplyCache
from aec.memory import AgentMemory, Evidence, Identity, Step, derived, retention

IDENTITY = Identity("aec-plus", "a-model", HashEncoder.name)


def opened(name="m.db", **more):
    return closing(AgentMemory(Path(name), IDENTITY, HashEncoder(), **more))


def seen(key, action="go", topic="forms"):
    return [Evidence(topic, key, action, (1.0,))]


def counts(memory):
    return {entry.key: entry.count for entry in memory.entries()}


def texts(memory):
    return [recording.first.text for _, recording in memory.log("text")]


def test_episodes_come_back_verbatim_from_the_file_and_from_an_export(memory):
    tools = (Tool("find", "Finds \ud83d things. " * 20, '{"type": "object"}', True), Tool("end"))
    first, call = Percept("\x00 größe\u2028", "a \udc80 b", (), tools), str(Call("find", {"q": "\ud800"}))
    steps = (
        Transition(call, Percept("another", "", ("x\udfff", ""), ()), -0.1, False, False, source="explore"),
        Transition("", Percept("another", "end", (), tools[1:]), 1e30, True, True, True, "recall"),
    )
    recordings = [Recording(first, steps), Recording(first, steps), Recording(first, ())]
    with opened() as agent:
        agent.commit(played(), world="grid")
        for recording in recordings:
            agent.commit(recording, world="text", evidence=seen("\ud800"), steps=[Step("\ud800", call, 0, "b")])
        assert agent.lookup("forms", "\ud800")[0].count == 3
        ids = [agent.episode_id(number) for number in (2, 3, 4)]
    memory("export", "m.db", "--out", "m.jsonl")
    memory("import", "m.jsonl", "--out", "again.db")
    for name in ("m.db", "again.db"):
        with opened(name) as agent:
            assert list(agent.log("text")) == list(enumerate(recordings, 2))
            assert list(agent.log("text", after=3)) == list(agent.recordings([4, 9]).items())
            assert [agent.episode_id(number) for number in (2, 3, 4)] == ids
    assert len(set(ids)) == 3


def test_tools_and_repeated_lists_are_stored_once(memory):
    rng = Random(0)
    percept = Percept(rng.randbytes(5000).hex(), "", (), (Tool("a", rng.randbytes(20_000).hex()),))
    with opened() as agent:
        for _ in range(300):
            agent.commit(Recording(percept, (Transition("a", percept, 0, True, False),) * 5))
    assert Path("m.db").stat().st_size < 200_000


@pytest.mark.parametrize("capacity", [None, 3])
def test_rounds_of_copying_and_merging_count_each_episode_once(memory, capacity):
    with opened() as agent:
        agent.commit(played(), evidence=seen("same"))
    for _ in range(10):
        workers = [Path(shutil.copy("m.db", f"{worker}.db")) for worker in range(4)]
        for worker in workers:
            with opened(worker, capacity=capacity) as agent:
                agent.commit(played(), evidence=seen("same"))
        derived.merge([*workers, Path("m.db")], Path("m.db"))
    assert memory("check", "m.db", "--json")["episodes"] == 41
    with opened() as agent:
        assert counts(agent) == {"same": 41}


def test_what_one_file_forgot_goes_from_its_own_episodes_only(memory):
    with opened("a.db") as agent:
        agent.commit(played(), evidence=seen("rule"))
    shutil.copy("a.db", "b.db")
    with opened("a.db") as agent:
        agent.commit(played(), evidence=seen("rule"))
    with opened("b.db") as agent:
        agent.commit(played(), evidence=seen("rule"), forget=[("forms", "rule", "go")])
    for names in (["a.db", "b.db"], ["b.db", "a.db"]):
        memory("merge", *names, "--out", "m.db", "--yes")
        memory("check", "m.db")
        with opened() as agent:
            assert counts(agent) == {"rule": 2}


@pytest.mark.parametrize("secret", ["(555) 010-4477", "t_vega@example.org", "Flat 2, Elm Road", 'Zoë "Z" \\ 😀'])
def test_text_is_erased_with_its_episodes_wherever_it_is(memory, own_cache, secret):
    nested = json.dumps({"body": json.dumps({"to": secret})})
    holders = [played(f"It is {secret.upper()}."), played(nested), played(action=str(Call("send", {"to": secret})))]
    holders += [Recording(Percept(secret + "." * 200, "", ("a",)), ())] * 3
    (cache := ReplyCache()).texts("a").update({nested: "x", "other": nested, "harmless": "x"})
    with opened() as agent:
        for recording in [*holders, played("harmless")]:
            agent.commit(recording, world="text", evidence=seen("go"))
        agent.cache("trees", secret.encode())
        agent.flush()
        revision, _ = agent.revision, agent.lookup("forms", "go")
        said = memory("forget", "m.db", "--containing", secret, "--yes", "--json")
        assert (said["episodes"], said["replies"]) == (6, 2)
        agent.cache("late", secret.encode())
        assert agent.revision != revision
        assert (texts(agent), agent.lookup("forms", "go")[0].count) == (["harmless"], 1)
        assert (agent.cached("trees"), agent.cached("late"), agent.episodes) == (None, None, 7)
    assert cache.texts("a").load() == {"harmless": "x"}
    assert secret.encode() not in Path("m.db").read_bytes()
    with closing(sqlite3.connect("m.db")) as sql:
        [(dictionary,)] = sql.execute("SELECT content FROM shared")
    assert b"harmless" in dictionary
    memory("check", "m.db")


@pytest.mark.parametrize(
    ("conditions", "left"),
    [
        (["--id", 1], ["two", "three"]),
        (["--action", "pull"], ["one", "three"]),
        (["--action", "send"], ["one", "two"]),
        (["--before", 3], ["three"]),
        (["--containing", "t", "--before", 2], ["two", "three"]),
        (["--topic", "forms", "--containing", "two"], ["one", "three"]),
    ],
)
def test_the_general_learner_forgets_whole_episodes(memory, own_cache, conditions, left):
    with opened() as agent:
        for text, action in {"one": "push", "two": "pull", "three": str(Call("send", {"a": 1}))}.items():
            agent.commit(played(text, action=action), world="text", evidence=seen(action, "form"))
        agent.flush()
        memory("forget", "m.db", *conditions, "--yes")
        assert (texts(agent), len(agent.entries())) == (left, len(left))


def test_the_revision_follows_a_replaced_file_and_no_plain_commit(memory):
    with opened() as agent, opened("other.db") as other:
        revision = agent.revision
        for one, text in ((agent, "mine"), (other, "theirs")):
            one.commit(played(text), world="text")
            one.cache("trees", b"fitted")
            one.flush()
        assert (agent.revision, agent.cached("trees")) == (revision, b"fitted")
        memory("merge", "other.db", "m.db", "--out", "m.db", "--yes")
        assert agent.revision != revision
        assert (texts(agent), agent.cached("trees")) == (["theirs", "mine"], None)


def test_cached_data_is_checked_and_travels_only_into_a_distilled_copy(memory):
    with opened() as agent:
        agent.commit(played())
        agent.cache("trees", b"fitted trees")
    assert "trees" not in memory("export", "m.db")
    derived.distil(Path("m.db"), Path("d.db"), b"{}", [], {})
    with closing(sqlite3.connect("m.db", isolation_level=None)) as sql:
        sql.execute("UPDATE cached SET content = substr(content, 2)")
    memory("check", "m.db")
    with opened() as agent, opened("d.db") as distilled:
        assert (agent.cached("trees"), distilled.cached("trees")) == (None, b"fitted trees")


def test_a_transaction_stores_all_or_nothing(memory):
    with opened() as agent:
        with agent.transaction():
            agent.commit(played("kept"), world="text", evidence=seen("a"))
        revision = agent.revision
        with pytest.raises(KeyboardInterrupt), agent.transaction():
            agent.commit(played("lost"), world="text", evidence=seen("a"))
            agent.flush()
            assert (agent.episodes, agent.lookup("forms", "a")[0].count) == (2, 2)
            raise KeyboardInterrupt
        assert (texts(agent), agent.frames, agent.lookup("forms", "a")[0].count) == (["kept"], 1, 1)
        assert agent.revision != revision


def test_retention_by_age_drops_old_episodes_with_their_evidence(memory, monkeypatch):
    with opened() as agent:
        for day in range(10):
            for module in ("store", "retention"):
                monkeypatch.setattr(f"aec.memory.{module}.time", lambda day=day: 1e9 + day)
            agent.commit(played(str(day)), world="text", evidence=seen("a") + seen(f"day {day}"))
        revision = agent.revision
        assert (agent.retain(max_age_seconds=20), agent.revision) == (0, revision)
        assert agent.retain(max_age_seconds=2) == 8
        assert (texts(agent), counts(agent)) == (["8", "9"], {"a": 2, "day 8": 1, "day 9": 1})
    memory("check", "m.db")


@pytest.mark.parametrize("meanwhile", ["commit", "forget"])
def test_retention_takes_in_what_was_written_while_it_read(memory, monkeypatch, meanwhile):
    prepare, pending = retention.Repacking.prepare, [meanwhile]

    def interrupted(repacking):
        prepare(repacking)
        if pending and pending.pop() == "forget":
            agent.pause()
            memory("forget", "m.db", "--containing", "text 8", "--yes")
        elif not agent._store.database._sql.in_transaction:
            agent.commit(played("late"), world="text", evidence=seen("a"))

    with opened() as agent:
        for day in range(10):
            for module in ("store", "retention"):
                monkeypatch.setattr(f"aec.memory.{module}.time", lambda day=day: 1e9 + day)
            agent.commit(played(f"text {day}"), world="text", evidence=seen("a"))
        with monkeypatch.context() as patch:
            patch.setattr(retention, "Repacking", type("Late", (retention.Repacking,), {"prepare": interrupted}))
            assert agent.retain(max_age_seconds=2) == 8
        kept = ["text 8", "text 9", "late"] if meanwhile == "commit" else ["text 9"]
        assert (texts(agent), counts(agent)) == (kept, {"a": len(kept)})
    assert b"text 0" not in Path("m.db").read_bytes()
    memory("check", "m.db")


def test_retention_by_size_bounds_the_file_and_seldom_revises(memory):
    rng, revisions, limit = Random(0), set(), retention.LEAST_BYTES
    with opened() as agent:
        for _ in range(600):
            agent.commit(played(rng.randbytes(600).hex()), world="text")
            agent.retain(max_bytes=limit)
            revisions.add(agent.revision)
            assert Path("m.db").stat().st_size <= limit
        numbers = [number for number, _ in agent.log("text")]
    assert numbers == list(range(numbers[0], 601))
    assert (len(numbers) > 100, len(revisions) < 15) == (True, True)


def test_a_capacity_bounds_the_episodes_and_keeps_the_totals(memory):
    with opened(capacity=2) as agent:
        for number in range(50):
            agent.commit(played(frames=2), world="text", evidence=seen("a") + seen(f"key {number}"))
        assert (len(texts(agent)) <= 10, counts(agent), agent.frames) == (True, {"a": 50, "key 49": 1}, 100)
    assert memory("check", "m.db", "--json")["episodes"] == 50

import numpy as np
import pytest
from doubles import HashEncoder
from episodes import played

from aec import EpisodicMemory, InputError
from aec.memory import AgentMemory, Evidence, Identity, Step, read_identity

IDENTITY = Identity("aec-plus", "a-model", HashEncoder.name, {"recall": True})


class CountingEncoder(HashEncoder):
    def __init__(self):
        self.batches = []

    def encode(self, texts):
        self.batches.append(list(texts))
        return super().encode(texts)


def commit(memory, *evidence, **more):
    return memory.commit(played(frames=2), evidence=evidence, **more)


def test_the_file_appears_at_the_first_commit_and_adds_up_evidence(tmp_path):
    memory = AgentMemory(tmp_path / "m.db", IDENTITY, HashEncoder())
    assert (memory.episodes, memory.lookup("effect", "a door"), memory.nearest("effect", "a door")) == (0, [], [])
    memory.flush()
    assert not list(tmp_path.iterdir())
    commit(memory, Evidence("effect", "a door", "push", outcomes={"opens": 2}))
    commit(memory, Evidence("effect", "a door", "push", (-1.0, -3.0), {"opens": 1, "sticks": 1}))
    [entry] = memory.lookup("effect", "a door")
    assert (entry.count, entry.outcomes) == (4, {"opens": 3, "sticks": 1})
    assert (entry.mean_return, entry.best_return, memory.episodes, memory.frames) == (-2, -1, 2, 4)
    memory.close()
    assert read_identity(tmp_path / "m.db") == IDENTITY


def test_only_new_keys_are_encoded_and_in_one_batch():
    memory = AgentMemory(None, IDENTITY, encoder := CountingEncoder())
    memory.nearest("t", "anything")
    commit(memory, Evidence("t", "one", "a"), Evidence("t", "one", "b"), Evidence("t", "two", "a"))
    commit(memory, Evidence("t", "one", "c"), steps=[Step("some state", "a", 0, "another")])
    memory.nearest("t", "two")
    memory.predict("some state", "a")
    assert encoder.batches == [["one", "two"]]


def test_nearest_keeps_to_its_topic_and_action_and_sees_each_commit():
    memory = AgentMemory(None, IDENTITY, HashEncoder())
    commit(memory, Evidence("t", "a red door", "push"), Evidence("t", "soup", "eat"), Evidence("u", "a door", "push"))
    assert [entry.key for entry, _ in memory.nearest("t", "a door", k=5)] == ["a red door", "soup"]
    assert [entry.key for entry, _ in memory.nearest("t", "a door", k=5, action="eat")] == ["soup"]
    commit(memory, Evidence("t", "a door", "pull"), forget=[("t", "a red door", "push"), ("t", "absent", "push")])
    found = memory.nearest("t", "a door", k=5)
    assert [entry.key for entry, _ in found] == ["a door", "soup"]
    assert found[0][1] == pytest.approx(1)


def test_forgetting_comes_before_new_evidence_and_evictions_are_returned():
    memory = AgentMemory(None, IDENTITY, HashEncoder(), capacity=2)
    commit(memory, Evidence("t", "one", "a", outcomes={"old": 9}), Evidence("t", "two", "a"))
    commit(memory, Evidence("t", "one", "a", outcomes={"new": 1}), forget=[("t", "one", "a")])
    assert memory.lookup("t", "one")[0].outcomes == {"new": 1}
    assert [entry.key for entry in commit(memory, Evidence("t", "three", "a"))] == ["two"]


def test_an_encoder_that_now_cuts_long_keys_shorter_is_still_the_same(tmp_path):
    class Cutting(HashEncoder):
        def encode(self, texts):
            return super().encode([text[:256] for text in texts])

    long = " ".join(f"word{number}" for number in range(300))
    commit(memory := AgentMemory(tmp_path / "m.db", IDENTITY, HashEncoder()), Evidence("t", long, "a"))
    memory.close()
    commit(memory := AgentMemory(tmp_path / "m.db", IDENTITY, Cutting()), Evidence("t", "two", "b"))
    assert memory.nearest("t", "two")
    memory.close()


def test_another_encoder_of_the_same_width_is_refused_even_under_the_same_name(tmp_path):
    class Retrained(HashEncoder):
        def encode(self, texts):
            return np.roll(super().encode(texts), 1, axis=1)

    commit(memory := AgentMemory(tmp_path / "m.db", IDENTITY, HashEncoder()), Evidence("t", "one", "a"))
    memory.close()
    before = (tmp_path / "m.db").read_bytes()
    with pytest.raises(InputError, match="aec memory reindex"):
        AgentMemory(tmp_path / "m.db", Identity("aec-plus", None, "another"), HashEncoder())
    memory = AgentMemory(tmp_path / "m.db", IDENTITY, Retrained())
    for use in (lambda: memory.nearest("t", "two"), lambda: commit(memory, Evidence("t", "two", "a"))):
        with pytest.raises(InputError, match="no longer gives"):
            use()
    assert (tmp_path / "m.db").read_bytes() == before


def test_an_agents_file_opens_alone_for_all_but_adding(tmp_path):
    commit(memory := AgentMemory(tmp_path / "m.db", IDENTITY, HashEncoder()), Evidence("t", "one", "a", (0.5,)))
    memory.close()
    vectors = HashEncoder().encode(["one"])
    with EpisodicMemory(tmp_path / "m.db") as alone:
        assert alone.get(alone.search(vectors)[0][0])[0].key == "one"
        assert alone.value(vectors, "a") == [0.5]
        with pytest.raises(InputError, match="written by the agent aec-plus"):
            alone.add(vectors, "a", [1])

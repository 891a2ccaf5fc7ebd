import shutil
import subprocess
import sys

import numpy as np
import pytest

from aec import EpisodicMemory
from aec.memory import indexes, search, store

DIM = 24


@pytest.fixture(autouse=True)
def graphs_from_500_entries(monkeypatch):
    monkeypatch.setattr(search, "EXACT_NUMBERS", 500 * (DIM + 16))


@pytest.fixture
def indexed(monkeypatch):
    """The number of vectors put into graphs, as a list of batch sizes."""
    sizes, add = [], indexes.Graph.add
    monkeypatch.setattr(indexes.Graph, "add", lambda self, ids, rows: (sizes.append(len(ids)), add(self, ids, rows)))
    return sizes


def points(count, seed):
    centres, rng = np.random.default_rng(0).normal(size=(20, DIM)), np.random.default_rng(seed)
    rows = centres[rng.integers(20, size=count)] + 0.5 * rng.normal(size=(count, DIM))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def fill(path, seed=1):
    vectors = points(2000, seed)
    with EpisodicMemory(path, DIM) as memory:
        memory.add(vectors, np.arange(2000) % 2, vectors[:, 0])
    return vectors


def recall(memory, vectors, first_id=1):
    queries = points(200, 99)
    return np.mean(memory.search(queries)[0][:, 0] == (queries @ vectors.T).argmax(axis=1) + first_id)


def test_reopening_takes_up_the_saved_graph_and_only_adds_what_is_new(tmp_path, indexed):
    vectors, more = fill(tmp_path / "m.db"), points(30, 2)
    assert sum(indexed) == 2000
    with EpisodicMemory(tmp_path / "m.db") as memory:
        memory.add(more, 0, np.ones(30))
    indexed.clear()
    with EpisodicMemory(tmp_path / "m.db") as memory:
        assert recall(memory, np.vstack([vectors, more])) >= 0.97
        ids, similarities = memory.search(more, k=3)
    assert sum(indexed) == 30
    assert ids[:, 0].tolist() == list(range(2001, 2031))
    assert similarities[:, 0] == pytest.approx(1, abs=1e-3)


def test_a_memory_that_is_never_closed_still_saves_its_graph(tmp_path):
    EpisodicMemory(tmp_path / "m.db", DIM).add(points(2000, 1), 0, np.ones(2000))
    assert {path.name for path in tmp_path.iterdir()} == {"m.db", "m.db-index"}


@pytest.mark.parametrize("harm", ["missing", "empty", "cut", "flipped", "another memory's"])
def test_a_bad_index_is_rebuilt_once(tmp_path, indexed, harm):
    vectors, index = fill(tmp_path / "m.db"), tmp_path / "m.db-index"
    whole = index.read_bytes()
    if harm == "missing":
        index.unlink()
    elif harm == "another memory's":
        fill(tmp_path / "other.db", seed=5)
        shutil.copy(tmp_path / "other.db-index", index)
    else:
        middle = len(whole) // 2
        flipped = whole[:middle] + b"\xff" * 999 + whole[middle + 999 :]
        index.write_bytes({"empty": b"", "cut": whole[:middle], "flipped": flipped}[harm])
    indexed.clear()
    for _ in range(2):
        with EpisodicMemory(tmp_path / "m.db") as memory:
            assert recall(memory, vectors) >= 0.97
    assert sum(indexed) == 2000


def test_an_index_from_a_restored_files_future_is_not_used(tmp_path):
    vectors = fill(tmp_path / "m.db")
    shutil.copy(tmp_path / "m.db", tmp_path / "backup.db")
    fill(tmp_path / "m.db", seed=2)
    shutil.copy(tmp_path / "backup.db", tmp_path / "m.db")
    with EpisodicMemory(tmp_path / "m.db") as memory:
        assert recall(memory, vectors) >= 0.97


def test_an_index_from_a_copy_that_forgot_other_entries_is_not_used(tmp_path):
    vectors = fill(tmp_path / "a.db")
    shutil.copy(tmp_path / "a.db", tmp_path / "b.db")
    for name, ids in (("a.db", range(1, 1001)), ("b.db", range(1001, 2001))):
        with EpisodicMemory(tmp_path / name) as memory:
            memory.forget(ids)
            memory.search(vectors[0])
    shutil.copy(tmp_path / "a.db-index", tmp_path / "b.db-index")
    with EpisodicMemory(tmp_path / "b.db") as memory:
        assert recall(memory, vectors[:1000]) >= 0.97


@pytest.mark.parametrize("logged", [0, 10_000])
def test_a_reader_follows_a_writers_evictions(tmp_path, monkeypatch, logged):
    monkeypatch.setattr(store, "LOGGED_REMOVALS", logged)
    vectors = points(6000, 3)
    with EpisodicMemory(tmp_path / "m.db", DIM, capacity=1000) as writer, EpisodicMemory(writer.path) as reader:
        for number, batch in enumerate(np.split(vectors, 20)):
            writer.add(batch, 0, np.ones(300))
            writer.search(batch[0])
            if number % 6 == 3:
                reader.search(batch[0])
        assert recall(writer, vectors[5000:], first_id=5001) >= 0.97
        assert recall(reader, vectors[5000:], first_id=5001) >= 0.97


def test_a_graph_that_is_mostly_forgotten_pads_its_answers(tmp_path):
    fill(tmp_path / "m.db")
    with EpisodicMemory(tmp_path / "m.db") as memory:
        memory.search(points(1, 4))
        memory.forget(range(3, 2001))
        for queries in (points(1, 4), points(3, 4)):
            assert np.sort(memory.search(queries, k=3)[0]).tolist() == [[-1, 1, 2]] * len(queries)


def test_value_keeps_to_its_action(tmp_path):
    vectors, queries = fill(tmp_path / "m.db")[1::2], points(50, 7)
    with EpisodicMemory(tmp_path / "m.db") as memory:
        values = memory.value(queries, 1, k=1)
    assert np.mean(np.isclose(values, vectors[(queries @ vectors.T).argmax(axis=1), 0])) >= 0.96


def test_many_actions_in_one_state_do_not_trap_the_search():
    states, queries = points(100, 8), points(200, 9)
    with EpisodicMemory(dim=DIM) as memory:
        memory.add(states.repeat(40, axis=0), np.arange(4000) % 40, np.ones(4000))
        found = (memory.search(queries)[0][:, 0] - 1) // 40
    assert np.mean(found == (queries @ states.T).argmax(axis=1)) >= 0.95


def test_a_model_can_be_loaded_after_a_graph():
    script = "from aec.memory.indexes import Graph; Graph(4, 1); import aec.language.runtime.layer"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

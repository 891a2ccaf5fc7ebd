import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aec import EpisodicMemory, InputError
from aec.memory import derived
from aec.memory.exports import export_lines
from aec.memory.forgetting import Filter, select
from aec.memory.inspection import check
from aec.memory.store import Store

EAST, NORTH, WEST, UP = [1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, 0, 1]


@pytest.fixture
def memory(tmp_path):
    with EpisodicMemory(tmp_path / "my mémory?.db", dim=3) as opened:
        yield opened


def test_it_stores_finds_and_reopens(memory):
    ids = memory.add([EAST, [0, 5, 0], EAST], ["go", 1, "1"], [1.0, 2.0, 3.0])
    memory.close()
    with EpisodicMemory(memory.path) as again:
        found, similarities = again.search([[0, 2, 0], [3, 4, 0]], k=2)
        assert found.tolist() == [[ids[1], ids[0]], [ids[1], ids[0]]]
        assert similarities == pytest.approx(np.array([[1, 0], [0.8, 0.6]]))
        assert [(entry.action, entry.mean_return) for entry in again.get(ids)] == [("go", 1), (1, 2), ("1", 3)]
        assert again.get(ids[0]).action == "go"
    assert [path.name for path in memory.path.parent.iterdir()] == [memory.path.name]


def test_a_repeat_keeps_its_id_and_its_contrary_evidence(memory):
    [first] = memory.add([EAST], [0], [1.0])
    assert memory.add([EAST, [1, -0.0, 0]], np.array([0, 0]), [-1.0, 0.6]).tolist() == [first, first]
    entry = memory.get(first)
    assert (len(memory), entry.count, entry.best_return, entry.worst_return) == (1, 3, 1, -1)
    assert entry.mean_return == pytest.approx(0.2)


def test_value_weighs_the_returns_of_one_action_by_similarity(memory):
    memory.add([EAST, NORTH, WEST, [3, 4, 0]], ["a", "a", "a", "b"], [10, 20, 1000, -5])
    values = memory.value([[3, 4, 0]] * 3, ["a", "b", "never tried"], k=5)
    assert values[:2] == pytest.approx([(0.6 * 10 + 0.8 * 20) / 1.4, -5])
    assert np.isnan(values[2])


def test_a_short_search_is_padded(memory):
    assert memory.search(EAST)[0].tolist() == [[-1]]
    memory.add([EAST], [0], [1])
    ids, similarities = memory.search([EAST], k=3)
    assert (ids.tolist(), similarities.tolist()) == ([[1, -1, -1]], [[1, -np.inf, -np.inf]])
    assert len(memory.get(ids[0])) == 1
    assert memory.search([], k=2)[0].shape == (0, 2)


@pytest.mark.parametrize(
    ("vectors", "actions", "returns", "message"),
    [
        ([EAST, [0, np.nan, 0]], [0, 0], [1, 1], r"vectors\[1\] holds NaN"),
        ([EAST, NORTH, [1e300, 0, 0]], 0, [1, 1, 1], r"vectors\[2\] holds NaN or an infinity"),
        ([EAST, [0, 0, 0]], [0, 0], [1, 1], r"vectors\[1\] is all zeros"),
        ([[1, 0]], [0], [1], r"vectors\[0\] has width 2.*width 3"),
        ([EAST, [1, 0]], [0, 0], [1, 1], r"vectors\[1\] has width 2"),
        ([EAST, [1, None, 0]], [0, 0], [1, 1], r"vectors\[1\] is \[1, None, 0\]"),
        ("text", [0], [1], "not a row of 3 numbers"),
        (np.ones((2, 2, 3)), [0, 0], [1, 1], r"shape \(n, 3\)"),
        ([EAST, NORTH], [0], [1, 1], "Expected 2 actions"),
        ([EAST, NORTH], [0, 0], [1], "Expected 2 returns"),
        ([EAST, NORTH], [0, 0.5], [1, 1], r"actions\[1\] is 0.5"),
        ([EAST, NORTH], [0, 2**70], [1, 1], r"actions\[1\]"),
        ([EAST, NORTH], ["a", "\ud800"], [1, 1], r"actions\[1\]"),
        ([EAST, NORTH], [0, 0], [1, np.inf], r"returns\[1\] is inf"),
        ([EAST, NORTH], [0, 0], [1, "2"], r"returns\[1\]"),
    ],
)
def test_a_bad_batch_is_refused_whole_with_its_position(memory, vectors, actions, returns, message):
    with pytest.raises(InputError, match=message):
        memory.add(vectors, actions, returns)
    assert len(memory) == 0


@pytest.mark.parametrize("settings", [{}, {"dim": 0}, {"dim": 3, "capacity": 0}, {"dim": 3, "eviction": "oldest"}])
def test_bad_settings_create_no_file(tmp_path, settings):
    with pytest.raises(InputError):
        EpisodicMemory(tmp_path / "m.db", **settings)
    assert not list(tmp_path.iterdir())


def test_another_width_or_encoder_is_refused(tmp_path):
    EpisodicMemory(tmp_path / "m.db", 3, encoder="first").close()
    with pytest.raises(InputError, match="width 3, not 4"):
        EpisodicMemory(tmp_path / "m.db", 4)
    with pytest.raises(InputError, match="encoder first, not by second"):
        EpisodicMemory(tmp_path / "m.db", 3, encoder="second")


@pytest.mark.parametrize(
    ("eviction", "evicted"), [("recency", "old"), ("frequency", "rare"), ("importance", "dull"), (None, "old")]
)
def test_eviction_follows_writing_and_never_reading(eviction, evicted):
    with EpisodicMemory(dim=3, capacity=3, eviction=eviction) as memory:
        memory.add([EAST] * 3, "old", [0.5] * 3)
        memory.add([NORTH], "rare", [-9])
        memory.add([WEST] * 2, "dull", [0, 0])
        before = memory.entries()
        for _ in range(20):
            memory.get(memory.search([EAST, NORTH], k=1)[0])
            memory.value([EAST], "old")
        assert memory.entries() == before
        memory.add([UP] * 2, "new", [1, 1])
        left = {entry.action for entry in memory.get(memory.search(UP, k=4)[0][0])}
        assert left == {"old", "rare", "dull", "new"} - {evicted}


def test_forgetting_needs_a_filter_and_never_frees_an_id(memory):
    memory.add([EAST, NORTH], ["keep", "Secret plan"], [1, 1])
    with pytest.raises(InputError, match="what to forget"):
        memory.forget()
    assert memory.forget([]) == []
    assert [entry.id for entry in memory.forget(containing="SECRET")] == [2]
    assert b"Secret" not in b"".join(path.read_bytes() for path in memory.path.parent.iterdir())
    assert memory.add([UP], [0], [1]).tolist() == [3]
    assert [entry.id for entry in memory.forget(before=2)] == [1]
    with pytest.raises(InputError, match="no entry 2"):
        memory.get(2)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.booleans(), st.lists(st.tuples(st.integers(0, 11), st.integers(0, 1)), max_size=6))))
def test_search_agrees_with_a_plain_scan_through_any_history(history):
    points = np.random.default_rng(0).normal(size=(13, 4))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    held = {}
    with EpisodicMemory(dim=4) as memory:
        for adding, pairs in history:
            if adding:
                ids = memory.add(points[[p for p, _ in pairs]], [a for _, a in pairs], np.ones(len(pairs)))
                assert all(held.setdefault(pair, id) == id for pair, id in zip(pairs, ids, strict=True))
            else:
                memory.forget([held.pop(pair) for pair in set(pairs) & set(held)])
            expected = sorted((points[p] @ points[12] for p, action in held if action == 1), reverse=True)[:3]
            assert memory.search(points[12], 3, action=1)[1][0, : len(expected)] == pytest.approx(expected, abs=1e-6)
            assert set(memory.search(points[12], 30)[0][0]) - {-1} == set(held.values())


def test_threads_may_share_it(memory):
    def work(number):
        vector = [np.cos(number / 10), np.sin(number / 10), 0]
        return memory.add([vector], [0], [1])[0] == memory.search(vector)[0][0, 0]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(40)))


def test_a_change_of_working_folder_does_not_move_it(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    with EpisodicMemory("m.db", 3) as memory:
        monkeypatch.chdir("elsewhere")
        memory.add([EAST], [0], [1])
    with EpisodicMemory(tmp_path / "m.db") as again:
        assert len(again) == 1


def test_a_closed_memory_says_so(memory):
    memory.close()
    with pytest.raises(InputError, match="closed"):
        memory.search(EAST)


def test_it_needs_no_model_and_tidies_up_unclosed(tmp_path):
    script = """import aec, sys
memory = aec.EpisodicMemory("m.db", dim=2)
for step in range(3): memory.add([[1, step]], [0], [1])
memory.search([[1, 0]])
assert not {"torch", "usearch", "onnxruntime", "gymnasium", "tokenizers"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["m.db"]


def test_a_capacity_bounds_the_batches_and_keeps_what_the_rule_keeps(tmp_path):
    with EpisodicMemory(tmp_path / "m.db", 3, capacity=2, eviction="importance") as memory:
        memory.add([EAST], "vital", [9])
        for number in range(45):
            memory.add([[1, number, 1]], "dull", [0])
        assert [entry.action for entry in memory.entries()] == ["vital", "dull"]
    with closing(Store.open(memory.path)) as store:
        check(store)
        assert (store.header().episodes, store.header().stored_frames <= 20) == (46, True)


def test_a_forgotten_vector_stays_forgotten_and_an_evicted_text_can_be_erased(memory, tmp_path):
    first, _ = memory.add([EAST, NORTH], ["a secret", "b"], [1, 1])
    memory.add_trajectory([NORTH, UP], "b", [1])
    shutil.copy(memory.path, tmp_path / "copy.db")
    memory.forget(first)
    memory.flush()
    derived.merge([tmp_path / "copy.db", memory.path], tmp_path / "both.db")
    for path in (memory.path, tmp_path / "both.db"):
        with closing(Store.open(path)) as store:
            check(store)
            assert [(entry.action, entry.count) for entry in store.entries()] == [("b", 2)]
            assert bool(select(store, Filter(containing="secret"))) == (path == memory.path)
    memory.forget(containing="secret")
    assert b"secret" not in b"".join(export_lines(memory.path))


def test_payloads_are_kept_replaced_merged_and_erased(memory, tmp_path):
    memory.add([EAST, NORTH, UP], "a", [1, 1, 1], [{"note": ["first", 1.5]}, 0, None])
    memory.add([EAST, UP], "a", [1, 1], [None, "Zoë's secret"])
    assert [entry.payload for entry in memory.entries()] == [{"note": ["first", 1.5]}, 0, "Zoë's secret"]
    with pytest.raises(InputError, match=r"payloads\[1\] is not JSON"):
        memory.add([EAST, WEST], "a", [1, 1], [1, {2}])
    memory.flush()
    derived.merge([memory.path, memory.path], tmp_path / "both.db")
    with EpisodicMemory(tmp_path / "both.db") as both:
        assert both.entries() == memory.entries()
    assert [entry.id for entry in memory.forget(containing="zoë's")] == [3]
    assert b"secret" not in memory.path.read_bytes()


def test_text_goes_through_the_sentence_encoder(tmp_path):
    with EpisodicMemory(tmp_path / "m.db", text=True) as memory:
        memory.add(["my parcel never came", "the screen is cracked"], ["refund", "replace"], [1, 1], [{"n": 1}, None])
    with EpisodicMemory(tmp_path / "m.db") as memory:
        [entry] = memory.get(memory.search("the delivery was lost")[0][0])
        assert (entry.key, entry.action, entry.payload) == ("my parcel never came", "refund", {"n": 1})
        assert memory.add("my parcel never came", "refund", 0).tolist() == [entry.id]
        assert memory.value(["my parcel never came"], "refund") == [0.5]
        with pytest.raises(InputError, match=r"queries\[1\] is 3"):
            memory.search(["a text", 3])


def test_a_memory_of_vectors_refuses_text(memory):
    with pytest.raises(InputError, match="text=True"):
        memory.search("a text")
    with pytest.raises(InputError, match="your own vectors"):
        EpisodicMemory(memory.path, text=True)

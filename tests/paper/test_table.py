"""The memory rule, against examples worked from the paper's equations."""

import pytest
from doubles import HashEncoder
from hypothesis import given, settings
from hypothesis import strategies as st

from aec.agents.paper.options import PaperOptions
from aec.agents.paper.table import EpisodicTable, Visit
from aec.core.errors import InputError
from aec.core.records import Percept, Recording
from aec.memory import AgentMemory, Identity

ACTIONS = ("a", "b", "c")


def table_after(*episodes, **options):
    memory = AgentMemory(None, Identity("aec", None, HashEncoder.name), HashEncoder())
    table = EpisodicTable(memory, PaperOptions(**{"discount": 0.5, **options}))
    for episode in episodes:
        evidence = table.evidence([Visit(*visit) for visit in episode])
        memory.commit(Recording(Percept("", "", ACTIONS), ()), evidence=evidence)
    return table


def test_returns_are_discounted_across_a_step_that_has_no_key():
    table = table_after([("far", "a", 0), (None, "b", 0), ("near", "c", 1)])
    assert [(found.action, found.value) for key in ("far", "near") if (found := table.recall(key, ACTIONS))] == [
        ("a", 0.25),
        ("c", 1),
    ]


def test_the_highest_return_wins_and_not_the_highest_mean():
    table = table_after([("s", "a", 0.6)], [("s", "b", 0.9)], [("s", "b", 0)], [("s", "b", 0)])
    assert table.recall("s", ACTIONS).action == "b"


def test_an_equal_return_does_not_replace_the_stored_action():
    assert table_after([("s", "b", 0), ("s", "a", 0)], [("s", "c", 0)]).recall("s", ACTIONS).action == "b"


def test_an_action_that_is_not_allowed_now_is_not_recalled():
    table = table_after([("s", "a", 1)], [("s", "b", 0.5)])
    assert table.recall("s", ["b", "c"]).action == "b"
    assert table.recall("s", ["c"]) is None


@pytest.mark.parametrize(("least", "action"), [(1, None), (0.99, None), (0.3, "a"), (-1, "a")])
def test_a_miss_is_a_similarity_below_the_setting(least, action):
    table = table_after([("one two three", "a", 0.1)], [("other words", "b", 1)], min_similarity=least)
    recalled = table.recall("one two three four", ACTIONS)
    assert (recalled and recalled.action) == action


def test_the_kernel_weighs_each_actions_neighbours():
    table = table_after([("x y", "a", 1)], [("x z", "a", 0)], [("x y", "b", 0.4)], rule="kernel")
    here, *others = HashEncoder().encode(["x y w", "x y", "x z"])
    near, far = (1 / (((here - other) ** 2).sum() + 1e-3) for other in others)
    expected = near / (near + far)
    assert [found.value for found in table.values("x y w", ACTIONS)] == pytest.approx([expected, 0.4], abs=1e-4)
    assert table.recall("x y w", ACTIONS).action == "a"
    assert table.recall("x z", ACTIONS).action == "b"
    assert table.gap("x y w", ACTIONS) == pytest.approx(expected - 0.4, abs=1e-4)


@pytest.mark.parametrize("rule", ["best", "kernel"])
def test_with_recall_off_the_table_reads_as_empty(rule):
    table = table_after([("s", "a", 1)], [("s", "b", 0)], rule=rule, recall=False)
    assert (table.recall("s", ACTIONS), table.gap("s", ACTIONS), table.best_returns("s")) == (None, 0, [])


visits = st.tuples(st.sampled_from("st"), st.sampled_from(ACTIONS), st.integers(-3, 3))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.lists(visits, min_size=1, max_size=5), max_size=4))
def test_the_recalled_value_is_the_highest_return_ever_met(episodes):
    table = table_after(*episodes)
    returns = [
        sum(0.5**delay * reward for delay, (_, _, reward) in enumerate(episode[start:]))
        for episode in episodes
        for start, (key, _, _) in enumerate(episode)
        if key == "s"
    ]
    recalled = table.recall("s", ACTIONS)
    assert (recalled and recalled.value) == max(returns, default=None)


def test_epsilon_follows_the_published_schedule():
    assert [PaperOptions().epsilon(n) for n in (0, 16_000, 32_000, 70_000)] == pytest.approx([1, 0.55, 0.1, 0.1])


@pytest.mark.parametrize("bad", [{"discount": 1.5}, {"neighbours": 0}, {"min_similarity": float("nan")}])
def test_settings_out_of_range_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        PaperOptions(**bad)

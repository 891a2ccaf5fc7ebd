"""Rewards mean what they say, whether or not states recur."""

import runpy
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from tool_tasks import Paid, Screen, names

import aec
from aec.agents.general.trajectory import Trajectory
from aec.world.features import Effect

CASES = Path(__file__).parents[3] / "shared" / "cases" / "small_tasks.py"


def mission(rng, recurring):
    return "Do well." if recurring else f"Do well for {names(rng, 1)[0].title()}, number {rng.randrange(10**6)}."


def bills(rng, recurring):
    prices = {"pay by card": -0.003, "pay by cheque": -0.001, "pay by wire": -0.002}
    return prices[(yield Screen(mission(rng, recurring), "", list(prices)))]


def gamble(rng, recurring, prize):
    sure = (yield Screen(mission(rng, recurring), "", ["keep", "stake"])) == "keep"
    return 1000 if sure else prize * (rng.random() < 0.25)


def ferries(rng, recurring):
    asked, fare = mission(rng, recurring), 0
    for _ in range(6):
        fare = -2 if (yield Screen(asked, "A river.", ["row", "sail"], fare)) == "row" else -3
    return fare


def patience(rng, recurring):
    asked = mission(rng, recurring)
    for day in range(5):
        if (yield Screen(asked, f"Day {day}.", ["sell", "hold"])) == "sell":
            return 1
    return 3


def plank(rng, recurring):
    asked = mission(rng, recurring)
    for _ in range(4):
        if (yield Screen(asked, "It sways.", ["leap", "creep"])) == "leap":
            return -1
    return 1


@pytest.mark.parametrize("recurring", [True, False])
@pytest.mark.parametrize(
    ("task", "frames", "least"),
    [
        (bills, 300, -0.00101),
        (partial(gamble, prize=12_000), 600, 1800),
        (partial(gamble, prize=1200), 600, 1000),
        (ferries, 600, -12),
        (patience, 800, 3),
        (plank, 400, 1),
    ],
)
def test_it_maximises_expected_return(agent, task, frames, least, recurring):
    env, player = Paid(partial(task, recurring=recurring)), agent()
    player.learn(env, frames)
    assert aec.evaluate(player, env, 100).mean_return >= least


@pytest.mark.parametrize(
    ("name", "arguments", "frames", "least"),
    [("FrozenLake", {}, 2000, 1), ("FrozenLake", {"wording": "compass"}, 2000, 1), ("CliffWalking", {}, 3000, -15)],
)
def test_it_solves_the_classics_with_the_real_reader(name, arguments, frames, least):
    env, player = partial(aec.envs.make, name, **arguments), aec.Agent()
    player.learn(env, frames)
    assert aec.evaluate(player, env, 3).mean_return >= least


@pytest.mark.skipif(not CASES.exists(), reason="the small tasks are in ../shared")
def test_the_small_tasks_give_the_right_values():
    module = runpy.run_path(str(CASES))
    scores = {name: (module["score"](*case[:3]), case[3]) for name, case in module["CASES"].items()}
    assert {name: pair for name, pair in scores.items() if pair[0] < pair[1]} == {}


def test_a_step_that_was_undone_earns_nothing():
    def visit(reward, effect):
        return SimpleNamespace(reward=reward, effect=effect, kinds=[SimpleNamespace(role="put")])

    visits = [visit(-1, Effect()), visit(1, Effect(frozenset({0}), undoes=0))]
    assert Trajectory(0, visits=visits).contributions(1, 0, frozenset(), {}, frozenset()) == [0, 1]

import runpy
from pathlib import Path

import pytest

from aec.core.contract import TextEnv
from aec.core.tools import read_action

pytest.importorskip("bfcl_eval", reason="pip install --no-deps bfcl-eval")
bfcl = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "bfcl.py"))


@pytest.fixture(scope="module")
def tasks():
    return [task for task in bfcl["load"]() if task.is_playable()]


def taught(env):
    return env.step(read_action(env.env.teacher(env.observation, env.info), env.percept))


def test_the_gold_calls_win_every_task(tasks):
    assert len(tasks) >= 190
    env = TextEnv(bfcl["Bfcl"](tasks))
    for task in tasks:
        env.reset(0)
        steps = [taught(env) for _ in task.gold]
        assert steps[-1].success
        assert not any("Error during execution" in step.percept.text for step in steps)
    assert set(env.env.counts) == {(True, False, True), (False, False, True)}


def test_calls_made_alone_are_counted_and_a_wrong_one_fails_the_episode(tasks):
    env, (first, second, *rest) = TextEnv(bfcl["Bfcl"](tasks)), [call for _, call in tasks[0].gold]
    env.reset(0)
    for call in (second, first, second):
        env.step(str(call))
    last = [taught(env) for _ in rest][-1]
    assert (last.terminated, last.success) == (True, False)
    assert bfcl["summary"](env.env.counts, [True]) == "3 of 11 made alone (27.3%), 66.7% of them right"

"""The tool tasks are fair: the teacher wins, chance does not, and every argument can be copied from somewhere."""

import json
from random import Random

import pytest
from tasks import tools_frozen, tools_tuning

from aec.core.contract import TextEnv
from aec.core.records import Call
from aec.core.tools import random_call, read_action

SETS = {"tuning": tools_tuning.TASKS, "frozen": tools_frozen.TASKS}
pytestmark = pytest.mark.parametrize(
    "factory", [pytest.param(each, id=f"{name}-{n}") for name in SETS for n, each in enumerate(SETS[name].values())]
)


def leaves(value):
    if isinstance(value, dict | list):
        return [leaf for part in (value.values() if isinstance(value, dict) else value) for leaf in leaves(part)]
    return [value]


def test_the_teacher_always_wins_with_arguments_that_were_in_sight(factory):
    made, teacher = factory(novel_too=True)
    env, missions, novel = TextEnv(made), set(), 0
    for seed in range(40):
        seen = env.reset(seed).mission
        missions.add(seen)
        novel += made.task.novel
        steps = []
        while not (steps and steps[-1].done):
            action = read_action(teacher(env.observation, env.info), env.percept)
            call = Call.parse(action)
            schema = next(tool.schema for tool in env.percept.tools if tool.name == call.name)
            for leaf in leaves(call.arguments):
                assert isinstance(leaf, bool) or str(leaf) in seen or json.dumps(leaf) in schema
            steps.append(env.step(action))
            assert "KeyError" not in steps[-1].percept.text
            seen += steps[-1].percept.text
        assert steps[-1].success
        assert 2 <= len(steps) <= 8
    assert len(missions) == 40
    assert 0 < novel < 30


def test_random_calls_never_win(factory):
    env, rng = TextEnv(factory()[0]), Random(0)
    for seed in range(20):
        tools = env.reset(seed).tools
        assert not env.env.task.novel
        while not (step := env.step(random_call(tools, rng))).done:
            pass
        assert not step.success

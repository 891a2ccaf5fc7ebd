"""Action masks, success and rewards in the forms that Gymnasium's users give them."""

import gymnasium
import numpy as np
import pytest

import aec
from aec.core.checker import check_env
from aec.core.contract import TextEnv
from aec.core.tools import read_action

NAMES = ["wait", "go", "stop"]


class Crossing(gymnasium.Env):
    """Shows each of `infos` in turn, and notes the indices that it is given."""

    def __init__(self, *infos, start=0, reward=0.0):
        self.infos, self.reward, self.taken = infos, reward, []
        self.action_space = gymnasium.spaces.Discrete(3, start=start)

    def reset(self, *, seed=None, options=None):
        self.at = 0
        return {"mission": "Cross.", "text": str(seed)}, self.infos[0]

    def step(self, action):
        self.taken.append(action)
        self.at += 1
        info = self.infos[min(self.at, len(self.infos) - 1)]
        return {"mission": "Cross.", "text": ""}, self.reward, self.at == len(self.infos), False, info


@pytest.mark.parametrize("start", [0, 5])
@pytest.mark.parametrize("listed", [NAMES, ["go", "stop"], ["go", "go", "stop"]])
@pytest.mark.parametrize("mask", [[0, 1, 1], (False, True, True), np.array([0, 1, 1], np.int8)])
def test_a_mask_fixes_the_indices(mask, listed, start):
    env = TextEnv(Crossing({"actions": listed, "action_mask": mask}, start=start))
    assert env.reset(0).actions == ("go", "stop")
    assert read_action(np.int64(start + 1), env.percept, env.info, env.space) == "go"
    with pytest.raises(aec.InputError, match="not an allowed action"):
        read_action(start, env.percept, env.info, env.space)
    env.step("stop")
    assert env.env.taken == [start + 2]


def test_a_mask_holds_in_the_users_own_loop():
    env, agent = Crossing({"actions": ["stop"], "action_mask": [0, 0, 1]}), aec.Agent("random")
    agent.begin(*env.reset())
    assert NAMES[agent.act()] == "stop"
    agent.begin(*env.reset(), env=env)
    assert agent.act() == 2


@pytest.mark.parametrize(
    ("info", "complaint"),
    [
        ({"actions": ["go"], "action_mask": [0, 1, 1]}, "either every action or just the allowed"),
        ({"actions": ["go"], "action_mask": [0, 1]}, r"Discrete\(3\)"),
        ({"actions": ["go"], "action_mask": [[0, 1, 0]]}, "flat list"),
        ({"actions": ["go"], "action_mask": [0, -np.inf, 0]}, "0s and 1s"),
        ({"actions": NAMES, "action_mask": [0, 0, 0]}, "allows nothing"),
        ({"actions": ["go", "stop", "go"]}, "'go' appears twice"),
    ],
)
def test_what_cannot_be_matched_to_an_index_is_refused(info, complaint):
    env = TextEnv(Crossing(info))
    with pytest.raises(aec.InputError, match=complaint):
        env.step(env.reset(0).actions[0])
    assert env.env.taken == []


@pytest.mark.parametrize(("mask", "flagged"), [(None, True), ([0, 1, 1], False)])
def test_check_env_flags_an_index_that_moves(mask, flagged):
    env = Crossing({"actions": NAMES}, {"actions": ["go", "stop"], "action_mask": mask})
    assert any("index of 'go' moves" in finding.message for finding in check_env(env).findings) == flagged


@pytest.mark.parametrize(
    ("said", "reward", "success"),
    [
        ({"is_success": np.float32(1)}, -1.0, True),
        ({"is_success": False}, 1.0, False),
        ({"success": False, "is_success": True}, 1.0, False),
        ({}, np.array([0.5]), True),
    ],
)
def test_success_and_reward(said, reward, success):
    env = TextEnv(Crossing({"actions": NAMES, **said}, reward=reward))
    env.reset(0)
    transition = env.step("go")
    assert (transition.success, transition.reward) == (success, np.sum(reward))


def test_several_rewards_are_refused():
    env = TextEnv(Crossing({"actions": NAMES}, reward=np.array([1.0, 2.0])))
    env.reset(0)
    with pytest.raises(aec.InputError, match="finite number"):
        env.step("go")


def test_listed_actions_leave_the_key_tools_to_the_environment():
    assert TextEnv(Crossing({"actions": NAMES, "tools": ["hammer"]})).reset(0).tools == ()

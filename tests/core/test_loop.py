from random import Random

import gymnasium
import pytest

import aec
from aec.core import loop
from aec.core.actions import MAX_ACTIONS
from aec.core.contract import MAX_CHARACTERS, TextEnv
from aec.core.records import Decision, Explanation


class Corridor(gymnasium.Env):
    """Ends after `length` steps. `spoil` may replace what a step returns."""

    action_space = gymnasium.spaces.Discrete(2, start=5)

    def __init__(self, length=7, spoil=lambda reply: reply):
        self.length, self.spoil, self.seeds, self.actions = length, spoil, [], []

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        self.steps = 0
        return {"mission": "walk", "text": ""}, {"actions": ["on", "wait"]}

    def step(self, action):
        self.actions.append(action)
        self.steps += 1
        done = self.steps == self.length
        return self.spoil(({"mission": "walk", "text": "a"}, float(done), done, False, {"actions": ["on", "wait"]}))


class Diarist:
    """A policy that notes the order in which its episodes are learned."""

    episodes, lanes = 0, 4

    def __init__(self):
        self.learned = []

    def begin(self, start):
        policy, mark = self, start.rng.random()

        class Episode:
            act = staticmethod(lambda: Decision("on", "policy"))
            observe = staticmethod(lambda transition: None)
            explain = staticmethod(Explanation)
            finish = staticmethod(lambda: policy.learned.append(mark))

        return Episode()

    def flush(self):
        pass


def test_training_takes_exactly_its_frames_and_keeps_the_episode_that_was_cut_off():
    env, agent = Corridor(), aec.Agent("random")
    result = agent.learn(env, frames=17)
    assert [(outcome.steps, outcome.truncated) for outcome in result.outcomes] == [(7, False), (7, False), (3, True)]
    assert (agent.parts.memory.frames, agent.parts.memory.episodes) == (17, 3)
    assert set(env.actions) == {5, 6}


def test_frames_are_split_equally_in_order():
    envs = [Corridor(), Corridor(), Corridor()]
    aec.Agent("random").learn(envs, frames=20)
    assert [len(env.actions) for env in envs] == [7, 7, 6]


def test_evaluation_and_further_training_meet_new_episodes_under_the_same_seed():
    env, agent = Corridor(length=1), aec.Agent("random")
    agent.learn(env, frames=300, seed=4)
    agent.learn(env, frames=300, seed=4)
    aec.evaluate(agent, env, episodes=300, seed=4)
    assert len(set(env.seeds)) == 900


def test_the_agent_does_not_draw_the_numbers_that_the_environment_does():
    class Guessing(Corridor):
        def step(self, action):
            right = Random(self.seeds[-1]).choice([5, 6])
            return {"mission": "walk", "text": ""}, float(action == right), True, False, {"actions": []}

    assert aec.evaluate(aec.Agent("random"), Guessing(), episodes=200).success == pytest.approx(0.5, abs=0.15)


def test_an_endless_episode_is_cut_off():
    result = aec.evaluate(aec.Agent("random", max_steps=9), Corridor(length=-1), episodes=2)
    assert (result.frames, result.success, result.mean_steps) == (18, 0, None)


def test_the_environment_has_the_last_word_on_success():
    env = Corridor(spoil=lambda reply: (*reply[:4], {**reply[4], "success": False}))
    assert aec.evaluate(aec.Agent("random"), env, episodes=2).success == 0


def test_lanes_learn_in_the_same_order_every_time():
    orders = []
    for _ in range(3):
        policy = Diarist()
        results = loop.train(policy, [TextEnv(Corridor(length)) for length in (3, 5, 7, 11)], 1001, 0, 2000)
        assert sum(result.steps for result in results) == 1001
        orders.append(policy.learned)
    assert orders[0] == orders[1] == orders[2]


@pytest.mark.parametrize(
    ("position", "value", "complaint"),
    [
        (0, "just text", "must be a dict"),
        (0, {"text": "a"}, 'under "mission"'),
        (0, {"mission": "walk", "text": None}, "it is NoneType"),
        (0, {"mission": "walk", "text": "a" * (MAX_CHARACTERS + 1)}, "the limit is"),
        (1, float("nan"), "finite number"),
        (1, None, "finite number"),
        (4, {}, r'info\["actions"\]'),
        (4, {"actions": []}, "is empty"),
        (4, {"actions": "on"}, "list of strings"),
        (4, {"actions": [1, 2]}, "list of strings"),
        (4, {"actions": ["on"] * (MAX_ACTIONS + 1)}, "the limit is"),
    ],
)
def test_an_environment_outside_the_contract_is_told_what_it_lacks(tmp_path, position, value, complaint):
    env = Corridor(spoil=lambda reply: (*reply[:position], value, *reply[position + 1 :]))
    with pytest.raises(aec.InputError, match=complaint), aec.Agent("random", memory=tmp_path / "m.db") as agent:
        agent.learn(env, frames=10)
    assert not list(tmp_path.iterdir())


def test_an_environment_that_raises_ends_the_run_and_keeps_what_was_learned(tmp_path):
    env = Corridor(spoil=lambda reply: reply if len(env.actions) < 16 else 1 / 0)
    with pytest.raises(aec.RunError, match="step raised ZeroDivisionError"):
        aec.Agent("random", memory=tmp_path / "m.db").learn(env, frames=100)
    assert aec.Agent(memory=tmp_path / "m.db").policy.episodes == 2

from functools import partial
from random import Random

import gymnasium
import pytest
from rewired import Rewired

import aec
from aec.envs import make
from aec.envs.babyai import PAPER_TASKS


class Slippery(gymnasium.ActionWrapper):
    """One move in ten becomes another."""

    def __init__(self, task):
        super().__init__(make(task))
        self.rng = Random(0)

    def action(self, action):
        return self.rng.randrange(3) if action < 3 and self.rng.random() < 0.1 else action


@pytest.mark.parametrize(
    ("task", "order"),
    [
        ("GoToLocal", [1, 0, 2, 3, 4, 5]),
        ("PickupDist", [2, 0, 1, 5, 4, 3]),
        ("PickupLocal", [5, 0, 1, 2, 4, 3]),
        ("UnlockLocal", [0, 1, 2, 5, 4, 3]),
        ("FindObj", [2, 3, 5, 0, 4, 1]),
        ("FindObj", [0, 2, 3, 5, 4, 1]),
    ],
)
def test_relearns_when_the_actions_change_under_their_names(new_agent, task, order):
    agent = new_agent()
    agent.learn(task, frames=1000, seed=3)
    agent.learn(partial(Rewired, task, order), frames=500, seed=3)
    assert aec.evaluate(agent, partial(Rewired, task, order), episodes=30).success == 1


def test_an_action_that_now_destroys_the_target_is_not_trusted_twice(new_agent):
    agent, changed = new_agent(), partial(make, "FindObj", shuffle=3)
    agent.learn("FindObj", frames=5000, seed=2)
    agent.learn(changed, frames=500, seed=2)
    assert aec.evaluate(agent, changed, episodes=30, seed=2).success == 1


def test_evidence_that_still_holds_is_kept(new_agent):
    agent = new_agent()
    agent.learn("UnlockLocal", frames=600)
    agent.learn(partial(Rewired, "GoToLocal", [1, 0, 2, 3, 4, 5]), frames=200)
    result = aec.evaluate(agent, partial(Rewired, "UnlockLocal", [1, 0, 2, 3, 4, 5]), episodes=20)
    assert result.success == 1
    assert result.mean_steps < 18


def test_noise_is_not_change(new_agent):
    agent = new_agent()
    agent.learn(PAPER_TASKS, frames=2500)
    before = {(entry.topic, entry.key, entry.action): entry.count for entry in agent.parts.memory.entries()}
    agent.learn(partial(make, "GoToLocal", lost=0.1), frames=1000)
    after = {(entry.topic, entry.key, entry.action): entry.count for entry in agent.parts.memory.entries()}
    assert all(after.get(entry, 0) >= count for entry, count in before.items())


@pytest.mark.parametrize("task", PAPER_TASKS)
@pytest.mark.parametrize("disturbed", [partial(make, lost=0.1), Slippery], ids=["lost", "slipped"])
def test_learns_though_actions_go_astray(new_agent, task, disturbed):
    agent = new_agent()
    agent.learn(partial(disturbed, task), frames=1000, seed=5)
    assert aec.evaluate(agent, partial(disturbed, task), episodes=30).success >= 0.96


class OnlyWhatApplies(gymnasium.Wrapper):
    """Lists an action only where it could do something, and takes its index in that list."""

    def reset(self, **keywords):
        observation, info = self.env.reset(**keywords)
        return observation, self.narrow(info)

    def step(self, action):
        *reply, info = self.env.step(self.listed[action])
        return *reply, self.narrow(info)

    def narrow(self, info):
        level = self.unwrapped
        front = level.grid.get(*level.front_pos)
        applies = [
            *(True, True, front is None or front.can_overlap()),
            front and front.can_pickup() and not level.carrying,
            level.carrying and front is None,
            front and front.type == "door",
        ]
        self.listed = [action for action, wanted in zip(info["actions"], applies, strict=True) if wanted]
        return {**info, "actions": self.listed}


@pytest.mark.parametrize("task", ["PickupLocal", "UnlockLocalDist", "FindObj", "PutNextLocal"])
def test_plans_with_actions_that_are_listed_only_where_they_apply(new_agent, task):
    agent = new_agent()
    agent.learn(OnlyWhatApplies(make(task)), frames=800)
    assert aec.evaluate(agent, OnlyWhatApplies(make(task)), episodes=20).success == 1


class Embellished(gymnasium.ObservationWrapper):
    def __init__(self, task, sentence, times):
        super().__init__(make(task))
        self.sentence, self.times = sentence, times

    def observation(self, observation):
        self.times -= 1
        return {**observation, "text": f"{observation['text']}\n{self.sentence * (self.times >= 0)}".strip()}


@pytest.mark.parametrize(
    ("sentence", "times"),
    [("You see a rug 0 steps forward", 10**6), ("You see a tower 20 steps left and 25 steps forward", 1)],
)
def test_a_thing_underfoot_or_one_far_sighting_does_no_harm(new_agent, sentence, times):
    agent, env = new_agent(), Embellished("FindObj", sentence, times)
    agent.learn(env, frames=600)
    result = aec.evaluate(agent, env, episodes=30)
    assert result.success == 1
    assert result.mean_steps < 40


def test_one_episode_lost_in_a_doorway_does_not_shut_every_door(new_agent):
    class Unlucky(gymnasium.Wrapper):
        struck = False

        def step(self, action):
            observation, reward, terminated, truncated, info = self.env.step(action)
            if not self.struck and self.unwrapped.grid.get(*self.unwrapped.agent_pos):
                self.struck = terminated = True
            return observation, reward, terminated, truncated, info

    agent = new_agent()
    agent.learn(Unlucky(make("FindObj")), frames=800)
    assert aec.evaluate(agent, "FindObj", episodes=20).success == 1

"""Memory knows when it does not know."""

import json
from collections import Counter
from functools import partial
from random import Random
from statistics import fmean

import gymnasium
import pytest
from tool_tasks import Screen, Scripted, lockers, names, recorded, signals, wishes

import aec


def advised(player, env, episodes=100, learn=False):
    """How often an episode's last advice was (sure, right)."""
    found = Counter()
    for seed in range(1, 2 * episodes, 2):
        with player.episode(*env.reset(seed=seed), learn=learn) as episode:
            while not episode.ended:
                advice = episode.advise()
                episode.observe(*(step := env.step(advice.action)), action=advice.action)
        found[advice.sure, step[1] > 0] += 1
    return found


@pytest.mark.parametrize("task", [wishes, signals, lockers])
def test_it_is_sure_of_what_it_has_learned(agent, task):
    env, player = Scripted(task), agent()
    assert not any(sure for sure, _ in advised(player, env, 10))
    player.learn(env, 600)
    found = advised(player, env)
    assert found[True, True] >= 90
    assert found[True, False] <= 2


@pytest.mark.parametrize("wording", ["I no longer want {} on", "Never have {} on", "I want no {} on", "I want {} off"])
def test_a_new_wording_is_a_doubt(agent, wording):
    player = agent()
    player.learn(Scripted(wishes), 400)
    assert not advised(player, Scripted(partial(wishes, wordings=[(wording, "off")])))[True, False]


def test_a_guess_is_never_sure_even_if_its_advice_is_always_taken(agent):
    def shells(rng):
        cups = names(rng, 2)
        return (yield Screen("Find the pea.", "", [f"lift {cup}" for cup in cups])) == f"lift {rng.choice(cups)}"

    env, player = Scripted(shells), agent()
    player.learn(env, 200)
    assert not any(sure for sure, _ in advised(player, env, 300, learn=True))


def test_advice_names_the_deciding_fact_and_real_episodes(agent):
    env, player = Scripted(signals), agent()
    player.learn(env, 400)
    for seed in range(1, 20, 2):
        observation, info = env.reset(seed=seed)
        advice = player.episode(observation, info, learn=False).advise()
        lamp = observation["text"].split()[-1][:-1]
        assert lamp in advice.reason
        assert advice.action in advice.reason
        assert all(example.mission == "Obey the lamp." and example.success for example in advice.examples)
        assert len(advice.examples) == 3


def test_a_blind_search_is_not_called_recall(agent):
    result = aec.evaluate(agent(), Scripted(lockers), 20)
    assert (result.recall_share, result.sources.keys()) == (0, {"prior"})


class Lamps(gymnasium.Env):
    """One step. `pay` maps the lamp's colour to its reward, whatever is done. Success is stated only if told."""

    def __init__(self, pay, **stated):
        self.pay, self.stated = pay, stated

    def reset(self, *, seed=None, options=None):
        rng = Random(seed)
        self.lamp = rng.choice(list(self.pay))
        self.shown = {"mission": "Obey the lamp.", "text": f"Train {rng.randrange(999)}. The lamp is {self.lamp}."}
        return self.shown, {"actions": ["wait", "go", "refuse"]}

    def step(self, action):
        reward = self.pay[self.lamp] * (action == obey(self.shown, {}))
        return self.shown, reward, True, False, {"actions": [], **self.stated}


def obey(observation, info):
    return "go" if "green" in observation["text"] else "refuse"


def sure_share(player, env):
    return fmean(player.episode(*env.reset(seed=seed), learn=False).advise().sure for seed in range(1, 40, 2))


@pytest.mark.parametrize(("stated", "share"), [({"success": False}, 0), ({}, 1)])
def test_a_demonstration_that_is_said_to_fail_never_becomes_sure(agent, tmp_path, stated, share):
    env = Lamps({"green": 0, "red": 0}, **stated)
    with agent(memory=tmp_path / "m.db") as player:
        player.learn_from(recorded(env, obey, 150))
        assert sure_share(player, env) == share
    with agent(memory=tmp_path / "m.db") as player:
        assert player.policy.memory.recordings([1])[1].transitions[-1].failure == bool(stated)


def test_a_refusal_that_pays_nothing_becomes_sure(agent):
    player = agent()
    player.learn_from(recorded(Lamps({"green": 1, "red": 0}), obey, 200))
    assert sure_share(player, Lamps({"red": 0})) == 1


@pytest.mark.parametrize("teacher", [None, obey])
def test_a_copy_of_the_advice_does_not_confirm_it_but_a_teachers_agreement_does(agent, teacher):
    env, player = Lamps({"green": 0, "red": 0}), agent()
    for seed in range(0, 300, 2):
        episode = player.episode(*env.reset(seed=seed))
        action = json.loads(json.dumps(episode.advise().action))
        action = teacher(episode.observation, {}) if teacher else action
        episode.observe(*env.step(action), action=action)
    assert sure_share(player, env) == bool(teacher)


def test_a_teacher_with_no_valid_answer_does_not_let_a_command_be_guessed(agent):
    env, babble = Lamps({"green": 1}), lambda observation, info: "dance"
    with pytest.raises(aec.RunError, match="experiment=true"):
        agent(teacher=babble).learn(env, 1)
    assert agent(teacher=babble, experiment=True).learn(env, 2).fallbacks == 2

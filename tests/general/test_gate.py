"""Memory knows when it does not know."""

from collections import Counter
from functools import partial

import pytest
from tool_tasks import Screen, Scripted, lockers, names, signals, wishes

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

from functools import partial

import pytest
from place_tasks import depot, porter, workshop
from tool_tasks import Scripted, recorded

import aec


def demonstrations(env, count):
    return recorded(env, lambda *_: porter(env.game), count)


@pytest.mark.parametrize("lists_own_place", [False, True])
def test_it_searches_though_its_teacher_never_had_to(agent, tmp_path, lists_own_place):
    env = Scripted(partial(depot, lists_own_place=lists_own_place), limit=20)
    assert aec.evaluate(agent(), env, 30).success < 0.3
    with agent(memory=tmp_path / "m.db") as player:
        player.learn_from(demonstrations(env, 60))
    with agent(memory=tmp_path / "m.db") as reopened:
        assert aec.evaluate(reopened, env, 60).success >= 0.95


def test_it_finds_a_first_win_that_needs_six_steps(agent):
    env, player = Scripted(depot, limit=40), agent()
    player.learn(env, 4000)
    assert aec.evaluate(player, env, 40).success >= 0.95


def test_the_map_of_named_places_has_what_was_left_in_each(agent):
    env, player = Scripted(depot), agent()
    player.learn_from(demonstrations(env, 5))
    episode = player.episode(*env.reset(seed=1), learn=False)
    thing, place = next(iter(env.game.gi_frame.f_locals["goods"].items()))
    for action in (f"walk to {place}", "walk to van 1"):
        episode.observe(*env.step(action), action=action)
    graph = episode.explain().graph
    assert thing in graph.places[place]
    assert (place, "walk to van 1", "van 1") in graph.links


@pytest.mark.parametrize("seed", [0, 1])
def test_it_learns_which_word_calls_for_which_tool_from_replies_alone(agent, seed):
    env, player = Scripted(workshop, limit=12), agent()
    player.learn(env, 1200, seed)
    assert aec.evaluate(player, env, 40).success >= 0.95


def test_a_step_that_came_too_early_is_taken_again_after_progress(agent):
    env, player = Scripted(workshop, limit=12), agent()
    player.learn(env, 1200)
    with player.episode(*env.reset(seed=1), learn=False) as episode:
        for action in ("read card", "go north", "ring bell"):
            episode.observe(*env.step(action), action=action)
        for _ in range(3):
            *_, info = outcome = env.step(episode.act())
            episode.observe(*outcome)
    assert info["success"]

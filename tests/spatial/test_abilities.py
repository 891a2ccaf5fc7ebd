"""Games beyond BabyAI, read by the real model: each ability solves its game, which fails without it."""

from functools import partial

import gymnasium
import pytest
from doubles import HashEncoder

import aec
from aec.envs import make


def trained(game, frames=700, episodes=10, without="none", **keywords):
    env = partial(make, game, **keywords) if isinstance(game, str) else game
    with aec.Agent(encoder=HashEncoder(), grid_without=without) as agent:
        training = agent.learn(env, frames=frames, seed=1)
        return training, aec.evaluate(agent, env, episodes=episodes, seed=1)


@pytest.mark.parametrize(
    "keywords", [{}, {"wording": "screen"}, {"wording": "coordinates"}, {"view": 1}], ids=lambda keywords: str(keywords)
)
def test_crosses_new_lakes_however_they_are_told(keywords):
    _, result = trained("RandomLake", **keywords)
    assert (result.success, result.model_failures, result.unread_grids) == (1, 0, 0)


@pytest.mark.parametrize(
    "game",
    ["Vault", *(f"MiniGrid-{name}" for name in ("MultiRoom-N4-S5", "Dynamic-Obstacles-6x6", "GoToDoor-5x5"))],
)
def test_solves(game):
    assert trained(game)[1].success == 1


@pytest.mark.parametrize(
    ("game", "prior"), [("MiniGrid-MemoryS7", "cues"), ("Signpost", "cues"), ("MiniGrid-LavaGapS7", "hazards")]
)
def test_fails_without_the_ability(game, prior):
    assert trained(game)[1].success == 1 > trained(game, without=prior)[1].success


@pytest.mark.parametrize(("game", "frames"), [("MiniGrid-Unlock", 700), ("MiniGrid-Empty-8x8", 1200), ("Vault", 1000)])
def test_learns_walls_that_the_text_leaves_out_from_steps_that_fail(game, frames):
    assert "wall" not in make(game, walls=False).reset(seed=0)[0]["text"]
    _, result = trained(game, frames, walls=False)
    assert (result.success, result.unread_grids) == (1, 0)


def test_gives_up_the_missions_own_words_for_what_has_won():
    result = trained("MiniGrid-DoorKey-8x8")[1]
    assert result.success == 1
    assert result.mean_steps < 25


def test_goes_round_what_costs_and_fetches_what_pays():
    assert trained("Swamp")[1].mean_return > 20 + trained("Swamp", without="rewards")[1].mean_return


def test_keeps_clear_of_what_moves():
    wary, heedless = (trained("Patrol", episodes=40, without=prior)[1].success for prior in ("none", "hazards"))
    assert wary >= 0.9 > heedless


def test_a_slippery_lake_whose_holes_go_unreported_is_left_to_the_general_learner():
    training, _ = trained("FrozenLake", frames=300, episodes=1, wording="compass", slippery=True)
    assert training.unread_grids > 0


def test_a_plain_game_keeps_its_own_mission_and_actions():
    own, told = gymnasium.make("MiniGrid-Dynamic-Obstacles-8x8-v0"), make("MiniGrid-Dynamic-Obstacles-8x8")
    observation, info = told.reset(seed=0)
    assert observation["mission"] == own.reset(seed=0)[0]["mission"]
    assert info["actions"] == ["turn left", "turn right", "go forward"]
    assert make("MiniGrid-GoToDoor-5x5").reset()[1]["actions"][-1] == "done"

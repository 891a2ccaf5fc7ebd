import gymnasium
import pytest
from gymnasium.envs import toy_text

from aec import InputError
from aec.core.checker import check_env
from aec.core.contract import TextEnv
from aec.envs import make


@pytest.mark.parametrize(
    ("name", "keywords", "original"),
    [
        ("FrozenLake", {"slippery": True}, toy_text.FrozenLakeEnv),
        ("FrozenLake", {"slippery": True, "wording": "compass"}, toy_text.FrozenLakeEnv),
        ("CliffWalking", {}, toy_text.CliffWalkingEnv),
        ("Taxi", {}, toy_text.TaxiEnv),
        ("Blackjack", {}, lambda: toy_text.BlackjackEnv(sab=True)),
    ],
)
def test_it_is_gymnasiums_game_with_one_text_for_each_state(name, keywords, original):
    ours, theirs, pairs = gymnasium.make(f"aec/{name}-v0", **keywords), original(), set()
    theirs.action_space.seed(0)
    for seed in range(30):
        pairs.add((ours.reset(seed=seed)[0]["text"], theirs.reset(seed=seed)[0]))
        for _ in range(40):
            action = theirs.action_space.sample()
            said, real = ours.step(action), theirs.step(action)
            assert said[1:3] == real[1:3]
            pairs.add((said[0]["text"], real[0]))
            if real[2]:
                break
    assert len(pairs) == len({text for text, _ in pairs}) == len({state for _, state in pairs}) > 5
    assert check_env(ours, episodes=2).ok


@pytest.mark.parametrize(
    ("name", "way", "earned", "success"),
    [
        ("FrozenLake", "south south east east south east", 1, True),
        ("FrozenLake", "south east", 0, False),
        ("CliffWalking", "north" + " east" * 11 + " south", -13, True),
        ("CliffWalking", "east" + " west" * 199, -299, False),
    ],
)
def test_the_names_mean_what_they_say(name, way, earned, success):
    env = TextEnv(make(name))
    env.reset(0)
    steps = [env.step(f"go {direction}") for direction in way.split()]
    assert (sum(step.reward for step in steps), steps[-1].done, steps[-1].success) == (earned, True, success)


def test_the_taxi_delivers():
    env = TextEnv(make("Taxi"))
    env.reset(0)
    game = env.env.unwrapped.game
    game.s = game.encode(1, 1, 0, 2)
    steps = [env.step(action) for action in ["go north", "go west", "pick up", *["go south"] * 4, "drop off"]]
    assert steps[1].percept.text == (
        "The taxi is at row 0, column 0. The passenger is at the red stand. The destination is the yellow stand."
    )
    assert (sum(step.reward for step in steps), steps[-1].success) == (13, True)


def test_the_compass_wording():
    assert make("FrozenLake", wording="compass").reset()[0]["text"] == "The goal is 3 south and 3 east."
    with pytest.raises(InputError, match="Did you mean 'compass'"):
        make("FrozenLake", wording="compas")
    with pytest.raises(InputError, match="true or false"):
        make("FrozenLake", slippery="no")

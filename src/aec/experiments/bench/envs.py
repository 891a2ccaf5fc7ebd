"""How fast the text environments step beside the same levels in bare minigrid, which give no text."""

from contextlib import closing
from random import Random
from time import process_time

import gymnasium

from aec.core.contract import Env
from aec.envs import make
from aec.experiments.bench import Ratio

LEVELS = ("GoToLocal", "UnlockLocal", "FindObjS5", "BossLevel")
ACTIONS = 6


def run(large: bool) -> list[Ratio]:
    steps = 50_000 if large else 5000
    return [
        Ratio(
            f"{level}: ours / minigrid",
            _speed(make(level), steps),
            _speed(gymnasium.make(f"minigrid:BabyAI-{level}-v0", disable_env_checker=True), steps),
            "steps a second",
            ">= 0.7",
        )
        for level in LEVELS
    ]


def _speed(env: Env, steps: int) -> float:
    rng = Random(0)
    with closing(env):
        env.reset(seed=0)
        began = process_time()
        for _ in range(steps):
            _, _, terminated, truncated, _ = env.step(rng.randrange(ACTIONS))
            if terminated or truncated:
                env.reset()
        return steps / (process_time() - began)

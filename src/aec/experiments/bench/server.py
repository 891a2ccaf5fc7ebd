"""Prompting agents against a scripted server, which is a test double: this measures the loop, and no model."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from aec.api import Agent, evaluate
from aec.experiments.bench import Ratio

TASK, FRAMES, EPISODES = "GoToLocal", 25_000, 200
PAPER_SUCCESS, RELEASE_CALLS = 0.8, 2.1
LATENCY = 0.05


def run(large: bool) -> list[Ratio]:
    # A fixed share of random actions makes a frame need as many calls in the short run as in the long one.
    steady = lanes("aec", 512 if large else 256, epsilon_frames=0, final_epsilon=0.5)
    return [steady, lanes("react", 64), *(learning() if large else [])]


def lanes(name: str, frames_each: int, **options: Any) -> Ratio:
    def speed(width: int, frames: int) -> float:
        with scripted(LATENCY) as open_agent, open_agent(name, parallel=width, **options) as agent:
            agent.learn(TASK, width, seed=1)  # Loads the encoder and the client.
            result = agent.learn(TASK, frames)
        return result.frames / result.seconds

    many, one = speed(16, 16 * frames_each), speed(1, 2 * frames_each)
    return Ratio(f"{name}: 16 episodes at once / one, at 50 ms a reply", many, one, "frames a second", ">= 10")


def learning(seed: int = 0) -> list[Ratio]:
    with scripted(0) as open_agent:
        with open_agent("aec") as agent:
            calls = agent.learn(TASK, FRAMES, seed).model_calls

        def score(**options: Any) -> float:
            with open_agent(**options) as agent:
                return evaluate(agent, TASK, EPISODES, seed).success

        exact = score()
        return [
            Ratio("aec: model calls / the release", calls / FRAMES, RELEASE_CALLS, "calls a frame", "<= 0.5"),
            Ratio(f"aec: {TASK} after {FRAMES:,} frames / the paper", exact, PAPER_SUCCESS, "success", ">= 1"),
            Ratio("aec: nearest / exact matching", score(min_similarity=-1), exact, "success"),
            Ratio("aec: table emptied / kept", score(recall=False), exact, "success"),
        ]


@contextmanager
def scripted(latency: float) -> Iterator[Callable[..., Agent]]:
    """Start a server in a process of its own. Yields a maker of agents that share a new memory and reply cache."""
    command = [sys.executable, "-m", "aec.experiments.scripted", str(latency)]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
        TemporaryDirectory() as folder,
        patch.dict(os.environ, AEC_CACHE_DIR=folder),
    ):
        assert server.stdout
        yield partial(
            Agent, memory=Path(folder, "memory.db"), base_url=server.stdout.readline().strip(), model="scripted"
        )

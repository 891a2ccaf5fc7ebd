"""The `aec` agent against a scripted server, which is a test double: this measures the loop, and no model."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from aec.api import Agent, evaluate
from aec.experiments.bench import Ratio

TASK = "GoToLocal"
PAPER_SUCCESS, RELEASE_CALLS = 0.8, 2.1
LATENCY = 0.05


def run(large: bool) -> list[Ratio]:
    return [*(learning() if large else []), lanes(512 if large else 128)]


def learning(frames: int = 25_000, seed: int = 0, **options: Any) -> list[Ratio]:
    with scripted_agent(0, **options) as agent:
        trained = agent.learn(TASK, frames, seed)
        success = evaluate(agent, TASK, 200, seed).success
    return [
        Ratio(f"{TASK} after {frames:,} frames / the paper", success, PAPER_SUCCESS, "success", ">= 1"),
        Ratio("model calls / the release", trained.model_calls / frames, RELEASE_CALLS, "calls a frame", "<= 0.5"),
    ]


def lanes(frames_each: int) -> Ratio:
    def speed(width: int) -> float:
        with scripted_agent(LATENCY, parallel=width) as agent:
            agent.learn(TASK, width, seed=1)  # Loads the encoder and the client.
            result = agent.learn(TASK, frames_each * max(width, 2))
        return result.frames / result.seconds

    return Ratio("16 episodes at once / one, at 50 ms a reply", speed(16), speed(1), "frames a second", ">= 10")


@contextmanager
def scripted_agent(latency: float, **settings: Any) -> Iterator[Agent]:
    """An agent with an empty reply cache, and a server in a process of its own."""
    command = [sys.executable, "-m", "aec.experiments.scripted", str(latency)]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
        TemporaryDirectory() as folder,
        patch.dict(os.environ, AEC_CACHE_DIR=folder),
    ):
        assert server.stdout
        with Agent("aec", base_url=server.stdout.readline().strip(), model="scripted", **settings) as agent:
            yield agent

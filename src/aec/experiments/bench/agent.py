"""The time that aec-plus takes beside its environment's, with a warm cache, on episodes that it has not met."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from aec.api import Agent, Result, evaluate
from aec.envs.babyai import PAPER_TASKS
from aec.experiments.bench import Ratio

CURRICULUM = ("GoToLocal", "PickupLocal", "OpenDoor", "PutNextLocal", "UnlockLocalDist", "GoToSeqS5R2", "BossLevel")
ADVENTURES = ("ExpressCoin", "ExpressCooking", "ExpressCommonSense", "TextWorldCooking")
ROUNDS = 5


def run(large: bool) -> list[Ratio]:
    episodes = 400 if large else 100
    with TemporaryDirectory() as folder:
        ratios = [_playing(Path(folder), [task], 500, episodes, "<= 1") for task in PAPER_TASKS]
        ratios.append(_playing(Path(folder), list(CURRICULUM), 5000, episodes // 5, "<= 2"))
        if large and find_spec("textworld_express"):
            ratios += [
                _playing(Path(folder), [game], 6000, 10 if "TextWorld" in game else 100, "<= 2") for game in ADVENTURES
            ]
        return [*ratios, *_learning(Path(folder, "long.db"), 100_000 if large else 10_000)]


def _playing(folder: Path, envs: list[str], frames: int, episodes: int, target: str) -> Ratio:
    with Agent(memory=folder / f"{envs[-1]}.db") as agent:
        agent.learn(envs, frames)
        # The first round warms the cache, and every later one has seeds of its own.
        results = [evaluate(agent, envs[-1], episodes, seed) for seed in range(ROUNDS + 1)][1:]
    middle = sorted(results, key=lambda result: result.seconds / result.env_seconds)[ROUNDS // 2]
    return Ratio(f"{envs[-1]}: agent / environment", _agent_cost(middle), _env_cost(middle), "us a step", target)


def _learning(path: Path, frames: int) -> Iterator[Ratio]:
    task = "UnlockLocal"
    with Agent(memory=path.with_name("short.db")) as young, Agent(memory=path) as old:
        young.learn(task, 1000)
        old.learn(task, frames)
        learned = [(old.learn(task, 500), young.learn(task, 500)) for _ in range(ROUNDS)]
    late, early = (median(map(_agent_cost, results)) for results in zip(*learned, strict=True))
    environment = median(_env_cost(result) for _, result in learned)
    yield Ratio(f"learning {task}, commits included: agent / environment", early, environment, "us a step", "<= 3")
    yield Ratio(f"learning after {frames:,} frames / after 1,000", late, early, "us a step", "<= 1.5")


def _agent_cost(result: Result) -> float:
    """All of a run's time that is not the environment's: the reader, the map, the planner and the loop."""
    return (result.seconds - result.env_seconds) / result.frames * 1e6


def _env_cost(result: Result) -> float:
    return result.env_seconds / result.frames * 1e6

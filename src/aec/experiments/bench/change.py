"""Success after the actions are shuffled under their names, or after a spell of noise, beside the success before."""

from functools import partial
from statistics import fmean

from aec.api import Agent, evaluate
from aec.envs import make
from aec.envs.babyai import PAPER_TASKS
from aec.experiments.bench import Ratio

EPISODES = 100


def run(large: bool) -> list[Ratio]:
    seeds = range(3 if large else 1)
    shuffled = {task: [_shuffled(task, seed) for seed in seeds] for task in PAPER_TASKS}
    spells = [_noisy(seed) for seed in seeds]
    noisy = {task: [spell[task] for spell in spells] for task in PAPER_TASKS}
    return [
        Ratio(
            f"{task}: {label}",
            fmean(after for after, _ in pairs),
            fmean(before for _, before in pairs),
            "success",
            ">= 0.97",
        )
        for label, scores in (("500 frames after a shuffle / before", shuffled), ("after noise / before", noisy))
        for task, pairs in scores.items()
    ]


def _shuffled(task: str, seed: int) -> tuple[float, float]:
    changed = partial(make, task, shuffle=seed + 1)
    with Agent() as agent:
        agent.learn(task, 5000, seed)
        before = evaluate(agent, task, EPISODES, seed).success
        agent.learn(changed, 500, seed)
        return evaluate(agent, changed, EPISODES, seed).success, before


def _noisy(seed: int) -> dict[str, tuple[float, float]]:
    with Agent() as agent:
        agent.learn(PAPER_TASKS, 2500, seed)
        before = {task: evaluate(agent, task, EPISODES, seed).success for task in PAPER_TASKS}
        agent.learn(partial(make, "GoToLocal", lost=0.1), 300, seed)
        return {task: (evaluate(agent, task, EPISODES, seed).success, before[task]) for task in PAPER_TASKS}

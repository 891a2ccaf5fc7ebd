"""The tool tasks of tests/tasks, each with its scripted teacher. It prints a line of JSON for each task and seed.

python benchmarks/tools.py demonstrations --seeds 20 21 22
python benchmarks/tools.py teacher --seeds 20 21 22
"""

import argparse
import json
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from random import Random

import aec
from aec.core.contract import TextEnv
from aec.core.loop import Observer
from aec.core.records import Recording
from aec.core.tools import read_action

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
FINISH = {"name": "finish", "arguments": {}}


class EnoughError(Exception):
    pass


def demonstrated(env, teacher, count, seed):
    game = TextEnv(env)
    for at in range(count):
        # Evaluation has the odd seeds.
        first, steps = game.reset(2 * (1000 * seed + at)), []
        while not steps or not steps[-1].done:
            steps.append(game.step(read_action(teacher(game.observation, game.info), game.percept)))
        yield Recording(first, tuple(steps))


def trained(agent, env, episodes, seed):
    outcomes = []

    class Counter(Observer):
        def ended(self, outcome):
            outcomes.append(outcome)
            if len(outcomes) == episodes:
                raise EnoughError

    with suppress(EnoughError):
        agent.learn(env, 10**6, seed, [Counter()])
    return outcomes


def summary(outcomes):
    steps = sum(one.steps for one in outcomes)
    return {
        "success": sum(one.success for one in outcomes) / len(outcomes),
        "steps": steps / len(outcomes),
        "teacher": sum(one.sources.get("teacher", 0) for one in outcomes) / steps,
        "fallbacks": sum(one.sources.get("fallback", 0) for one in outcomes),
    }


def demonstrations(task, seed):
    (env, teacher), agent = task(), aec.Agent()
    agent.learn_from(list(demonstrated(env, teacher, 40, seed)))
    players = {"taught": agent, "empty": aec.Agent(experiment=True), "random": aec.Agent("random")}
    return {
        name: summary(aec.evaluate(one, env, 50 if one is agent else 3, seed).outcomes) for name, one in players.items()
    }


def teacher(task, seed):
    env, right = task()
    agent = aec.Agent(teacher=lambda *seen: right(*seen))
    outcomes = trained(agent, env, 250, seed)
    env, right = task(novel_too=True)
    return {
        "first 200": summary(outcomes[:200]),
        "next 50": summary(outcomes[200:]),
        "with a new kind": summary(aec.evaluate(agent, env, 40, seed).outcomes),
    }


def erring(task, seed):
    """One step in ten, the teacher gives up."""
    (env, right), rng = task(), Random(seed)

    def erring_teacher(*seen):
        return FINISH if rng.random() < 0.1 else right(*seen)

    own = [one.transitions[-1].success for one in demonstrated(env, erring_teacher, 200, seed)]
    outcomes = trained(aec.Agent(teacher=erring_teacher), env, 250, seed)
    return {"teacher alone": sum(own) / len(own), "last 50": summary(outcomes[200:])}


if __name__ == "__main__":
    protocols = {one.__name__: one for one in (demonstrations, teacher, erring)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocol", choices=protocols)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--tasks", choices=["frozen", "tuning"], default="frozen")
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        for name, task in import_module(f"tasks.tools_{arguments.tasks}").TASKS.items():
            print(json.dumps({"task": name, "seed": seed} | protocols[arguments.protocol](task, seed)), flush=True)

"""ScienceWorld's 30 tasks in one memory, from gold paths on the train split. Run it again to go on where it stopped.

python benchmarks/science.py --out science --gold 20 --variations 10
"""

import argparse
import json
import time
from contextlib import closing
from pathlib import Path
from statistics import fmean

import gymnasium
import psutil

import aec
from aec.core.files import replace_file
from aec.envs.experts import expert_recording
from aec.envs.scienceworld.engine import TASKS
from aec.memory.recordings import recording_line


class Timed(gymnasium.Wrapper):
    """It adds up the environment's CPU seconds, in this process and in Java's."""

    python = java = 0.0

    def reset(self, **keywords):
        return self._timed(self.env.reset, **keywords)

    def step(self, action):
        return self._timed(self.env.step, action)

    def _timed(self, call, *arguments, **keywords):
        process = psutil.Process(self.unwrapped.engine.process.pid)
        python, java = time.process_time(), sum(process.cpu_times()[:2])
        result = call(*arguments, **keywords)
        self.python += time.process_time() - python
        self.java += sum(process.cpu_times()[:2]) - java
        return result


def games(env, fold, most):
    """Each task's first variations, a round of tasks at a time, each with the number that picks it."""
    for turn in range(most):
        for at, task in enumerate(TASKS):
            if turn < len(env.unwrapped.variations(task, fold)):
                yield task, turn, turn * len(TASKS) + at


def record(folder, most):
    folder.mkdir(parents=True, exist_ok=True)
    with closing(aec.make("ScienceWorld")) as env:
        for task, turn, number in games(env, "train", most):
            if not (path := folder / f"{task}.{turn}.jsonl").exists():
                replace_file(path, recording_line(expert_recording(env, 2 * number)))


def learn(folder, memory, options):
    if not memory.exists():
        draft = memory.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        with aec.Agent(memory=draft, **options) as agent:
            for path in sorted(folder.glob("*.jsonl")):
                agent.learn_from(aec.read_recordings(path))
        draft.rename(memory)


def score(agent, path, fold, most, only):
    rows = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    done = {(row["task"], row["turn"]) for row in rows}
    with closing(aec.make("ScienceWorld", fold=fold)) as env:
        for task, turn, number in games(env, fold, most):
            if (task, turn) not in done and (not only or task in only):
                timed, before = Timed(env), time.process_time()
                (outcome,) = aec.evaluate(agent, timed, reset_seeds=[2 * number + 1]).outcomes
                fatal = not outcome.success and not outcome.truncated
                points = round(100 * outcome.total_reward)
                rows.append({"task": task, "turn": turn, "score": points, "fatal": fatal, "steps": outcome.steps})
                rows[-1] |= {"agent": time.process_time() - before - timed.python, "env": timed.python + timed.java}
                replace_file(path, "".join(f"{json.dumps(row)}\n" for row in rows).encode())
    return rows


def report(rows):
    """A score is that before any fatal action, as SwiftSage counts it. The strict one is 0 after a fatal action."""
    means = {}
    for task in TASKS:
        if own := [(r["score"], r["score"] * (not r["fatal"]), r["steps"]) for r in rows if r["task"] == task]:
            means[f"{task} ({len(own)})"] = list(map(fmean, zip(*own, strict=True)))
    means[f"Mean of {len(means)} tasks"] = list(map(fmean, zip(*means.values(), strict=True)))
    print(f"{'':58} score strict  steps")
    for name, values in means.items():
        print(f"{name:57}", *(f"{value:6.1f}" for value in values))
    agent, env, steps = (sum(row[key] for row in rows) for key in ("agent", "env", "steps"))
    print(f"CPU a step: agent {1000 * agent / steps:.1f} ms, environment {1000 * env / steps:.1f} ms")
    print(f"CPU in all: {agent + env:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--gold", type=int, default=20, help="gold paths to have for each task; 0 records no more")
    parser.add_argument("--variations", type=int, default=10, help="variations to score of each task")
    parser.add_argument("--fold", choices=["dev", "test"], default="test")
    parser.add_argument("--task", action="append", choices=TASKS, metavar="TASK", help="score only this; repeatable")
    parser.add_argument("--control", choices=["random", "empty"])
    parser.add_argument("--without", default="none", help="an ability to turn off")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    if given.control:
        agent = aec.Agent("random" if given.control == "random" else None)
    else:
        record(given.out / "gold", given.gold)
        memory = given.out / ("general.db" if given.without == "procedures" else "memory.db")
        learn(given.out / "gold", memory, {"without": given.without} if given.without == "procedures" else {})
        agent = aec.Agent(memory=memory, without=given.without)
    with agent:
        results = given.out / f"{given.fold}-{given.control or f'without-{given.without}'}.jsonl"
        report(score(agent, results, given.fold, given.variations, given.task))


if __name__ == "__main__":
    main()

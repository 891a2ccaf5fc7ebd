"""MiniWoB++ from scripted demonstrations and practice. Run it again to go on where it stopped.

python benchmarks/web.py results.jsonl --seeds 0 1 2 --frames 300 --streak 15 --episodes 20
python benchmarks/web.py controls.jsonl --demonstrations 0 --frames 0 --agent random
"""

import argparse
import json
import time
from contextlib import closing, suppress
from itertools import product
from pathlib import Path

import gymnasium
import numpy as np
import psutil
from renderings import RENDERINGS, Rendered

import aec
from aec.core.loop import Observer, episode_seed
from aec.envs.experts import expert_recording


class Timed(gymnasium.Wrapper):
    """Counts the CPU time of an environment's steps and resets, in this process and in the browser's."""

    _own = 0.0

    def reset(self, **keywords):
        return self._timed(self.env.reset, **keywords)

    def step(self, action):
        return self._timed(self.env.step, action)

    def seconds(self):
        """The agent's and the environment's, so far."""
        browser = psutil.Process(self.unwrapped.browser.process.pid)
        theirs = sum(sum(one.cpu_times()[:4]) for one in (browser, *browser.children(recursive=True)))
        return np.array([time.process_time() - self._own, self._own + theirs])

    def _timed(self, work, *arguments, **keywords):
        began = time.process_time()
        result = work(*arguments, **keywords)
        self._own += time.process_time() - began
        return result


class MasteredError(Exception):
    pass


class Streak(Observer):
    """Ends practice when so many episodes in a row are won. A loss after an experiment does not break the row."""

    def __init__(self, enough):
        self._enough, self._wins, self.frames = enough, 0, 0

    def ended(self, result):
        self.frames += result.steps
        if result.success or not result.sources.get("explore"):
            self._wins = (self._wins + 1) * result.success
        if self._wins == self._enough:
            raise MasteredError


def score(env, seed, given):
    """`cpu_seconds` is the whole run's, with the browser. The costs of a step are those of the test episodes."""
    env.reset(seed=0)
    began, options = env.seconds(), {"without": given.without} if given.without else {}
    # These are training seeds, and others than those of the practice.
    seeds = (episode_seed(seed, -1 - at, learning=True) for at in range(given.demonstrations))
    streak = Streak(given.streak)
    with aec.Agent(given.agent, **options) as agent:
        agent.learn_from([expert_recording(env, one) for one in seeds])
        if given.frames:
            with suppress(MasteredError):
                agent.learn(env, given.frames, seed, [streak])
        trained = env.seconds()
        result = aec.evaluate(agent, env, given.episodes, seed)
        ended, frames = env.seconds(), sum(one.steps for one in result.outcomes)
    agent_ms, environment_ms = 1000 * (ended - trained) / frames
    costs = {"cpu_seconds": sum(ended - began), "agent_ms": agent_ms, "environment_ms": environment_ms}
    return {"success": result.success, "steps": result.mean_steps, "practised": streak.frames, "tested": frames} | costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="JSON Lines, one for each task and seed")
    parser.add_argument("--tasks", nargs="+", help="by default, all that have a scripted expert")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--demonstrations", type=int, default=10)
    parser.add_argument("--frames", type=int, default=2000)
    parser.add_argument("--streak", type=int, help="stop practice after so many wins in a row")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--agent", default="aec-plus")
    parser.add_argument("--rendering", choices=RENDERINGS)
    parser.add_argument("--without", help="a prior to turn off")
    given = parser.parse_args()
    protocol = {key: value for key, value in vars(given).items() if key not in ("out", "tasks", "seeds")}
    done = list(map(json.loads, given.out.read_text().splitlines())) if given.out.exists() else []
    with closing(aec.make("MiniWoB")) as page:
        page.reset()
        env = Timed(Rendered(page, given.rendering) if given.rendering else page)
        for seed, task in product(given.seeds, given.tasks or sorted(page.unwrapped.browser.evaluate("experts.tasks"))):
            run = {"task": task, "seed": seed} | protocol
            if not any(run.items() <= row.items() for row in done):
                page.unwrapped.task = task
                line = json.dumps(run | score(env, seed, given))
                with given.out.open("a") as out:
                    print(line, file=out)
                print(line, flush=True)


if __name__ == "__main__":
    main()

"""CPU time under this checkout and under 0.1.0. It prints a line of JSON for each measure and version.

git worktree add ../release c625865
python benchmarks/against_release.py ../release desk actions sorting ExpressCooking TextWorldCooking ALFWorld
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time

import gymnasium

ROOT = Path(__file__).resolve().parents[1]


class Timed(gymnasium.Wrapper):
    """It counts the environment's CPU time in this process, and so leaves out Java's."""

    seconds = 0.0

    def reset(self, **keywords):
        return self._timed(partial(self.env.reset, **keywords))

    def step(self, action):
        return self._timed(partial(self.env.step, action))

    def _timed(self, call):
        began = process_time()
        result = call()
        self.seconds += process_time() - began
        return result


class Warehouse(gymnasium.Env):
    """Five thousand actions, of which the mission names one."""

    info = {"actions": [f"{verb} crate {n}" for verb in ("open", "weigh", "seal", "ship") for n in range(1250)]}  # noqa: RUF012
    observation_space = action_space = gymnasium.spaces.Text(80)

    def reset(self, *, seed=None, options=None):
        self.crate, self.steps = Random(seed).randrange(1250), 0
        return {"mission": f"Ship crate {self.crate}.", "text": "The crates are waiting."}, self.info

    def step(self, action):
        won, self.steps = action == f"ship crate {self.crate}", self.steps + 1
        shown = {"mission": f"Ship crate {self.crate}.", "text": f"You {action}."}
        return shown, float(won), won, self.steps == 5, self.info


def per_step(run, env):
    began, env.seconds = process_time(), 0.0
    result = run()
    spent = {"agent_ms": process_time() - began - env.seconds, "environment_ms": env.seconds}
    return {name: round(1000 * seconds / result.frames, 2) for name, seconds in spent.items()}, result


def desk(aec, frames):
    """All of it: making the agent, loading its libraries, the environment, and the file."""
    from support_desk import SupportDesk

    with TemporaryDirectory() as folder:
        path, began = Path(folder, "desk.db"), process_time()
        with aec.Agent(memory=path) as agent:
            agent.learn(SupportDesk, frames, 0)
        found = {"seconds": round(process_time() - began, 1), "bytes": path.stat().st_size}
        with aec.Agent(memory=path) as agent:
            env = Timed(SupportDesk())
            spent, result = per_step(lambda: aec.evaluate(agent, env, 300), env)
            return found | {"success": result.success, "playing": spent}


def training(aec, env, first, frames):
    """The `first` frames load the libraries, and are not timed. A seed that was used before needs no model calls."""
    with closing(Timed(env)) as env, aec.Agent() as agent:
        agent.learn(env, first, 0)
        spent, result = per_step(lambda: agent.learn(env, frames, arguments.seed), env)
        return spent | {"model_calls": result.model_calls}


def playing(aec, name, frames, episodes, **settings):
    """The same episodes are played twice, so that the second pass waits for no model."""
    with closing(Timed(aec.envs.make(name, **settings))) as env, aec.Agent() as agent:
        agent.learn(env, frames, 0)
        aec.evaluate(agent, env, episodes, 0)
        spent, result = per_step(lambda: aec.evaluate(agent, env, episodes, 0), env)
        return spent | {"success": result.success, "steps": result.frames}


MEASURES = {
    "desk": partial(desk, frames=3000),
    "long-desk": partial(desk, frames=20_000),
    "actions": lambda aec: training(aec, Warehouse(), 50, 100),
    "sorting": lambda aec: training(aec, aec.envs.make("TextWorldExpress", game="sorting"), 100, 500),
    "ExpressCooking": partial(playing, name="ExpressCooking", frames=1500, episodes=30),
    "ExpressCoin": partial(playing, name="ExpressCoin", frames=1500, episodes=30),
    "ExpressCommonSense": partial(playing, name="ExpressCommonSense", frames=1500, episodes=30),
    "TextWorldCooking": partial(playing, name="TextWorldCooking", frames=300, episodes=5, games=50),
    "ALFWorld": partial(playing, name="ALFWorld", frames=300, episodes=5),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of 0.1.0")
    parser.add_argument("measures", nargs="+", choices=MEASURES)
    parser.add_argument("--versions", nargs="+", choices=["0.1.0", "now"], default=["0.1.0", "now"])
    parser.add_argument("--seed", type=int, default=1, help="of the timed training in actions and sorting")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not (arguments.release / "src" / "aec").is_dir():
        parser.error(f"{arguments.release} has no src/aec. Make it with `git worktree add PATH c625865`.")
    for measure in arguments.measures:
        for version in arguments.versions:
            if arguments.worker:
                import aec.envs

                print(json.dumps({"measure": measure, "version": version} | MEASURES[measure](aec)), flush=True)
            elif version == "now" or measure != "ALFWorld":  # 0.1.0 has no ALFWorld.
                paths = (ROOT if version == "now" else arguments.release) / "src", ROOT / "examples"
                command = [sys.executable, __file__, arguments.release, measure, "--versions", version, "--worker"]
                command += ["--seed", str(arguments.seed)]
                subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}, check=True)

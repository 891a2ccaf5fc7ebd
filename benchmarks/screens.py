"""The page abilities away from MiniWoB++: success on a simulated phone's settings, with and without each.

python benchmarks/screens.py
"""

import sys
from importlib import import_module
from pathlib import Path

import aec
from aec.envs.experts import expert_recording

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    env = import_module("phone").Settings()
    for prior, demonstrations, frames in (("elements", 10, 0), ("practice", 2, 200)):
        for without in ("none", prior):
            with aec.Agent(without=without) as agent:
                agent.learn_from([expert_recording(env, 2 * at) for at in range(demonstrations)])
                if frames:
                    agent.learn(env, frames, 1)
                print(prior, f"without={without}", aec.evaluate(agent, env, 40, 1).success, flush=True)

"""Environments that misbehave, for the tests of sweeps and reports."""

import os
import time
from pathlib import Path

import gymnasium

from aec import FunctionEnv


class Coin(gymnasium.Env):
    """One step, which "heads" wins. While the file `unless` is missing, a step does what `fault` says."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Dict({})

    def __init__(self, fault=None, unless="nowhere", text="A coin."):
        self.fault, self.unless, self.text = fault, Path(unless), text

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        print("chatter")
        return {"mission": self.text, "text": self.text}, {"actions": [f"heads {self.text}", f"tails {self.text}"]}

    def step(self, action):
        if self.fault and not self.unless.exists():
            if self.fault == "raise":
                raise KeyError(self.text)
            if self.fault == "die":
                os._exit(7)
            Path("hanging.part").write_text(str(os.getpid()))
            Path("hanging.part").rename("hanging")
            time.sleep(60)
        return {"mission": self.text, "text": ""}, float(action == 0), True, False, {"actions": []}


gymnasium.register("Coin-v0", Coin)


def refunds():
    """Two steps: refund the order that the request names, and finish."""

    def refund(order: str) -> str:
        """Refund an order."""
        return "Refunded."

    def request(rng):
        order = f"{rng.choice('ABCD')}{rng.randint(10, 99)}"
        return {"mission": f"Refund order {order}.", "order": order}

    def score(task, calls):
        return float([call.arguments for call in calls] == [{"order": task["order"]}])

    return FunctionEnv([refund], request, score, max_steps=3)


def clerk(observation, info):
    if observation["text"]:
        return {"name": "finish", "arguments": {}}
    return {"name": "refund", "arguments": {"order": observation["mission"][-4:-1]}}


gymnasium.register("Refunds-v0", refunds)

"""Environments that misbehave, for the tests of sweeps and reports."""

import os
import time
from pathlib import Path

import gymnasium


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

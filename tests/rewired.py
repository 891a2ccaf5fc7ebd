"""A BabyAI level whose actions do one another's work."""

import gymnasium

from aec.envs import make


class Rewired(gymnasium.ActionWrapper):
    def __init__(self, task, order):
        super().__init__(make(task))
        self.order = order

    def action(self, action):
        return self.order[action]

"""Epsilon-greedy choice, for MFEC and NEC."""

from dataclasses import dataclass

import numpy as np

from aec.baselines.options import Count, Share, Weight, Whole, option
from aec.baselines.policy import Floats, sample
from aec.core.protocols import Start
from aec.core.records import Decision


@dataclass(frozen=True)
class EpsilonGreedy:
    random_frames: Whole = option(500, 5000, "Frames of random play before epsilon starts to fall from 1.")
    annealing_frames: Count = option(1500, 20_000, "Frames over which epsilon then falls.")
    epsilon: Share = option(0.1, 0.005, "The share of random actions after that.")
    test_epsilon: Share = option(0.005, 0.005, "The share of random actions in evaluation.")
    temperature: Weight = option(0.02, 0.0, "Other actions are drawn from softmax(Q / temperature). 0 takes the best.")

    def choose(self, values: Floats, actions: tuple[str, ...], start: Start, frames: int) -> Decision:
        fallen = min(max(frames - self.random_frames, 0) / self.annealing_frames, 1)
        epsilon = 1 - fallen * (1 - self.epsilon) if start.learning else self.test_epsilon
        if start.rng.random() < epsilon or values.min() == values.max():
            return Decision(start.rng.choice(actions), "explore")
        if self.temperature:
            return Decision(sample(values, actions, self.temperature, start.rng).action, "recall")
        return Decision(actions[start.rng.choice(np.flatnonzero(values == values.max()).tolist())], "recall")

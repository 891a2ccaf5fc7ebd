"""Epsilon-greedy choice, for MFEC and NEC."""

from dataclasses import dataclass

import numpy as np

from aec.baselines.options import Count, Share, Whole, option
from aec.baselines.policy import Floats
from aec.core.protocols import Start
from aec.core.records import Decision


@dataclass(frozen=True)
class EpsilonGreedy:
    random_frames: Whole = option(500, 5000, "Frames of random play before epsilon starts to fall from 1.")
    annealing_frames: Count = option(1500, 20_000, "Frames over which epsilon then falls.")
    epsilon: Share = option(0.1, 0.005, "The share of random actions after that.")
    test_epsilon: Share = option(0.02, 0.005, "The share of random actions in evaluation.")

    def choose(self, values: Floats, actions: tuple[str, ...], start: Start, frames: int) -> Decision:
        fallen = min(max(frames - self.random_frames, 0) / self.annealing_frames, 1)
        epsilon = 1 - fallen * (1 - self.epsilon) if start.learning else self.test_epsilon
        best = np.flatnonzero(values == values.max())
        if start.rng.random() < epsilon or len(best) == len(actions):
            return Decision(start.rng.choice(actions), "explore")
        return Decision(actions[start.rng.choice(best.tolist())], "recall")

"""DRRN with the memory target of EMDQN (Lin et al., 2018): Q is also drawn toward the best return on record."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from aec.agents.parts import Parts
from aec.baselines import drrn
from aec.baselines.checkpoint import Tensors, nest, unnest
from aec.baselines.options import Count, Weight, option
from aec.baselines.policy import Baseline
from aec.baselines.replay import Sample
from aec.baselines.tables import Tables
from aec.baselines.text import digest, states
from aec.core.errors import needs_extra
from aec.core.records import Recording
from aec.core.sequences import discounted

with needs_extra("baselines", "EM-DRRN"):
    from torch import Tensor, nn

NO_KEY = np.zeros(0, np.float32)
"""Lookup is by exact match, so a state's digest stands for its random projection."""


@dataclass(frozen=True)
class Options(drrn.Options):
    memory_weight: Weight = option(0.1, 0.1, "The weight of the memory's term in the loss.")
    table_size: Count = option(1_000_000, 5_000_000, "The most states that are kept for each action.", fixed=True)


class EmDrrn(drrn.Drrn):
    options: Options

    def __init__(self, options: Options, seed: int, parts: Parts) -> None:
        super().__init__(options, seed, parts)
        self.best_returns = Tables(len(NO_KEY), options.table_size)

    def learn(self, recording: Recording, rng: np.random.Generator, frames: int) -> None:
        returns = discounted(self.rewards(recording), self.options.discount)
        for state, step, value in zip(states(recording, self.describe), recording.transitions, returns, strict=False):
            self.best_returns.keep_best(step.action, digest(state), NO_KEY, value)
        super().learn(recording, rng, frames)

    def loss(self, q: Tensor, batch: Sequence[Sample]) -> Tensor:
        """Huber(TD error) + weight * Huber(Q(s, a) - H(s, a)). A state that is not in memory adds no second term."""
        best = q.new_tensor([self.best_returns[step.action].get(digest(step.state), nan) for step in batch])
        targets = q.detach().where(best.isnan(), best)
        return super().loss(q, batch) + self.options.memory_weight * nn.functional.huber_loss(q, targets)

    def tensors(self) -> Tensors:
        return super().tensors() | nest(memory=self.best_returns.tensors())

    def restore(self, tensors: Tensors) -> None:
        super().restore(tensors)
        self.best_returns.restore(unnest(tensors, "memory"))


def build(parts: Parts, options: Options) -> Baseline[EmDrrn]:
    return Baseline(parts, options, EmDrrn)

"""Model-free episodic control (Blundell et al., 2016). Nothing is trained, so it needs no torch."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from aec.agents.parts import Parts
from aec.baselines.checkpoint import Tensors
from aec.baselines.exploration import EpsilonGreedy
from aec.baselines.options import Count, Share, Width, option
from aec.baselines.policy import Baseline, Floats
from aec.baselines.tables import Tables
from aec.baselines.text import VOCABULARY, State, digest, sentences, states, tokens
from aec.core.protocols import Start
from aec.core.records import Decision, Recording
from aec.core.sequences import discounted

PAIR_WEIGHT = 0.5
PAIR_STRIDE = 131
"""A prime that hashes two tokens into one."""


@dataclass(frozen=True)
class Options(EpsilonGreedy):
    key_width: Width = option(128, 64, "The width of the random projection.", fixed=True)
    neighbours: Count = option(50, 11, "How many stored states give the value of a new one.")
    table_size: Count = option(1_000_000, 1_000_000, "The most states that are kept for each action.", fixed=True)
    discount: Share = option(0.9, 1.0, "The discount of returns.")


class Mfec:
    describe = staticmethod(sentences)

    def __init__(self, options: Options, seed: int, parts: Parts) -> None:
        self.options = options
        self.tables = Tables(options.key_width, options.table_size)
        # One projection for the mission's words, and one for the observation's.
        self._projections = np.random.default_rng(seed).standard_normal((2, VOCABULARY, options.key_width), np.float32)
        self._project = lru_cache(maxsize=2**14)(self._bag_of_words)
        self._known = lru_cache(maxsize=2**12)(self._values)

    @property
    def entries(self) -> int:
        return len(self.tables)

    def key(self, state: State) -> Floats:
        """A fixed Gaussian projection of the counts of the state's words, and of its pairs of adjacent words."""
        return sum((self._project(1, sentence) for sentence in state[1:]), self._project(0, state[0]))

    def values(self, state: State, actions: tuple[str, ...]) -> Floats:
        return self._known(state, actions)

    def choose(self, values: Floats, actions: tuple[str, ...], start: Start, frames: int) -> Decision:
        return self.options.choose(values, actions, start, frames)

    def learn(self, recording: Recording, rng: np.random.Generator, frames: int) -> None:
        returns = discounted([step.reward for step in recording.transitions], self.options.discount)
        for state, step, value in zip(states(recording, sentences), recording.transitions, returns, strict=False):
            self.tables.keep_best(step.action, digest(state), self.key(state), value)
        self._known.cache_clear()

    def tensors(self) -> Tensors:
        return self.tables.tensors() | {"projections": self._projections}

    def restore(self, tensors: Tensors) -> None:
        self.tables.restore(tensors)
        self._projections = tensors["projections"]

    def _values(self, state: State, actions: tuple[str, ...]) -> Floats:
        """The stored value of a state that has been met, and else the mean of its nearest neighbours'."""
        name, key = digest(state), self.key(state)
        values = np.zeros(len(actions), np.float32)
        for index, action in enumerate(actions):
            table = self.tables[action]
            if name in table:
                values[index] = table.get(name, 0)
            elif table:
                near = table.values[table.nearest(key, self.options.neighbours)]
                values[index] = near.sum() / len(near)
        return values

    def _bag_of_words(self, part: int, text: str) -> Floats:
        words, projection = list(tokens(text)), self._projections[part]
        pairs = [(first * PAIR_STRIDE + second) % VOCABULARY for first, second in pairwise(words)]
        return projection[words].sum(axis=0) + PAIR_WEIGHT * projection[pairs].sum(axis=0)


def build(parts: Parts, options: Options) -> Baseline[Mfec]:
    return Baseline(parts, options, Mfec)

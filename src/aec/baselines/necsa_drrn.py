"""DRRN with NECSA (Li et al., 2023): rewards are revised by how well episodes through the same grid cells went."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aec.agents.parts import Parts
from aec.baselines import drrn, training
from aec.baselines.checkpoint import Tensors, nest, unnest
from aec.baselines.options import Weight, Width, option
from aec.baselines.policy import Baseline, Floats
from aec.baselines.text import digest
from aec.core.records import Recording


@dataclass(frozen=True)
class Options(drrn.Options):
    grid_dimensions: Width = option(24, 24, "The width of the random projection that is cut into cells.", fixed=True)
    bins: Width = option(6, 6, "How many equal parts each dimension is cut into.", fixed=True)
    pattern_steps: Width = option(1, 1, "How many consecutive cells make a pattern.", fixed=True)
    bonus: Weight = option(0.02, 0.1, "How much a pattern's score revises a reward.")


class Patterns:
    """For each pattern, how often it was met, and the mean return of the episodes that met it."""

    def __init__(self) -> None:
        self._met: dict[int, tuple[int, float]] = {}
        self._worst, self._best, self._sum_of_means = 0.0, 1.0, 0.0

    def advantage(self, pattern: int) -> float:
        """The pattern's score less the mean score, where scores put the returns so far on a scale of 0 to 1."""
        if pattern not in self._met:
            return 0.0
        return (self._met[pattern][1] - self._sum_of_means / len(self._met)) / (self._best - self._worst)

    def add(self, patterns: Sequence[int], episode_return: float) -> None:
        self._worst, self._best = min(self._worst, episode_return), max(self._best, episode_return)
        for pattern in patterns:
            visits, mean = self._met.get(pattern, (0, 0.0))
            change = (episode_return - mean) / (visits + 1)
            self._met[pattern] = visits + 1, mean + change
            self._sum_of_means += change

    def tensors(self) -> Tensors:
        return {
            "names": np.array(list(self._met), np.int64),
            "met": np.array(list(self._met.values()), np.float64).reshape(-1, 2),
            "totals": np.array([self._worst, self._best, self._sum_of_means]),
        }

    def restore(self, tensors: Tensors) -> None:
        met = [(int(visits), mean) for visits, mean in tensors["met"].tolist()]
        self._met = dict(zip(tensors["names"].tolist(), met, strict=True))
        self._worst, self._best, self._sum_of_means = tensors["totals"].tolist()


class NecsaDrrn(drrn.Drrn):
    options: Options

    def __init__(self, options: Options, seed: int, parts: Parts) -> None:
        super().__init__(options, seed, parts)
        shape = (2 * options.width, options.grid_dimensions)
        self.projection = np.random.default_rng(seed).uniform(0, 0.1, shape).astype(np.float32)
        self.patterns = Patterns()

    def rewards(self, recording: Recording) -> list[float]:
        """r + bonus * (the score of the pattern that starts here - the mean score). Then the episode is scored too."""
        rewards, steps = super().rewards(recording), self.options.pattern_steps
        episode_return = sum(rewards)
        cells = self.cells(self._features(recording))
        patterns = [digest(tuple(cells[first : first + steps])) for first in range(len(cells) - steps)]
        for index, pattern in enumerate(patterns):
            rewards[index] += self.options.bonus * self.patterns.advantage(pattern)
        self.patterns.add(patterns, episode_return)
        return rewards

    def cells(self, features: Floats) -> list[str]:
        """The grid runs from the projection of all -1 to that of all 1, which bound the features."""
        bins, reach = self.options.bins, self.projection.sum(axis=0)
        places = np.clip((features @ self.projection / reach + 1) / 2 * bins, 0, bins - 1)
        return [place.tobytes().hex() for place in places.astype("<u2")]

    def tensors(self) -> Tensors:
        return super().tensors() | nest(patterns=self.patterns.tensors()) | {"projection": self.projection}

    def restore(self, tensors: Tensors) -> None:
        super().restore(tensors)
        self.patterns.restore(unnest(tensors, "patterns"))
        self.projection = tensors["projection"]

    @training.one_thread()
    def _features(self, recording: Recording) -> Floats:
        """Each step's state and action, as the network encodes them."""
        taken = self.encode_actions(tuple(step.action for step in recording.transitions))
        return np.hstack([self.state_vectors(recording), taken.numpy(force=True)])


def build(parts: Parts, options: Options) -> Baseline[NecsaDrrn]:
    return Baseline(parts, options, NecsaDrrn)

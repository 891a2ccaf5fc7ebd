"""Neural episodic control (Pritzel et al., 2017): tables of values, looked up by keys that a network learns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from aec.agents.parts import Parts
from aec.baselines import text, training
from aec.baselines.checkpoint import Tensors, nest, unnest
from aec.baselines.encoders import SentencesEncoder
from aec.baselines.exploration import EpsilonGreedy
from aec.baselines.options import Count, Positive, Share, Weight, Whole, Width, option
from aec.baselines.policy import Baseline, Floats, steps_due
from aec.baselines.replay import Replay, Sample
from aec.baselines.tables import Table, Tables
from aec.baselines.text import State
from aec.core.errors import needs_extra
from aec.core.protocols import Start
from aec.core.records import Decision, Recording
from aec.core.sequences import discounted

with needs_extra("baselines", "NEC"):
    import torch
    from torch import Tensor, nn

EMBEDDING_WIDTH = 32
MAX_GRADIENT_NORM = 10.0


@dataclass(frozen=True)
class Options(EpsilonGreedy):
    epsilon: Share = option(0.1, 0.001, "The share of random actions once epsilon has fallen.")
    test_epsilon: Share = option(0.005, 0.001, "The share of random actions in evaluation.")
    temperature: Weight = option(0.03, 0.0, "Other actions are drawn from softmax(Q / temperature). 0 takes the best.")
    key_width: Width = option(64, 128, "The width of a key, and of the network that makes it.", fixed=True)
    neighbours: Count = option(50, 50, "How many stored states give a value.")
    table_size: Count = option(5_000, 500_000, "The most states that are kept for each action.", fixed=True)
    delta: Positive = option(1e-3, 1e-3, "A neighbour's weight is 1 / (squared distance + delta).")
    discount: Share = option(0.9, 0.99, "The discount of future rewards.")
    return_steps: Count = option(3, 100, "Rewards that are summed before the tables' own estimate takes over.")
    table_rate: Share = option(0.3, 0.1, "How far a stored value moves toward a new target.")
    learning_rate: Positive = option(3e-4, 7.92e-6, "RMSprop's step size.")
    rmsprop_epsilon: Positive = option(1e-6, 0.01, "What RMSprop adds to its divisor.")
    batch_size: Width = option(32, 32, "Steps replayed in each gradient step.")
    frames_per_update: Count = option(16, 4, "Frames between gradient steps.")
    learning_starts: Whole = option(200, 50_000, "Frames before the first gradient step.")
    replay_size: Count = option(100_000, 100_000, "The most steps that are kept for replay.")


class KeyNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.states = SentencesEncoder(nn.Embedding(text.VOCABULARY, EMBEDDING_WIDTH), width)
        self.key = nn.Linear(width, width)

    def forward(self, states: Sequence[State]) -> Tensor:
        return self.key(self.states([self.states.read(state) for state in states]))


class Nec:
    describe = staticmethod(text.sentences)

    def __init__(self, options: Options, seed: int, parts: Parts) -> None:
        self.options = options
        self.device = training.pick_device(parts.settings.device, small=True)
        with training.seeded(seed):
            self.network = KeyNetwork(options.key_width).to(self.device)
        self.optimiser = torch.optim.RMSprop(
            self.network.parameters(), options.learning_rate, alpha=0.95, eps=options.rmsprop_epsilon
        )
        self.tables = Tables(options.key_width, options.table_size)
        self.replay = Replay(options.replay_size, self.describe)
        # Both hold from one episode's end to the next.
        self._key = lru_cache(maxsize=2**12)(self._encode)
        self._known = lru_cache(maxsize=2**12)(self._values)

    @property
    def entries(self) -> int:
        return len(self.tables)

    def values(self, state: State, actions: tuple[str, ...]) -> Floats:
        return self._known(state, actions)

    def choose(self, values: Floats, actions: tuple[str, ...], start: Start, frames: int) -> Decision:
        return self.options.choose(values, actions, start, frames)

    def look_up(self, table: Table, keys: Tensor) -> Tensor:
        """For each key, the mean of its neighbours' values, weighted by 1 / (squared distance + delta)."""
        if not table:
            return keys.new_zeros(len(keys))
        rows = table.nearest(keys.numpy(force=True), self.options.neighbours)
        stored, values = (torch.as_tensor(array[rows], device=self.device) for array in (table.keys, table.values))
        weights = 1 / ((keys[:, None] - stored).square().sum(dim=2) + self.options.delta)
        return (weights * values).sum(dim=1) / weights.sum(dim=1)

    def targets(self, recording: Recording, states: Sequence[State]) -> list[float]:
        """Each step's n-step return: the next n rewards, and then the best value of the state that they lead to."""
        steps, discount = recording.transitions, self.options.discount
        returns = [*discounted([step.reward for step in steps], discount), 0.0]
        targets = []
        for first in range(len(steps)):
            end = min(first + self.options.return_steps, len(steps))
            last = steps[end - 1]
            over = last.terminated or not last.percept.actions
            estimate = 0.0 if over else float(self.values(states[end], last.percept.actions).max())
            targets.append(returns[first] + discount ** (end - first) * (estimate - returns[end]))
        return targets

    def learn(self, recording: Recording, rng: np.random.Generator, frames: int) -> None:
        options, states = self.options, text.states(recording, self.describe)
        targets = self.targets(recording, states)
        self._known.cache_clear()
        self.replay.add(recording, targets)
        for state, step, target in zip(states, recording.transitions, targets, strict=False):
            name = text.digest(state)
            value = self.tables[step.action].get(name, target)
            key = self._key(state)[0].numpy(force=True)
            self.tables.put(step.action, name, key, value + options.table_rate * (target - value))
        if frames >= options.learning_starts:
            for _ in steps_due(frames, len(targets), options.frames_per_update):
                self.update(self.replay.sample(options.batch_size, rng))

    @training.one_thread()
    def update(self, batch: Sequence[Sample]) -> None:
        self._key.cache_clear()
        self.loss(batch).backward()
        training.descend(self.optimiser, MAX_GRADIENT_NORM)

    def loss(self, batch: Sequence[Sample]) -> Tensor:
        """The mean squared error of the looked-up values. Its gradient trains the network, and not the tables."""
        keys, targets = self.network([step.state for step in batch]), [step.value for step in batch]
        errors = []
        for action in sorted({step.action for step in batch}):
            rows = [row for row, step in enumerate(batch) if step.action == action]
            errors.append(self.look_up(self.tables[action], keys[rows]) - keys.new_tensor(targets)[rows])
        return torch.cat(errors).square().mean()

    def tensors(self) -> Tensors:
        return nest(
            network=training.as_arrays(self.network.state_dict()),
            optimiser=training.optimiser_arrays(self.optimiser),
            tables=self.tables.tensors(),
            replay=self.replay.tensors(),
        )

    def restore(self, tensors: Tensors) -> None:
        self.network.load_state_dict(training.as_tensors(unnest(tensors, "network")))
        training.restore_optimiser(self.optimiser, unnest(tensors, "optimiser"))
        self.tables.restore(unnest(tensors, "tables"))
        self.replay.restore(unnest(tensors, "replay"))

    @torch.no_grad()
    @training.one_thread()
    def _encode(self, state: State) -> Tensor:
        return self.network([state])

    @training.one_thread()
    def _values(self, state: State, actions: tuple[str, ...]) -> Floats:
        key = self._key(state)
        return torch.cat([self.look_up(self.tables[action], key) for action in actions]).numpy(force=True)


def build(parts: Parts, options: Options) -> Baseline[Nec]:
    return Baseline(parts, options, Nec)

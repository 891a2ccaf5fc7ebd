"""The deep reinforcement relevance network (He et al., 2016): Q-learning on the texts of states and actions."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from aec.agents.parts import Parts
from aec.baselines import text, training
from aec.baselines.checkpoint import Tensors, nest, unnest
from aec.baselines.encoders import MAX_SENTENCE_TOKENS, Gru, PromptEncoder, SentencesEncoder, distinct
from aec.baselines.options import Count, Positive, Share, Weight, Whole, Width, option
from aec.baselines.policy import Baseline, Floats, sample, steps_due
from aec.baselines.replay import Replay, Sample
from aec.baselines.text import State
from aec.core.errors import needs_extra
from aec.core.protocols import Start
from aec.core.records import Decision, Recording

with needs_extra("baselines", "DRRN"):
    import torch
    from torch import Tensor, nn

HORIZON_PERIOD = 32
"""Gradient steps between measurements of how far back the prompt's GRU remembers."""


@dataclass(frozen=True)
class Options:
    state: Literal["sentences", "prompt"] = option(
        "sentences", "prompt", "Read the mission and each sentence apart, or GLAM's prompt as one text.", fixed=True
    )
    embedding_width: Width = option(32, 128, "The width of a token's vector.", fixed=True)
    width: Width = option(64, 128, "The width of the GRUs and of the hidden layer.", fixed=True)
    reward_scale: Positive = option(1.0, 20.0, "What rewards are multiplied by.", fixed=True)
    discount: Share = option(0.9, 0.9, "The discount of future rewards.")
    past_time_outs: bool = option(True, False, "Whether value is carried back from a state where time ran out.")
    temperature: Positive = option(0.03, 1.0, "Actions are drawn from softmax(Q / temperature), in evaluation too.")
    learning_rate: Positive = option(1e-3, 1e-4, "Adam's step size.")
    batch_size: Width = option(32, 64, "Steps replayed in each gradient step.")
    frames_per_update: Count = option(8, 128, "Frames between gradient steps.")
    target_period: Whole = option(50, 0, "Gradient steps between copies to a target network. 0 is none.", fixed=True)
    max_gradient_norm: Positive = option(5.0, 5.0, "Gradients are scaled down to this norm.")
    replay_size: Count = option(100_000, 5_000_000, "The most steps that are kept for replay.")
    horizon_tolerance: Weight = option(1e-4, 1e-4, "Skip the prompt's tokens that move its encoding less than this.")


class QNetwork(nn.Module):
    def __init__(self, options: Options) -> None:
        super().__init__()
        embedding, width = nn.Embedding(text.VOCABULARY, options.embedding_width), options.width
        self.states = (PromptEncoder if options.state == "prompt" else SentencesEncoder)(embedding, width)
        self.actions = Gru(embedding, width)
        self.score = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def encode_actions(self, actions: Sequence[str]) -> Tensor:
        return self.actions([text.tokens(action)[:MAX_SENTENCE_TOKENS] for action in actions])

    def forward(self, states: Sequence[State], actions: Sequence[str]) -> Tensor:
        """Q for each pair of a state and an action."""
        unique, places = distinct(states)
        encoded = self.states([self.states.read(state) for state in unique])[places]
        return self.score(torch.cat([encoded, self.encode_actions(actions)], dim=1))[:, 0]


class Drrn:
    def __init__(self, options: Options, seed: int, parts: Parts) -> None:
        self.options = options
        self.describe = text.prompt if options.state == "prompt" else text.sentences
        self.device = training.pick_device(parts.settings.device, small=True)
        with training.seeded(seed):
            self.network = QNetwork(options).to(self.device)
        self.target = deepcopy(self.network) if options.target_period else self.network
        self.optimiser = torch.optim.Adam(self.network.parameters(), options.learning_rate, fused=True)
        self.replay = Replay(options.replay_size, self.describe, past_time_outs=options.past_time_outs)
        self._forget_encodings()

    @property
    def entries(self) -> int:
        return len(self.replay)

    def values(self, state: State, actions: tuple[str, ...]) -> Floats:
        return self._scored(self.network.states.read(state), actions)

    def choose(self, values: Floats, actions: tuple[str, ...], start: Start, frames: int) -> Decision:
        return sample(values, actions, self.options.temperature, start.rng)

    def learn(self, recording: Recording, rng: np.random.Generator, frames: int) -> None:
        options = self.options
        self.replay.add(recording, self.rewards(recording))
        for number in steps_due(frames, len(recording.transitions), options.frames_per_update):
            if len(self.replay) >= min(options.batch_size, options.replay_size):
                self.update(self.replay.sample(options.batch_size, rng), number)

    def rewards(self, recording: Recording) -> list[float]:
        """An episode's rewards as they go into replay."""
        return [self.options.reward_scale * step.reward for step in recording.transitions]

    @training.one_thread()
    def update(self, batch: Sequence[Sample], number: int) -> None:
        self._forget_encodings()
        if isinstance(self.network.states, PromptEncoder) and number % HORIZON_PERIOD == 0:
            self.network.states.measure_horizon([step.state for step in batch], self.options.horizon_tolerance)
        if self.options.target_period and number % self.options.target_period == 0:
            self.target.load_state_dict(self.network.state_dict())
        q = self.network([step.state for step in batch], [step.action for step in batch])
        self.loss(q, batch).backward()
        training.descend(self.optimiser, self.options.max_gradient_norm)

    def loss(self, q: Tensor, batch: Sequence[Sample]) -> Tensor:
        """Huber(Q(s, a) - (r + discount * max Q(s', .)))"""
        targets = q.new_tensor([step.value for step in batch]) + self.options.discount * self._best_next(batch)
        return nn.functional.huber_loss(q, targets)

    @training.one_thread()
    def state_vectors(self, recording: Recording) -> Floats:
        """The encoding of the state before each step."""
        readings = map(self.network.states.read, text.states(recording, self.describe)[:-1])
        return torch.stack([self._encoded(reading) for reading in readings]).numpy(force=True)

    def tensors(self) -> Tensors:
        return nest(
            network=training.as_arrays(self.network.state_dict()),
            target=training.as_arrays(self.target.state_dict()) if self.options.target_period else {},
            optimiser=training.optimiser_arrays(self.optimiser),
            replay=self.replay.tensors(),
        )

    def restore(self, tensors: Tensors) -> None:
        self.network.load_state_dict(training.as_tensors(unnest(tensors, "network")))
        if self.options.target_period:
            self.target.load_state_dict(training.as_tensors(unnest(tensors, "target")))
        training.restore_optimiser(self.optimiser, unnest(tensors, "optimiser"))
        self.replay.restore(unnest(tensors, "replay"))

    @torch.no_grad()
    def _best_next(self, batch: Sequence[Sample]) -> Tensor:
        best = torch.zeros(len(batch), device=self.device)
        pairs = [(row, step.next_state, action) for row, step in enumerate(batch) for action in step.next_actions]
        if not pairs:
            return best
        rows, states, actions = zip(*pairs, strict=True)
        index = torch.tensor(rows, device=self.device)
        return best.scatter_reduce(0, index, self.target(states, actions), "amax", include_self=False)

    def _forget_encodings(self) -> None:
        """Between gradient steps the network is fixed, so no text is encoded twice."""
        network = self.network

        @lru_cache(maxsize=2**12)
        @torch.no_grad()
        def encoded(reading: Hashable) -> Tensor:
            return network.states([reading])[0]

        @lru_cache(maxsize=2**12)
        @torch.no_grad()
        @training.one_thread()
        def scored(reading: Hashable, actions: tuple[str, ...]) -> Floats:
            pairs = torch.cat([encoded(reading).expand(len(actions), -1), self.encode_actions(actions)], dim=1)
            return network.score(pairs).numpy(force=True)[:, 0]

        self.encode_actions = lru_cache(maxsize=2**8)(torch.no_grad()(network.encode_actions))
        self._encoded, self._scored = encoded, scored


def build(parts: Parts, options: Options) -> Baseline[Drrn]:
    return Baseline(parts, options, Drrn)

"""GLAM (Carta et al., 2023): a language model is the policy, and PPO fine-tunes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from msgspec import Struct

from aec.agents.parts import Parts
from aec.baselines import text, training
from aec.baselines.checkpoint import Tensors, nest, unnest
from aec.baselines.encoders import distinct
from aec.baselines.options import Count, Positive, Share, Weight, Whole, Width, option
from aec.baselines.policy import Baseline, Floats, sample
from aec.baselines.replay import pack, unpack
from aec.baselines.scorer import Question, Scorer, in_passes
from aec.baselines.text import State
from aec.core.errors import InputError, needs_extra
from aec.core.protocols import Start
from aec.core.records import Decision, Recording
from aec.core.sequences import discounted

with needs_extra("baselines", "GLAM"):
    import torch
    from torch import Tensor

DEFAULT_MODEL = "google/flan-t5-small"


@dataclass(frozen=True)
class Options:
    trained_layers: Whole = option(2, 0, "Train this many top layers of each stack. 0 trains all weights.", fixed=True)
    per_token: bool = option(True, False, "Score an action by its tokens' mean log-probability, not their sum.")
    reward_scale: Positive = option(1.0, 20.0, "What rewards are multiplied by.", fixed=True)
    discount: Share = option(0.9, 0.99, "The discount of future rewards.")
    gae_lambda: Share = option(0.95, 0.99, "How far advantages rely on rewards rather than on the value head.")
    past_time_outs: bool = option(True, False, "Whether value is carried back from a state where time ran out.")
    rollout_frames: Count = option(64, 1280, "Frames between updates.")
    epochs: Width = option(2, 4, "Passes over each rollout.")
    batch_size: Width = option(32, 64, "Steps in each gradient step.")
    normalise_advantages: bool = option(True, False, "Give each rollout's advantages mean 0 and deviation 1.")
    clip: Positive = option(0.2, 0.2, "How far an update may move a probability's ratio, or a value.")
    entropy_weight: Weight = option(0.01, 0.01, "The weight of the entropy bonus.")
    value_weight: Weight = option(0.5, 0.5, "The weight of the value loss.")
    learning_rate: Positive = option(3e-4, 1e-6, "Adam's step size.")
    max_gradient_norm: Positive = option(0.5, 0.5, "Gradients are scaled down to this norm.")


class Played(Struct):
    """One step, with what the policy that played it thought."""

    question: Question
    action: int
    log_probability: float
    value: float
    advantage: float
    target: float


class Glam:
    describe = staticmethod(text.prompt)

    def __init__(self, options: Options, seed: int, parts: Parts) -> None:
        self.options = options
        with training.seeded(seed):
            self.scorer = Scorer(parts.identity.model or DEFAULT_MODEL, options.trained_layers, parts.usage)
        self.scorer.to(training.pick_device(parts.settings.device, small=False))
        self.trained = {name: weight for name, weight in self.scorer.named_parameters() if weight.requires_grad}
        self.optimiser = torch.optim.Adam(self.trained.values(), options.learning_rate, eps=1e-5, fused=True)
        self.rollout: list[Recording] = []
        # The weights are fixed during a rollout, so its update finds here what the policy thought while it played.
        self._known = lru_cache(maxsize=max(2**12, 2 * options.rollout_frames))(self._judge)

    @property
    def entries(self) -> int:
        return sum(len(recording.transitions) for recording in self.rollout)

    def values(self, state: State, actions: tuple[str, ...]) -> Floats:
        return self._known((state, actions))[0]

    def choose(self, values: Floats, actions: tuple[str, ...], start: Start, frames: int) -> Decision:
        return sample(values, actions, 1.0, start.rng)

    def learn(self, recording: Recording, rng: np.random.Generator, frames: int) -> None:
        options = self.options
        self.rollout.append(recording)
        if self.entries < options.rollout_frames:
            return
        steps = [step for episode in self.rollout for step in self.appraise(episode)]
        if options.normalise_advantages and steps:
            advantages = np.array([step.advantage for step in steps])
            for step, advantage in zip(steps, advantages - advantages.mean(), strict=True):
                step.advantage = float(advantage / (advantages.std() + 1e-8))
        self._known.cache_clear()
        for _ in range(options.epochs):
            order = rng.permutation(len(steps))
            for first in range(0, len(steps), options.batch_size):
                self.update([steps[index] for index in order[first : first + options.batch_size]])
        self.rollout.clear()

    def appraise(self, recording: Recording) -> list[Played]:
        """An episode's steps, with their advantages by generalised advantage estimation."""
        options, steps = self.options, recording.transitions
        lists = [recording.first.actions, *(step.percept.actions for step in steps)]
        *questions, last = zip(text.states(recording, self.describe), lists, strict=True)
        goes_on = options.past_time_outs and not steps[-1].terminated and lists[-1]
        values = [*(self._known(question)[1] for question in questions), self._known(last)[1] if goes_on else 0.0]
        errors = [
            options.reward_scale * step.reward + options.discount * values[index + 1] - values[index]
            for index, step in enumerate(steps)
        ]
        advantages = discounted(errors, options.discount * options.gae_lambda)
        played = []
        for question, step, value, advantage in zip(questions, steps, values, advantages, strict=False):
            action = question[1].index(step.action)
            log_probability = float(self._known(question)[0][action])
            played.append(Played(question, action, log_probability, value, advantage, value + advantage))
        return played

    def update(self, batch: Sequence[Played]) -> None:
        """One gradient step. A prompt that occurs several times goes through the model once."""
        self.optimiser.zero_grad()
        for questions in in_passes(distinct(step.question for step in batch)[0]):
            answers = dict(zip(questions, self.scorer(questions, per_token=self.options.per_token), strict=True))
            losses = [self.loss(step, *answers[step.question]) for step in batch if step.question in answers]
            (torch.stack(losses).sum() / len(batch)).backward()
        training.descend(self.optimiser, self.options.max_gradient_norm)

    def loss(self, step: Played, log_probabilities: Tensor, value: Tensor) -> Tensor:
        """PPO's clipped objective, with a clipped value loss and an entropy bonus."""
        options = self.options
        ratio = (log_probabilities[step.action] - step.log_probability).exp()
        gain = torch.minimum(ratio * step.advantage, ratio.clamp(1 - options.clip, 1 + options.clip) * step.advantage)
        clipped = value.clamp(step.value - options.clip, step.value + options.clip)
        value_loss = torch.maximum((value - step.target).square(), (clipped - step.target).square())
        entropy = -(log_probabilities.exp() * log_probabilities).sum()
        return -gain + options.value_weight * value_loss - options.entropy_weight * entropy

    def tensors(self) -> Tensors:
        return nest(weights=training.as_arrays(self.trained), optimiser=training.optimiser_arrays(self.optimiser)) | {
            "rollout": np.frombuffer(pack(self.rollout), np.uint8)
        }

    def restore(self, tensors: Tensors) -> None:
        weights = training.as_tensors(unnest(tensors, "weights"))
        if {name: each.shape for name, each in weights.items()} != {n: w.shape for n, w in self.trained.items()}:
            raise InputError("The model's shape has changed since this checkpoint was trained. Restore the model.")
        self.scorer.load_state_dict(weights, strict=False)
        training.restore_optimiser(self.optimiser, unnest(tensors, "optimiser"))
        self.rollout = unpack(tensors["rollout"].tobytes(), list[Recording])

    @torch.no_grad()
    def _judge(self, question: Question) -> tuple[Floats, float]:
        [(log_probabilities, value)] = self.scorer([question], per_token=self.options.per_token)
        return log_probabilities.numpy(force=True), float(value)


class GlamPolicy(Baseline[Glam]):
    @property
    def calls_per_frame(self) -> int:
        """One to act, and in training one for each epoch."""
        return 1 + self.options.epochs


def build(parts: Parts, options: Options) -> GlamPolicy:
    if parts.settings.base_url:
        raise InputError("GLAM trains its model's weights, so it cannot use a server. Leave out the base URL.")
    return GlamPolicy(parts, options, Glam)

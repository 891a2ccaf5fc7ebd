"""Experience replay."""

import json
import zlib
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from aec.baselines.checkpoint import Tensors
from aec.baselines.text import Describe, State, states
from aec.core.records import Recording

T = TypeVar("T")


class Sample(Struct, frozen=True, gc=False):
    """One step. `value` is its reward or its target. `next_actions` is empty where no value is to be carried back."""

    state: State
    action: str
    value: float
    next_state: State
    next_actions: tuple[str, ...]


class Replay:
    """The newest episodes, up to `capacity` steps.

    Each is compressed once, as it comes, so saving is cheap. They are unpacked on first use, so evaluation is too.
    """

    def __init__(self, capacity: int, describe: Describe, *, past_time_outs: bool = True) -> None:
        self._capacity, self._describe, self._past_time_outs = capacity, describe, past_time_outs
        self._packed: deque[tuple[bytes, int]] = deque()
        self._samples: list[Sample] | None = None

    def __len__(self) -> int:
        return sum(steps for _, steps in self._packed) if self._samples is None else len(self._samples)

    def add(self, recording: Recording, values: Sequence[float]) -> None:
        samples = self._unpacked()
        self._packed.append((pack((recording, list(values))), len(values)))
        samples += self._samples_of(recording, values)
        while len(samples) > self._capacity and len(self._packed) > 1:
            del samples[: self._packed.popleft()[1]]

    def sample(self, size: int, rng: np.random.Generator) -> list[Sample]:
        samples = self._unpacked()
        return [samples[index] for index in rng.integers(len(samples), size=size)]

    def tensors(self) -> Tensors:
        return {
            "episodes": np.frombuffer(b"".join(packed for packed, _ in self._packed), np.uint8),
            "ends": np.cumsum([0, *(len(packed) for packed, _ in self._packed)]),
            "steps": np.array([steps for _, steps in self._packed], np.int64),
        }

    def restore(self, tensors: Tensors) -> None:
        episodes = (tensors["episodes"][first:end].tobytes() for first, end in pairwise(tensors["ends"]))
        self._packed, self._samples = deque(zip(episodes, tensors["steps"].tolist(), strict=True)), None

    def _unpacked(self) -> list[Sample]:
        if self._samples is None:
            episodes = (unpack(packed, tuple[Recording, list[float]]) for packed, _ in self._packed)
            self._samples = [sample for episode in episodes for sample in self._samples_of(*episode)]
        return self._samples

    def _samples_of(self, recording: Recording, values: Sequence[float]) -> list[Sample]:
        found = []
        for step, value, (state, next_state) in zip(
            recording.transitions, values, pairwise(states(recording, self._describe)), strict=True
        ):
            ended = step.terminated if self._past_time_outs else step.done
            found.append(Sample(state, step.action, value, next_state, () if ended else step.percept.actions))
        return found


def pack(records: object) -> bytes:
    """Through `json`, since msgspec refuses the lone surrogates that a game's text may hold."""
    return zlib.compress(json.dumps(msgspec.to_builtins(records)).encode(), 1)


def unpack(packed: bytes, kind: type[T]) -> T:
    return msgspec.convert(json.loads(zlib.decompress(packed)), kind)

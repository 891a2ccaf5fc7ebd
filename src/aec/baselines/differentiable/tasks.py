"""Sequences to remember. An input has an item's bits and one more channel, which marks the cue to answer."""

import numpy as np
from numpy.typing import NDArray

BITS = 8

Batch = tuple[NDArray[np.float32], NDArray[np.float32]]
"""Inputs and targets, each (time, batch, channel). The targets belong to the last of the inputs' steps."""


def copy(length: int, size: int, rng: np.random.Generator) -> Batch:
    """Random items and a mark, after which the items must be repeated."""
    items = rng.integers(2, size=(length, size, BITS)).astype(np.float32)
    inputs = np.zeros((2 * length + 1, size, BITS + 1), np.float32)
    inputs[:length, :, :BITS] = items
    inputs[length, :, BITS] = 1
    return inputs, items


def recall(length: int, size: int, rng: np.random.Generator) -> Batch:
    """Distinct items, and then one of them again, with a mark. The answer is the item that came after it."""
    numbers = rng.random((2**BITS, size)).argsort(axis=0)[: length + 1]
    items = (numbers[..., None] >> np.arange(BITS) & 1).astype(np.float32)
    cues, batch = rng.integers(length, size=size), np.arange(size)
    inputs = np.zeros((length + 3, size, BITS + 1), np.float32)
    inputs[: length + 1, :, :BITS] = items
    inputs[length + 1, :, :BITS] = items[cues, batch]
    inputs[length + 1, :, BITS] = 1
    return inputs, items[None, cues + 1, batch]


TASKS = {"copy": copy, "recall": recall}

"""Checking users' batches of vectors, actions and returns. A fault is named with its position."""

import json
import re
from collections.abc import Sequence
from hashlib import blake2b
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aec.core.errors import InputError
from aec.memory.records import Action

MAX_DIM = 65_536
MAX_PAYLOAD_BYTES = 2**24
CHUNK = 4096
"""Rows handled at once, so that a batch of any size needs little more memory than itself."""

_SURROGATE = re.compile("[\ud800-\udfff]")

Vectors = NDArray[np.float32]
Ids = NDArray[np.int64]


def as_vectors(batch: Any, dim: int, name: str) -> Vectors:
    """Finite, non-zero rows of this width. A lone vector is a batch of one."""
    try:
        rows = np.asarray(batch)
    except ValueError:
        rows = np.empty(0, object)
    if rows.dtype.kind not in "fiub":
        raise _unfit(batch, dim, name)
    rows = rows.reshape(0, dim) if rows.shape == (0,) else np.atleast_2d(rows)
    if rows.ndim != 2:
        raise InputError(f"{name} must have the shape (n, {dim}), not {rows.shape}.")
    if rows.shape[1] != dim:
        raise InputError(f"{name}[0] has width {rows.shape[1]}, but this memory holds vectors of width {dim}.")
    if rows.dtype != np.float32:
        with np.errstate(over="ignore"):
            rows = rows.astype(np.float32)
    squares = _squares(rows)
    if len(rows) and not 0 < squares.min() <= squares.max() < np.inf:
        position = np.flatnonzero(~np.isfinite(squares) | (squares == 0))[0]
        fault = "is all zeros, and so has no direction" if squares[position] == 0 else "holds NaN or an infinity"
        raise InputError(f"{name}[{position}] {fault}. Fix or drop that row.")
    return rows


def unit(rows: Vectors) -> Vectors:
    return np.divide(rows, np.sqrt(_squares(rows))[:, None], out=np.empty(rows.shape, np.float32))


def unpacked(blobs: Sequence[bytes]) -> Vectors:
    """Stored vectors as rows of length 1."""
    return unit(np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1))


def packed(vector: Vectors) -> bytes:
    # Adding zero turns -0.0 into 0.0, so that equal vectors have equal bytes.
    return (vector + np.float32(0)).astype("<f4", copy=False).tobytes()


def digest(vector: bytes) -> str:
    """The key of a state that has no text."""
    return blake2b(vector, digest_size=16).hexdigest()


def as_actions(batch: Any, count: int) -> list[Action]:
    """One action a vector. A lone action stands for all."""
    actions = _listed([batch] * count if isinstance(batch, str | Integral) else batch, count, "actions")
    for position, action in enumerate(actions):
        if isinstance(action, str) and not _SURROGATE.search(action):
            actions[position] = str.__str__(action)  # The plain text, whatever a subclass such as an Enum prints.
        elif isinstance(action, Integral) and -(2**63) <= int(action) < 2**63:
            actions[position] = int(action)
        else:
            raise InputError(f"actions[{position}] is {action!r}. An action is valid text or a 64-bit integer.")
    return actions


def as_numbers(batch: Any, count: int, name: str) -> list[float]:
    numbers = _listed(batch, count, name)
    for position, number in enumerate(numbers):
        if not isinstance(number, Real | np.bool_) or not abs(float(number)) < 1e100:
            raise InputError(f"{name}[{position}] is {number!r}. It must be a finite number, below 1e100 in size.")
    return [float(number) for number in numbers]


def as_texts(batch: Any, name: str) -> list[str] | None:
    """None unless the batch is text. A lone text is a batch of one."""
    if isinstance(batch, np.ndarray) and batch.dtype.kind in "UOT":
        batch = batch.tolist()
    texts = [batch] if isinstance(batch, str) else batch
    if not isinstance(texts, list | tuple) or not texts or not isinstance(texts[0], str):
        return None
    for position, text in enumerate(texts):
        if not isinstance(text, str) or _SURROGATE.search(text):
            raise InputError(f"{name}[{position}] is {ascii(text)[:60]}. In a batch of texts, each must be valid text.")
    return list(map(str.__str__, texts))


def as_payloads(batch: Any, count: int) -> list[Any]:
    if batch is None:
        return [None] * count
    payloads = _listed([batch] if isinstance(batch, dict) else batch, count, "payloads")
    for position, payload in enumerate(payloads):
        try:
            size = len(json.dumps(payload, allow_nan=False))
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"payloads[{position}] is not JSON: {error}.") from error
        if size > MAX_PAYLOAD_BYTES:
            raise InputError(f"payloads[{position}] takes {size:,} bytes as JSON. The limit is {MAX_PAYLOAD_BYTES:,}.")
    return payloads


def as_count(value: Any, name: str, most: int) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")
    return int(value)


def _squares(rows: Vectors) -> NDArray[np.float64]:
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)


def _listed(batch: Any, count: int, name: str) -> list[Any]:
    values = batch.tolist() if hasattr(batch, "tolist") else batch
    values = list(values) if hasattr(values, "__iter__") and not isinstance(values, str) else [values]
    if len(values) != count:
        raise InputError(f"Expected {count:,} {name}, one for each state, but there are {len(values):,}.")
    return values


def _unfit(batch: Any, dim: int, name: str) -> InputError:
    for position, row in enumerate(batch if isinstance(batch, Sequence | np.ndarray) else ()):
        if not isinstance(row, list | tuple | np.ndarray) or not all(isinstance(part, Real) for part in row):
            hint = " To key a memory by text, make it with text=True." if isinstance(row, str) else ""
            return InputError(f"{name}[{position}] is {repr(row)[:60]}, which is not a row of {dim} numbers.{hint}")
        if len(row) != dim:
            return InputError(f"{name}[{position}] has width {len(row)}, but this memory holds vectors of width {dim}.")
    return InputError(f"{name} must be an array of numbers with the shape (n, {dim}), not {type(batch).__name__}.")

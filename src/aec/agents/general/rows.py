"""Descriptions as arrays. A feature is known by its hash, which holds within one process."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from aec.world.features import Description, Feature, Features

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

LARGEST = 1e30
ALMOST_ZERO = 1e-30
"""Stands for a number that is 0, since 0 stands for a feature that is absent."""


class Row(Struct, frozen=True, gc=False):
    """A description's hashes and values, and its keys' hashes. Bytes are the quickest to join, and to collect."""

    hashes: bytes
    values: bytes
    keys: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.hashes) // 8


def row_of(description: Description) -> Row:
    """For prediction only, since a feature that several parts have is repeated."""
    if (row := description.memo.get(Row)) is None:
        row = _row(description.own, ()) if description.own else Row(b"", b"", ())
        for part in map(row_of, description.parts[::-1]):
            row = Row(part.hashes + row.hashes, part.values + row.values, ())
        description.memo[Row] = row
    return row


def compact(description: Description, names: dict[int, Feature]) -> Row:
    """For a sample. `names` is given the feature behind each hash."""
    named, row = description.memo.get(compact, (None, None))
    if named is not names:
        row = _row(description.features, description.keys)
        description.memo[compact] = names, row
        names.update(zip(memoryview(row.hashes).cast("q"), description.features, strict=False))
    return row


def _row(features: Features, keys: Sequence[Feature]) -> Row:
    hashes, values = array("q", [*map(hash, features)]), array("f", [*features.values()])
    return Row(hashes.tobytes(), values.tobytes(), (*map(hash, keys),))


class Stack:
    """The features of several rows, end to end. `owners` has the row of each."""

    def __init__(self, rows: Sequence[Row]) -> None:
        hashes = [row.hashes for row in rows]
        self.height = len(rows)
        self.ids = np.frombuffer(b"".join(hashes), np.int64)
        self.owners = np.arange(len(rows), dtype=np.int32).repeat(np.fromiter(map(len, hashes), np.intp) // 8)
        self._values = np.frombuffer(b"".join([row.values for row in rows]), np.float32)

    def values(self, at: Integers | slice = slice(None)) -> Floats:
        return bounded(self._values[at])


def bounded(values: Floats) -> Floats:
    values = np.minimum(np.maximum(values, -LARGEST), LARGEST)
    values[values == 0] = ALMOST_ZERO
    return values


class Index:
    """Finds many integers at once among distinct ones: by their low bits, and by search where those collide."""

    def __init__(self, known: Integers) -> None:
        self._known, self._order = known, known.argsort()
        self._mask = min(16 << len(known).bit_length(), 1 << 22) - 1
        self._slots = np.full(self._mask + 1, -1, np.int32)
        self._slots[known & self._mask] = np.arange(len(known))

    def find(self, ids: Integers) -> tuple[Integers, Integers]:
        """The positions in `ids` of those that are known, and their positions among the known."""
        slots = self._slots.take(ids & self._mask)
        (at,) = (slots >= 0).nonzero()
        ids, found = ids.take(at), slots.take(at)
        (others,) = (self._known.take(found) != ids).nonzero()
        if not len(others):
            return at, found
        found[others] = self._order.take(self._known.searchsorted(ids[others], sorter=self._order), mode="clip")
        right = self._known.take(found) == ids
        return at[right], found[right]


def factorise(ids: Integers) -> tuple[Integers, Integers]:
    """As `np.unique` with the inverse, but without its indirect sort, which takes several times as long."""
    ordered = np.sort(ids)
    distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    return distinct, Index(distinct).find(ids)[1]

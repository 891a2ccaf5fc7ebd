"""Two ways to find the most similar unit vectors: an exact scan, and an approximate graph from usearch.

Both answer with ids and similarities of shape (queries, k), best first, padded with -1 and minus infinity.
"""

import math
from pathlib import Path

import numpy as np

from aec.core.native import usearch_index
from aec.memory.batches import Ids, Vectors

PROBE_EVERY = 64
MISS_RATE = 0.02
NARROWEST, WIDEST = 48, 512
FAR_WIDER, TUNING_RATE = 8, 0.06
SCORES_AT_ONCE = 2**22
FEW_QUERIES, FEW_VECTORS = 8, 256
"""Up to this many, starting threads costs more than it saves."""


class Scan:
    """Exact search. Rows stay in the order they came; a removed one is masked until room is needed."""

    def __init__(self, dim: int) -> None:
        self._ids = np.empty(0, np.int64)
        self._vectors = np.empty((0, dim), np.float32)
        self._masks = np.empty(0, np.float32)
        self._rows = self._size = 0

    def __len__(self) -> int:
        return self._size

    def contents(self) -> tuple[Ids, Vectors]:
        kept = np.flatnonzero(self._masks[: self._rows] == 0)
        return self._ids[kept], self._vectors[kept]

    def add(self, ids: Ids, vectors: Vectors) -> None:
        if self._rows + len(ids) > len(self._ids):
            kept_ids, kept_vectors = self.contents()
            spare = self._size // 2 + len(ids)
            self._ids, self._vectors = np.pad(kept_ids, (0, spare)), np.pad(kept_vectors, ((0, spare), (0, 0)))
            self._masks, self._rows = np.zeros(len(self._ids), np.float32), self._size
        rows = slice(self._rows, self._rows + len(ids))
        self._ids[rows], self._vectors[rows] = ids, vectors
        self._rows, self._size = rows.stop, self._size + len(ids)

    def remove(self, ids: Ids) -> None:
        going = np.flatnonzero(np.isin(self._ids[: self._rows], ids))
        self._masks[going] = -np.inf
        self._size -= len(going)

    def search(self, queries: Vectors, k: int) -> tuple[Ids, Vectors]:
        ids, similarities = nothing_found(len(queries), k)
        if found := min(k, self._size):
            stride = SCORES_AT_ONCE // self._rows + 1
            for start in range(0, len(queries), stride):
                part = slice(start, start + stride)
                scores = queries[part] @ self._vectors[: self._rows].T
                if self._size < self._rows:
                    scores += self._masks[: self._rows]
                best = _top(scores, found)
                ids[part, :found] = self._ids[best]
                similarities[part, :found] = scores[np.arange(len(best))[:, None], best].clip(-1, 1)
        return ids, similarities


class Graph:
    """Approximate search. It tunes its `breadth` to the data, so that about 2% of queries miss the nearest."""

    def __init__(self, dim: int, threads: int, breadth: float = 64.0) -> None:
        # Half precision halves the memory, and moves a similarity by less than 0.001.
        # With half these links and half this care, a million vectors in many clusters fall below a recall of 0.95.
        self._index = usearch_index(ndim=dim, metric="cos", dtype="f16", connectivity=32, expansion_add=128)
        self._threads, self.breadth = threads, breadth

    def __len__(self) -> int:
        return len(self._index)

    def add(self, ids: Ids, vectors: Vectors) -> None:
        probes = ids % PROBE_EVERY == 0
        self._insert(ids[~probes], vectors[~probes])
        for probe in vectors[probes]:
            self._tune(probe[None])
        self._insert(ids[probes], vectors[probes])

    def remove(self, ids: Ids) -> None:
        self._index.remove(ids.astype(np.uint64))

    def search(self, queries: Vectors, k: int, breadth: float | None = None) -> tuple[Ids, Vectors]:
        self._index.expansion_search = max(round(breadth or self.breadth), 2 * k)
        matches = self._index.search(queries, k, threads=self._threads if len(queries) > FEW_QUERIES else 1)
        if matches.keys.size == len(queries) * k and (len(queries) == 1 or matches.counts.min() == k):
            return matches.keys.view(np.int64).reshape(-1, k), (1 - matches.distances).reshape(-1, k)
        ids, similarities = nothing_found(len(queries), k)
        for row, found in enumerate([matches] if len(queries) == 1 else matches):
            ids[row, : len(found)], similarities[row, : len(found)] = found.keys, 1 - found.distances
        return ids, similarities

    def save(self, path: Path) -> None:
        self._index.save(str(path))

    def load(self, path: Path) -> None:
        self._index.load(str(path))

    def _insert(self, ids: Ids, vectors: Vectors) -> None:
        if len(ids):
            self._index.add(ids.astype(np.uint64), vectors, threads=self._threads if len(ids) > FEW_VECTORS else 1)

    def _tune(self, probe: Vectors) -> None:
        """A vector that is not yet in the graph is a fair query: see whether a far wider search does better."""
        usual, wide = (self.search(probe, 1, breadth)[1].item() for breadth in (self.breadth, FAR_WIDER * self.breadth))
        nudged = self.breadth * math.exp(TUNING_RATE * ((wide > usual) - MISS_RATE))
        self.breadth = min(max(nudged, NARROWEST), WIDEST)


def nothing_found(queries: int, k: int) -> tuple[Ids, Vectors]:
    return np.full((queries, k), -1, np.int64), np.full((queries, k), -np.inf, np.float32)


def _top(scores: Vectors, k: int) -> Ids:
    """The columns of each row's k highest scores, best first. A tie goes to the earlier column."""
    if k == 1:
        return scores.argmax(axis=1, keepdims=True)
    best = np.empty((len(scores), k), np.int64)
    for row, columns in zip(scores, best, strict=True):
        contenders = np.flatnonzero(row >= np.partition(row, -k)[-k])
        columns[:] = contenders[np.argsort(-row[contenders], kind="stable")[:k]]
    return best

"""The columns that trees may test: each feature that recurs, alone and crossed with each of an option's keys.

"Refund when lost, replace when broken" has no effect of its own for a greedy tree to find, but its crosses do.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aec.agents.general.rows import Floats, Integers, Row, Stack, factorise

ALONE = -1
"""The key of a column that is not crossed."""


class Crosses(NamedTuple):
    """A matrix of pairs by columns, as the product `uses @ parts`. Made whole, it would repeat each context.

    `parts` has each row once for each key that it is met with. Of its columns, those `chosen` recur. Each of these
    has a feature and a key.
    """

    uses: Any
    parts: Any
    chosen: Integers
    features: Integers
    keys: Integers

    def distinct(self) -> Integers:
        """The first of each set of equal columns among the chosen. Whole numbers add up alike in any order."""
        marks = np.random.default_rng(0).integers(2**32, size=(self.uses.shape[0], 2)).astype(float)
        fingerprints = (self.parts.T @ (self.uses.T @ marks))[self.chosen]
        return np.sort(np.unique(fingerprints.view(complex), return_index=True)[1])


class Columns:
    """For pairs of a context and an option, given as positions in `rows`. A feature must be in `least` episodes.

    Column `c` is the feature `ids[tested[c]]`, where the option has `ids[keys[c]]`.
    """

    def __init__(self, rows: Sequence[Row], pairs: Integers, episodes: Integers, least: int) -> None:
        from scipy import sparse

        stack, self.height = Stack(rows), len(episodes)
        unique, inverse = factorise(stack.ids)
        # Hashes differ between processes. The order in which features were met does not.
        first = np.full(len(unique), len(inverse))
        np.minimum.at(first, inverse, np.arange(len(inverse)))
        self.ids, places = unique[order := first.argsort()], order.argsort().astype(np.int32)
        described = sparse.csr_array((stack.values(), (stack.owners, places[inverse])), (len(rows), len(unique)))
        episode_of = np.zeros(len(rows), np.int32)
        episode_of[pairs] = episodes

        alone = np.full((1, self.height), ALONE)
        plain = _cross(described, pairs, alone, np.ones_like(alone, bool), episode_of, least)
        kept = plain.features[plain.distinct()]
        keys = places[unique.searchsorted(np.array([rows[at].keys for at in pairs[1].tolist()]).T)]
        keys = np.concatenate([alone, keys])
        crosses = _cross(described[:, kept], pairs, keys, np.isin(keys, [ALONE, *plain.features]), episode_of, least)
        distinct = crosses.distinct()
        self._uses, self._parts = crosses.uses, crosses.parts[:, crosses.chosen[distinct]]
        self.tested, self.keys = kept[crosses.features[distinct]], crosses.keys[distinct]

    def matrix(self, columns: Integers) -> Any:
        return (self._uses @ self._parts[:, columns].tocsr()).sorted_indices()

    def gains(self, gradient: Floats, curvature: Floats) -> Floats:
        """How much of the gradient each column explains, by being present or by its value."""
        total = curvature.sum()
        sums = self._uses.T @ np.array([gradient - gradient.sum() / total * curvature, curvature]).T
        present, numeric, values, squares = self._powers

        def gain(found: Floats, squared: Floats) -> Floats:
            return found[:, 0] ** 2 / ((squared - found[:, 1] ** 2 / total).clip(0) + curvature.mean())

        gains = gain(found := present @ sums, found[:, 1])
        gains[numeric] = np.maximum(gains[numeric], gain(values @ sums, squares @ sums[:, 1]))
        return gains

    @cached_property
    def _powers(self) -> tuple[Any, ...]:
        """Transposed. Most columns have only ones, and so need no values and no squares."""
        parts = self._parts.T
        numeric = np.unique(parts.indptr.searchsorted(np.flatnonzero(parts.data != 1), "right") - 1)
        present = type(parts)((np.ones(parts.nnz), parts.indices, parts.indptr), parts.shape)
        values = parts[numeric].astype(float)
        return present, numeric, values, values.power(2)


def _cross(described: Any, pairs: Integers, keys: Integers, wanted: Any, episode_of: Integers, least: int) -> Crosses:
    """`keys` has a row for each of an option's keys. Columns are in order of that row, key and feature."""
    from scipy import sparse

    height, span = described.shape[0], keys.max() + 2
    which, pair = wanted.nonzero()
    # Parts are numbered by key and then by episode, so that in each feature's list of them, both come in runs.
    by_episode = episode_of.argsort(kind="stable")
    codes = (which * span + keys[wanted] + 1) * height + by_episode.argsort()[pairs[:, pair]]
    codes, part = factorise(codes.ravel())
    key, row = (codes // height).astype(np.int32), by_episode[codes % height]
    uses = sparse.csr_array((np.ones(len(part), np.float32), (np.tile(pair, 2), part)), (pairs.shape[1], len(codes)))
    listed = described[row].tocsc()
    key, episode = key.take(listed.indices), episode_of[row].take(listed.indices)
    begins = np.zeros(listed.nnz + 1, bool)
    begins[1:-1] = key[1:] != key[:-1]
    begins[listed.indptr] = True
    bounds = np.flatnonzero(begins)
    begins[1:-1] |= episode[1:] != episode[:-1]
    chosen = np.flatnonzero(np.diff(begins.cumsum(dtype=np.int32)[bounds]) >= least)
    chosen = chosen[key[bounds[chosen]].argsort(kind="stable")]
    parts = sparse.csc_array(
        (listed.data, listed.indices, bounds.astype(listed.indptr.dtype)), (len(codes), len(bounds) - 1)
    )
    starts = bounds[chosen]
    return Crosses(uses, parts, chosen, listed.indptr.searchsorted(starts, "right") - 1, key[starts] % span - 1)

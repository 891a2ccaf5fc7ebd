"""Boosted trees over typed features. XGBoost fits them; they are stored and evaluated as plain arrays."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from aec.agents.general import tuning
from aec.world.features import IDENTITIES, Description, Feature

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Loss = Callable[[Floats], tuple[Floats, Floats]]
"""From predictions to the gradient and the curvature at each."""
Settings = Callable[[Floats, int], dict[str, float]]
"""From the predictions so far to XGBoost's settings for a stage."""

MOST_DEPTH = 6
MOST_STAGES = 6
MOST_ROUNDS = 10
MOST_COLUMNS = 300
"""A stage fits so many trees to so many columns. Then columns are chosen again, for what is left to explain."""
ALMOST_ZERO = 1e-30
"""Stands for a number that is 0, since 0 stands for a feature that is absent."""
_ONE = Feature("form")


class Row(NamedTuple):
    """A description, made compact for a sample: the hashes of its features, their values, and its keys' hashes."""

    ids: Integers
    values: Floats
    keys: tuple[int, ...]


def compact(description: Description, names: dict[int, Feature]) -> Row:
    """`names` is given the feature behind each hash."""
    if (row := description.memo.get("row")) is None:
        features = description.features
        ids = list(map(hash, features))
        names.update(zip(ids, features, strict=True))
        values = np.fromiter(features.values(), np.float64, len(ids)).clip(-1e30, 1e30).astype(np.float32)
        values[values == 0] = ALMOST_ZERO
        row = description.memo["row"] = Row(np.array(ids, np.int64), values, tuple(map(hash, description.keys)))
    return row


class Forest(msgspec.Struct, dict=True, eq=False):
    """A node tests `features[tested]`, where `features[key]` is present. A leaf is its own child."""

    base: float = 0.0
    features: list[Feature] = msgspec.field(default_factory=lambda: [_ONE])
    roots: list[int] = []
    nodes: list[tuple[int, int, float, int, int, int]] = []
    """Each has `tested`, `key`, a threshold or a leaf's value, and its children for absent, below and not below."""

    def predict(self, context: Description, options: Sequence[Description]) -> Floats:
        if not self.roots:
            return np.full(len(options), self.base)
        return self.evaluate(np.array([self.vector(option) for option in options]) + self.vector(context))

    def predict_rows(self, rows: Sequence[Row], contexts: Integers, options: Integers) -> Floats:
        """For pairs of a context and an option, which are given as positions in `rows`."""
        ids, values, owners = _stacked(rows)
        own = np.array(list(map(hash, self.features)))
        order = own.argsort()
        at = own[order].searchsorted(ids).clip(max=len(own) - 1)
        used = own[order][at] == ids
        dense = np.zeros((len(rows), len(own)), np.float32)
        dense[owners[used], order[at[used]]] = values[used]
        parts = np.array_split(np.arange(len(options)), 1 + len(options) // 1024)
        return np.concatenate([self.evaluate(dense[contexts[part]] + dense[options[part]]) for part in parts])

    def vector(self, description: Description) -> Floats:
        """The values of the features that the trees test."""
        if (vector := description.memo.get(self)) is None:
            vector, features, columns = np.zeros(len(self.features), np.float32), description.features, self._columns
            for feature in columns.keys() & features.keys():
                vector[columns[feature]] = min(max(features[feature], -1e30), 1e30) or ALMOST_ZERO
            description.memo[self] = vector
        return vector

    def evaluate(self, vectors: Floats) -> Floats:
        if not self.roots:
            return np.full(len(vectors), self.base)
        tested, keys, limits, children, roots = self._arrays
        vectors[:, 0] = 1
        flat, starts = vectors.ravel(), np.arange(0, vectors.size, vectors.shape[1])[:, None]
        at = np.broadcast_to(roots, (len(vectors), len(roots)))
        for _ in range(MOST_DEPTH):
            value = flat.take(starts + tested.take(at)) * flat.take(starts + keys.take(at))
            at = children.take(3 * at + (value != 0) * (1 + (value >= limits.take(at))))
        return self.base + limits.take(at).sum(axis=1, dtype=np.float64)

    @cached_property
    def _columns(self) -> dict[Feature, int]:
        return {feature: at for at, feature in enumerate(self.features)}

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        nodes = np.array(self.nodes)
        whole = nodes.clip(0, len(nodes) + len(self.features)).astype(np.intp)
        limits = nodes[:, 2].astype(np.float32)
        return whole[:, 0].copy(), whole[:, 1].copy(), limits, whole[:, 3:].ravel(), np.array(self.roots)


class Design:
    """The columns that trees may test: each feature that recurs, alone and crossed with each of an option's keys.

    "Refund when lost, replace when broken" has no effect of its own for a greedy tree to find, but its crosses do.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        contexts: Integers,
        options: Integers,
        episodes: Integers,
        support: int,
        names: dict[int, Feature],
    ) -> None:
        from scipy import sparse

        self._names = names
        ids, values, owners = _stacked(rows)
        unique, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
        # Hashes differ between processes. The order in which features were met does not.
        order = first.argsort()
        self.ids, columns = unique[order], order.argsort()[inverse]
        described = sparse.csr_array((values, (owners, columns)), shape=(len(rows), len(unique)))
        plain = described[contexts] + described[options]
        least = min(support, 1 + len(np.unique(episodes)) // 8)
        witnesses = sparse.csr_array((np.ones(len(episodes)), (episodes, np.arange(len(episodes)))))

        def recurs(matrix: Any) -> NDArray[np.bool]:
            return np.bincount((witnesses @ (matrix != 0).tocsr()).indices, minlength=matrix.shape[1]) >= least

        recurring = np.flatnonzero(is_recurring := recurs(plain))
        kept = recurring[_distinct(plain[:, recurring])]
        plain = plain[:, kept].tocsr()
        blocks, tested, key_columns = [plain], [kept], [np.full(len(kept), -1)]
        lengths = np.diff(plain.indptr)
        for keys in np.array([rows[at].keys for at in options]).T:
            key = order.argsort()[unique.searchsorted(keys)]
            wanted = is_recurring[key].repeat(lengths)
            codes, cells = np.unique((key.repeat(lengths) * len(kept) + plain.indices)[wanted], return_inverse=True)
            at = np.arange(len(options)).repeat(lengths)[wanted]
            crossed = sparse.csc_array((plain.data[wanted], (at, cells)), shape=(len(options), len(codes)))
            common = recurs(crossed)
            blocks.append(crossed[:, common])
            tested.append(kept[codes[common] % max(len(kept), 1)])
            key_columns.append(codes[common] // max(len(kept), 1))
        matrix = sparse.hstack(blocks, format="csc")
        distinct = _distinct(matrix)
        self.matrix = matrix[:, distinct]
        self.tested, self.keys = np.concatenate(tested)[distinct], np.concatenate(key_columns)[distinct]

    def fit(self, loss: Loss, base: float, settings: Settings, *, exact: bool) -> list["Tree"]:
        """With `exact`, the leaves' values are fitted again together, since pruning stops boosting short of them."""
        import xgboost

        predictions, trees = np.full(self.matrix.shape[0], base), list[Tree]()
        # What a thing happens to be called is offered only for what its relations leave unexplained.
        related = np.array([self._names[id].kind not in IDENTITIES for id in self.ids[self.tested].tolist()], bool)
        for stage in range(MOST_STAGES if self.matrix.shape[1] else 0):
            own = settings(predictions, stage)
            gradient, curvature = loss(predictions)
            columns = self._promising(
                gradient, curvature, related | (stage > 0 or "gamma" not in own or not related.any())
            )
            data = xgboost.DMatrix(self.matrix[:, columns].tocsr(), nthread=1)
            booster, start = xgboost.Booster(_XGBOOST | own, [data]), predictions
            for at in range(MOST_ROUNDS):
                booster.boost(data, at, grad=gradient, hess=curvature)
                before, predictions = predictions, start + booster.predict(data, output_margin=True)
                if np.ptp(predictions - before) < 1e-6:
                    break
                gradient, curvature = loss(predictions)
            grown = msgspec.json.decode(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
            leaves = (
                booster.predict(data, pred_leaf=True).reshape(len(predictions), -1).astype(int).T if exact else grown
            )
            trees += (
                Tree(one, columns, np.array(one["split_conditions"]), at) for one, at in zip(grown, leaves, strict=True)
            )
            for tree in (trees * 2) if exact else ():
                gradient, curvature = loss(predictions)
                sums, weights = (np.bincount(tree.leaves, part, len(tree.values)) for part in (gradient, curvature))
                steps = sums / (weights + own["lambda"])
                tree.values[:], predictions = tree.values - steps, predictions - steps[tree.leaves]
            if len(grown) == 1 and stage:
                break
        return [*trees, Tree({}, np.zeros(0, int), np.array([base]), np.zeros(0, int))]

    def forest(self, trees: Sequence["Tree"], factor: float = 1) -> Forest:
        forest, known = Forest(), {-1: 0}

        def feature(column: int) -> int:
            if column not in known:
                known[column] = len(forest.features)
                forest.features.append(self._names[int(self.ids[column])])
            return known[column]

        for shape, columns, values, _ in trees:
            if len(values) == 1:
                forest.base += factor * float(values[0])
                continue
            forest.roots.append(root := len(forest.nodes))
            nodes = zip(*(shape[part] for part in _NODE), values.tolist(), strict=True)
            for at, (left, right, column, absent_goes_left, value) in enumerate(nodes, root):
                if left < 0:
                    forest.nodes.append((0, 0, factor * value, at, at, at))
                else:
                    tested, key = feature(self.tested[columns[column]]), feature(self.keys[columns[column]])
                    forest.nodes.append(
                        (tested, key, value, root + (left if absent_goes_left else right), root + left, root + right)
                    )
        return forest

    def _promising(self, gradient: Floats, curvature: Floats, allowed: NDArray[np.bool]) -> Integers:
        """The columns that best explain the gradient, half of them uncrossed, since trees can cross those."""
        if allowed.sum() <= MOST_COLUMNS:
            return np.flatnonzero(allowed)
        centred = gradient - gradient.sum() / curvature.sum() * curvature
        present, squares = self._powers
        gains = np.zeros(self.matrix.shape[1])
        for values, squared in ((present, present), (self.matrix, squares)):
            spread = squared.T @ curvature - (values.T @ curvature) ** 2 / curvature.sum()
            gains = np.maximum(gains, (values.T @ centred) ** 2 / (spread.clip(0) + curvature.mean()))
        ranked = np.argsort(-gains.astype(np.float32), kind="stable")
        ranked = ranked[allowed[ranked]]
        half = MOST_COLUMNS // 2
        return np.sort(np.concatenate([ranked[self.keys[ranked] < 0][:half], ranked[self.keys[ranked] >= 0][:half]]))

    @cached_property
    def _powers(self) -> tuple[Any, Any]:
        return (self.matrix != 0).astype(np.float64), self.matrix.astype(np.float64).power(2)


class Tree(NamedTuple):
    """XGBoost's arrays, the columns that they count, each node's threshold or value, and the leaf of each row."""

    shape: dict[str, list[Any]]
    columns: Integers
    values: Floats
    leaves: Integers


_XGBOOST = {
    "eta": tuning.LEARNING_RATE,
    "max_depth": MOST_DEPTH,
    "nthread": 1,
    "base_score": 0,
    "verbosity": 0,
    "disable_default_eval_metric": 1,
}
_NODE = ("left_children", "right_children", "split_indices", "default_left")


def _stacked(rows: Sequence[Row]) -> tuple[Integers, Floats, Integers]:
    owners = np.arange(len(rows)).repeat([len(row.ids) for row in rows])
    return np.concatenate([row.ids for row in rows]), np.concatenate([row.values for row in rows]), owners


def _distinct(matrix: Any) -> Integers:
    """The first of each set of equal columns."""
    fingerprints = matrix.T @ np.random.default_rng(0).random(matrix.shape[0])
    return np.sort(np.unique(fingerprints, return_index=True)[1])

"""Boosted trees over typed features. XGBoost fits them; they are stored and evaluated as plain arrays."""

from array import array
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from aec.agents.general import tuning
from aec.agents.general.columns import Columns
from aec.agents.general.rows import Floats as Floats
from aec.agents.general.rows import Index, Stack, bounded, factorise
from aec.agents.general.rows import Integers as Integers
from aec.agents.general.rows import Row as Row
from aec.world.features import IDENTITIES, Description, Feature

Loss = Callable[[Floats], tuple[Floats, Floats]]
"""From predictions to the gradient and the curvature at each."""
Settings = Callable[[Floats, int], dict[str, float]]
"""From the predictions so far to XGBoost's settings for a stage."""
Tested = frozenset[tuple[int, float]]
"""The features of a description that a forest tests, by their numbers, with their values."""

MOST_REMEMBERED = 10_000
MOST_MEMOS = 16
"""So many predictions are kept for each forest, and so much for a description, which may outlast many forests."""
MOST_DEPTH = 6
MOST_STAGES = 6
MOST_ROUNDS = 10
MOST_COLUMNS = 300
"""A stage fits so many trees to so many columns. Then columns are chosen again, for what is left to explain."""
_ONE = Feature("form", -1)
"""Every row has it, and no world gives it."""


class Forest(msgspec.Struct, dict=True, eq=False):
    """A node tests `features[tested]`, where `features[key]` is present. A leaf is its own child."""

    base: float = 0.0
    features: list[Feature] = msgspec.field(default_factory=lambda: [_ONE])
    roots: list[int] = []
    nodes: list[tuple[int, int, float, int, int, int]] = []
    """Each has `tested`, `key`, a threshold or a leaf's value, and its children for absent, below and not below."""

    def predict(self, context: Description, options: Sequence[Description]) -> Floats:
        """Trees test few features, so most options look to them like one that they have valued already."""
        if not self.roots:
            return np.full(len(options), self.base)
        tested, known = self.projection.of, self._predictions
        shared = tested(context)
        pairs = [(shared, tested(option)) for option in options]
        if len(known) > MOST_REMEMBERED:
            known = self._predictions = {}
        found = [*map(known.get, pairs)]
        if new := {pair: None for pair, value in zip(pairs, found, strict=True) if value is None}:
            vectors = self.vectors([shared, *(own for _, own in new)])
            known.update(zip(new, self.evaluate(vectors[1:] + vectors[0]).tolist(), strict=True))
            found = [*map(known.get, pairs)]
        return np.array(found)

    def predict_rows(self, stack: Stack, contexts: Integers, options: Integers) -> Floats:
        """For pairs of a context and an option, which are given as rows of `stack`."""
        at, columns = self._index.find(stack.ids)
        owners, values = stack.owners[at], stack.values(at)
        # Most rows differ only in what no tree tests, and then one stands for all.
        marks = np.random.default_rng(0).integers(2**63, size=len(self.features), dtype=np.uint64)
        fingerprints = np.zeros(stack.height, np.uint64)
        np.add.at(fingerprints, owners, _mixed(marks[columns] + values.view(np.uint32)))
        distinct, kinds = factorise(fingerprints.view(np.int64))
        vectors = np.zeros((len(distinct), len(self.features)), np.float32)
        vectors[kinds[owners], columns] = values
        pairs, inverse = factorise(kinds[contexts].astype(np.int64) * len(distinct) + kinds[options])
        parts = (np.divmod(part, len(distinct)) for part in np.array_split(pairs, 1 + len(pairs) // 256))
        return np.concatenate([self.evaluate(vectors[own] + vectors[other]) for own, other in parts])[inverse]

    def vectors(self, rows: Sequence[Tested]) -> Floats:
        width = len(self.features)
        vectors = np.zeros((len(rows), width), np.float32)
        values = np.frombuffer(array("f", [value for row in rows for _, value in row]), np.float32)
        vectors.put([at * width + column for at, row in enumerate(rows) for column, _ in row], bounded(values))
        return vectors

    def evaluate(self, vectors: Floats) -> Floats:
        if not self.roots:
            return np.full(len(vectors), self.base)
        tested, keys, limits, absent, questions, children, leaves, roots = self._arrays
        vectors[:, 0] = 1
        values = vectors.take(tested, axis=1) * vectors.take(keys, axis=1)
        answers = np.where(values == 0, absent, values >= limits).astype(np.intp).ravel()
        starts, at = np.arange(0, values.size, len(tested))[:, None], roots
        for _ in range(MOST_DEPTH):
            at = children.take(at + answers.take(starts + questions.take(at)))
        return self.base + leaves.take(at).sum(axis=1)

    @cached_property
    def _predictions(self) -> dict[tuple[Tested, Tested], float]:
        return {}

    @cached_property
    def projection(self) -> "Projection":
        return _projection(tuple(self.features))

    @cached_property
    def _index(self) -> Index:
        return Index(np.array([*map(hash, self.features)]))

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        """Each question is asked once for all its nodes. Nodes count in twos, so that an answer picks a child."""
        asked: dict[tuple[int, int, float, bool], int] = {}
        questions = [
            asked.setdefault((tested, key, limit * (below != above), absent != below), len(asked))
            for tested, key, limit, absent, below, above in self.nodes
        ]
        tested, keys, limits, absent = map(np.array, zip(*asked, strict=True))
        nodes = np.array(self.nodes)
        children, leaves = 2 * nodes[:, 4:].astype(np.intp).ravel(), nodes[:, 2].astype(np.float32).astype(float)
        walk = np.repeat(questions, 2), children, leaves.repeat(2), 2 * np.array(self.roots)
        return tested, keys, limits.astype(np.float32), absent, *walk


class Projection:
    """Picks some features from descriptions. Forests with the same features share one, and so its work."""

    def __init__(self, features: tuple[Feature, ...]) -> None:
        self._columns, self._features = {feature: at for at, feature in enumerate(features)}, frozenset(features)
        self._met: dict[Tested, Tested] = {}
        self._mark = object()
        """Stands for it in memos, which may outlive it."""

    def of(self, description: Description) -> Tested:
        if (found := description.memo.get(mark := self._mark)) is None:
            if len(description.memo) > MOST_MEMOS:
                description.memo.clear()
            own, columns = description.own, self._columns
            items = [(columns[one], own[one]) for one in self._features.intersection(own)] if own else []
            for part in description.parts:
                items += part.memo.get(mark) or self.of(part)
            # Equal sets become one, which is then quick to compare.
            self._met, found = self._met if len(self._met) < MOST_REMEMBERED else {}, frozenset(items)
            found = description.memo[mark] = self._met.setdefault(found, found)
        return found


_projection = lru_cache(4)(Projection)


class Design(Columns):
    """Fits trees to its columns. A feature must recur in `support` episodes, or in fewer while there are few."""

    def __init__(
        self, rows: Sequence[Row], pairs: Integers, episodes: Integers, support: int, names: dict[int, Feature]
    ) -> None:
        super().__init__(rows, pairs, episodes, min(support, 1 + len(np.unique(episodes)) // 8))
        self._names = names

    def fit(self, loss: Loss, base: float, settings: Settings, *, exact: bool) -> list["Tree"]:
        """With `exact`, the leaves' values are fitted again together, since pruning stops boosting short of them."""
        import xgboost

        predictions, trees = np.full(self.height, base), list[Tree]()
        # What a thing happens to be called is offered only for what its relations leave unexplained.
        features, inverse = np.unique(self.tested, return_inverse=True)
        related = np.array([self._names[id].kind not in IDENTITIES for id in self.ids[features].tolist()], bool)[
            inverse
        ]
        for stage in range(MOST_STAGES if len(self.tested) else 0):
            own = settings(predictions, stage)
            gradient, curvature = loss(predictions)
            columns = self._promising(
                gradient, curvature, related | (stage > 0 or "gamma" not in own or not related.any())
            )
            data = xgboost.DMatrix(self.matrix(columns), nthread=1)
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

    def forest(self, trees: Sequence["Tree"], factor: float = 1, beside: Forest | None = None) -> Forest:
        """It shares its features with the forest `beside` it, which must not have predicted yet."""
        forest = Forest(features=beside.features) if beside else Forest()
        known = {feature: at for at, feature in enumerate(forest.features)}

        def feature(column: int) -> int:
            if (own := self._names[int(self.ids[column])] if column >= 0 else _ONE) not in known:
                known[own] = len(forest.features)
                forest.features.append(own)
            return known[own]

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
        ranked = np.argsort(-self.gains(gradient, curvature).astype(np.float32), kind="stable")
        ranked = ranked[allowed[ranked]]
        half = MOST_COLUMNS // 2
        return np.sort(np.concatenate([ranked[self.keys[ranked] < 0][:half], ranked[self.keys[ranked] >= 0][:half]]))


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


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scrambled, so that sums of different ones are not equal."""
    numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
    return (numbers ^ numbers >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)

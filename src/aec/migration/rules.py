"""Generalising from the cases of one form: what a situation gains, and how often it loses the episode."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aec.memory import Entry
from aec.migration.words import SLOTS, numbers

if TYPE_CHECKING:
    from xgboost import Booster

Floats = NDArray[np.floating[Any]]

BONUS = {"won": 0.3, "rewarded": 0.3, "revealed much": 0.3, "offered an unfamiliar command": 0.3}
BONUS |= {"led to a reward": 0.2, "turned up new things": 0.2}
"""What an outcome is worth beyond its return, where the best return is worth 1."""
LATEST = 400
"""This many of the cases that gained are used, as many that lost, and as many that did neither."""
TREE_WEIGHT = 3
"""How many cases of the very same situation the trees count for."""
SUCCESS, MOST_FEATURES = 0.5, 600
STAGES = ((0.9, 3), (0, 37))
"""The least generality of the features on offer, and for how many rounds."""
BOOSTING = {"eta": 0.15, "max_leaves": 8, "max_depth": 0, "grow_policy": "lossguide", "min_child_weight": 4}
BOOSTING |= {"lambda": 0, "nthread": 1, "verbosity": 0}
NAMED = tuple(f"{slot} is: " for slot in SLOTS)
RELATIONS = ("‹", "one line", "tried", "numbers", "its", "done to", "last done to")


class Rules:
    """`unit` is the best return in the memory. The cases are given oldest first."""

    def __init__(self, cases: Sequence[Entry], unit: float) -> None:
        kinds = defaultdict(list)
        for case in cases:
            bonus = sum(BONUS.get(outcome, 0) * times for outcome, times in case.outcomes.items()) / case.count
            gain = (max(case.mean_return / unit, -1) + bonus) / (1 + BONUS["won"])
            risk = case.outcomes.get("lost", 0) / case.count
            kinds[-1 if risk else gain > 0].append((str(case.action).split("; "), case.count, (gain, risk)))
        situations, counts, targets = zip(*(row for kind in kinds.values() for row in kind[-LATEST:]), strict=True)
        self._exact = {frozenset(s): found for s, *found in zip(situations, counts, targets, strict=True)}
        described = list(map(_features, situations))
        self._usual = _usual([case for case, (gain, _) in zip(situations, targets, strict=True) if gain > SUCCESS])
        self._columns, self._means = _columns(described, counts), np.average(targets, axis=0, weights=counts)
        matrix, generality = self._matrix(described), np.array(list(map(_generality, self._columns)))
        self._trees = {
            at: _fit(matrix, target, np.array(counts), generality)
            for at, target in enumerate(np.transpose(targets))
            if np.ptp(target) and self._columns
        }

    def estimate(self, situations: Sequence[Sequence[str]]) -> list[list[float]]:
        """The gain and the risk of each situation."""
        described = list(map(_features, situations))
        matrix, found = self._matrix(described), np.tile(self._means, (len(situations), 1))
        for at, trees in self._trees.items():
            found[:, at] = trees.inplace_predict(matrix)
        for row, situation, features in zip(found, situations, described, strict=True):
            usual = set[str]().union(*(self._usual[name] for name in self._usual.keys() & {"", *situation}))
            missing = len(usual.difference(features))
            row[0] *= 1 - 0.5 * missing / (missing + 4)
            count, exact = self._exact.get(frozenset(situation), (0, row))
            row += (exact - row) * count / (count + TREE_WEIGHT)
        return found.clip((-1, 0), (np.inf, 1)).tolist()

    def _matrix(self, described: Sequence[dict[str, float]]) -> NDArray[np.float32]:
        matrix = np.full((len(described), len(self._columns)), -1, np.float32)
        for row, features in zip(matrix, described, strict=True):
            known = features.keys() & self._columns.keys()
            row[[self._columns[name] for name in known]] = [features[name] for name in known]
        return matrix


def _fit(matrix: Floats, target: Floats, counts: Floats, generality: Floats) -> "Booster":
    """XGBoost cannot favour a feature, so the first trees are offered only the most general ones."""
    import xgboost

    settings, trees = BOOSTING | {"base_score": np.average(target, weights=counts)}, None
    for least, rounds in STAGES:
        data = xgboost.DMatrix(np.where(generality >= least, matrix, -1), target, weight=counts, nthread=1)
        trees = xgboost.train(settings, data, rounds, xgb_model=trees)
    assert trees
    return trees


def _features(situation: Iterable[str]) -> dict[str, float]:
    """A number that several clauses give has its highest value."""
    found = [feature for clause in situation for feature in _of_clause(clause)]
    return dict(sorted(found, key=lambda feature: feature[1]))


@lru_cache(8192)
def _of_clause(clause: str) -> list[tuple[str, float]]:
    """Each word, pair of words and number, under the clause's label and under that with each qualifier."""
    label, _, rest = clause.partition(": ")
    head, *qualifiers = label.split(", ")
    said = tuple(rest.split())
    terms = dict.fromkeys(["", *said, *map(" ".join, pairwise(said))], 1.0)
    terms |= {f"{before} #": number for before, number in numbers(said)}
    labels = [head, *(f"{head}, {qualifier}" for qualifier in qualifiers)]
    return [(f"{name}: {term}", value) for name in labels for term, value in terms.items()]


def _usual(successes: Sequence[Sequence[str]]) -> dict[str, set[str]]:
    """What nine in ten recent successes had: under "" all of them, and under a name's clause those with that name.

    An agent that stopped making a mistake left too few cases of it for trees to split on.
    """
    groups = defaultdict(list)
    for situation in successes:
        for name in ["", *(clause for clause in situation if clause.startswith(NAMED))]:
            groups[name].append(situation)
    recent = {name: group[-50:] for name, group in groups.items() if len(group) >= 10}
    counts = {name: Counter(chain(*map(_features, group))) for name, group in recent.items()}
    return {name: {f for f, count in counts[name].items() if count >= 0.9 * len(recent[name])} for name in recent}


def _columns(described: Sequence[dict[str, float]], counts: Sequence[int]) -> dict[str, int]:
    """The commonest features. Of those that the same cases have, only the most general is kept."""
    rows = defaultdict(list)
    for row, features in enumerate(described):
        for name in features:
            rows[name].append(row)
    recurring = [name for name, having in rows.items() if len(having) > 1 or counts[having[0]] > 1]
    distinct = {(name.endswith("#") and name, *rows[name]): name for name in sorted(recurring, key=_generality)}
    support = Counter({name: len(rows[name]) * _generality(name) for name in distinct.values()})
    # Of two equal splits, XGBoost takes the earlier column.
    kept = sorted(dict(support.most_common(MOST_FEATURES)), key=_generality, reverse=True)
    return {name: at for at, name in enumerate(kept)}


def _generality(feature: str) -> float:
    """How well a feature is likely to carry over: a command's relations best, and the scene's words least."""
    label, _, term = feature.partition(": ")
    share = 0.82 if not label.startswith(RELATIONS) else 1 if not term or "‹" in term or label.endswith(" is") else 0.95
    return share * (0.85 if term.endswith("#") else 1) * 0.99 ** ((" " in term) + ("," in label))

"""Fitting a predictor to a sample of conversations: a logistic regression, and a threshold for each tool.

The thresholds come from cross-validation, so that each scored call is of a conversation which its weights never saw.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from aec.agents.general import tuning
from aec.agents.general.tuning import FEW
from aec.core.records import Call, Recording, Tool
from aec.serving.choices import Choice, Column, columns, is_composed, labelled_choices, sources_in, subject
from aec.serving.context import Sources
from aec.serving.episodes import Permissions, setup_of
from aec.serving.predictor import Predictor, best_of
from aec.serving.setups import ANY_TOOLS, signature, usual_words
from aec.world.features import Features

LEAST_CHANCE = 0.5
FEWEST_NEEDED = 5
"""No tool is answered on a shorter record."""
PENALTY = 2.0
"""On the squares of the weights."""
FOLDS = 4
RAREST_SOURCE = 12
"""A source is left out if another has fed its place this many times as often."""
MOST_ITERATIONS = 50


class Node(NamedTuple):
    """A `Choice`, made compact. Its options are the rows from `start` on. A name tells a first option from others."""

    start: int
    composed: list[bool]
    names: list[str]
    needed: dict[int, bool | None]
    after: dict[int, "Node | str"]


class Rows:
    """One conversation's choices of one tool. A row adds two parts: its option's features, and its state's."""

    def __init__(self, vocabulary: dict[Column, int]) -> None:
        self._vocabulary = vocabulary
        self.roots: list[Node] = []
        self.completes = False
        """Whether any call that was made could have been made of these options."""
        self.ids: Any = []
        self.values: Any = []
        self.lengths: Any = []
        self.pairs: Any = []
        self.labels: Any = []

    def add(self, state: Features, choice: Choice) -> None:
        if not all(map(is_composed, choice.options)):
            self.roots.append(self._node(state, choice, {}))

    def freeze(self) -> None:
        self.ids, self.lengths = np.array(self.ids, np.int32), np.array(self.lengths, np.int32)
        self.values, self.labels = np.array(self.values, np.float32), np.array(self.labels, np.float32)
        self.pairs = np.array(self.pairs, np.int32).reshape(-1, 2)

    def _node(self, state: Features, choice: Choice, states: dict[str, int]) -> Node:
        start = len(self.labels)
        for at, option in enumerate(choice.options):
            if (about := subject(option)) not in states:
                states[about] = self._part(about, state, shared=False)
            self.pairs.append((self._part(about, option.features, shared=True), states[about]))
            needed = choice.needed.get(at, False)
            # A call that comes later is no mistake, but nothing is lost by waiting for it. So it teaches neither way.
            self.labels.append(np.nan if needed is None or at in choice.early else needed)
        after = {
            at: one if isinstance(one, str) else self._node(state, one, states) for at, one in choice.after.items()
        }
        self.completes |= any(isinstance(one, str) for one in after.values())
        names = [repr(option.value.value) for option in choice.options]
        return Node(start, list(map(is_composed, choice.options)), names, choice.needed, after)

    def _part(self, about: str, features: Features, *, shared: bool) -> int:
        vocabulary, before = self._vocabulary, len(self.ids)
        for column, value in columns(about, features, shared=shared):
            self.ids.append(vocabulary.setdefault(column, len(vocabulary)))
            self.values.append(min(value, FEW))
        self.lengths.append(len(self.ids) - before)
        return len(self.lengths) - 1


@dataclass(eq=False)
class Sampled:
    """A conversation, with what has been derived from it. Its `rows` hold for the sources that are kept with them."""

    recording: Recording
    group: int
    sources: set[tuple[str, str]] | None = None
    rows: dict[str, tuple[Sources, Rows]] = field(default_factory=dict)


class HeldOutCall(NamedTuple):
    chance: float
    needed: bool
    tool: str


def fit(sample: Sequence[Sampled], permissions: Permissions, vocabulary: dict[Column, int]) -> Predictor:
    """Conversations of one `group` are held out together. `vocabulary` numbers the columns, for all fits."""
    sources = _sources(sample)
    called = {Call.parse(step.action).name for one in sample for step in one.recording.transitions}
    blocks = [
        (at, name, rows)
        for at, one in enumerate(sample)
        for name, rows in _rows(one, called, sources, permissions, vocabulary)
        if rows.roots
    ]
    made = Counter(name for _, name, rows in blocks if rows.completes)
    blocks = [block for block in blocks if made[block[1]] >= FEW]
    if not blocks:
        return Predictor(len(sample))
    owners = np.array([at for at, _, _ in blocks])
    groups, ranks = np.unique([one.group for one in sample], return_inverse=True)
    folds = ranks * FOLDS // len(groups)  # By time, since neighbours are more alike than the future will be.
    weights, scores = _regress([rows for _, _, rows in blocks], owners, folds, len(vocabulary))
    setups = [setup_of(one.recording) for one in sample]
    usual, held_out = usual_words(setups), defaultdict[tuple[str, str], list[HeldOutCall]](list)
    for (at, name, rows), own in zip(blocks, scores, strict=True):
        held_out[signature(setups[at], usual)] += _held_out_calls(name, rows, own.tolist())
    predictor, named = Predictor(len(sample), sources, usual=usual), list(vocabulary)
    for column in np.flatnonzero(abs(weights) > 1e-3).tolist():
        predictor.weights.setdefault(named[column][0], []).append((named[column][1], float(weights[column])))
    for (prompt, tools), found in held_out.items():
        imported = held_out.get((prompt, ANY_TOOLS), []) if tools != ANY_TOOLS else []
        predictor.thresholds.setdefault(prompt, {})[tools] = _thresholds(found + imported, permissions)
    return predictor


def _sources(sample: Sequence[Sampled]) -> dict[str, frozenset[str]]:
    """A source counts once it has fed a place in two conversations."""
    times: Counter[tuple[str, str]] = Counter()
    for one in sample:
        one.sources = sources_in(one.recording) if one.sources is None else one.sources
        times.update(one.sources)
    most: dict[str, int] = {place: count for (place, _), count in reversed(times.most_common())}
    found = defaultdict(set)
    for (place, source), count in times.items():
        if count > 1 and count * RAREST_SOURCE >= most[place]:
            found[place].add(source)
    return {place: frozenset(names) for place, names in found.items()}


def _rows(
    one: Sampled, called: set[str], sources: Sources, permissions: Permissions, vocabulary: dict[Column, int]
) -> Iterator[tuple[str, Rows]]:
    tools = [tool for tool in setup_of(one.recording).tools if tool.name in called and permissions.covers(tool.name)]
    stale: list[Tool] = []
    for tool in tools:
        own = {place: names for place, names in sources.items() if place.startswith(f"{tool.name}.")}
        if tool.name not in one.rows or one.rows[tool.name][0] != own:
            one.rows[tool.name] = own, Rows(vocabulary)
            stale.append(tool)
    reading = {tool.name for tool in tools if permissions.reads(tool.name)}
    for name, state, choice in labelled_choices(one.recording, stale, sources, reading) if stale else ():
        one.rows[name][1].add(state, choice)
    for tool in stale:
        one.rows[tool.name][1].freeze()
    return ((tool.name, one.rows[tool.name][1]) for tool in tools)


def _regress(blocks: Sequence[Rows], owners: Any, folds: Any, width: int) -> tuple[Any, list[Any]]:
    """The weights from all rows, and each block's log-odds by the weights from the other folds."""
    ids, values, lengths, labels = (
        np.concatenate([getattr(rows, name) for rows in blocks]) for name in ("ids", "values", "lengths", "labels")
    )
    parts = sparse.csr_array((values, ids, np.append(0, lengths.cumsum())), shape=(len(lengths), width))
    met = np.unique(owners.repeat([len(rows.ids) for rows in blocks]) * width + ids) % width
    kept = np.flatnonzero(np.bincount(met, minlength=width) >= FEW)
    parts = parts[:, kept]
    starts = accumulate((len(rows.lengths) for rows in blocks), initial=0)
    pairs = np.concatenate([rows.pairs + start for rows, start in zip(blocks, starts, strict=False)]).ravel()
    sums = sparse.csr_array(
        (np.ones(len(pairs), np.float32), pairs, np.arange(0, len(pairs) + 1, 2)), shape=(len(labels), len(lengths))
    )
    sizes = [len(rows.labels) for rows in blocks]
    fold = folds[owners].repeat(sizes)
    # All the models are fitted in one go. The last sees every fold.
    seen = (fold[:, None] != np.arange(FOLDS + 1)) & ~np.isnan(labels)[:, None]
    targets = np.nan_to_num(labels)[:, None]

    def loss(flat: Any) -> tuple[float, Any]:
        scores = sums @ (parts @ flat.reshape(len(kept), -1).astype(np.float32))
        total = (np.logaddexp(0, scores) - targets * scores)[seen].sum(dtype=np.float64)
        gradient = parts.T @ (sums.T @ ((special.expit(scores) - targets) * seen))
        return total + PENALTY / 2 * flat @ flat, gradient.ravel() + PENALTY * flat

    start, weights = np.zeros(len(kept) * (FOLDS + 1)), np.zeros((width, FOLDS + 1))
    if len(kept):
        options = {"maxiter": MOST_ITERATIONS, "ftol": 1e-4}
        weights[kept] = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x.reshape(
            len(kept), -1
        )
    scores = (sums @ (parts @ weights[kept]))[np.arange(len(fold)), fold]
    return weights[:, -1], np.split(scores, np.cumsum(sizes)[:-1])


def _held_out_calls(tool: str, rows: Rows, scores: list[float]) -> Iterator[HeldOutCall]:
    """One for each call that would have been proposed, at the step where it seemed likeliest."""
    found: dict[tuple[str, bool], float] = {}
    for root in rows.roots:
        for first, name in enumerate(root.names):
            _, chance = best_of([scores[root.start + first]], [False], first=True)
            needed, node = root.needed.get(first, False), root.after.get(first)
            if root.composed[first] or chance < LEAST_CHANCE:
                continue
            while isinstance(node, Node):
                at, share = best_of(scores[node.start : node.start + len(node.names)], node.composed, first=False)
                chance, needed, node = chance * share, node.needed.get(at, False), node.after.get(at)
            if needed is not None and chance >= LEAST_CHANCE:
                key = (node, True) if node else (name, False)
                found[key] = max(chance, found.get(key, 0))
    return (HeldOutCall(chance, needed, tool) for (_, needed), chance in found.items())


def _thresholds(held_out: list[HeldOutCall], permissions: Permissions) -> dict[str, float]:
    """A tool that changes things must reach the general learner's confidence, on its own record alone."""
    by_tool = defaultdict(list)
    for call in sorted(held_out, key=lambda one: (-one.chance, one.needed)):
        by_tool[call.tool].append(call)
    found = {
        tool: _calibrated(own, permissions.needed) if permissions.reads(tool) else _safest(own)
        for tool, own in by_tool.items()
    }
    return {tool: threshold for tool, threshold in found.items() if threshold <= 1}


def _calibrated(held_out: Sequence[HeldOutCall], share: float) -> float:
    """The chance at which one more call is needed that often. Easy calls thus vouch for no others.

    The tool's log-odds are shifted to fit its held-out calls, under a standard normal prior. One number from all of
    them is steadier than the place in their ranking where a share is last reached.
    """
    chances, needed = np.array([(one.chance, one.needed) for one in held_out]).T
    odds, most = special.logit(chances), len(held_out) + 1
    shift = optimize.brentq(lambda shift: (special.expit(odds + shift) - needed).sum() + shift, -most, most)
    threshold = max(float(special.expit(special.logit(share) - shift)), LEAST_CHANCE)
    above = needed[chances >= threshold]
    return threshold if above.sum() >= max(FEWEST_NEEDED, share * len(above)) else np.inf


def _lowest(ranked: Sequence[HeldOutCall], share: float) -> float:
    """The lowest chance above which that share was needed, of enough calls."""
    hits = accumulate(one.needed for one in ranked)
    last = max((at for at, needed in enumerate(hits) if needed >= max(share * (at + 1), FEWEST_NEEDED)), default=None)
    return np.inf if last is None else LEAST_CHANCE if last == len(ranked) - 1 else ranked[last].chance


def _safest(ranked: Sequence[HeldOutCall]) -> float:
    """The share must also hold among the calls just above the threshold, so that easy calls vouch for no others."""
    floor, window = _lowest(ranked, tuning.SURE), ceil(tuning.SURE / (1 - tuning.SURE))
    ends = (at for at in range(window, len(ranked) + 1) if all(one.needed for one in ranked[at - window : at]))
    return min((ranked[at - 1].chance for at in ends if ranked[at - 1].chance >= floor), default=np.inf)

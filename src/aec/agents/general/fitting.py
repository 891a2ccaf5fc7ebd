"""From a sample of trajectories to all that is fitted: values, the teacher's choices, and what is familiar."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from msgspec import Struct, field

from aec.agents.general import tuning
from aec.agents.general.trajectory import Lesson, Progress, Trajectory
from aec.agents.general.trees import Design, Floats, Forest, Integers, Row
from aec.world.features import Feature
from aec.world.transcript import Pair

FEW = 3
"""What fewer episodes have had may be chance."""


class Fit(Struct, dict=True):
    """`scale` is the spread of the values, and `unit` the usual reward. `cells` have tries and unexplained variance."""

    values: Forest = field(default_factory=Forest)
    ranker: Forest | None = None
    scale: float = 1.0
    unit: float = 1.0
    discount: float = tuning.DISCOUNT
    length: float = 1.0
    noise: float = 0.0
    cells: dict[str, tuple[int, float]] = {}
    experiments: dict[str, int] = {}
    """Of each cell's tries, those that were experiments. Only these show what a teacher's choice is worth."""
    endings: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    pairs: frozenset[Pair] = frozenset()

    def novelty(self, wording: Iterable[Pair]) -> int:
        """How many pairs of words were never met. A rare word is taken for a name, which may stand where names have."""
        return len(_masked(wording, self.words) - self.pairs)


class Pairs:
    """Rows of a design: each is a context and an option. Those of one choice are adjacent."""

    def __init__(self, choices: Iterable[tuple[int, Row, Sequence[Row]]]) -> None:
        self.rows: list[Row] = []
        positions: dict[int, int] = {}
        found, self._sizes = [], []
        for episode, context, options in choices:
            for row in (context, *options):
                if id(row) not in positions:
                    positions[id(row)] = len(self.rows)
                    self.rows.append(row)
            found += [(positions[id(context)], positions[id(option)], episode) for option in options]
            self._sizes.append(len(options))
        self.contexts, self.options, self.episodes = np.array(found).T

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum([0, *self._sizes[:-1]])

    def spread(self, by_choice: Floats) -> Floats:
        return by_choice.repeat(self._sizes)

    def predict(self, forest: Forest) -> Floats:
        return forest.predict_rows(self.rows, self.contexts, self.options)

    def design(self, support: int) -> Design:
        return Design(self.rows, self.contexts, self.options, self.episodes, support)


def refit(
    sample: Sequence[Trajectory], old: Fit, names: dict[int, Feature], *, discoveries: bool, sweeps: int, lessons: bool
) -> Fit:
    """Each of the `sweeps` passes values back by some more steps. Without `lessons`, the old ranker stands."""
    lengths = [len(one.visits) for one in sample]
    paid = [reward for one in sample for reward in one.rewards if reward > 0]
    costs = [-reward for one in sample for reward in one.rewards if reward < 0]
    fit = Fit(values=old.values, ranker=_imitate(sample, names) if lessons else old.ranker)
    fit.unit, fit.length = float(np.median(paid or costs or [1])), float(np.mean(lengths))
    fit.discount = float(np.clip(1 - 1 / (2 * np.quantile(lengths, 0.9)), tuning.DISCOUNT, tuning.EXACT_DISCOUNT))
    taken = Pairs((at, visit.context, visit.options[:1]) for at, one in enumerate(sample) for visit in one.visits)
    design = taken.design(FEW)
    for _ in range(1 if sample[-1].has_places else sweeps):
        targets = _targets(sample, fit, discoveries=discoveries)
        fit.scale = 1.0 if sample[-1].has_places else float(np.ptp(targets)) or abs(float(targets[0])) or 1.0
        fit.values = _regress(design, targets, fit.scale, names)
    errors = (targets - taken.predict(fit.values)) ** 2
    fit.noise = float(errors.mean()) ** 0.5
    endings = Counter(chain.from_iterable(set().union(*(visit.endings for visit in one.visits)) for one in sample))
    fit.endings = frozenset(ending for ending, times in endings.items() if 4 * times > len(sample) and times > 1)
    fit.cells, fit.experiments = _cells(sample, fit.endings, errors)
    words = Counter(chain.from_iterable(set(chain.from_iterable(one.wording)) for one in sample))
    fit.words = frozenset(word for word, times in words.items() if times >= min(FEW, len(sample)))
    fit.pairs = frozenset(_masked(set().union(*(one.wording for one in sample)), fit.words))
    return fit


def _targets(sample: Sequence[Trajectory], fit: Fit, *, discoveries: bool) -> Floats:
    rivals = Pairs((0, visit.context, visit.options) for one in sample for visit in one.visits)
    values = rivals.predict(fit.values)
    taken, best = values[rivals.starts].tolist(), np.maximum.reduceat(values, rivals.starts).tolist()
    targets: list[float] = []
    for one in sample:
        own = slice(len(targets), len(targets) + len(one.visits))
        if one.has_places:
            targets += one.contributions(fit.unit, discoveries=discoveries)
        else:
            targets += one.returns(fit.discount, taken[own], best[own])
    return np.array(targets)


def _regress(design: Design, targets: Floats, scale: float, names: dict[int, Feature]) -> Forest:
    def settings(errors: Floats) -> dict[str, float]:
        # Where few rows are noisy, the mean square would understate their noise.
        noise = max(float(np.mean(errors**4)) ** 0.5, 1e-4)
        return {"gamma": tuning.SIGNIFICANCE * noise * min(1, len(targets) / tuning.NEIGHBOURS), "lambda": 0.5}

    scaled, ones = targets / scale, np.ones(len(targets))
    forest = design.fit(lambda guess: (guess - scaled, ones), float(scaled.mean()), names, settings)
    forest.base *= scale
    forest.nodes = [(a, b, v * scale if c == at else v, c, d, e) for at, (a, b, v, c, d, e) in enumerate(forest.nodes)]
    return forest


def _imitate(sample: Sequence[Trajectory], names: dict[int, Feature]) -> Forest | None:
    """Rank what was chosen above what was passed over. Failures are imitated only if there is nothing else."""
    sound = [one for one in sample if one.success or (not one.terminated and one is sample[-1])]
    sound = sound if any(one.taught for one in sound) else [one for one in sample if one.success or one.taught]
    lessons: list[tuple[int, Lesson]] = [
        (at, lesson)
        for at, one in enumerate(sound)
        for visit in one.visits
        for lesson in visit.lessons
        if len(lesson.options) > len(lesson.chosen)
    ]
    if not lessons:
        return None
    pairs = Pairs((at, lesson.context, lesson.options) for at, lesson in lessons)
    chosen = np.array([at in lesson.chosen for _, lesson in lessons for at in range(len(lesson.options))])

    def shares(scores: Floats) -> Floats:
        odds = np.exp(scores - pairs.spread(np.maximum.reduceat(scores, pairs.starts)))
        return odds / pairs.spread(np.add.reduceat(odds, pairs.starts))

    def loss(scores: Floats) -> tuple[Floats, Floats]:
        chances = shares(scores)
        return chances - shares(np.where(chosen, scores, -np.inf)), (chances * (1 - chances)).clip(1e-6)

    # A teacher's choices have little noise, so nothing is pruned, and small steps spread the weight over more features.
    settings = {"eta": tuning.LEARNING_RATE / 2, "lambda": 1, "min_child_weight": 0}
    return pairs.design(support=2).fit(loss, 0.0, names, lambda _: settings)


def _cells(
    sample: Sequence[Trajectory], endings: frozenset[str], errors: Floats
) -> tuple[dict[str, tuple[int, float]], dict[str, int]]:
    found: defaultdict[str, list[float]] = defaultdict(list)
    experiments: Counter[str] = Counter()
    rest = iter(errors.tolist())
    for one in sample:
        progress = Progress(endings, has_places=one.has_places)
        for visit in one.visits:
            found[progress.cell(visit.kind)].append(next(rest))
            experiments[progress.cell(visit.kind)] += visit.source == "explore"
            progress.add(visit.kind)
    return {cell: (len(squares), sum(squares) / len(squares)) for cell, squares in found.items()}, dict(+experiments)


def _masked(wording: Iterable[Pair], known: frozenset[str]) -> set[Pair]:
    return {(first if first in known else "?", second if second in known else "?") for first, second in wording}

"""From a sample of trajectories to all that is fitted: values, the teacher's choices, and what is familiar."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np
from msgspec import Struct, field

from aec.agents.general import tuning
from aec.agents.general.trajectory import Lesson, Progress, Trajectory
from aec.agents.general.trees import Design, Floats, Forest, Integers, Row, Tree
from aec.core.sequences import discounted
from aec.world.features import Description, Feature
from aec.world.transcript import Pair

MOST_BACKUPS = 5
FEW = 3
"""What fewer episodes have had may be chance."""


class Cell(Struct, frozen=True, array_like=True):
    """A kind of option in a kind of state. Of its tries, only `experiments` show what a teacher passed over.

    `spread` is how far its outcomes stray from their estimates, and `upside` what it gained in the tries of which
    little was expected. `doubt` is what one more such try, if it gained, would add.
    """

    tries: int = 0
    experiments: int = 0
    spread: float = 0.0
    upside: float = 0.0
    doubt: float = 1.0
    best: float = 0.0
    mean: float = 0.0


class Fit(Struct, dict=True):
    """`scale` is the spread of the values, and `unit` the usual reward."""

    values: Forest = field(default_factory=Forest)
    risk: Forest | None = None
    ranker: Forest | None = None
    scale: float = 1.0
    unit: float = 1.0
    discount: float = tuning.DISCOUNT
    length: float = 1.0
    noise: float = 0.0
    cells: dict[str, Cell] = {}
    corrections: dict[str, float] = {}
    """What the trees leave unexplained of each case that has been met."""
    bounds: tuple[float, float] = (-1e300, 1e300)
    endings: frozenset[str] = frozenset()
    cues: frozenset[str] = frozenset()
    discovery: float = 0.0
    forms: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    pairs: frozenset[Pair] = frozenset()

    def estimate(self, context: Description, options: Sequence[Description], cases: Sequence[str]) -> Floats:
        values = self.corrected(self.values.predict(context, options), cases)
        return values - tuning.LOSS * logistic(self.risk.predict(context, options)) if self.risk else values

    def corrected(self, values: Floats, cases: Sequence[str]) -> Floats:
        """Sums of trees can overshoot every return that was ever seen, and values that are backed up would follow."""
        return (values + [self.corrections.get(case, 0.0) for case in cases]).clip(*self.bounds)

    def progress(self, episode: Trajectory) -> Progress:
        return Progress(self.endings, self.cues, has_places=episode.has_places)

    def contributions(self, episode: Trajectory) -> list[float]:
        return episode.contributions(self.unit, self.discovery, self.forms)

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

    def design(self, names: dict[int, Feature], support: int) -> Design:
        return Design(self.rows, self.contexts, self.options, self.episodes, support, names)


def refit(
    sample: Sequence[Trajectory], old: Fit, names: dict[int, Feature], *, discoveries: bool, sweeps: int, lessons: bool
) -> Fit:
    """Each of the `sweeps` passes values back by some more steps. Without `lessons`, the old ranker stands."""
    fit = _survey(sample)
    fit.discovery, fit.ranker = tuning.DISCOVERY * discoveries, _imitate(sample, names) if lessons else old.ranker
    steps = [(one, visit) for one in sample for visit in one.visits]
    cells, cases = _abstract(sample, fit)
    # A game that is played again brings the same luck again, so it counts as one witness.
    games = {one.visits[0].states[0]: at for at, one in enumerate(sample) if one.has_places}
    witness = {one: games.get(one.visits[0].states[0], at) for at, one in enumerate(sample)}
    taken = [(witness[one], v.context, v.options[0], cell) for (one, v), cell in zip(steps, cells, strict=True)]
    taken += [(witness[one], *rival[:2], f"{rival[2]}\n") for one in sample for rival in one.passed_over()]
    rows = Pairs((at, context, [option]) for at, context, option, _ in taken)
    design, groups = (
        rows.design(names, max(FEW, len(sample) // tuning.NEIGHBOURS)),
        _numbered(cell for *_, cell in taken),
    )
    if sample[-1].has_places:
        # No case corrects the trees here, so they are pruned less.
        targets = np.array([value for one in sample for value in fit.contributions(one)])
        # That a success did without an option does not say what it would have found.
        findings, own = [fit.discovery * visit.effect.finding(fit.forms) for _, visit in steps], groups[: len(steps)]
        usual = np.bincount(own, findings, groups.max() + 1) / np.bincount(own, None, groups.max() + 1).clip(1)
        fit.values = design.forest(
            _regress(design, targets, usual[groups[len(steps) :]], groups, tuning.SIGNIFICANCE / FEW)
        )
        fitted = rows.predict(fit.values)[: len(steps)]
        if (losses := np.array([one.lost and visit is one.visits[-1] for one, visit in steps], float)).any():
            fit.risk = design.forest(_classify(design, losses))
            targets -= tuning.LOSS * losses
            fitted -= tuning.LOSS * logistic(rows.predict(fit.risk)[: len(steps)])
    else:
        returns = [value for one in sample for value in discounted(one.rewards, fit.discount)]
        fit.bounds, fit.scale = (min(returns), max(returns)), float(np.ptp(returns)) or abs(returns[0]) or 1.0
        rivals = Pairs((0, visit.context, visit.options) for _, visit in steps)
        targets, _ = _back_up(sample, fit, rivals, rivals.predict(old.values), cases)
        for _ in range(sweeps):
            fit.values = design.forest(
                _regress(design, targets / fit.scale, np.zeros(0), groups, tuning.SIGNIFICANCE), fit.scale
            )
            targets, fitted = _back_up(sample, fit, rivals, rivals.predict(fit.values), cases)
    fit.noise = float(np.mean((targets - fitted) ** 2)) ** 0.5
    fit.cells = _cells(cells, [visit.source == "explore" for _, visit in steps], targets, fitted)
    return fit


def _survey(sample: Sequence[Trajectory]) -> Fit:
    """What can be counted: the size of rewards, the horizon, and what recurs."""
    fit, lengths = Fit(), np.array([len(one.visits) for one in sample])
    paid = [reward for one in sample for reward in one.rewards if reward > 0]
    costs = [-reward for one in sample for reward in one.rewards if reward < 0]
    fit.unit, fit.length = float(np.median(paid or costs or [1])), float(lengths.mean())
    # The horizon is that of the best episodes, so that a delay does not outweigh a better reward.
    totals = np.array([sum(one.rewards) for one in sample])
    horizon = np.median(lengths[totals >= totals.max() - tuning.SHORTFALL * np.ptp(totals) / 2])
    fit.discount = float(np.clip(1 - 1 / (2 * horizon), tuning.DISCOUNT, tuning.EXACT_DISCOUNT))
    forms = Counter(form for one in sample for form in {visit.kinds[0].form for visit in one.visits})
    fit.forms = frozenset(form for form, times in forms.items() if times > FEW**2)
    endings = Counter(chain.from_iterable(set().union(*(visit.endings for visit in one.visits)) for one in sample))
    fit.endings = frozenset(ending for ending, times in endings.items() if 4 * times > len(sample) and times > 1)
    words = Counter(chain.from_iterable(set(chain.from_iterable(one.wording)) for one in sample))
    fit.words = frozenset(word for word, times in words.items() if times >= min(FEW, len(sample)))
    fit.cues = frozenset(word for word in fit.words if words[word] > FEW * len(sample) / tuning.NEIGHBOURS)
    fit.pairs = frozenset(_masked(set().union(*(one.wording for one in sample)), fit.words))
    return fit


def _abstract(sample: Sequence[Trajectory], fit: Fit) -> tuple[list[str], list[str]]:
    """The cell of each option that was taken, and the case of each option."""
    cells, cases = [], list[str]()
    for one in sample:
        progress = fit.progress(one)
        for visit in one.visits:
            progress.read(visit.words)
            cells.append(progress.cell(visit.kinds[0]))
            cases += () if one.has_places else (progress.case(progress.cell(kind)) for kind in visit.kinds)
            progress.add(visit.kinds[0], visit.effect)
    return cells, cases


def _back_up(
    sample: Sequence[Trajectory], fit: Fit, rivals: Pairs, values: Floats, cases: list[str]
) -> tuple[Floats, Floats]:
    """Each step's return and its estimate. Values pass back through the cases, which get their corrections."""
    numbers = _numbered(cases)
    own, corrections = numbers[rivals.starts], np.zeros(numbers.max() + 1)
    tries = np.bincount(own, minlength=len(corrections))
    for _ in range(MOST_BACKUPS):
        estimates = (values + corrections[numbers]).clip(*fit.bounds)
        taken, best = estimates[rivals.starts], np.maximum.reduceat(estimates, rivals.starts)
        rest = iter(zip(taken.tolist(), best.tolist(), strict=True))
        targets = np.array(
            [v for one in sample for v in one.returns(fit.discount, list(islice(rest, len(one.visits))))]
        )
        corrections = np.bincount(own, targets - values[rivals.starts], len(tries)) / (tries + tuning.SHRINKAGE)
    found = zip(dict.fromkeys(cases), corrections.tolist(), tries.tolist(), strict=True)
    fit.corrections = {case: correction for case, correction, times in found if times}
    return targets, taken


def _numbered(names: Iterable[str]) -> Integers:
    """Equal names get equal numbers, in the order met."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def _regress(design: Design, targets: Floats, passed_over: Floats, groups: Integers, significance: float) -> list[Tree]:
    """Least squares, weighted by the noise that is left in each group, so that luck in one hides no rule in another.

    The rows beyond the targets are options that were passed over, which count for less.
    """
    taken, shares = len(targets), np.where(np.arange(len(groups)) < len(targets), 1.0, tuning.PASSED_OVER)
    padded, weights = np.concatenate([targets, passed_over]), shares.copy()

    def settings(guess: Floats, stage: int) -> dict[str, float]:
        squares = (guess - padded)[:taken] ** 2
        pooled = max(float(squares.mean()), 1e-4)
        sums, sizes = (np.bincount(groups[:taken], part, groups.max() + 1) for part in (squares, None))
        weights[:] = shares * pooled / ((sums + FEW * pooled) / (sizes + FEW)).clip(pooled / 2)[groups]
        # Each stage searches further afield, and so finds more by chance.
        gamma = significance * (1 + stage) * pooled * min(1, taken / tuning.NEIGHBOURS)
        return {"gamma": gamma, "lambda": 1 / FEW, "min_child_weight": 0}

    return design.fit(lambda guess: (weights * (guess - padded), weights), float(targets.mean()), settings, exact=True)


def _classify(design: Design, losses: Floats) -> list[Tree]:
    """The log-odds that a step loses the episode. Options that were passed over say nothing of that."""
    rest = design.matrix.shape[0] - len(losses)
    padded, weights = np.pad(losses, (0, rest)), np.pad(np.ones(len(losses)), (0, rest))

    def loss(odds: Floats) -> tuple[Floats, Floats]:
        chances = logistic(odds)
        return weights * (chances - padded), weights * chances * (1 - chances)

    # Steps are capped, since from a rare event Newton's method would overshoot.
    settings = {"gamma": tuning.SIGNIFICANCE / FEW, "lambda": 1, "min_child_weight": 0, "max_delta_step": FEW}
    return design.fit(loss, float(np.log(losses.mean())), lambda *_: settings, exact=False)


def logistic(odds: Floats) -> Floats:
    return (1 + np.tanh(odds / 2)) / 2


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
    design = pairs.design(names, support=2)
    return design.forest(design.fit(loss, 0.0, lambda *_: settings, exact=False))


def _cells(names: Sequence[str], tried: Sequence[bool], targets: Floats, fitted: Floats) -> dict[str, Cell]:
    members: defaultdict[str, list[int]] = defaultdict(list)
    for at, cell in enumerate(names):
        members[cell].append(at)
    doubted = fitted < tuning.DISCOVERY / 2
    columns = np.array([(targets - fitted) ** 2, doubted * targets.clip(0), doubted, tried]).T
    cells = {}
    for cell, at in members.items():
        squares, paid, low, experiments = columns[at].sum(axis=0).tolist()
        spread, best = (squares / len(at)) ** 0.5, float(targets[at].max())
        cells[cell] = Cell(
            len(at), int(experiments), spread, paid / (low + 1), 1 / (low + 1), best, float(targets[at].mean())
        )
    return cells


def _masked(wording: Iterable[Pair], known: frozenset[str]) -> set[Pair]:
    return {(first if first in known else "?", second if second in known else "?") for first, second in wording}

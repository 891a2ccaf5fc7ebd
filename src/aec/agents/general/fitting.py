"""From a sample of trajectories to a `Fit`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, count

import numpy as np

from aec.agents.general import tuning
from aec.agents.general.fit import Cell, Fit, logistic, masked
from aec.agents.general.objectives import Pairs, classify, imitate, regress
from aec.agents.general.trajectory import Trajectory, Visit
from aec.agents.general.trees import Floats, Integers
from aec.agents.general.tuning import FEW
from aec.core.sequences import discounted
from aec.world.features import Feature

MOST_BACKUPS = 5


def refit(
    sample: Sequence[Trajectory], old: Fit, names: dict[int, Feature], *, discoveries: bool, sweeps: int, choices: bool
) -> Fit:
    """Each of the `sweeps` passes values back by some more steps. Without `choices`, the old ranker stands."""
    fit = _survey(sample)
    fit.discovery, fit.ranker = tuning.BONUS * discoveries, imitate(sample, names) if choices else old.ranker
    steps = [(one, visit) for one in sample for visit in one.visits]
    cells, cases = _abstract(sample, fit)
    # A game that is played again brings the same luck again, so it counts as one episode.
    games = {one.visits[0].states[0]: at for at, one in enumerate(sample) if one.has_places}
    game_of = {one: games.get(one.visits[0].states[0], at) for at, one in enumerate(sample)}
    taken = [(game_of[one], v.context, v.options[0], cell) for (one, v), cell in zip(steps, cells, strict=True)]
    for one in sample if sample[-1].has_places else ():
        taken += [(game_of[one], *other[:2], f"{other[2]}\n") for other in one.passed_over()]
    rows = Pairs((at, context, [option]) for at, context, option, _ in taken)
    design, groups = (
        rows.design(names, max(FEW, len(sample) // tuning.NEIGHBOURS)),
        _numbered(cell for *_, cell in taken),
    )
    if sample[-1].has_places:
        # No case corrects the trees here, so they are pruned less.
        ends = (visit for one, visit in steps if visit.reward > 0 or (one.lost and visit is one.visits[-1]))
        fit.decisive = frozenset(visit.kinds[0].role for visit in ends)
        fit.usual, fit.never_with = _usual(sample, fit), _never_with([one for one in sample if one.taught])
        targets = np.array([value for one in sample for value in fit.contributions(one)])
        fit.futile = _futile([visit for _, visit in steps], targets)
        # That a success did without an option does not say what it would have found.
        findings, own = [fit.discovery * visit.effect.finding(fit.forms) for _, visit in steps], groups[: len(steps)]
        usual = np.bincount(own, findings, groups.max() + 1) / np.bincount(own, None, groups.max() + 1).clip(1)
        fit.values = design.forest(
            regress(design, targets, usual[groups[len(steps) :]], groups, tuning.SIGNIFICANCE / FEW)
        )
        if (losses := np.array([one.lost and visit is one.visits[-1] for one, visit in steps], float)).any():
            fit.risk = design.forest(classify(design, losses), beside=fit.values)
        fitted = rows.predict(fit.values)[: len(steps)]
        if fit.risk:
            targets -= tuning.LOSS * losses
            fitted -= tuning.LOSS * logistic(rows.predict(fit.risk)[: len(steps)])
    else:
        returns = [value for one in sample for value in discounted(one.rewards, fit.discount)]
        fit.bounds, fit.scale = (min(returns), max(returns)), float(np.ptp(returns)) or abs(returns[0]) or 1.0
        alternatives = Pairs((0, visit.context, visit.options) for _, visit in steps)
        targets, _ = _back_up(sample, fit, alternatives, alternatives.predict(old.values), cases)
        for _ in range(sweeps):
            fit.values = design.forest(
                regress(design, targets / fit.scale, np.zeros(0), groups, tuning.SIGNIFICANCE), fit.scale
            )
            targets, fitted = _back_up(sample, fit, alternatives, alternatives.predict(fit.values), cases)
    fit.noise = float(np.mean((targets - fitted) ** 2)) ** 0.5
    named = ([cell, *visit.kinds[0].pairings * one.has_places] for cell, (one, visit) in zip(cells, steps, strict=True))
    fit.cells = _cells(named, [visit.source == "explore" for _, visit in steps], targets, fitted)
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
    fit.pairs = frozenset(masked(set().union(*(one.wording for one in sample)), fit.words))
    return fit


def _usual(sample: Sequence[Trajectory], fit: Fit) -> dict[str, float]:
    worth: defaultdict[str, list[float]] = defaultdict(list)
    for one in (one for one in sample if any(one.rewards)):
        for visit, value in zip(one.visits, fit.contributions(one), strict=True):
            worth[visit.kinds[0].role].append(value)
    return {role: sum(values) / (len(values) + 1 / FEW) for role, values in worth.items()}


def _futile(visits: Sequence[Visit], values: Floats) -> frozenset[str]:
    tries = Counter(visit.kinds[0].form for visit in visits)
    helped = {one.kinds[0].form for one, value in zip(visits, values, strict=True) if value > 0 or one.choices}
    return frozenset(form for form, times in tries.items() if times > 2 * FEW**2) - helped


def _never_with(taught: Sequence[Trajectory]) -> dict[str, frozenset[str]]:
    """Demonstrations seldom list a step too early, so no contrast shows that a mission rules it out."""
    words, missions = Counter(word for one in taught for word in one.mission), defaultdict(list)
    for one in taught:
        for role in {visit.kinds[0].role for visit in one.visits}:
            missions[role].append(one.mission)
    return {
        role: frozenset(word for word, times in words.items() if times * len(own) > FEW * len(taught)).difference(*own)
        for role, own in missions.items()
    }


def _abstract(sample: Sequence[Trajectory], fit: Fit) -> tuple[list[str], list[str]]:
    """The cell of each option that was taken, and the case of each option."""
    cells, cases = [], list[str]()
    for one in sample:
        progress = fit.progress(one)
        for visit in one.visits:
            progress.read(visit.words)
            own = progress.cells(
                [(kind.role, kind.ending) for kind in visit.kinds[: 1 if sample[-1].has_places else None]]
            )
            cells.append(own[0])
            cases += () if sample[-1].has_places else progress.cases(own)
            progress.add(visit.kinds[0], visit.effect)
    return cells, cases


def _back_up(
    sample: Sequence[Trajectory], fit: Fit, alternatives: Pairs, values: Floats, cases: list[str]
) -> tuple[Floats, Floats]:
    """Each step's return and its estimate. Values pass back through the cases, which get their corrections."""
    numbers = _numbered(cases)
    own, corrections = numbers[alternatives.starts], np.zeros(numbers.max() + 1)
    tries = np.bincount(own, minlength=len(corrections))
    rewards = [reward for one in sample for reward in one.rewards]
    idle = [visit.effect.idle for one in sample for visit in one.visits]
    ends = dict(zip(accumulate(len(one.visits) for one in sample), sample, strict=True))
    for _ in range(MOST_BACKUPS):
        estimates = (values + corrections[numbers]).clip(*fit.bounds)
        taken, best = estimates[alternatives.starts], np.maximum.reduceat(estimates, alternatives.starts)
        targets = np.array(_returns(rewards, idle, ends, fit.discount, taken.tolist(), best.tolist()))
        corrections = np.bincount(own, targets - values[alternatives.starts], len(tries)) / (tries + tuning.SHRINKAGE)
    found = zip(dict.fromkeys(cases), corrections.tolist(), tries.tolist(), strict=True)
    fit.corrections = {case: correction for case, correction, times in found if times}
    return targets, taken


def _returns(
    rewards: list[float],
    idle: list[bool],
    ends: dict[int, Trajectory],
    discount: float,
    taken: list[float],
    best: list[float],
) -> list[float]:
    """Q(λ). Only the unforeseen part of the next step's return is passed back, so a blunder blames no look-up."""
    found = rewards[:]
    for after in range(len(found), 0, -1):
        if episode := ends.get(after):
            later = 0 if episode.terminated or episode.success else discount * best[after - 1]
        else:
            later = discount * (best[after] + tuning.TRACE * (found[after] - taken[after]))
            later *= tuning.IDLING if idle[after - 1] and later > 0 else 1
        found[after - 1] += later
    return found


def _numbered(names: Iterable[str]) -> Integers:
    """Equal names get equal numbers, in the order met."""
    return np.array([*map(defaultdict[str, int](count().__next__).__getitem__, names)])


def _cells(names: Iterable[list[str]], tried: Sequence[bool], targets: Floats, fitted: Floats) -> dict[str, Cell]:
    members: defaultdict[str, list[int]] = defaultdict(list)
    for at, own_names in enumerate(names):
        for cell in own_names:
            members[cell].append(at)
    doubted = fitted < tuning.BONUS / 2
    columns = np.array([(targets - fitted) ** 2, doubted * targets.clip(0), doubted, tried]).T
    cells = {}
    for cell, own in members.items():
        squares, paid, low, experiments = columns[own].sum(axis=0).tolist()
        spread, found = (squares / len(own)) ** 0.5, targets[own]
        outcomes = float(found.max()), float(found.mean()), float(found.min())
        cells[cell] = Cell(len(own), int(experiments), spread, paid / (low + 1), 1 / (low + 1), *outcomes)
    return cells

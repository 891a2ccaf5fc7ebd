"""Generalising from remembered cases: a decision tree that splits them only where the evidence is clear."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from math import log
from operator import or_
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from aec.agents.commands import habits
from aec.agents.commands.cues import TRIED, Cues, cues_of, cues_of_clause
from aec.agents.commands.habits import Habits

Floats = NDArray[np.float32]

ABSENT = float("-inf")
PRIOR_GAIN = 0.1
RISKY = 0.15
MOST_TESTS = 600
MOST_PAIRED = 48
MOST_NUMBERS = 8
MOST_THRESHOLDS = 48
DEEPEST = 14
RUN = 12
"""Cases from one episode are not independent. A run of this many is one witness, or of fewer in a long episode."""
MANY_GAMES = 8
WITNESSES = 3.5
SHORTLIST = 24
PAIR_ADVANTAGE = 1.5
SMALLEST_DIFFERENCE = 0.02


class Test(NamedTuple):
    cue: str
    least: float

    def passes(self, situation: Sequence[Cues]) -> bool:
        for cues in situation:
            if self.cue in cues:
                return cues[self.cue] >= self.least
        return False

    def __str__(self) -> str:
        return f"{self.cue} ≥ {self.least:g}" if self.cue.endswith("#") else self.cue


Conditions = tuple[tuple[Test, bool], ...]


class Blocks(NamedTuple):
    numbers: NDArray[np.intp]
    witnesses: Floats


class Sample(Struct, frozen=True):
    """`count` tries in one situation: their mean gain, the share that lost, and the variance among them."""

    clauses: Sequence[str]
    count: int
    gain: float
    risk: float
    variance: float
    episode: int
    game: str = ""


class Rule(Struct):
    """The cases that meet some conditions. Its estimates lean on its parent's while it has few."""

    conditions: Conditions = ()
    count: float = 0
    gain: float = PRIOR_GAIN
    risk: float = 0.0
    variance: float = 0.0
    repeats: float = 0.0
    """How many of its cases were of a command that had been tried before."""
    usual: frozenset[str] = frozenset()
    """For a command that has never failed, as in demonstrations: the cues that all its cases share."""
    habits: Habits = {}
    split: "tuple[Test, Rule, Rule] | None" = None

    @property
    def sure(self) -> bool:
        return self.count >= 5 and self.variance < 0.1 * self.gain**2

    def familiarity(self, situation: Sequence[Cues]) -> float:
        """From 1 down to 0.3, as a situation lacks more of the usual cues."""
        share = 0.3 + 0.7 ** (1 + len(self.usual.difference(*situation))) if self.usual else 1.0
        return share * habits.discount(self.habits, situation) if self.habits else share

    def highest_gain(self) -> float:
        return max(self.split[1].highest_gain(), self.split[2].highest_gain()) if self.split else self.gain

    def covers(self, situation: Sequence[Cues]) -> bool:
        return all(test.passes(situation) == holds for test, holds in self.conditions)

    def finest(self, situation: Sequence[Cues]) -> "Rule":
        rule = self
        while rule.split:
            test, yes, no = rule.split
            rule = yes if test.passes(situation) else no
        return rule

    def __str__(self) -> str:
        return " and ".join(f"{'' if holds else 'not '}[{test}]" for test, holds in self.conditions) or "always"


def safety(risk: float) -> float:
    """What a gain is multiplied by when it may lose the episode. It is steep, so that finding out beats guessing."""
    return max((1 - risk) ** 4, 0.02)


def fit(samples: Sequence[Sample]) -> Rule:
    if not samples:
        return Rule()
    samples, blocks, echoes = _in_blocks(samples)
    tests, passed = _candidates(samples)
    counts = np.array([sample.count for sample in samples], np.float32)
    targets = np.array([(sample.gain, sample.risk) for sample in samples], np.float32)
    noise = np.array([sample.variance for sample in samples], np.float32)
    merit = np.array([_merit(test) for test in tests], np.float32)
    repeated = np.array([any(text.startswith(TRIED) for text in sample.clauses) for sample in samples])
    # Among places, successes share whatever their few games happened to hold, which is no habit.
    cases = None if any(sample.game for sample in samples) else habits.Cases([sample.clauses for sample in samples])

    def grow(rows: NDArray[np.intp], parent: Rule, conditions: Conditions) -> Rule:
        weights = counts[rows]
        count = float(weights.sum())
        mean = weights @ targets[rows] / count
        errors = targets[rows] - mean
        variance = float(weights @ ((errors**2).sum(axis=1) + noise[rows])) / count
        gain, risk = ((count * mean + 0.5 * np.array([parent.gain, parent.risk])) / (count + 0.5)).tolist()
        rule = Rule(conditions, count, gain, risk, variance, float(weights @ repeated[rows]))
        if tests and variance > SMALLEST_DIFFERENCE**2 / 4 and len(conditions) < DEEPEST:
            best = _best_test(passed[rows], weights, errors, variance, merit, Blocks(blocks[rows], echoes[rows]))
            if best is not None:
                test, side = tests[best], passed[rows, best] > 0
                yes = grow(rows[side], rule, (*conditions, (test, True)))
                rule.split = test, yes, grow(rows[~side], rule, (*conditions, (test, False)))
        if cases and not rule.split and gain > max(risk, PRIOR_GAIN):
            rule.habits = cases.habits(row for row in rows.tolist() if samples[row].gain >= gain / 2)
        return rule

    root = grow(np.arange(len(samples)), Rule(), ())
    if not root.split and root.count >= 4 and all(sample.gain > PRIOR_GAIN for sample in samples):
        root.usual = frozenset.intersection(*(frozenset(cues_of(sample.clauses)) for sample in samples))
    return root


def _in_blocks(samples: Sequence[Sample]) -> tuple[list[Sample], NDArray[np.intp], Floats]:
    """The samples in order, the block of each, and how many independent witnesses each stands for.

    Among many games a block is a game, however often it was played, so that no rule rests on a few games' quirks.
    """
    if len({sample.game for sample in samples}) >= MANY_GAMES:
        ordered = sorted(samples, key=lambda sample: (sample.game, sample.episode))
        games = [sample.game or sample.episode for sample in ordered]
        return ordered, np.cumsum([a != b for a, b in pairwise(["", *games])]), np.ones(len(ordered), np.float32)
    ordered = sorted(samples, key=lambda sample: sample.episode)
    episodes = groupby(sample.episode for sample in ordered)
    starts = [at % (RUN if at < 2 * RUN else RUN // 4) == 0 for _, run in episodes for at, _ in enumerate(run)]
    return ordered, np.cumsum(starts), np.array([sample.count for sample in ordered], np.float32)


def _best_test(
    passed: Floats, weights: Floats, errors: Floats, variance: float, merit: Floats, blocks: Blocks
) -> int | None:
    """The test that explains the most variance, if chance could not explain as much among so many tests."""
    total = float(weights.sum())
    weighted = errors * weights[:, None]
    sizes = weights @ passed
    explained = _explained(sizes, weighted.T @ passed, total) * merit
    rivals = np.count_nonzero(explained)
    if not rivals:
        return None
    bar = variance * (2.5 + 1.5 * log(rivals))
    leading = np.argsort(-explained, kind="stable")[: min(SHORTLIST, np.count_nonzero(explained > bar))]
    best, to_beat = None, 1.6 * bar
    if len(leading):
        witnesses = _witnesses(passed[:, leading], weights, weighted, blocks) * merit[leading] ** 2
        if witnesses.max() > WITNESSES:
            trust = np.where(witnesses > WITNESSES, np.minimum(witnesses / (3 * WITNESSES), 1), 0)
            best = int(leading[(explained[leading] * trust).argmax()])
            to_beat = max(to_beat, PAIR_ADVANTAGE * explained[best])
    if to_beat > variance * total:
        return best
    # Two cues may matter only together, as a fact and the command that suits it do.
    leads = np.argsort(-np.minimum(sizes, total - sizes) * merit**8, kind="stable")[: min(rivals, MOST_PAIRED)]
    lead = passed[:, leads].T
    sums = np.stack([(lead * target) @ passed for target in weighted.T])
    pairs = _explained((lead * weights) @ passed, sums, total) * np.outer(merit[leads], merit)
    first, second = np.unravel_index(pairs.argmax(), pairs.shape)
    both = (lead[first] * passed[:, second])[:, None]
    if pairs.max() > to_beat and _witnesses(both, weights, weighted, blocks)[0] > 2 * WITNESSES:
        return int(leads[first])
    return best


def _witnesses(passed: Floats, weights: Floats, weighted: Floats, blocks: Blocks) -> Floats:
    """About how many episodes agree that each test matters: the square of a cluster-robust z score."""
    starts = np.flatnonzero(np.diff(blocks.numbers, prepend=-1))
    terms = (passed - weights @ passed / weights.sum())[:, :, None] * weighted[:, None, :]
    apart = np.add.reduceat(terms / np.sqrt(blocks.witnesses)[:, None, None], starts)
    return (terms.sum(axis=0) ** 2).sum(axis=1) / ((apart**2).sum(axis=(0, 2)) + 1e-9)


def _explained(sizes: Floats, sums: Floats, total: float) -> Floats:
    """The fall in squared error from parting `sizes` cases, whose errors add up to `sums`, from the rest."""
    enough = (sizes >= 2) & (total - sizes >= 2)
    return np.where(enough, (sums**2).sum(axis=0) * total / np.maximum(sizes * (total - sizes), 1), 0)


def _candidates(samples: Sequence[Sample]) -> tuple[list[Test], Floats]:
    """The tests that could part these samples, and which samples pass each. Of tests that agree, the plainest stays.

    A set of samples is an integer with a bit for each.
    """
    with_clause: defaultdict[str, int] = defaultdict(int)
    for row, sample in enumerate(samples):
        for text in sample.clauses:
            with_clause[text] |= 1 << row
    with_cue: defaultdict[str, int] = defaultdict(int)
    for text, rows in with_clause.items():
        for cue in cues_of_clause(text):
            with_cue[cue] |= rows
    recurring = sum(1 << row for row, sample in enumerate(samples) if sample.count > 1)
    support = {cue: rows.bit_count() for cue, rows in with_cue.items() if rows & (rows - 1) or rows & recurring}
    common = sorted(support, key=support.__getitem__, reverse=True)[: 3 * MOST_TESTS]
    found = {Test(cue, ABSENT): with_cue[cue] for cue in common if not cue.endswith("#")}
    for cue in [cue for cue in common if cue.endswith("#")][:MOST_NUMBERS]:
        found.update(_thresholds(cue, with_clause))
    distinct: dict[int, Test] = {}
    for test in sorted(found, key=_merit, reverse=True):
        distinct.setdefault(found[test], test)
    tests = sorted(distinct.values(), key=lambda test: -support[test.cue] * _merit(test))[:MOST_TESTS]
    width = len(samples) // 8 + 1
    packed = np.frombuffer(b"".join(found[test].to_bytes(width, "little") for test in tests), np.uint8)
    passed = np.unpackbits(packed.reshape(len(tests), width), axis=1, count=len(samples), bitorder="little")
    return tests, passed.T.astype(np.float32, order="C")


def _thresholds(cue: str, with_clause: dict[str, int]) -> list[tuple[Test, int]]:
    """Tests of a number, halfway between the values that it has taken, each with the samples that pass."""
    at_level: defaultdict[float, int] = defaultdict(int)
    for text, rows in with_clause.items():
        if (value := cues_of_clause(text).get(cue)) is not None:
            at_level[value] |= rows
    levels = sorted(at_level, reverse=True)
    tests = [Test(cue, (high + low) / 2) for high, low in pairwise(levels)]
    passing = accumulate((at_level[level] for level in levels), or_)
    return list(zip(tests, passing, strict=False))[:: 1 + len(tests) // MOST_THRESHOLDS]


@lru_cache(16384)
def _merit(test: Test) -> float:
    """How well a test is likely to carry over: relations best, then a thing's own name, and the scene's words least."""
    label, _, term = test.cue.partition(": ")
    head = label.partition(",")[0]
    if not head.startswith(("‹", "one line", "tried", "leads to", "numbers", "its", "done to", "last done to")):
        merit = 0.82
    elif head.endswith("in view"):
        merit = 0.8
    else:
        merit = 1.0 if not term or "‹" in term or head.endswith(" is") else 0.95
    return merit * (0.85 if term.endswith("#") else 1) * (0.99 if " " in term else 1) * (0.99 if "," in label else 1)

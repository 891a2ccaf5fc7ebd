"""Votes of precedents, and the odds between two actions by what the episode has shown."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from math import prod

from msgspec import Struct

from aec.agents.general import tuning
from aec.agents.procedures.precedent import Precedent
from aec.agents.procedures.procedure import Step


class Vote(Struct, frozen=True):
    """`at` is the step that it is for, and `way` says how the action serves it."""

    precedent: Precedent
    action: str
    strength: float
    at: int
    way: str

    @property
    def step(self) -> Step:
        return self.precedent.steps[self.at]

    @property
    def waits(self) -> bool:
        return self.way == "wait" or (self.way == "take" and self.step.times > 1)

    @property
    def idles(self) -> bool:
        return self.waits or (self.way == "take" and self.step.idle and not self.step.paid)


Weighed = tuple[float, Vote]


def grouped(votes: Sequence[Weighed]) -> tuple[dict[str, list[Weighed]], dict[str, float]]:
    """By action, the heaviest first, with each action's total."""
    groups = defaultdict(list)
    for weight, vote in sorted(votes, key=lambda one: -one[0]):
        groups[vote.action].append((weight, vote))
    totals = {action: sum(weight for weight, _ in group) for action, group in groups.items()}
    return dict(sorted(groups.items(), key=lambda one: -totals[one[0]])), totals


def odds_between(sides: Sequence[Sequence[Weighed]], cues: Collection[str], mission: Collection[str]) -> float:
    """A word of the mission tells precedents apart by chance more often than a cue does, so it comes second."""
    odds = _odds(cues, *([(weight, vote.step.cues) for weight, vote in side] for side in sides))
    missions = ([(weight, vote.precedent.procedure.mission) for weight, vote in side] for side in sides)
    return _odds(mission, *missions) if odds == 1 else odds


def _odds(cues: Collection[str], *sides: Sequence[tuple[float, Collection[str]]]) -> float:
    """The odds for the first of two groups of precedents, by the cues that best tell them apart."""
    totals, counts = [sum(weight for weight, _ in side) for side in sides], [Counter[str](), Counter[str]()]
    for count, side in zip(counts, sides, strict=True):
        for weight, own in side:
            count.update(dict.fromkeys(own, weight))
    rates = {
        cue: [
            (count[cue] + tuning.BAND) / (total + 2 * tuning.BAND) for count, total in zip(counts, totals, strict=True)
        ]
        for cue in sorted(counts[0] | counts[1])
    }
    widest = max((abs(one - other) for one, other in rates.values()), default=0)
    telling = {cue: pair for cue, pair in rates.items() if abs(pair[0] - pair[1]) >= max(widest - tuning.NOISE, 1 / 2)}
    # A comparison of numbers is seldom telling by chance.
    signs = {cue: pair for cue, pair in telling.items() if cue[0] in "<>"}
    telling, power = (signs, 2) if signs else (telling, min(1, *totals))
    ratios = [one / other if cue in cues else (1 - one) / (1 - other) for cue, (one, other) in telling.items()]
    return prod(ratio ** (power / len(ratios)) for ratio in ratios)

"""What a rule's successes had in common, beyond what the rule tests.

An agent that has stopped making a mistake has too few cases of it to split a rule on. What it did right remains, so a
command that departs from all of that ranks below one that does not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from aec.agents.commands.cues import NAMED, Cues, cues_of

FEWEST_CASES, LATEST_CASES = 10, 50
NEARLY_ALWAYS = 0.9
EXPECTED = 2.5
"""A cue is alien to some cases if none of them has it, though chance would have put it in this many."""
MOST_LOST = 0.25
"""The share of its gain that a command loses by breaking every habit."""


class Habit(NamedTuple):
    usual: frozenset[str]
    alien: frozenset[str]
    ranges: dict[str, tuple[float, float]]
    """The lowest and the highest that each usual number has been."""


Habits = dict[str, Habit]
"""Under "" is the habit of all successes, and under a name's clause that of the successes with that name."""


class Cases:
    """The cases of one form, each as its clauses."""

    def __init__(self, cases: Sequence[Sequence[str]]) -> None:
        self._cases = cases
        self._cues = [cues_of(clauses) for clauses in cases]
        self._commonest = Counter(chain.from_iterable(self._cues)).most_common()

    def habits(self, successes: Iterable[int]) -> Habits:
        """`successes` are positions among the cases, oldest first."""
        groups: defaultdict[str, list[int]] = defaultdict(list)
        for at in successes:
            for key in ["", *(text for text in self._cases[at] if text.startswith(NAMED))]:
                groups[key].append(at)
        return {key: self._habit(group) for key, group in groups.items() if len(group) >= FEWEST_CASES}

    def _habit(self, group: Sequence[int]) -> Habit:
        latest = group[-LATEST_CASES:]
        times = Counter(chain.from_iterable(self._cues[at] for at in latest))
        usual = frozenset(cue for cue, count in times.items() if count >= NEARLY_ALWAYS * len(latest))
        least = EXPECTED * len(self._cases) / len(group)
        common = frozenset(cue for cue, _ in takewhile(lambda pair: pair[1] >= least, self._commonest))
        values = {
            cue: [self._cues[at][cue] for at in latest if cue in self._cues[at]] for cue in usual if cue[-1] == "#"
        }
        ranges = {cue: (min(taken), max(taken)) for cue, taken in values.items()}
        return Habit(usual, common.difference(*(self._cues[at] for at in group)), ranges)


def discount(habits: Habits, situation: Sequence[Cues]) -> float:
    """From 1 down, as a situation lacks usual cues, holds alien ones, or has numbers out of their range."""
    oddities = set[str]()
    for key, (usual, alien, ranges) in habits.items():
        if not key or any(key in cues for cues in situation):
            oddities |= usual.difference(*situation)
            for cues in situation:
                oddities |= alien.intersection(cues)
                oddities.update(cue for cue, (low, high) in ranges.items() if not low <= cues.get(cue, low) <= high)
    return 1 - MOST_LOST * len(oddities) / (len(oddities) + 4)

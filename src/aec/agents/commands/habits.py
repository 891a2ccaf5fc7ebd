"""What a rule's successes had in common, beyond what the rule tests.

An agent that has stopped making a mistake has too few cases of it to split a rule on. What it did right remains, so a
command that departs from all of that ranks below one that does not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from aec.agents.commands.cues import NAMED, Cues, cues_of

Habits = dict[str, frozenset[str]]
"""The cues that nearly always held: under "" in all successes, and under a name's clause in those with that name."""

FEWEST_CASES, MOST_CASES = 10, 50
NEARLY_ALWAYS = 0.9
MOST_LOST = 0.25
"""The share of its gain that a command loses by breaking every habit."""


def of(successes: Iterable[Sequence[str]]) -> Habits:
    """From the clauses of each success, oldest first."""
    groups: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
    for clauses in successes:
        for key in ["", *(text for text in clauses if text.startswith(NAMED))]:
            groups[key].append(clauses)
    return {key: _usual(cases[-MOST_CASES:]) for key, cases in groups.items() if len(cases) >= FEWEST_CASES}


def broken(habits: Habits, situation: Sequence[Cues]) -> int:
    """How many of the usual cues a situation lacks."""
    relevant = (usual for key, usual in habits.items() if not key or any(key in cues for cues in situation))
    return len(frozenset[str]().union(*relevant).difference(*situation))


def discount(habits: Habits, situation: Sequence[Cues]) -> float:
    lacking = broken(habits, situation) if habits else 0
    return 1 - MOST_LOST * lacking / (lacking + 4)


def _usual(cases: Sequence[Sequence[str]]) -> frozenset[str]:
    times = Counter(cue for clauses in cases for cue in cues_of(clauses))
    return frozenset(cue for cue, count in times.items() if count >= NEARLY_ALWAYS * len(cases))

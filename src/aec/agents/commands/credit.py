"""Deciding, in hindsight, what each step of an episode was worth."""

from collections.abc import Sequence

from msgspec import Struct

from aec.agents.commands.cues import cues_of_clause, subject
from aec.agents.commands.roles import Aspect
from aec.agents.commands.rules import Rule, safety
from aec.memory import Evidence

TOPIC = "commands"
DISCOUNT = 0.85
WEAK_DISCOUNT = 0.7

WON, LOST, PAID, HELPED, NOTHING = "won", "lost", "rewarded", "led to a reward", "nothing came of it"
NEW_PLACE, OPENED_WAY, NEW_THINGS = "reached a new place", "led to a new place", "turned up new things"
INFORMED, OFFERED = "revealed much", "offered an unfamiliar command"


class Trace(Struct, frozen=True):
    """A step, with the earlier steps that it depended on: those that made it possible, and those that told of it.

    It is a `guess` if other risky commands looked about as good. It may also have depended on the step that it
    `follows`, and `relisted_by` made its command available again.
    """

    form: str
    situation: str
    rule: Rule
    reward: float
    outcome: str
    guess: bool
    enablers: frozenset[int]
    informants: frozenset[int]
    follows: int
    relisted_by: int


def informants(rule: Rule, aspects: Sequence[Aspect]) -> set[int]:
    """The steps that supplied what a rule tests. A cue's absence is owed to whatever spoke on its subject."""
    origins = [origin for aspect in aspects for origin in aspect.origins.items()]
    steps, settled = set(), set()
    for test, holds in sorted(rule.conditions, key=lambda condition: not condition[1]):
        if holds:
            steps.add(min((step for text, step in origins if test.cue in cues_of_clause(text)), default=-1))
            settled.add(subject(test.cue))
        elif ": " in test.cue and subject(test.cue) not in settled:
            label = test.cue.partition(": ")[0]
            steps.update(step for text, step in origins if label in cues_of_clause(text))
    return steps


def assign(traces: Sequence[Trace]) -> list[Evidence]:
    """A step's return is its reward, and a share of the best return among the steps that depended on it.

    A win counts as one more of the episode's largest reward.
    """
    prize = max(trace.reward for trace in traces)
    # The last item stands for the opening, which is step -1.
    shares, tips = [0.0] * (len(traces) + 1), [0.0] * (len(traces) + 1)
    opened_way: set[int] = set()
    evidence = []
    for step, trace in reversed(list(enumerate(traces))):
        own = trace.reward + (trace.outcome == WON) * (prize if prize > 0 else 1 - trace.reward)
        worth = own + shares[step]
        # A lucky guess says little for the steps before it.
        passed_on = worth * (safety(trace.rule.risk) if trace.guess else 1)
        for cause in trace.enablers | trace.informants:
            shares[cause] = max(shares[cause], DISCOUNT * passed_on)
        shares[trace.follows] = max(shares[trace.follows], WEAK_DISCOUNT * passed_on)
        # This goes no further back, or undoing a thing would be paid for making it possible to redo.
        tips[trace.relisted_by] = max(tips[trace.relisted_by], DISCOUNT * own)
        worth = max(worth, own + tips[step])
        if trace.outcome == NEW_PLACE or step in opened_way:
            opened_way |= trace.enablers
        outcome = trace.outcome
        if outcome in (NOTHING, NEW_THINGS, INFORMED) and step in opened_way:
            outcome = OPENED_WAY
        elif outcome == NOTHING and worth - own > 0.1 * abs(prize):
            outcome = HELPED
        evidence.append(Evidence(TOPIC, trace.form, trace.situation, (worth,), {outcome: 1}))
    return evidence[::-1]

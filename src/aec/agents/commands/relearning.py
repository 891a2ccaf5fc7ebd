"""Noticing that the world's rules have changed, and finding the cases that no longer hold."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from aec.agents.commands.casebook import cues_of_case
from aec.agents.commands.credit import PAID, WON, Trace
from aec.agents.commands.cues import PLACE, Cues, cues_of, subject
from aec.agents.commands.experience import Experience
from aec.agents.commands.rules import Rule
from aec.memory import Entry
from aec.world.prose.words import SLOTS

STREAK = 5
LEAST_CASES = 15
LEAST_SHARE = 0.1
"""A rule that covers less of its form's rewards than this may be a fluke, and refitting is cure enough."""
RELIABLE = 0.93
PROMISING = 0.25
RECURRING = 0.1


@dataclass
class Doubt:
    """A rule that has failed, with the situations in which it has since failed without a break."""

    form: str
    rule: Rule
    failures: list[Cues] = field(default_factory=list)


class Sceptic:
    def __init__(self, experience: Experience) -> None:
        self._experience = experience
        self._doubts: list[Doubt] = []

    def outdated(self, traces: Sequence[Trace], forms: Iterable[str]) -> list[Entry]:
        """The cases to forget after this episode, in which `forms` were on offer."""
        failed = set[str]()
        for trace in traces:
            doubts = [doubt for doubt in self._doubts if doubt.form == trace.form]
            paid = trace.outcome in (PAID, WON)
            if not doubts and (paid or not _trusted(trace.rule)):
                continue
            cues = cues_of(trace.situation.split("; "))
            if not paid and PLACE in cues:
                # In one game a form's failures have one cause, such as a locked door or full hands.
                if trace.form in failed:
                    continue
                failed.add(trace.form)
            doubts = [doubt for doubt in doubts if doubt.rule.covers([cues])]
            if not doubts and not paid and _trusted(trace.rule):
                doubts = [Doubt(trace.form, trace.rule)]
                self._doubts += doubts
            for doubt in doubts:
                doubt.failures.append(cues)
                if paid or len(doubt.failures) == STREAK:
                    self._doubts.remove(doubt)
                    if not paid and (familiar := self._refuted(doubt)) is not None:
                        return self._cases_like(doubt, familiar, forms)
        return []

    def _refuted(self, doubt: Doubt) -> set[str] | None:
        """The words of the mission, if a rule that used to pay has failed with nothing new to explain it."""
        book = self._experience.books[doubt.form].cases.values()
        cases = [case for case in book if doubt.rule.covers([cues_of_case(case)])]
        while cases and not _paid(cases[-1:]):
            cases.pop()
        least = max(LEAST_CASES, RELIABLE * (sum(case.count for case in cases) - STREAK), LEAST_SHARE * _paid(book))
        if _paid(cases) < least:
            return None
        shared = set.intersection(*map(set, doubt.failures))
        past = [cues_of_case(case) for case in cases if _paid([case])]
        if not any(shared <= cues.keys() for cues in past) or not _have_precedents(doubt.failures, past):
            return None
        return {cue for cue in shared if subject(cue) == "the mission" and all(cue in cues for cues in past)}

    def _cases_like(self, doubt: Doubt, mission: set[str], forms: Iterable[str]) -> list[Entry]:
        """What used to fail may now be right, so rival commands' cases go too, where the same facts held."""
        tested = [test.cue.partition(": ") for test, holds in doubt.rule.conditions if holds]
        terms = " ".join(term for label, _, term in tested if not label.endswith(" is"))
        facts = set(filter(str.isalnum, terms.split()))
        if not facts and PLACE in doubt.failures[0]:
            # A place offers commands of many kinds, which are no rivals.
            forms = [doubt.form]
        return [
            case
            for form in forms
            for case in self._experience.books[form].cases.values()
            if facts <= set(str(case.action).replace(";", " ").split()) and mission <= cues_of_case(case).keys()
        ]


def _have_precedents(failures: Sequence[Cues], past: Sequence[Cues]) -> bool:
    """Whether most failures were in a situation that used to pay, as far as its recurring cues tell.

    If not, the rule was too broad, which is no sign that the world has changed.
    """
    times = Counter(cue for cues in past for cue in cues if _identifies(cue, among_places=PLACE in cues))
    recurring = frozenset(cue for cue, count in times.items() if count >= RECURRING * len(past))
    paid = {recurring.intersection(cues) for cues in past}
    return 2 * sum(recurring.intersection(cues) in paid for cues in failures) > len(failures)


def _identifies(cue: str, *, among_places: bool) -> bool:
    """No two games have quite the same scene, so there only a command's own names and roles count."""
    return not among_places or (cue.startswith(SLOTS) and not subject(cue).endswith("in view"))


def _paid(cases: Iterable[Entry]) -> int:
    return sum(case.outcomes.get(PAID, 0) + case.outcomes.get(WON, 0) for case in cases)


def _trusted(rule: Rule) -> bool:
    return rule.count >= LEAST_CASES and rule.gain > PROMISING and rule.variance < rule.gain**2

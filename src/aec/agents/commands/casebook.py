"""The remembered cases of one form of command, with their tallies and the rules fitted to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from aec.agents.commands.credit import HELPED, INFORMED, LOST, NEW_PLACE, NEW_THINGS, OFFERED, OPENED_WAY, PAID, WON
from aec.agents.commands.cues import GAME, IT, NAMED, Cues, clause, cues_of, subject
from aec.agents.commands.rules import Rule, Sample, fit
from aec.memory import Entry
from aec.world.prose.words import SLOTS, Words

BONUS = {
    WON: 0.3,
    PAID: 0.3,
    INFORMED: 0.3,
    OFFERED: 0.3,
    HELPED: 0.2,
    NEW_PLACE: 0.15,
    OPENED_WAY: 0.12,
    NEW_THINGS: 0.2,
}
"""What an outcome is worth beyond its return, where the best return in memory is worth 1."""
WINDOW = 400
"""Rules are fitted to a form's latest cases: this many that gained, as many that lost, and as many that did neither."""
REFIT_SHARE = 0.1
FEW = 8
REVEALING = 0.1
FEWEST_PLACES = 3


class Casebook:
    """The cases of one form, oldest first, and the rules fitted to them. Refitting waits for enough news."""

    def __init__(self) -> None:
        self.cases: dict[object, Entry] = {}
        self.seen: Counter[str] = Counter()
        """How many cases there are in all (under ""), with each label, and with each first clause."""
        self.outcomes: Counter[str] = Counter()
        self.by_noun: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """Outcomes, by the last word of the first name."""
        self.endings: set[Words] = set()
        """The second names that a two-name form was tried with."""
        self.pairs: dict[tuple[Words, Words], None] = {}
        """The names that it was rewarded for."""
        self.fixtures: dict[Words, None] = {}
        """The second names among those."""
        self._before_ending: Counter[str] = Counter()
        self._pairings: defaultdict[tuple[str, Words], Counter[str]] = defaultdict(Counter)
        self.rehearsed: list[Entry] = []
        self._rules: Rule | None = None
        self._due: list[Entry] | None = None
        self._news = 0.0
        self._decided: set[object] = set()

    @property
    def reveals(self) -> bool:
        """Whether the form often turns up new things or ways."""
        return self.outcomes[NEW_THINGS] + self.outcomes[OPENED_WAY] > REVEALING * self.seen[""]

    @property
    def places_things(self) -> bool:
        """Whether the form has paid with various second names, and is safe to try with others."""
        return len(self.fixtures) >= FEWEST_PLACES and not self.outcomes[LOST]

    @property
    def opener(self) -> str:
        """The form that is most often done to the second name before this one, such as "open ‹1›"."""
        return next((f"{verb} {SLOTS[0]}" for verb, _ in self._before_ending.most_common(1)), "")

    def keep(self, entry: Entry) -> Entry:
        """Take in an entry, and return the case that it has joined."""
        clauses = clauses_of(entry)
        self.seen.update(dict.fromkeys(["", *clauses[:1], *map(subject, clauses)], entry.count))
        self.outcomes.update(entry.outcomes)
        self.by_noun[clauses[0].rpartition(" ")[2]].update(entry.outcomes)
        if len(names := _names(clauses)) == 2:
            self._keep_pair(entry, clauses, *names)
        known = self.cases.pop(entry.action, None)
        case = self.cases[entry.action] = known + entry if known else entry
        return case

    def _keep_pair(self, entry: Entry, clauses: Sequence[str], first: Words, second: Words) -> None:
        self.endings.add(second)
        if PAID in entry.outcomes or WON in entry.outcomes:
            self.pairs[first, second] = self.fixtures[second] = None
        for word in _introductions(clauses):
            self._pairings[word, second].update(entry.outcomes)
        verbs = (text.split()[-2] for text in clauses if subject(text) == f"last done to {SLOTS[1]}")
        self._before_ending.update(verb for verb in verbs if verb != entry.key.split()[0])

    def untested(self, clauses: Iterable[str], ending: Words) -> bool:
        """Whether a word that replies put before the first name has seldom met this ending, and has not always lost."""
        tallies = (self._pairings.get((word, ending), Counter()) for word in _introductions(clauses))
        return any(tally.total() < FEW and 2 * tally[LOST] <= tally.total() + 1 for tally in tallies)

    def risk_of(self, noun: str) -> float:
        """How often the form loses with this noun, whatever the situation. A new noun is an even bet."""
        outcomes = self.by_noun.get(noun, Counter())
        return (outcomes[LOST] + 0.5) / (outcomes.total() + 1)

    def note(self, news: float) -> None:
        self._news += news
        if self._rules and self._news > REFIT_SHARE * min(self._rules.count, 3 * WINDOW):
            self._news, self._due = 0, [*self.cases.values(), *self.rehearsed]

    def undecided(self, rule: Rule, names: Sequence[Words]) -> bool:
        """Whether a rule has few cases with the last of these names, most of which did not lose."""
        named = clause(f"{SLOTS[len(names) - 1]} is", names[-1])
        if (rule.conditions, named) in self._decided:
            return False
        cases = [
            case for case in self.cases.values() if named in clauses_of(case) and rule.covers([cues_of_case(case)])
        ]
        count, lost = sum(case.count for case in cases), sum(case.outcomes.get(LOST, 0) for case in cases)
        if count < FEW and lost <= count / 2:
            return True
        self._decided.add((rule.conditions, named))
        return False

    def rules(self, unit: float) -> Rule:
        if self._rules is None or self._due is not None:
            cases = [*self.cases.values(), *self.rehearsed] if self._due is None else self._due
            kinds: defaultdict[int, list[Entry]] = defaultdict(list)
            for case in cases:
                kinds[-1 if LOST in case.outcomes else gain_of(case, unit) > 0].append(case)
            self._rules, self._due = (
                fit([_sample(case, unit) for kind in kinds.values() for case in kind[-WINDOW:]]),
                None,
            )
        return self._rules


def gain_of(case: Entry, unit: float) -> float:
    bonus = sum(BONUS.get(outcome, 0) * times for outcome, times in case.outcomes.items())
    return max(case.mean_return / unit, -1) + bonus / case.count


def clauses_of(case: Entry) -> list[str]:
    return str(case.action).split("; ")


def cues_of_case(case: Entry) -> Cues:
    return cues_of(clauses_of(case))


def _names(clauses: Sequence[str]) -> list[Words]:
    return [tuple(text.partition(": ")[2].split()) for text in clauses if text.startswith(NAMED)]


def _introductions(clauses: Iterable[str]) -> set[str]:
    """The words that stand just before the first name in replies, as "file" does in "file the report"."""
    mentions = (text.partition(": ")[2].split() for text in clauses if subject(text) == f"{SLOTS[0]} in a reply")
    return {word for mention in mentions for word, following in pairwise(mention) if following == IT}


def game_of(clauses: Sequence[str]) -> str:
    return next((text for text in clauses if text.startswith(GAME)), "")


def _sample(case: Entry, unit: float) -> Sample:
    risk = case.outcomes.get(LOST, 0) / case.count
    # The most variance that returns with this mean and range can have.
    spread = min((case.best_return - case.mean_return) * (case.mean_return - case.worst_return) / unit**2, 1)
    clauses = clauses_of(case)
    game = game_of(clauses)
    return Sample(clauses, case.count, gain_of(case, unit), risk, spread + risk * (1 - risk), case.written, game)

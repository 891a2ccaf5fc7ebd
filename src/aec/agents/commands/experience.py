"""What the memory says about a command: exact cases first, then rules for its form, then those of other forms."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import inf

from msgspec import Struct, structs

from aec.agents.commands.credit import (
    HELPED,
    INFORMED,
    LOST,
    NEW_PLACE,
    NEW_THINGS,
    OFFERED,
    OPENED_WAY,
    PAID,
    TOPIC,
    WON,
)
from aec.agents.commands.cues import GAME, Cues, clause, cues_of, subject
from aec.agents.commands.rules import Rule, Sample, fit
from aec.memory import AgentMemory, Entry, Evidence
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
RULE_WEIGHT = 3
"""How many exact cases a rule counts for."""
NEIGHBOUR_SIMILARITY = 0.8


class Estimate(Struct, frozen=True):
    """`form` is the one whose `rule` applied, and `count` is how many cases bear on the estimate."""

    gain: float
    risk: float
    count: float
    form: str
    rule: Rule
    similarity: float = 1.0


class Casebook:
    """The cases of one form, oldest first, and the rules fitted to them. Refitting waits for enough news."""

    def __init__(self) -> None:
        self.cases: dict[object, Entry] = {}
        self.seen: Counter[str] = Counter()
        """How many cases there are in all (under ""), with each label, and with each first clause."""
        self.outcomes: Counter[str] = Counter()
        self.by_noun: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """Outcomes, by the last word of the first name."""
        self.rehearsed: list[Entry] = []
        self._rules: Rule | None = None
        self._due: list[Entry] | None = None
        self._news = 0.0
        self._decided: set[object] = set()

    @property
    def reveals(self) -> bool:
        """Whether the form often turns up new things or ways."""
        return self.outcomes[NEW_THINGS] + self.outcomes[OPENED_WAY] > REVEALING * self.seen[""]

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


class Experience:
    """An index of the memory's entries on commands. A form is an entry's key, and a situation stands as its action."""

    def __init__(self, memory: AgentMemory) -> None:
        self._memory = memory
        self.books: defaultdict[str, Casebook] = defaultdict(Casebook)
        self._all = Casebook()
        self.fixtures: dict[tuple[str, Words], None] = {}
        """Each two-name form with the second names that it has been rewarded for."""
        self.games: set[str] = set()
        self._unit = 0.0
        self._neighbours: dict[str, tuple[str, float] | None] = {}
        for entry in sorted(memory.entries(TOPIC), key=lambda entry: entry.written):
            self._keep(entry)

    @property
    def unit(self) -> float:
        return self._unit or 1.0

    def estimate(self, form: str, situation: str, cues: Sequence[Cues]) -> Estimate:
        book = self.books[form]
        rules = book.rules(self.unit)
        rule = rules.finest(cues)
        found = Estimate(rule.gain * rule.familiarity(cues), rule.risk, rule.count, form, rule)
        if _is_thin(rules) and self._all.cases:
            found = self._borrow(found, cues)
        if case := book.cases.get(situation):
            share = case.count / (case.count + RULE_WEIGHT)
            gain = found.gain + share * (gain_of(case, self.unit) - found.gain)
            risk = found.risk + share * (case.outcomes.get(LOST, 0) / case.count - found.risk)
            return Estimate(gain, risk, max(found.count, case.count), found.form, found.rule, found.similarity)
        return found

    def ceiling(self, form: str) -> float:
        """The most that `estimate` can give for a form in a game that memory has no case of."""
        rules = self.books[form].rules(self.unit)
        return inf if _is_thin(rules) else max(rules.highest_gain(), 0)

    def rehearse(self, evidence: Sequence[Evidence]) -> None:
        """Let an unfinished episode's evidence count, in place of any that was rehearsed before."""
        cases: defaultdict[str, list[Entry]] = defaultdict(list)
        for one in evidence:
            cases[one.key].append(_entry(one, -1))
        for form in [*cases, *(form for form, book in self.books.items() if book.rehearsed and form not in cases)]:
            book = self.books[form]
            news = max(len(cases[form]) - len(book.rehearsed), 0)
            book.rehearsed = cases[form]
            book.note(news / 2)

    def add(self, evidence: Sequence[Evidence], expected: Sequence[Rule]) -> None:
        """Take in what has been committed. The further a case is from its rule, the sooner its form is fitted again."""
        self.rehearse([])
        unit, episode = self.unit, self._memory.episodes
        news: defaultdict[str, float] = defaultdict(float)
        for one, rule in zip(evidence, expected, strict=True):
            case = _entry(one, episode)
            self._keep(case)
            error = abs(gain_of(case, self.unit) - rule.gain) + abs((LOST in case.outcomes) - rule.risk)
            news[one.key] += 0.1 + min(error, 1) * (20 if rule.sure and error > 0.5 else 3)
        rescaled = abs(self.unit / unit - 1) > 0.1
        for form in list(self.books) if rescaled else news:
            self.books[form].note(inf if rescaled else news[form])
        self._all.note(sum(news.values()))

    def remove(self, entries: Iterable[Entry], *, at_once: bool) -> None:
        for entry in entries:
            if entry.topic == TOPIC and entry.action in self.books[entry.key].cases:
                del self.books[entry.key].cases[entry.action]
                self._all.cases.pop((entry.key, entry.action), None)
                self.books[entry.key].note(inf if at_once else 1)

    def _keep(self, entry: Entry) -> None:
        book = self.books[entry.key]
        clauses = clauses_of(entry)
        book.seen.update(dict.fromkeys(["", *clauses[:1], *map(subject, clauses)], entry.count))
        self.games.add(_game_of(clauses))
        book.outcomes.update(entry.outcomes)
        book.by_noun[clauses[0].rpartition(" ")[2]].update(entry.outcomes)
        if known := book.cases.pop(entry.action, None):
            entry = known + entry
        self._all.cases.pop((entry.key, entry.action), None)
        book.cases[entry.action] = self._all.cases[entry.key, entry.action] = entry
        if PAID in entry.outcomes and (second := re.search(f"{SLOTS[1]} is: ([^;]+)", str(entry.action))):
            self.fixtures[entry.key, tuple(second[1].split())] = None
        self._unit = max(self._unit, entry.best_return)

    def _borrow(self, own: Estimate, cues: Sequence[Cues]) -> Estimate:
        """For a form that is new or nearly so, lean on the most similar form, or else on what holds for all forms."""
        form, similarity = self._neighbour(own.form) or ("any command", 0.0)
        rule = (self.books[form] if similarity else self._all).rules(self.unit).finest(cues)
        share = RULE_WEIGHT / (own.count + RULE_WEIGHT)
        # What is borrowed counts for half, so that it never outranks a form that has earned the same.
        borrowed = rule.gain * rule.familiarity(cues) / 2
        gain, risk = own.gain + share * (borrowed - own.gain), own.risk + share * (rule.risk - own.risk)
        if own.count:
            return Estimate(gain, risk, own.count, own.form, own.rule)
        return Estimate(gain, risk, min(rule.count, 1), form, rule, similarity)

    def _neighbour(self, form: str) -> tuple[str, float] | None:
        if self.books[form].cases or SLOTS[0] not in form:
            return None
        if form not in self._neighbours:
            nearest = self._memory.nearest(TOPIC, form)
            self._neighbours[form] = next(
                ((e.key, s) for e, s in nearest if s >= NEIGHBOUR_SIMILARITY and len(self.books[e.key].cases) >= FEW),
                None,
            )
        return self._neighbours[form]


def _is_thin(rules: Rule) -> bool:
    return rules.count < FEW * (1 if rules.split else 4)


def gain_of(case: Entry, unit: float) -> float:
    bonus = sum(BONUS.get(outcome, 0) * times for outcome, times in case.outcomes.items())
    return max(case.mean_return / unit, -1) + bonus / case.count


def clauses_of(case: Entry) -> list[str]:
    return str(case.action).split("; ")


def cues_of_case(case: Entry) -> Cues:
    return cues_of(clauses_of(case))


def _game_of(clauses: Sequence[str]) -> str:
    return next((text for text in clauses if text.startswith(GAME)), "")


def _sample(case: Entry, unit: float) -> Sample:
    risk = case.outcomes.get(LOST, 0) / case.count
    # The most variance that returns with this mean and range can have.
    spread = min((case.best_return - case.mean_return) * (case.mean_return - case.worst_return) / unit**2, 1)
    clauses = clauses_of(case)
    game = _game_of(clauses)
    return Sample(clauses, case.count, gain_of(case, unit), risk, spread + risk * (1 - risk), case.written, game)


def _entry(evidence: Evidence, episode: int) -> Entry:
    entry = Entry.of(evidence.topic, evidence.key, evidence.action, evidence.returns, evidence.outcomes)
    return structs.replace(entry, written=episode)

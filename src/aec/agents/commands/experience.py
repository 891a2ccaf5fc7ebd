"""What the memory says about a command: exact cases first, then rules for its form, then those of other forms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import inf

from msgspec import Struct, structs

from aec.agents.commands.casebook import FEW, Casebook, clauses_of, gain_of, game_of
from aec.agents.commands.credit import LOST, TOPIC
from aec.agents.commands.cues import Cues
from aec.agents.commands.rules import Rule
from aec.memory import AgentMemory, Entry, Evidence
from aec.world.prose.words import SLOTS, Words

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


class Experience:
    """An index of the memory's entries on commands. A form is an entry's key, and a situation stands as its action."""

    def __init__(self, memory: AgentMemory) -> None:
        self._memory = memory
        self.books: defaultdict[str, Casebook] = defaultdict(Casebook)
        self._all = Casebook()
        self.games: set[str] = set()
        self._unit = 0.0
        self._neighbours: dict[str, tuple[str, float] | None] = {}
        for entry in sorted(memory.entries(TOPIC), key=lambda entry: entry.written):
            self._keep(entry)

    @property
    def unit(self) -> float:
        return self._unit or 1.0

    def fixtures(self) -> list[tuple[str, Words]]:
        """Each two-name form with the second names that it has been rewarded for."""
        return [(form, fixture) for form, book in self.books.items() for fixture in book.fixtures]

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
        self._all.cases.pop((entry.key, entry.action), None)
        self._all.cases[entry.key, entry.action] = book.keep(entry)
        self.games.add(game_of(clauses_of(entry)))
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


def _entry(evidence: Evidence, episode: int) -> Entry:
    entry = Entry.of(evidence.topic, evidence.key, evidence.action, evidence.returns, evidence.outcomes)
    return structs.replace(entry, written=episode)

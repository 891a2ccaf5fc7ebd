"""What goes with what, when no text says: by the encoder, by like things that paid, and by the model's common sense."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct, structs

from aec.core.records import Percept, Transition
from aec.world.features import Candidate, Feature, Features, Situation
from aec.world.relations import ASKED
from aec.world.text.commands import BARE
from aec.world.text.tokens import has_digit, words

ANYTHING = "thing"
SEVERAL = 3
MOST_PRECEDENTS = 40
TRIAL = 100
"""After so many paid choices of a kind, it is settled whether meaning tells there."""
MOST_KEYS = 500
LONGEST_TEXT = 200
"""The encoder's one vector for a longer text says little of any part of it."""
NEAR = "what it has paid for"
FIT = Feature("meaning", 0, "what goes with it", "‹1›")

Precedents = dict[str, list[str]]
"""For each use, the latest things that it has paid for."""


class Completer(Protocol):
    def odds(self, stem: str, endings: Sequence[str]) -> list[float] | None: ...


class Pair(NamedTuple):
    """A thing, what it would be put to, and the things for which that has paid."""

    thing: str
    target: str
    precedents: Collection[str]


@dataclass
class Meaning:
    likeness: Callable[[str, str], float]
    model: Completer | None

    def compare(self, pairs: Sequence[Pair], subject: str = "‹1›", form: str = "") -> list[Features]:
        """Each pair against the others. If they have one thing, and a two-name `form`, the model has a say."""
        likeness = self.likeness
        alike = np.array([likeness(thing, target) for thing, target, _ in pairs])
        # A thing is no precedent for itself.
        others = ([likeness(thing, one) for one in known if one != thing] for thing, _, known in pairs)
        nearest = np.array([max(ones, default=0) for ones in others])
        votes = [alike, nearest]
        if form and self.model:
            stem, targets = form.partition("‹2›")[0].strip(), [pair.target for pair in pairs]
            own, usual = (self.model.odds(stem.replace("‹1›", one), targets) for one in (pairs[0].thing, ANYTHING))
            votes += [np.subtract(own, usual)] if own and usual else []
        # Each vote counts the same, whatever its scale.
        agreed = np.mean([vote / max(vote.std(), 1e-6) for vote in votes], axis=0)
        names = [Feature("meaning", 0, source, subject) for source in ("this use", NEAR, FIT.source)]
        rows = np.round([alike, np.exp(nearest - nearest.max()), np.exp(agreed - agreed.max())], 2).T.tolist()
        return [dict(zip(names, row, strict=True)) for row in rows]


class Record(Struct):
    """Of the choices that paid, how many meaning would have made, and how many chance."""

    choices: int = 0
    hits: int = 0
    by_chance: float = 0.0

    @property
    def tells(self) -> bool:
        return self.hits > max(self.choices / 2, self.by_chance + SEVERAL * self.by_chance**0.5)


class Associations(Struct):
    """What the episodes of a task without places have shown. Each kind of choice has its own record."""

    precedents: Precedents = {}
    records: dict[str, Record] = {}

    def telling(self) -> set[str]:
        return {kind for kind, record in self.records.items() if record.tells}


class Associator:
    """Describes one episode's options by their meaning, in the kinds of choice where that has been seen to tell."""

    def __init__(self, meaning: Meaning, known: Associations) -> None:
        self._meaning, self._known = meaning, known
        self._paid = deque[tuple[Situation, Candidate]](maxlen=MOST_PRECEDENTS)
        self._taught = self._paid.copy()

    def describe(self, state: Situation) -> Situation:
        """The same options in the same order, with more features."""
        if not (telling := self._known.telling()):
            return state
        added: defaultdict[str, Features] = defaultdict(dict)
        for _, compared in self._choices(state, telling.__contains__):
            for action, features in compared.items():
                added[action] |= features
        options = [
            structs.replace(one, description=one.description.extended(added[one.action])) for one in state.options
        ]
        return structs.replace(state, options=options)

    def update(self, state: Situation, taken: Candidate, transition: Transition) -> None:
        if transition.reward > 0 or transition.success:
            self._paid += [*(self._taught if transition.success else ()), (state, taken)]
        elif transition.source == "teacher":
            self._taught.append((state, taken))

    def learn(self) -> bool:
        """Take in the episode. True if that changes which choices are described."""
        precedents, records, telling = self._known.precedents, self._known.records, self._known.telling()
        for state, taken in self._paid:
            for kind, compared in self._choices(state, self._is_on_trial):
                if taken.action in compared:
                    # Where a word told the answer, meaning earned nothing.
                    near = {
                        action: sum(v for f, v in own.items() if f.source == NEAR) for action, own in compared.items()
                    }
                    record, own = records.setdefault(kind, Record()), near.pop(taken.action)
                    record.choices, record.hits = record.choices + 1, record.hits + (own > max(near.values()))
                    record.by_chance += 1 / len(compared)
            for use in _uses(taken, state.percept.mission, _gist(state.percept)):
                precedents[use.key] = with_precedent(precedents.pop(use.key, []), use.thing)
        for key in list(precedents)[:-MOST_KEYS]:
            del precedents[key]
        return self._known.telling() != telling

    def _is_on_trial(self, kind: str) -> bool:
        return self._known.records.get(kind, Record()).choices < TRIAL

    def _choices(self, state: Situation, wanted: Callable[[str], bool]) -> Iterator[tuple[str, dict[str, Features]]]:
        """Each set of options that meaning may choose among: its kind, and the features of each action."""
        groups: defaultdict[tuple[str, str, str], dict[str, Pair]] = defaultdict(dict)
        text, precedents = _gist(state.percept), self._known.precedents
        for option in state.options:
            for group, key, thing, target in _uses(option, state.percept.mission, text):
                groups[group][option.action] = Pair(thing, target, precedents.get(key, ()))
        for (subject, form, _), members in groups.items():
            pairs, kind = list(members.values()), form or subject
            # Where the same few things come again, or a word tells the answer, a likeness would only blur it.
            varied = len(pairs) > 1 and any(len(pair.precedents) >= SEVERAL for pair in pairs)
            if varied and wanted(kind):
                # The model is not asked until the encoder has shown that meaning tells.
                asked = form * self._known.records.get(kind, Record()).tells
                compared = [{}] * len(pairs) if _has_cue(pairs) else self._meaning.compare(pairs, subject, asked)
                yield kind, dict(zip(members, compared, strict=True))


def with_precedent(things: Sequence[str], thing: str) -> list[str]:
    return [*(one for one in things if one != thing), thing][-MOST_PRECEDENTS:]


def _has_cue(pairs: Sequence[Pair]) -> bool:
    """Whether some word of their one thing has been in several precedents of one use, and in those of no other."""
    if len({pair.thing for pair in pairs}) > 1:
        return False
    counts = [_word_counts(tuple(pair.precedents)) for pair in pairs if pair.precedents]
    by_word = ([one[word] for one in counts] for word in words(pairs[0].thing))
    return any(SEVERAL <= max(own) == sum(own) for own in by_word)


@lru_cache(256)
def _word_counts(things: tuple[str, ...]) -> Counter[str]:
    return Counter(word for thing in things for word in set(words(thing)))


def _gist(percept: Percept) -> str:
    """The mission and the text, if they are short, without numbers and codes."""
    if len(percept.mission) + len(percept.text) > LONGEST_TEXT:
        return ""
    return " ".join(word for word in f"{percept.mission} {percept.text}".split() if not has_digit(word))


class Use(NamedTuple):
    """An option, as a thing that is put to a target. `key` finds its precedents, and `group` its rivals."""

    group: tuple[str, str, str]
    key: str
    thing: str
    target: str


def _uses(option: Candidate, mission: str, text: str) -> Iterator[Use]:
    if len(option.action) > LONGEST_TEXT or any(map(str.isdigit, option.action)):
        return
    mission = mission[:LONGEST_TEXT]
    if text:
        yield Use(("the text", "", ""), option.action, text, option.action)
    if option.form == BARE or option.role.endswith(ASKED):
        return
    if len(option.names) == 1:
        yield Use(("‹1›", "", ""), f"{option.form}\n{mission}", option.names[0], mission)
    elif len(option.names) == 2:
        thing, target = option.names
        yield Use(("‹1›", option.form, thing), f"{option.form}\n{target}", thing, target)

"""The situations and outcomes that the spatial agent remembers, and the phrases that they are stored as."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from aec.language.facts import Thing

Kind = Literal["nothing", "face", "take", "place", "change", "enter", "remove", "reveal"]

_OUTCOMES: dict[Kind, str] = {
    "nothing": "nothing happens",
    "take": "it is taken",
    "place": "what was held is put down",
    "remove": "it is gone",
    "reveal": "another thing takes its place",
}
_DEEDS: dict[Kind, str] = {
    "face": "face it",
    "take": "take it",
    "place": "put it beside the other",
    "enter": "step onto it",
    "remove": "do away with it",
    "reveal": "get at what it holds",
}
_CHANGE = re.compile(r"it changes from \((.*)\) to \((.*)\)")
_SITUATION = re.compile(
    r"facing (?:open floor|a (.+?)), (?:empty-handed|holding a (.+?)( that shares a word with it)?)"
)


class Event(NamedTuple):
    """Something that happens to a thing. A change makes it lose some words and gain others."""

    kind: Kind
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()

    @property
    def as_outcome(self) -> str:
        if self.kind == "change":
            return f"it changes from ({' '.join(self.lost)}) to ({' '.join(self.gained)})"
        return _OUTCOMES[self.kind]

    @property
    def as_deed(self) -> str:
        return (
            " ".join(("change it", "to" * bool(self.gained), *self.gained)).strip()
            if self.kind == "change"
            else _DEEDS[self.kind]
        )

    @staticmethod
    def from_outcome(phrase: str) -> "Event":
        if match := _CHANGE.fullmatch(phrase):
            return Event("change", tuple(match[2].split()), tuple(match[1].split()))
        return Event(next((kind for kind, known in _OUTCOMES.items() if known == phrase), "nothing"))

    @staticmethod
    def from_deed(phrase: str) -> "Event":
        kind = next((kind for kind, known in _DEEDS.items() if known == phrase), None)
        return Event(kind) if kind else Event("change", tuple(phrase.split()[3:]))

    def counts_as(self, deed: "Event") -> bool:
        return self.kind == deed.kind and (not deed.gained or deed.gained == self.gained)

    def applied_to(self, thing: Thing) -> Thing:
        return Thing(thing.kind, tuple(sorted({*thing.traits, *self.gained} - {*self.lost})))


NOTHING, FACE, TAKE, PLACE = Event("nothing"), Event("face"), Event("take"), Event("place")
CHANGE, ENTER, REMOVE, REVEAL = Event("change"), Event("enter"), Event("remove"), Event("reveal")


class Situation(NamedTuple):
    """What is in front and in hand, with the words that do not matter left out. None is bare floor or empty hands."""

    faced: Thing | None
    held: Thing | None
    sharing: bool = False

    def __str__(self) -> str:
        hands = f"holding a {self.held}{' that shares a word with it' * self.sharing}" if self.held else "empty-handed"
        return f"facing {f'a {self.faced}' if self.faced else 'open floor'}, {hands}"

    @staticmethod
    def parse(phrase: str) -> "Situation | None":
        match = _SITUATION.fullmatch(phrase)
        return match and Situation(*(parse_thing(name) if name else None for name in match.group(1, 2)), bool(match[3]))  # type: ignore[return-value, call-arg, arg-type]


def parse_thing(phrase: str) -> Thing:
    *traits, kind = phrase.split()
    return Thing(kind, tuple(traits))


def same_word(one: str, other: str) -> bool:
    """Equal, or equal but for a short ending, as adjectives are in languages where they agree with their noun."""
    short, long = (one, other) if len(one) <= len(other) else (other, one)
    return one == other or (len(short) >= 4 and len(long) - len(short) <= 2 and long.startswith(short))


@lru_cache(maxsize=1 << 16)
def lacking(words: frozenset[str], thing: Thing) -> frozenset[str]:
    """Those of the words that do not describe the thing."""
    own = (*thing.traits, *thing.kind.split())
    return frozenset(word for word in words if not any(same_word(word, other) for other in own))

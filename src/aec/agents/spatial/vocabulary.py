"""The situations and outcomes that the spatial agent remembers, and the phrases that they are stored as."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from aec.language.facts import Thing

Kind = Literal["nothing", "face", "take", "place", "change", "enter", "remove", "reveal"]

SHORTEST_STEM, LONGEST_ENDING = 4, 2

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
    r"facing (?:open floor|(a .+?)), (?:empty-handed|holding (a .+?)( that shares a word with it)?)"
)


class Event(NamedTuple):
    """Something that happens to a thing. A change makes it lose some words and gain others."""

    kind: Kind
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()

    @property
    def as_outcome(self) -> str:
        if self.kind == "change":
            return f"it changes from ({_join(self.lost)}) to ({_join(self.gained)})"
        return _OUTCOMES[self.kind]

    @property
    def as_deed(self) -> str:
        if self.kind == "change":
            return f"change it to {_join(self.gained)}" if self.gained else "change it"
        return _DEEDS[self.kind]

    @staticmethod
    def from_outcome(phrase: str) -> "Event":
        if match := _CHANGE.fullmatch(phrase):
            return Event("change", _split(match[2]), _split(match[1]))
        return Event(next((kind for kind, known in _OUTCOMES.items() if known == phrase), "nothing"))

    @staticmethod
    def from_deed(phrase: str) -> "Event":
        kind = next((kind for kind, known in _DEEDS.items() if known == phrase), None)
        return Event(kind) if kind else Event("change", _split(phrase.partition("change it to ")[2]))

    def counts_as(self, deed: "Event") -> bool:
        return self.kind == deed.kind and (not deed.gained or deed.gained == self.gained)

    def applied_to(self, thing: Thing) -> Thing:
        return Thing(thing.kind, tuple(sorted({*thing.traits, *self.gained} - {*self.lost})))


NOTHING, FACE, TAKE, PLACE = Event("nothing"), Event("face"), Event("take"), Event("place")
CHANGE, ENTER, REMOVE, REVEAL = Event("change"), Event("enter"), Event("remove"), Event("reveal")


def takes(event: Event) -> bool:
    return event == TAKE


def places(event: Event) -> bool:
    return event == PLACE


class Situation(NamedTuple):
    """What is in front and in hand, with the words that do not matter left out. None is bare floor or empty hands."""

    faced: Thing | None
    held: Thing | None
    sharing: bool = False

    def __str__(self) -> str:
        hands = f"holding {name_of(self.held)}" if self.held else "empty-handed"
        if self.held and self.sharing:
            hands += " that shares a word with it"
        return f"facing {name_of(self.faced) if self.faced else 'open floor'}, {hands}"

    @staticmethod
    def parse(phrase: str) -> "Situation | None":
        if not (match := _SITUATION.fullmatch(phrase)):
            return None
        faced, held = (thing_named(name) if name else None for name in match.group(1, 2))
        return Situation(faced, held, bool(match[3]))


def told_to(verb: str) -> str:
    return f"told to {verb}"


def name_of(thing: Thing) -> str:
    return f"a {_join((*thing.traits, thing.kind))}"


def thing_named(name: str) -> Thing:
    words = _split(name)
    return Thing(words[-1], words[1:-1])


def _join(words: tuple[str, ...]) -> str:
    """A word may itself hold a space, as in a compound. It is stored as a no-break space, to keep the word whole."""
    return " ".join(word.replace(" ", "\xa0") for word in words)


def _split(phrase: str) -> tuple[str, ...]:
    return tuple(word.replace("\xa0", " ") for word in phrase.split(" ") if word)


def same_word(one: str, other: str) -> bool:
    """Equal, or equal but for a short ending, as adjectives are in languages where they agree with their noun."""
    short, long = (one, other) if len(one) <= len(other) else (other, one)
    return one == other or (
        len(short) >= SHORTEST_STEM and len(long) - len(short) <= LONGEST_ENDING and long.startswith(short)
    )


@lru_cache(maxsize=1 << 16)
def lacking(words: frozenset[str], thing: Thing) -> frozenset[str]:
    """Those of the words that do not describe the thing."""
    own = (*thing.traits, thing.kind)
    return frozenset(word for word in words if not any(same_word(word, other) for other in own))

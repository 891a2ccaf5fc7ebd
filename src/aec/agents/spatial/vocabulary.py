"""The situations and outcomes that the spatial agent remembers."""

from functools import lru_cache
from typing import Literal, NamedTuple

from aec.agents.spatial.tuning import LONGEST_ENDING, SHORTEST_STEM
from aec.language.facts import Thing

Kind = Literal["nothing", "face", "take", "place", "change", "enter", "remove", "reveal", "act"]
Passage = Literal["passes", "blocks", "harms", "ends"]
MapResult = Literal["won", "failed", "unexplained"]

WALKING = "walk into it"
"""Stands for whichever action steps into a thing."""


class Event(NamedTuple):
    """Something that happens to a thing. A change makes it lose some words and gain others.

    To `act` on a thing is to take one action, which is in `gained`, whether or not anything shows.
    """

    kind: Kind
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()

    @property
    def broadly(self) -> "Event":
        """Whether a thing hid another depends on the thing, so to an action both are the same."""
        return REMOVE if self == REVEAL else self

    def counts_as(self, outcome: "Event") -> bool:
        return self.kind == outcome.kind and (not outcome.gained or outcome.gained == self.gained)

    def applied_to(self, thing: Thing) -> Thing:
        return Thing(thing.kind, tuple(sorted({*thing.traits, *self.gained} - {*self.lost})))


NOTHING, FACE, TAKE, PLACE = Event("nothing"), Event("face"), Event("take"), Event("place")
CHANGE, ENTER, REMOVE, REVEAL = Event("change"), Event("enter"), Event("remove"), Event("reveal")
takes, places = TAKE.counts_as, PLACE.counts_as


class Situation(NamedTuple):
    """What is in front and in hand, with the words that do not matter left out. None is bare floor or empty hands."""

    faced: Thing | None
    held: Thing | None
    sharing: bool = False


class Role(NamedTuple):
    """What may single out the thing that wins a mission, where the mission's own words do not.

    It `is` such a `thing`, has a `twin`, `shares` a word with a `cue`, or is such a `thing` `given` that a `cue` was
    seen. `holding` is about the agent, and not about the thing.
    """

    relation: Literal["is", "twin", "shares", "given", "holding"]
    thing: Thing | None = None
    cue: Thing | None = None


def same_word(one: str, other: str) -> bool:
    """Equal, or equal but for a short ending, as adjectives are in languages where they agree with their noun."""
    short, long = (one, other) if len(one) <= len(other) else (other, one)
    return long in (short, f"{short}s") or (
        len(short) >= SHORTEST_STEM and len(long) - len(short) <= LONGEST_ENDING and long.startswith(short)
    )


@lru_cache(maxsize=1 << 16)
def lacking(words: frozenset[str], thing: Thing) -> frozenset[str]:
    """Those of the words that do not describe the thing."""
    own = (*thing.traits, thing.kind)
    return frozenset(word for word in words if not any(same_word(word, other) for other in own))

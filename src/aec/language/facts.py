"""The typed facts that text about a spatial world is read into. All words are in lower case."""

from typing import Literal, Protocol

from msgspec import Struct

from aec.core.errors import RunError

Side = Literal["forward", "back", "left", "right"]
WAYS = {"forward": (1, 0), "back": (-1, 0), "left": (0, -1), "right": (0, 1)}
"""One step towards each side, as (forward, right)."""


class Thing(Struct, frozen=True, cache_hash=True):
    """A noun phrase without its article: its head noun, and its other words in sorted order.

    The reader does not say which words are colours and which are states. Experience tells them apart.
    """

    kind: str
    traits: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join((*self.traits, self.kind))


class Scene(Struct, frozen=True):
    """One observation. Offsets are (forward, right) from the agent, negative for back and left.

    For an agent with no heading, north and up are forward. `position` is where it is on those axes, if the text says.
    """

    things: dict[tuple[int, int], Thing] = {}
    walls: frozenset[tuple[int, int]] = frozenset()
    held: Thing | None = None
    position: tuple[int, int] | None = None


class Wanted(Struct, frozen=True):
    """What a mission asks for: the words that the thing must have, and where it lay when the episode began.

    A word that fits anything, such as "item", is not among `words`. With `every`, one such thing is not enough.
    """

    words: frozenset[str]
    side: Side | None = None
    every: bool = False


class Clause(Struct, frozen=True):
    """One thing to do. `verb` is the mission's own wording; `anchor` is the second object, if there is one."""

    verb: str
    target: Wanted
    anchor: Wanted | None = None


Mission = tuple[tuple[Clause, ...], ...]
"""Stages in the order that they must be done. The clauses of one stage may be done in any order."""


class UnreadableGridError(RunError):
    """The text or the mission of what seemed to be a grid cannot be read."""


class Reader(Protocol):
    """Turns text into facts. What it cannot read it counts and leaves out; if that is most of the text, it raises."""

    def is_spatial(self, text: str) -> bool:
        """Whether this observation places things, by offsets from the agent or by coordinates beside its own."""

    def scene(self, text: str) -> Scene: ...

    def mission(self, text: str) -> Mission:
        """The mission's stages: none if it could not be read."""

"""The things on a map, each of which keeps its identity."""

from aec.language.facts import Thing

NOWHERE = 0
"""The cell of a thing that has only ever been seen in the hands. It is on the board's outer ring."""


class Item:
    """One particular thing, which stays itself when it is moved or changed. `origin` is where it was first seen."""

    __slots__ = ("cell", "origin", "thing")

    def __init__(self, thing: Thing, cell: int = NOWHERE) -> None:
        self.thing, self.cell, self.origin = thing, cell, cell


def thing_of(item: Item | None) -> Thing | None:
    return item.thing if item else None

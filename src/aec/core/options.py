"""What a world offers."""

from collections.abc import Sequence

from msgspec import Struct

from aec.core.records import Percept


class Option(Struct, frozen=True):
    """Something that could be done. `action` is its first step, and `intent` says in words what all of it is."""

    action: str
    intent: str = ""


class State(Struct, frozen=True):
    """What a world makes of the present. `abstraction` is None if it could not be had. Worlds may add fields."""

    percept: Percept
    abstraction: str | None
    options: Sequence[Option]

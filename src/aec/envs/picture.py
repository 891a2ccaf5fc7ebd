"""The true state of a grid, for people to look at. No agent sees it."""

from msgspec import Struct


class Piece(Struct, frozen=True, array_like=True):
    x: int
    y: int
    kind: str
    colour: str
    state: str = ""


class Picture(Struct, frozen=True):
    """In `rows`, `#` is a wall, `+` is floor in view and `.` is other floor. `facing` counts right turns from east."""

    rows: tuple[str, ...]
    pieces: tuple[Piece, ...]
    agent: tuple[int, int]
    facing: int
    carried: Piece | None = None

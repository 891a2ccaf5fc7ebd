"""Which cells have been seen. The text lists things, never empty floor."""

from functools import lru_cache
from itertools import product

from aec.world.grid.board import Board, Cells, Pose, shift
from aec.world.grid.view import Reach

PATTERNS_IN_RAM = 2048


class Cone:
    """The rectangle that lies in view along one heading when nothing is in the way.

    It is kept beside the board's first cell, where numbers are short and the same few patterns of walls recur.
    """

    def __init__(self, board: Board, heading: int, reach: Reach) -> None:
        self._eye = (max(reach.ahead, reach.aside) + 1) * (board.size + 1)
        self._ahead, self._aside = board.steps[heading], abs(board.steps[heading - 3])
        offsets = product(range(-reach.behind, reach.ahead + 1), range(-reach.aside, reach.aside + 1))
        self._cells = sum(
            1 << board.cell_at((self._eye, heading), *offset)
            for offset in offsets
            if not 0 < reach.steps < sum(map(abs, offset))
        )
        self._back = -self._ahead * bool(reach.behind)
        self._lit = lru_cache(PATTERNS_IN_RAM)(self._spread)

    def visible(self, cell: int, opaque: Cells) -> Cells:
        nearby = (opaque << self._eye >> cell) & self._cells
        return self._lit(nearby) << cell >> self._eye

    def _spread(self, opaque: Cells) -> Cells:
        """Sight spreads from the eye, sideways and along the view, through whatever is not opaque."""
        visible = lit = 1 << self._eye
        while lit:
            lit |= lit << self._aside | lit >> self._aside
            lit = (lit | shift(lit, self._ahead) | (self._back and shift(lit, self._back))) & self._cells & ~visible
            visible |= lit
            lit &= ~opaque
        return visible


@lru_cache(maxsize=16)
def cones_of(board: Board, reach: Reach) -> list[Cone]:
    """One for each heading."""
    return [Cone(board, heading, reach) for heading in range(4)]


class Sight:
    """The looks taken so far. What each one covered is worked out on demand, and again when a wall turns up in it."""

    def __init__(self) -> None:
        self._covered: dict[tuple[Pose, Cells], Cells] = {}
        self._waiting: list[tuple[Pose, Cells]] = []
        self._seen: Cells = 0
        self.headings: set[int] = set()

    def look(self, pose: Pose, closed: Cells) -> None:
        self._waiting.append((pose, closed))
        self.headings.add(pose[1])

    def reconsider(self, line: Cells) -> None:
        """A wall has turned up along these cells, or has turned out not to be there."""
        if self._seen & line:
            self._seen = 0
            for look, cells in list(self._covered.items()):
                if cells & line:
                    self._waiting.append(look)
                    del self._covered[look]
                else:
                    self._seen |= cells

    def seen(self, all_walls: Cells, doors: Cells, cones: list[Cone]) -> Cells:
        for look in self._waiting:
            (cell, heading), closed = look
            self._covered[look] = cells = cones[heading].visible(cell, all_walls | (closed & doors))
            self._seen |= cells
        self._waiting.clear()
        return self._seen

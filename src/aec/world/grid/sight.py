"""Which cells have been seen, and from where the others could be. The text lists things, never empty floor."""

from functools import lru_cache

from aec.world.grid.board import Board, Cells, Pose, Poses, shift
from aec.world.grid.view import Reach


class Sight:
    """The looks taken so far. What each one covered is worked out on demand, and again when a wall turns up in it."""

    def __init__(self, board: Board) -> None:
        self._board = board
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

    def seen(self, masonry: Cells, lines: Cells, reach: Reach) -> Cells:
        for look in self._waiting:
            pose, closed = look
            self._covered[look] = cells = self.visible(pose, masonry | closed & lines, reach)
            self._seen |= cells
        self._waiting.clear()
        return self._seen

    def visible(self, pose: Pose, opaque: Cells, reach: Reach) -> Cells:
        # Worked out at the board's centre, where the same few arrangements of walls keep recurring.
        board, (cell, heading) = self._board, pose
        away = cell - board.centre
        return shift(_spread(board, heading, reach, shift(opaque, -away) & board.cone(heading, *reach)), away)

    def lookouts(self, unseen: Cells, opaque: Cells, reach: Reach) -> Poses:
        """The poses with a clear way, first forward and then sideways, to an unseen cell in range."""
        board, clear = self._board, self._board.inside & ~opaque
        beside = []
        for aside in (1, board.size):
            cells = unseen
            for _ in range(reach.aside):
                cells |= (cells << aside | cells >> aside) & clear
            beside.append(cells)
        poses = []
        for heading, ahead in enumerate(board.steps):
            cells = beside[heading % 2]
            for _ in range(max(reach.ahead, 1)):
                cells |= shift(cells, -ahead) & clear
            poses.append(cells & clear)
        return poses


@lru_cache(maxsize=8192)
def _spread(board: Board, heading: int, reach: Reach, opaque: Cells) -> Cells:
    """Sight spreads from the centre, sideways and forward, through whatever is not opaque."""
    cone, ahead, aside = board.cone(heading, *reach), board.steps[heading], abs(board.steps[heading - 3])
    visible = lit = 1 << board.centre
    while lit:
        lit |= lit << aside | lit >> aside
        lit = (lit | shift(lit, ahead)) & cone & ~visible
        visible |= lit
        lit &= ~opaque
    return visible

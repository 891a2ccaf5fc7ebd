"""What a map has yet to show, and where to stand to see it."""

from aec.world.grid.board import Cells, Pose, Poses
from aec.world.grid.graph import WorldGraph
from aec.world.grid.sight import cones_of


class Frontier:
    """The unseen cells of a map as it is now. Where its lines are doubted, a cell is seen only by facing it."""

    def __init__(self, graph: WorldGraph) -> None:
        lines = graph.lines
        self._board, self._reach = graph.board, graph.physics.reach
        self._cones = cones_of(self._board, self._reach)
        self._from_afar = lines.trusted
        self._opaque = graph.all_walls | (graph.closed & lines.cells)
        self._known: Cells = graph.known
        if self._from_afar:
            corners = lines.columns & lines.rows
            self._known |= corners | graph.sight.seen(graph.all_walls, lines.cells, self._cones)
        self._unseen = self._board.inside & ~self._known

    def lookouts(self) -> Poses:
        """The poses with a clear way, first forward and then sideways, to an unseen cell in range."""
        board, reach = self._board, self._reach
        if not self._from_afar:
            return board.facing(self._unseen)
        clear = board.inside & ~self._opaque
        beside = []
        for aside in (1, board.size):
            cells = self._unseen
            for _ in range(reach.aside):
                cells |= (cells << aside | cells >> aside) & clear
            beside.append(cells)
        poses = []
        for heading, ahead in enumerate(board.steps):
            cells = beside[heading % 2]
            for _ in range(reach.ahead or 1):
                cells |= (cells >> ahead if ahead > 0 else cells << -ahead) & clear
            poses.append(cells & clear)
        return poses

    def novelty(self, pose: Pose) -> int:
        """How many cells not yet seen should come into view from this pose."""
        if self._from_afar:
            return (self._cones[pose[1]].visible(pose[0], self._opaque) & self._unseen).bit_count()
        return ~self._known >> self._board.cell_at(pose, 1, 0) & 1


def thresholds(graph: WorldGraph) -> Poses:
    """The poses that face a cell beside a closed door, where that cell was only ever presumed to be in view."""
    doors = graph.closed & graph.lines.cells
    return graph.board.facing(graph.board.around(doors) & graph.walkable & ~(graph.free | graph.occupied))

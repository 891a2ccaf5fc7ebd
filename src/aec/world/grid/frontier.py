"""What a map has yet to show, and where to stand to see it."""

from aec.world.grid.board import Pose, Poses, shift
from aec.world.grid.graph import WorldGraph
from aec.world.grid.sight import cones_of


class Frontier:
    """The unseen cells of a map as it is now. Where the map is doubted, only lines of sight show a cell."""

    def __init__(self, graph: WorldGraph) -> None:
        lines = graph.lines
        self._board, self._reach = graph.board, graph.physics.reach
        self._cones = cones_of(self._board, self._reach)
        self._doubted = graph.doubted
        doors = lines.cells if lines.extent else self._board.around(graph.walls)
        self._opaque = graph.all_walls | (graph.occupied if self._doubted else graph.closed & doors)
        known = graph.known | graph.unreported
        if not self._doubted:
            known |= (lines.columns & lines.rows) | graph.sight.seen(graph.all_walls, doors, self._cones)
        self._unseen = 0 if graph.physics.sees_all and not self._doubted else self._board.inside & ~known

    def viewpoints(self) -> Poses:
        """The poses with a clear way to an unseen cell in range: first forward and then sideways, or else straight."""
        board, reach = self._board, self._reach
        if self._doubted and reach.behind:
            return [board.around(self._unseen)] * 4
        if self._doubted and not reach.walls:
            return [self._unseen] * 4
        clear = board.inside & ~self._opaque
        beside = []
        for aside in (1, board.size):
            cells = self._unseen
            for _ in range(reach.aside):
                cells |= (cells << aside | cells >> aside) & clear
            beside.append(cells)
        poses = []
        for heading, ahead in enumerate(board.steps):
            cells = self._unseen if self._doubted else beside[heading % 2]
            for _ in range(reach.ahead or 1):
                cells |= shift(cells, -ahead) & clear
            poses.append((cells | beside[heading % 2]) & clear)
        if not reach.behind:
            return poses
        near = self._unseen
        for _ in range(reach.steps):
            near |= board.around(near) & clear
        return [(poses[0] | poses[1] | poses[2] | poses[3]) & near] * 4

    def novelty(self, pose: Pose) -> int:
        """How many cells not yet seen should come into view from this pose."""
        board, reach = self._board, self._reach
        cells = self._cones[pose[1]].visible(pose[0], self._opaque)
        if self._doubted and reach.behind:
            cells = board.around(1 << pose[0])
        elif self._doubted and not reach.walls:
            cells = 1 << pose[0]
        elif self._doubted:
            rays = board.rays(pose, reach.ahead, reach.aside, reach.aside)
            cells = board.around(board.flood(pose[0], rays & ~self._opaque)) & rays
        return (cells & self._unseen).bit_count()


def doorways(graph: WorldGraph) -> Poses:
    """The poses that face a cell beside a closed door, where that cell was only ever presumed to be in view."""
    doors = graph.closed & graph.lines.cells
    return graph.facing(graph.board.around(doors) & graph.walkable & ~(graph.free | graph.occupied))

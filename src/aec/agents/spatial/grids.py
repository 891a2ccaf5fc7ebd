"""The grid's parts, cast for the shared step."""

from aec.agents.parts import Parts
from aec.agents.spatial.episode import GridEpisode
from aec.agents.spatial.explorer import GridExplorer
from aec.agents.spatial.knowledge import GridMemory
from aec.agents.spatial.options import SpatialOptions
from aec.agents.spatial.values import CountedValues
from aec.agents.spatial.world import GridWorld
from aec.agents.step import Roles
from aec.core.protocols import Start
from aec.core.records import Percept
from aec.language.facts import Scene, UnreadableGridError


class Grids:
    """`roles`, and its world's `update`, raise UnreadableGridError where the mission or the text cannot be read."""

    def __init__(self, parts: Parts, options: SpatialOptions) -> None:
        self._parts, self._grid = parts, GridMemory(parts.memory, options)

    def reads(self, percept: Percept) -> bool:
        """Whether the text places things by offsets. With actions known to move on a grid, it may be an empty view."""
        grid, reader, text = self._grid, self._parts.reader, percept.text
        try:
            if reader.is_spatial(text):
                return True
            with grid.lock:
                snapshot = grid.snapshot()
                moves = grid.known(snapshot, snapshot.dynamics[0]).body.controls(percept.actions).moves
            return len(moves) > 1 and (not any(map(str.isdigit, text)) or reader.scene(text) != Scene())
        except UnreadableGridError:
            return False

    def roles(self, start: Start) -> Roles:
        with self._grid.lock:
            world = GridWorld(GridEpisode(self._grid, self._parts.reader, start), learning=start.learning)
        values = CountedValues(world)
        return Roles(world, values, values, GridExplorer(world, start.rng), world.commit, self._grid.lock)

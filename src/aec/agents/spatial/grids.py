"""The grid's parts, for the shared step."""

from aec.agents.parts import Parts
from aec.agents.spatial.episode import GridEpisode, task_of
from aec.agents.spatial.explorer import GridExplorer
from aec.agents.spatial.knowledge import GridMemory
from aec.agents.spatial.options import SpatialOptions
from aec.agents.spatial.tuning import CHANGE_RUN, GIVE_UP, PATIENCE
from aec.agents.spatial.values import CountedValues
from aec.agents.spatial.world import GridWorld
from aec.agents.step import Roles
from aec.core.protocols import Start
from aec.core.records import Percept
from aec.language.facts import Mission, Reader, Scene, UnreadableGridError


class _AnyMission:
    """A reader for which a mission that cannot be read asks for nothing. What wins it is learned."""

    def __init__(self, reader: Reader) -> None:
        self.is_spatial, self.scene, self._reader = reader.is_spatial, reader.scene, reader

    def mission(self, text: str) -> Mission:
        try:
            return self._reader.mission(text)
        except UnreadableGridError:
            return ()


class Grids:
    """`roles`, and its world's `update`, raise UnreadableGridError where the text makes no map, or a poor one."""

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
                moves = grid.known(snapshot, snapshot.dynamics[0]).motion_model.controls(percept.actions).moves
            return len(moves) > 1 and (not any(map(str.isdigit, text)) or reader.scene(text) != Scene())
        except UnreadableGridError:
            return False

    def roles(self, start: Start) -> Roles:
        with self._grid.lock:
            self._require_good_maps(start.percept)
            world = GridWorld(GridEpisode(self._grid, _AnyMission(self._parts.reader), start), learning=start.learning)
        values = CountedValues(world)
        return Roles(world, values, values, GridExplorer(world, start.rng), world.commit, self._grid.lock)

    def _require_good_maps(self, opening: Percept) -> None:
        """Where the text leaves out what matters, or moves slip, counting exact states does better than a map."""
        if self._grid.options.grid_without != "none":
            return  # An ablation is about the grid, however it does.
        snapshot = self._grid.snapshot()
        known = self._grid.known(snapshot, snapshot.dynamics[0])
        counts = known.map_results[task_of(opening)]
        won, failed = counts["won"], counts["failed"]
        poor = counts["unexplained"] >= CHANGE_RUN + won or failed >= PATIENCE * GIVE_UP * (1 + won)
        if poor and not known.motion_model.controls(opening.actions).turns:
            raise UnreadableGridError("A map of this text does not predict what happens.")

"""The map that an agent builds in one episode: its pose, the things, and the walls that make rooms."""

from itertools import product
from typing import Protocol

from aec.language.facts import Scene, Thing
from aec.world.grid.board import Cells, Pose, Poses, board_of
from aec.world.grid.item import Item, thing_of
from aec.world.grid.lines import Extent, WallLines
from aec.world.grid.projection import Projection
from aec.world.grid.sight import Sight
from aec.world.grid.view import FRONT, HERE, SIDES, Motion, Reach, View

FIRST_BOARD, LARGEST_BOARD = 64, 256
VIEWS_ACROSS = 8
"""A new map is at least this many times as wide as the view reaches."""
MOST_SLIP = 2
"""How many cells from where it should be an agent looks for itself."""


class Physics(Protocol):
    """What the map needs to know about things. The agent has to learn it."""

    straight_walls: bool
    all_round: bool
    sees_all: bool
    """Whether the first view has the whole map."""
    headless: bool
    """Whether the agent steps every way and never turns."""
    moving: set[Thing]
    slip_cost: float

    @property
    def reach(self) -> Reach: ...

    def passable(self, thing: Thing) -> bool: ...

    def set_in_wall(self, thing: Thing) -> bool: ...


def _carried(thing: Thing | None) -> Item | None:
    return Item(thing) if thing else None


class WorldGraph:
    def __init__(self, physics: Physics, view: View) -> None:
        self.physics = physics
        self.held = _carried(view.held)
        self.version = 0
        """Rises whenever something changes that a route may depend on."""
        self.board = board_of(FIRST_BOARD)
        self.restart(view)
        self.anchored = True
        """Whether `start` is still the pose that the episode began in."""

    def restart(self, view: View) -> None:
        """Give up the map, and begin a new one from this view."""
        while self.board.size < min(
            VIEWS_ACROSS * max(view.radius, self.physics.reach.ahead, self.physics.reach.aside), LARGEST_BOARD
        ):
            self.board = board_of(self.board.size * 2)
        self.pose = self.start = (self.board.centre, 0)
        self.anchored = False
        self.items: dict[int, Item] = {}
        self.occupied: Cells = 0
        self.free: Cells = 0
        self.walls: Cells = 0
        """The walls that the text has reported."""
        self.all_walls: Cells = 0
        """The walls, whether reported or inferred."""
        self.unreported: Cells = 0
        """The cells that stopped a step, though the text has nothing there."""
        self.unchecked: list[Pose] = []
        """Where steps should have led since a known thing was last seen, if unreported walls may have stopped them."""
        self.vanished: list[Item] = []
        self.doubted = not self.physics.straight_walls
        """Whether only what lies on a line of sight counts as seen."""
        self.lines = WallLines(self.board, Extent.CELL if self.doubted else Extent.MAP)
        self.sight = Sight()
        self._closed: Cells = 0
        self._closed_version = -1
        self.version += 1
        self._merge(Projection(self.board, self.pose, view, self.physics.reach))

    @property
    def faced(self) -> Item | None:
        return self.items.get(self.pose[0] + self.board.steps[self.pose[1]])

    @property
    def handled(self) -> tuple[tuple[int, int], ...]:
        """The offsets that an action may work on."""
        return (HERE, *SIDES) if self.physics.headless else (FRONT,)

    @property
    def at_hand(self) -> list[Item]:
        """The items that an action may work on."""
        if self.physics.headless:
            return [item for offset in self.handled if (item := self.at(offset))]
        return [faced] if (faced := self.faced) else []

    def at(self, offset: tuple[int, int]) -> Item | None:
        return self.items.get(self.board.cell_at(self.pose, *offset))

    def facing(self, cells: Cells) -> Poses:
        """The poses from which one of these cells is a step away, with no turn."""
        return [self.board.around(cells)] * 4 if self.physics.headless else self.board.facing(cells)

    def handling(self, cells: Cells) -> Poses:
        """The poses for acting on one of these cells. With no heading, that is on top of it if it can be entered."""
        if self.physics.headless:
            return [cells & ~self.closed | self.board.around(cells & self.closed)] * 4
        return self.board.facing(cells)

    @property
    def known(self) -> Cells:
        """The cells that the text has shown directly."""
        return self.free | self.occupied | self.walls

    @property
    def closed(self) -> Cells:
        """The things that cannot be walked through."""
        if self._closed_version != self.version:
            passable = self.physics.passable
            self._closed = sum([1 << cell for cell, item in self.items.items() if not passable(item.thing)])
            self._closed_version = self.version
        return self._closed

    @property
    def walkable(self) -> Cells:
        """Cells that are free, or may be: what has not been seen is taken to be floor."""
        return self.board.inside & ~(self.all_walls | self.closed)

    @property
    def known_items(self) -> list[Item]:
        """Those on the map, and the one that is held."""
        return [*self.items.values(), self.held] if self.held else list(self.items.values())

    def distance(self, item: Item) -> int:
        """The steps to an item if nothing were in the way."""
        return sum(map(abs, self.board.offset(self.pose, item.cell)))

    def after(self, motion: Motion) -> Pose:
        cell, heading = self.pose
        if motion.turn:
            return cell, (heading + motion.turn) % 4
        return self.board.cell_at(self.pose, motion.forward, motion.right), heading

    def towards(self, way: tuple[int, int]) -> Pose:
        """The agent's cell, with the heading of a step this way."""
        return self.pose[0], (self.pose[1] + SIDES.index(way)) % 4

    def placement(self, item: Item) -> bool | None:
        """True if the item plainly is set in a wall, False if it plainly is not, and None if that does not show."""
        moved = item is self.held or item.cell != item.origin
        if moved or not self.lines.possible_axes(item.cell, self.free, self.walls):
            return False
        return True if self.lines.is_reported(item.cell) else None

    def confirms(self, motion: Motion, view: View) -> bool:
        """If the map plainly shows that this motion led to this view, make the motion and add the view."""
        projection = self._projection_after(motion, view)
        if projection is None:
            return False
        agreed, clashed = self._agreement(projection)
        if clashed or not agreed:
            return False
        self.unchecked.clear()
        self._merge(projection)
        return True

    def see(self, motion: Motion, view: View, *, checked: bool = True) -> None:
        """Make a motion and add the view. If that contradicts the map, find the pose that it fits, or begin again."""
        expected = self._projection_after(motion, view)
        if expected is None:
            self.board = board_of(min(self.board.size * 2, LARGEST_BOARD))
            self.restart(view)
        elif projection := self._locate(self._undo_drift(expected) if self.unchecked else expected):
            self._merge(projection)
            self.unchecked += [self.towards(motion.way)] if motion.way and not checked else []
        else:
            self.restart(view)

    def change(self, offset: tuple[int, int], view: View, *, same_item: bool) -> None:
        """An action has changed what is at an offset, what is held, or both. Keep track of which item went where."""
        cell = self.board.cell_at(self.pose, *offset)
        taken, dropped, thing = self._lift(cell), self.held, view.scene.things.get(offset)
        if view.held != thing_of(dropped):
            self.held = taken if taken and taken.thing == view.held else _carried(view.held)
        if thing:
            if dropped and dropped is not self.held and dropped.thing == thing:
                item = dropped
            else:
                item = taken if taken and same_item else Item(thing, cell)
            item.thing = thing
            self._put(item, cell)
        self._infer_walls()

    def lift_moving(self) -> None:
        """Things that move are known only where they are seen."""
        for cell in [cell for cell, item in self.items.items() if item.thing in self.physics.moving]:
            self._lift(cell)

    def bar(self, way: tuple[int, int]) -> bool:
        """Something unreported stops a step. True if it is taken for the map's edge, as nothing known lies beyond."""
        board, side = self.board, self.towards(way)[1]
        cell = board.cell_at(self.pose, *way)
        is_edge = all(board.offset((cell, side), known)[0] < 0 for known in (*self.items, self.start[0]))
        self.unreported |= board.line(cell, side + 1) if is_edge else 1 << cell
        self._infer_walls()
        self.version += 1
        return is_edge

    def add_wall(self, pose: Pose) -> None:
        """A wall that the text does not report has stopped a step forward from this pose."""
        view = View(Scene(walls=frozenset({FRONT})))
        self._add_walls(Projection(self.board, pose, view, self.physics.reach))
        self._infer_lines()
        self._infer_walls()
        self.version += 1

    def doubt_walls(self) -> None:
        """End walls at their room's corners, or else infer none and look at every cell, which finds gaps slowly."""
        by_room = self.lines.extent == Extent.MAP
        self._limit_walls(Extent.ROOM if by_room else Extent.CELL)
        self.doubted, self.unreported = not by_room, 0
        self._infer_lines()
        self._infer_walls()

    def _limit_walls(self, extent: Extent) -> None:
        if extent:
            self.lines.extent = extent
        else:
            self.sight.reconsider(self.lines.cells)
            self.lines = WallLines(self.board, extent)
        self.version += 1

    def _projection_after(self, motion: Motion, view: View) -> Projection | None:
        """The view from where the motion leads, or None if that is too near the board's edge."""
        pose, reach = self.after(motion), self.physics.reach
        if self.board.fits(pose[0], max(view.radius, reach.ahead, reach.aside) + MOST_SLIP):
            return Projection(self.board, pose, view, reach)
        return None

    def _agreement(self, projection: Projection) -> tuple[int, int]:
        """How many of the projection's facts agree with the map, and how many clash."""
        agreed = clashed = new = 0
        for cell, thing in projection.things.items():
            if thing in self.physics.moving:
                continue
            if (item := self.items.get(cell)) is None:
                new |= 1 << cell
            elif item.thing == thing:
                agreed += 1
            else:
                clashed += 1
        agreed += (projection.walls & (self.walls | self.lines.cells)).bit_count()
        wrong = projection.walls & (self.free | self.occupied)
        # What the agent stood on may have been used up, or not have been mentioned.
        left = 1 << self.pose[0] if self.physics.all_round else 0
        wrong |= projection.clear & (self.walls | self.occupied & ~left)
        wrong |= (1 << projection.pose[0]) & self.walls
        if not self.physics.reach.walls and FRONT not in projection.view.things:
            wrong |= self.occupied & 1 << self.board.cell_at(projection.pose, *FRONT)
        if new:
            wrong |= new & (self.free & ~left | self.walls)
        return agreed, clashed + wrong.bit_count()

    def _undo_drift(self, expected: Projection) -> Projection:
        """A known thing shows which of the unchecked steps were never made. A wall stands before the first of them."""
        (here, heading), board, steps = expected.pose, self.board, self.unchecked
        seen = expected.things.items()
        drifts = {cell - item.cell for cell, thing in seen for item in self.items.values() if item.thing == thing}
        for drift in sorted(drifts, key=lambda drift: sum(map(abs, board.offset((here, 0), here + drift)))):
            lost = [max(board.offset((here - drift, way), here)[0], 0) for way in range(4)]
            made = [[cell for cell, along in steps if along == way] for way in range(4)]
            if any(count > len(cells) for count, cells in zip(lost, made, strict=True)):
                continue
            found = Projection(board, (here - drift, heading), expected.view, self.physics.reach)
            if drift:
                self.free &= ~sum({1 << cell for cell, _ in steps})
                self.sight = Sight()
                for way in filter(lost.__getitem__, range(4)):
                    self.add_wall((made[way][-lost[way]] - board.steps[way], way))
            self.unchecked = []
            return found
        return expected

    def _locate(self, expected: Projection) -> Projection | None:
        """The expected one if it fits, else the best from a pose nearby, else the first if it mostly fits."""
        agreed, clashed = self._agreement(expected)
        if not clashed:
            return expected
        self.version += 1
        best, most = expected if agreed > clashed else None, float(agreed)
        slips = range(-MOST_SLIP, MOST_SLIP + 1)
        for forward, right, turn in product(slips, slips, range(1 if self.physics.headless else 4)):
            pose = self.board.cell_at(expected.pose, forward, right), (expected.pose[1] + turn) % 4
            projection = Projection(self.board, pose, expected.view, self.physics.reach)
            agreed, clashed = self._agreement(projection)
            score = agreed - self.physics.slip_cost * (abs(forward) + abs(right) + bool(turn))
            if not clashed and score > most:
                best, most = projection, score
        return best

    def _merge(self, projection: Projection) -> None:
        self.pose, version, held = projection.pose, self.version, projection.view.held
        if projection.view.maps_walls and self.lines.extent:
            self._limit_walls(Extent.CELL)
        if held != thing_of(self.held):
            self.held = _carried(held)
            self.version += 1
        if newly_free := (projection.clear | 1 << self.pose[0]) & ~self.free:
            if newly_free & self.all_walls:
                self.version += 1
                self.walls &= ~newly_free
                if self.lines.extent == Extent.MAP:
                    self._limit_walls(Extent.ROOM)
            if vanished := projection.clear & self.occupied:
                self._lift_all(vanished)
            self.free |= newly_free & ~self.occupied
        for cell, thing in projection.things.items():
            item = self.items.get(cell)
            if item is None or item.thing != thing:
                self._put(Item(thing, cell), cell)
        if projection.walls & ~self.walls:
            self._add_walls(projection)
        if self.version != version:
            self._infer_lines()
            self._infer_walls()
        self.sight.look(self.pose, self.closed)

    def _add_walls(self, projection: Projection) -> None:
        pose, walls = projection.pose, projection.view.walls
        new_line = self.lines.extent and self.lines.report(pose, walls, in_doorway=pose[0] in self.items)
        if new_line or projection.walls & ~self.all_walls:
            self.version += 1
        if vanished := projection.walls & self.occupied:
            self._lift_all(vanished)
        if projection.view.maps_walls:
            self.sight.reconsider(projection.walls & ~self.walls)
        self.walls |= projection.walls
        self.free &= ~projection.walls

    def _infer_lines(self) -> None:
        if self.lines.extent:
            set_in_wall = self.physics.set_in_wall
            doors = [cell for cell, item in self.items.items() if set_in_wall(item.thing)]
            if changed := self.lines.infer(doors, self.free, self.walls, self.occupied):
                self.sight.reconsider(changed)

    def _infer_walls(self) -> None:
        self.all_walls = self.walls | self.unreported | (self.lines.cells & ~(self.free | self.occupied))

    def _put(self, item: Item, cell: int) -> None:
        item.cell, bit = cell, 1 << cell
        self.items[cell] = item
        self.occupied |= bit
        self.free &= ~bit
        self.walls &= ~bit
        self.version += 1

    def _lift(self, cell: int) -> Item | None:
        self.occupied &= ~(1 << cell)
        self.free |= 1 << cell
        self.version += 1
        return self.items.pop(cell, None)

    def _lift_all(self, cells: Cells) -> None:
        for cell in [cell for cell in self.items if cells >> cell & 1]:
            self.vanished.append(self.items[cell])
            self._lift(cell)

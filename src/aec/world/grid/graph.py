"""The map that an agent builds in one episode: its pose, the things, and the walls that make rooms."""

from typing import Protocol

from aec.language.facts import Thing
from aec.world.grid.board import Cells, Pose, Poses, board_of
from aec.world.grid.sight import Sight
from aec.world.grid.view import Motion, Reach, View

FIRST_BOARD, LARGEST_BOARD = 64, 256
SLIP = 2
"""How many cells from where it should be an agent looks for itself."""


class Physics(Protocol):
    """What the map needs to know about things. The agent has to learn it."""

    @property
    def reach(self) -> Reach: ...

    def passable(self, thing: Thing) -> bool: ...

    def set_in_wall(self, thing: Thing) -> bool: ...


class Item:
    """One particular thing, which stays itself when it is moved or changed. `origin` is where it was first seen."""

    __slots__ = ("cell", "origin", "thing")

    def __init__(self, thing: Thing, cell: int) -> None:
        self.thing, self.cell, self.origin = thing, cell, cell


class WorldGraph:
    def __init__(self, physics: Physics, view: View) -> None:
        self.physics = physics
        self.held = Item(view.held, 0) if view.held else None
        self.version = 0
        """Rises whenever something changes that a route may depend on."""
        self.board = board_of(FIRST_BOARD)
        self.restart(view)
        self.anchored = True
        """Whether `start` is still the pose that the episode began in."""

    def restart(self, view: View) -> None:
        """Give up the map, and begin a new one from this view."""
        while self.board.size < LARGEST_BOARD and self.board.size < 8 * max(*view.reach, *self.physics.reach):
            self.board = board_of(self.board.size * 2)
        self.pose = self.start = (self.board.centre, 0)
        self.anchored = False
        self.items: dict[int, Item] = {}
        self.occupied: Cells = 0
        self.free: Cells = 0
        self.walls: Cells = 0
        self.lines: list[Cells] = [0, 0]
        """The columns and the rows that walls are taken to run along."""
        self._reported: list[Cells] = [0, 0]
        self.sight = Sight(self.board)
        self.trusts_lines = True
        self._closed: Cells = 0
        self._closed_version = -1
        self.version += 1
        self._merge(view)

    @property
    def front(self) -> int:
        return self.pose[0] + self.board.steps[self.pose[1]]

    @property
    def faced(self) -> Item | None:
        return self.items.get(self.front)

    @property
    def masonry(self) -> Cells:
        """The walls, whether reported or inferred."""
        return (self.lines[0] | self.lines[1]) & ~(self.free | self.occupied) | self.walls

    @property
    def closed(self) -> Cells:
        """The things that cannot be walked through."""
        if self._closed_version != self.version:
            passable = self.physics.passable
            self._closed = sum(1 << cell for cell, item in self.items.items() if not passable(item.thing))
            self._closed_version = self.version
        return self._closed

    @property
    def walkable(self) -> Cells:
        """Cells that are free, or may be: what has not been seen is taken to be floor."""
        return self.board.inside & ~(self.masonry | self.closed)

    def move(self, motion: Motion) -> None:
        self.pose = (self.board.cell_at(self.pose, motion.forward, motion.right), (self.pose[1] + motion.turn) % 4)

    def change_front(self, view: View, *, same_item: bool) -> None:
        """An action has changed what is in front, what is held, or both. Keep track of which item went where."""
        taken, dropped, thing = self._lift(self.front), self.held, view.things.get((1, 0))
        if view.held != (dropped and dropped.thing):
            self.held = taken if taken and taken.thing == view.held else view.held and Item(view.held, 0)
        if thing:
            if dropped and dropped is not self.held and dropped.thing == thing:
                item = dropped
            else:
                item = taken if taken and same_item else Item(thing, self.front)
            item.thing = thing
            self._put(item, self.front)

    def see(self, view: View) -> None:
        """Add a view. If it contradicts the map, find the pose that it fits, or begin again."""
        if self.board.margin(self.pose[0]) <= max(*view.reach, *self.physics.reach, *view.hits) + SLIP + 1:
            self.board = board_of(min(self.board.size * 2, LARGEST_BOARD))
            self.restart(view)
        elif self._agreement(view, self.pose)[1] and not self._recover(view):
            self.restart(view)
        else:
            self._merge(view)

    def doubt_walls(self) -> None:
        """Stop inferring walls, and look at every cell directly. It is slow, but finds gaps in walls."""
        self.trusts_lines, self.lines, self._reported = False, [0, 0], [0, 0]
        self.version += 1

    def lookouts(self) -> Poses:
        """The poses from which something not yet seen should come into view."""
        known = self.free | self.occupied | self.walls
        if not self.trusts_lines:
            return self.board.facing(self.board.inside & ~known)
        return self.sight.lookouts(self._unseen(known), self._opaque(), self.physics.reach)

    def thresholds(self) -> Poses:
        """The poses that face a cell beside a closed door, where that cell was only ever presumed to be in view."""
        doors = self.closed & (self.lines[0] | self.lines[1])
        return self.board.facing(self.board.around(doors) & self.walkable & ~(self.free | self.occupied))

    def worth_a_look(self, pose: Pose) -> bool:
        known = self.free | self.occupied | self.walls
        if not self.trusts_lines:
            return not known >> self.board.cell_at(pose, 1, 0) & 1
        return bool(self.sight.visible(pose, self._opaque(), self.physics.reach) & self._unseen(known))

    def placement(self, item: Item) -> bool | None:
        """True if the item plainly is set in a wall, False if it plainly is not, and None if that does not show."""
        if item is self.held or item.cell != item.origin or all(self._floor_beside(item.cell, axis) for axis in (0, 1)):
            return False
        return True if (self._reported[0] | self._reported[1]) >> item.cell & 1 else None

    def in_first_room(self, cell: int) -> bool:
        """Whether no wall runs between this cell and where the episode began."""
        start, size = self.start[0], self.board.size
        across, down = cell % size - start % size, cell // size - start // size
        between_columns = self.board.ray(start, 1 if across > 0 else 3, max(abs(across) - 1, 0))
        between_rows = self.board.ray(start, 2 if down > 0 else 0, max(abs(down) - 1, 0))
        return not (between_columns & self.lines[0] or between_rows & self.lines[1])

    def _unseen(self, known: Cells) -> Cells:
        corners = self.lines[0] & self.lines[1]
        seen = self.sight.seen(self.masonry, self.lines[0] | self.lines[1], self.physics.reach)
        return self.board.inside & ~(seen | known | corners)

    def _opaque(self) -> Cells:
        return self.masonry | self.closed & (self.lines[0] | self.lines[1])

    def _agreement(self, view: View, pose: Pose) -> tuple[int, int]:
        """How many facts of the view agree with the map from this pose, and how many clash."""
        board, (here, heading) = self.board, pose
        ahead, aside = board.steps[heading], board.steps[heading - 3]
        agreed = clashed = new = walls = 0
        for (forward, right), thing in view.things.items():
            cell = here + forward * ahead + right * aside
            if item := self.items.get(cell):
                agreed += item.thing == thing
                clashed += item.thing != thing
            else:
                new |= 1 << cell
        for forward, right in view.walls:
            walls |= 1 << here + forward * ahead + right * aside
        agreed += (walls & (self.walls | self.lines[0] | self.lines[1])).bit_count()
        wrong = new & (self.free | self.walls) | walls & (self.free | self.occupied)
        wrong |= self._clear(view, pose) & (self.walls | self.occupied) | 1 << here & self.walls
        return agreed, clashed + wrong.bit_count()

    def _recover(self, view: View) -> bool:
        """Move to the nearest pose that the view fits. Failing that, stay if the view mostly fits here."""
        best, (agreed, clashed) = None, self._agreement(view, self.pose)
        offsets = [(forward, right) for forward in range(-SLIP, SLIP + 1) for right in range(-SLIP, SLIP + 1)]
        most = float(agreed)
        for forward, right in offsets:
            for turn in range(4):
                pose = (self.board.cell_at(self.pose, forward, right), (self.pose[1] + turn) % 4)
                agrees, clashes = self._agreement(view, pose)
                score = agrees - (abs(forward) + abs(right) + bool(turn)) / 2
                if not clashes and score > most:
                    best, most = pose, score
        self.version += 1
        self.pose = best or self.pose
        return best is not None or agreed > clashed

    def _clear(self, view: View, pose: Pose) -> Cells:
        ray, reach, (cell, heading) = self.board.ray, self.physics.reach, pose
        return (
            ray(cell, heading, view.clear(0, reach))
            | ray(cell, heading - 3, view.clear(1, reach))
            | ray(cell, heading - 1, view.clear(3, reach))
        )

    def _merge(self, view: View) -> None:
        board, (here, heading), version = self.board, self.pose, self.version
        ahead, aside = board.steps[heading], board.steps[heading - 3]
        if view.held != (self.held and self.held.thing):
            self.held = view.held and Item(view.held, 0)
            self.version += 1
        clear = self._clear(view, self.pose)
        if clear & self.occupied:
            for cell in [cell for cell in self.items if clear >> cell & 1]:
                self._lift(cell)
        self.version += bool(clear & self.masonry)
        self.free = (self.free | clear | 1 << here) & ~self.occupied
        self.walls &= ~clear
        for (forward, right), thing in view.things.items():
            cell = here + forward * ahead + right * aside
            item = self.items.get(cell)
            if item is None or item.thing != thing:
                self._put(Item(thing, cell), cell)
        for forward, right in view.walls:
            cell = here + forward * ahead + right * aside
            if not self.walls >> cell & 1:
                self._add_wall(cell, forward, right)
        if self.trusts_lines and self.version != version:
            self._infer_lines()
        self.sight.look(self.pose, self.closed)

    def _add_wall(self, cell: int, forward: int, right: int) -> None:
        self.version += not self.masonry >> cell & 1
        if cell in self.items:
            self._lift(cell)
        self.walls |= 1 << cell
        self.free &= ~(1 << cell)
        if self.trusts_lines and not (forward and right):
            towards = self.pose[1] + bool(right)
            # From a doorway the wall is seen end on. From anywhere else it is seen face on.
            end_on = self.pose[0] in self.items and abs(forward + right) == 1
            heading = towards if end_on else towards + 1
            line = self.board.line(cell, heading)
            self.version += bool(line & ~self._reported[heading % 2])
            self._reported[heading % 2] |= line

    def _infer_lines(self) -> None:
        """Walls run on where they were reported, and through a door once open floor rules out the other direction."""
        lines, reported = list(self._reported), self._reported[0] | self._reported[1]
        for cell, item in self.items.items():
            if self.physics.set_in_wall(item.thing) and not reported >> cell & 1:
                possible = [axis for axis in (0, 1) if not self._floor_beside(cell, axis)]
                if len(possible) == 1:
                    lines[possible[0]] |= self.board.line(cell, possible[0])
        if lines != self.lines:
            self.sight.reconsider(lines[0] ^ self.lines[0] | lines[1] ^ self.lines[1])
            self.lines = lines

    def _floor_beside(self, cell: int, axis: int) -> bool:
        """Whether open floor lies within two cells along the column (0) or the row (1), with no wall between."""
        step, solid = self.board.steps[axis], self.walls | self._reported[1 - axis]
        return any(
            self.free >> cell + way & 1 or (self.free >> cell + 2 * way & 1 and not solid >> cell + way & 1)
            for way in (step, -step)
        )

    def _put(self, item: Item, cell: int) -> None:
        item.cell = cell
        self.items[cell] = item
        self.occupied |= 1 << cell
        self.free &= ~(1 << cell)
        self.walls &= ~(1 << cell)
        self.version += 1

    def _lift(self, cell: int) -> Item | None:
        self.occupied &= ~(1 << cell)
        self.free |= 1 << cell
        self.version += 1
        return self.items.pop(cell, None)

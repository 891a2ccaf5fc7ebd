"""The map that an agent builds in one episode: its pose, the things, and the walls that make rooms."""

from collections.abc import Iterable
from itertools import product
from typing import Protocol

from aec.language.facts import Thing
from aec.world.grid.board import Cells, Pose, Poses, board_of
from aec.world.grid.glimpse import Glimpse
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


def thing_of(item: Item | None) -> Thing | None:
    return item.thing if item else None


def _carried(thing: Thing | None) -> Item | None:
    """A thing that turns up in the hands has no known origin."""
    return Item(thing, 0) if thing else None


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
        while self.board.size < LARGEST_BOARD and self.board.size < 8 * max(view.radius, *self.physics.reach):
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
        self._merge(Glimpse(self.board, self.pose, view, self.physics.reach))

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

    @property
    def known_items(self) -> list[Item]:
        """Those on the map, and the one that is held."""
        return [*self.items.values(), self.held] if self.held else list(self.items.values())

    def distance(self, item: Item) -> int:
        """The steps to an item if nothing were in the way."""
        return sum(map(abs, self.board.offset(self.pose, item.cell)))

    def after(self, motion: Motion) -> Pose:
        (cell, heading), (forward, right, turn), steps = self.pose, motion, self.board.steps
        return cell + forward * steps[heading] + right * steps[heading - 3], (heading + turn) % 4

    def confirms(self, motion: Motion, view: View) -> bool:
        """If the map plainly shows that this motion led to this view, make the motion and add the view."""
        pose = self.after(motion)
        if not self._has_room(pose, view):
            return False
        glimpse = Glimpse(self.board, pose, view, self.physics.reach)
        agreed, clashed = self._agreement(glimpse)
        if clashed or not agreed:
            return False
        self._merge(glimpse)
        return True

    def change_front(self, view: View, *, same_item: bool) -> None:
        """An action has changed what is in front, what is held, or both. Keep track of which item went where."""
        taken, dropped, thing = self._lift(self.front), self.held, view.things.get((1, 0))
        if view.held != thing_of(dropped):
            self.held = taken if taken and taken.thing == view.held else _carried(view.held)
        if thing:
            if dropped and dropped is not self.held and dropped.thing == thing:
                item = dropped
            else:
                item = taken if taken and same_item else Item(thing, self.front)
            item.thing = thing
            self._put(item, self.front)

    def see(self, motion: Motion, view: View) -> None:
        """Make a motion and add the view. If that contradicts the map, find the pose that it fits, or begin again."""
        pose = self.after(motion)
        if not self._has_room(pose, view):
            self.board = board_of(min(self.board.size * 2, LARGEST_BOARD))
            self.restart(view)
        elif glimpse := self._locate(pose, view):
            self._merge(glimpse)
        else:
            self.restart(view)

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

    def novelty(self, poses: Iterable[Pose]) -> list[int]:
        """How many cells not yet seen should come into view from each pose."""
        known = self.free | self.occupied | self.walls
        if not self.trusts_lines:
            return [~known >> self.board.cell_at(pose, 1, 0) & 1 for pose in poses]
        unseen, opaque, reach = self._unseen(known), self._opaque(), self.physics.reach
        return [(self.sight.visible(pose, opaque, reach) & unseen).bit_count() for pose in poses]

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

    def _has_room(self, pose: Pose, view: View) -> bool:
        return self.board.fits(pose[0], max(view.radius, *self.physics.reach) + SLIP)

    def _agreement(self, glimpse: Glimpse) -> tuple[int, int]:
        """How many of the glimpse's facts agree with the map, and how many clash."""
        agreed = clashed = new = 0
        for cell, thing in glimpse.things.items():
            if (item := self.items.get(cell)) is None:
                new |= 1 << cell
            elif item.thing == thing:
                agreed += 1
            else:
                clashed += 1
        walls, open_cells = glimpse.walls, self.free | self.occupied
        agreed += (walls & (self.walls | self.lines[0] | self.lines[1])).bit_count()
        wrong = walls & open_cells | glimpse.clear & (self.walls | self.occupied) | 1 << glimpse.pose[0] & self.walls
        if new:
            wrong |= new & (self.free | self.walls)
        return agreed, clashed + wrong.bit_count()

    def _locate(self, expected: Pose, view: View) -> Glimpse | None:
        """The view from the expected pose if it fits there, else from the best pose nearby, else if it mostly fits."""
        board, reach = self.board, self.physics.reach
        best = Glimpse(board, expected, view, reach)
        agreed, clashed = self._agreement(best)
        if not clashed:
            return best
        self.version += 1
        most, found = float(agreed), agreed > clashed
        for forward, right, turn in product(range(-SLIP, SLIP + 1), range(-SLIP, SLIP + 1), range(4)):
            glimpse = Glimpse(board, (board.cell_at(expected, forward, right), (expected[1] + turn) % 4), view, reach)
            agreed, clashed = self._agreement(glimpse)
            score = agreed - (abs(forward) + abs(right) + bool(turn)) / 2
            if not clashed and score > most:
                best, most, found = glimpse, score, True
        return best if found else None

    def _merge(self, glimpse: Glimpse) -> None:
        self.pose, version, clear, held = glimpse.pose, self.version, glimpse.clear, glimpse.view.held
        if held != thing_of(self.held):
            self.held = _carried(held)
            self.version += 1
        if newly_free := (clear | 1 << self.pose[0]) & ~self.free:
            self.version += bool(newly_free & self.masonry)
            for cell in [cell for cell in self.items if clear >> cell & 1] if clear & self.occupied else ():
                self._lift(cell)
            self.free |= newly_free & ~self.occupied
            self.walls &= ~newly_free
        for cell, thing in glimpse.things.items():
            item = self.items.get(cell)
            if item is None or item.thing != thing:
                self._put(Item(thing, cell), cell)
        if glimpse.walls & ~self.walls:
            self._add_walls(glimpse)
        if self.trusts_lines and self.version != version:
            self._infer_lines()
        self.sight.look(self.pose, self.closed)

    def _add_walls(self, glimpse: Glimpse) -> None:
        for forward, right in glimpse.view.walls if self.trusts_lines else ():
            if not (forward and right):
                # From a doorway the wall is seen end on. From anywhere else it is seen face on.
                end_on = self.pose[0] in self.items and abs(forward + right) == 1
                axis = (self.pose[1] + bool(right) + (not end_on)) % 2
                cell = self.board.cell_at(self.pose, forward, right)
                if not self._reported[axis] >> cell & 1:
                    self._reported[axis] |= self.board.line(cell, axis)
                    self.version += 1
        self.version += bool(glimpse.walls & ~self.masonry)
        for cell in [cell for cell in self.items if glimpse.walls >> cell & 1] if glimpse.walls & self.occupied else ():
            self._lift(cell)
        self.walls |= glimpse.walls
        self.free &= ~glimpse.walls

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

"""Walls are straight, so one cell of wall stands for a whole column or row."""

from collections.abc import Iterable
from enum import IntEnum

from aec.world.grid.board import Board, Cells, Pose

COLUMN, ROW = AXES = 0, 1
"""A heading runs along the axis `heading % 2`."""


class Extent(IntEnum):
    """How far a reported wall is taken to run."""

    CELL, ROOM, MAP = range(3)


class WallLines:
    """The columns and rows that walls are taken to run along."""

    def __init__(self, board: Board, extent: Extent) -> None:
        self._board, self.extent = board, extent
        self._reported: list[Cells] = [0, 0]
        self.columns: Cells = 0
        self.rows: Cells = 0
        self.cells: Cells = 0

    def report(self, pose: Pose, walls: Iterable[tuple[int, int]], *, in_doorway: bool) -> bool:
        """Note the line of each wall that lies straight ahead of a pose or beside it. True if one of them is new."""
        any_new = False
        for forward, right in walls:
            if not (forward and right):
                # From a doorway the wall is seen end on. From anywhere else it is seen face on.
                end_on = in_doorway and abs(forward + right) == 1
                line_of_sight = (pose[1] + 1 if right else pose[1]) % 2
                axis = line_of_sight if end_on else 1 - line_of_sight
                cell = self._board.cell_at(pose, forward, right)
                if not self._reported[axis] >> cell & 1:
                    self._reported[axis] |= self._board.line(cell, axis)
                    any_new = True
        return any_new

    def is_reported(self, cell: int) -> bool:
        return bool((self._reported[COLUMN] | self._reported[ROW]) >> cell & 1)

    def infer(self, doors: list[int], free: Cells, walls: Cells, occupied: Cells) -> Cells:
        """Walls run on where they were reported, and through a door once open floor rules out the other direction.

        Returns the cells of the lines that have come or gone.
        """
        lines, reported = self._reported.copy(), self._reported[COLUMN] | self._reported[ROW]
        for door in doors:
            if not reported >> door & 1:
                possible = self.possible_axes(door, free, walls)
                if len(possible) == 1:
                    lines[possible[0]] |= self._board.line(door, possible[0])
        if self.extent == Extent.ROOM:
            door_cells = sum(1 << door for door in doors)
            lines = self._around_rooms(free | occupied & ~door_cells, walls | door_cells)
            lines[ROW] |= door_cells & ~lines[COLUMN]
        changed = (lines[COLUMN] ^ self.columns) | (lines[ROW] ^ self.rows)
        if changed:
            self.columns, self.rows = lines
            self.cells = self.columns | self.rows
        return changed

    def possible_axes(self, cell: int, free: Cells, walls: Cells) -> list[int]:
        """The axes along which a wall might run through this cell."""
        return [axis for axis in AXES if not self._floor_beside(cell, axis, free, walls)]

    def separate(self, one: int, other: int) -> bool:
        """Whether a line runs between two cells."""
        size = self._board.size
        across, down = other % size - one % size, other // size - one // size
        between_columns = self._board.ray(one, 1 if across > 0 else 3, max(abs(across) - 1, 0))
        between_rows = self._board.ray(one, 2 if down > 0 else 0, max(abs(down) - 1, 0))
        return bool(between_columns & self.columns or between_rows & self.rows)

    def _around_rooms(self, floor: Cells, solid: Cells) -> list[Cells]:
        """Each stretch of connected floor has walls of its own, which end where they meet one another."""
        board, lines, left = self._board, [0, 0], floor
        within = board.inside & ~floor
        while left:
            room = board.flood(left.bit_length() - 1, floor)
            left &= ~room
            seeds = [(room << step | room >> step) & solid for step in (1, board.size)]
            longest = [board.extend(seeds[axis], axis, within) for axis in AXES]
            for axis in AXES:
                lines[axis] |= board.extend(seeds[axis], axis, within, longest[1 - axis])
        return lines

    def _floor_beside(self, cell: int, axis: int, free: Cells, walls: Cells) -> bool:
        """Whether open floor lies within two cells along the axis, with no wall between."""
        step, solid = self._board.steps[axis], walls | self._reported[1 - axis]
        for way in (step, -step):
            near, far = cell + way, cell + 2 * way
            if free >> near & 1 or (free >> far & 1 and not solid >> near & 1):
                return True
        return False

"""Sets of grid cells as the bits of one integer, so that a whole set moves or grows in one operation."""

from functools import cache

Cells = int
"""A set of cells. Cell `y * size + x` is the bit of that number."""

Pose = tuple[int, int]
"""A cell and a heading. Headings count quarter turns to the right from the one that the episode began with."""

Poses = list[Cells]
"""A set of poses: the cells for each of the four headings."""


def shift(cells: Cells, step: int) -> Cells:
    return cells << step if step >= 0 else cells >> -step


class Board:
    """A square of cells. Its outer ring is never entered, so a step sideways cannot wrap into the next row."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.steps = (-size, 1, size, -1)
        self.centre = size // 2 * (size + 1)
        self._row = (1 << size) - 1
        self._column = sum(1 << y * size for y in range(size))
        self.inside = sum((self._row >> 2) << (y * size + 1) for y in range(1, size - 1))
        self._rays = [
            [sum(1 << self.centre + n * step for n in range(1, length + 1)) for length in range(size // 2)]
            for step in self.steps
        ]

    def cell_at(self, pose: Pose, forward: int, right: int) -> int:
        cell, heading = pose
        return cell + forward * self.steps[heading] + right * self.steps[heading - 3]

    def offset(self, pose: Pose, cell: int) -> tuple[int, int]:
        """How far forward and to the right of `pose` a cell is."""
        (y, x), (own_y, own_x) = divmod(cell, self.size), divmod(pose[0], self.size)
        along = (own_y - y, x - own_x, y - own_y, own_x - x)
        return along[pose[1]], along[pose[1] - 3]

    def fits(self, cell: int, radius: int) -> bool:
        """Whether every cell this close to `cell` is inside."""
        y, x = divmod(cell, self.size)
        far = self.size - 1 - radius
        return radius < x < far and radius < y < far

    def line(self, cell: int, heading: int) -> Cells:
        """The whole row or column that runs through `cell` along `heading`."""
        x = cell % self.size
        return self._row << cell - x if heading % 2 else self._column << x

    def ray(self, cell: int, heading: int, length: int) -> Cells:
        """The next `length` cells along `heading`."""
        return shift(self._rays[heading][length], cell - self.centre)

    def rays(self, pose: Pose, ahead: int, right: int, left: int) -> Cells:
        """This many cells straight ahead, to the right and to the left."""
        (cell, heading), rays = pose, self._rays
        cells, step = rays[heading][ahead] | rays[heading - 3][right] | rays[heading - 1][left], cell - self.centre
        return cells << step if step >= 0 else cells >> -step

    def around(self, cells: Cells) -> Cells:
        """The cells that share a side with one of these."""
        return cells << 1 | cells >> 1 | cells << self.size | cells >> self.size

    def extend(self, cells: Cells, axis: int, within: Cells, stops: Cells = 0) -> Cells:
        """The cells, run on both ways along an axis as far as `within` goes, or up to and including one of `stops`."""
        step, edge = abs(self.steps[axis]), cells
        while edge := edge & ~stops:
            edge = (edge << step | edge >> step) & within & ~cells
            cells |= edge
        return cells

    def flood(self, cell: int, within: Cells) -> Cells:
        """What can be reached from `cell` without leaving `within`."""
        reached = edge = 1 << cell
        while edge:
            edge = self.around(edge) & within & ~reached
            reached |= edge
        return reached

    def facing(self, cells: Cells) -> Poses:
        """The poses that have one of these cells directly in front."""
        return [cells << self.size, cells >> 1, cells >> self.size, cells << 1]


board_of = cache(Board)

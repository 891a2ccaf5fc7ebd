"""A view laid onto the board from one pose, ready to be checked against a map and added to it."""

from aec.language.facts import Thing
from aec.world.grid.board import Board, Cells, Pose
from aec.world.grid.view import Reach, View


class Projection:
    __slots__ = ("clear", "pose", "things", "view", "walls")

    def __init__(self, board: Board, pose: Pose, view: View, reach: Reach) -> None:
        here, heading = self.pose = pose
        ahead, aside = board.steps[heading], board.steps[heading - 3]
        self.view = view
        self.things: dict[int, Thing] = {}
        for (forward, right), thing in view.things.items():
            self.things[here + forward * ahead + right * aside] = thing
        self.walls: Cells = 0
        for forward, right in view.walls:
            self.walls |= 1 << here + forward * ahead + right * aside
        front, right, _, left = view.hits
        if not reach.walls:
            self.clear = 0
        elif reach.behind:
            self.clear = sum(board.ray(here, (heading + side) % 4, view.clear(side, reach)) for side in range(4))
        else:
            self.clear = board.rays(
                pose,
                front - 1 if front else reach.ahead,
                right - 1 if right else reach.aside,
                left - 1 if left else reach.aside,
            )
        """The cells that are seen to be empty."""

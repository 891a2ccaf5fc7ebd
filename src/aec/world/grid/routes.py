"""Shortest routes over poses, by the motions that the agent has learned."""

from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct

from aec.world.grid.board import Board, Cells, Pose, Poses
from aec.world.grid.view import Motion

Moves = tuple[tuple[str, Motion], ...]
"""The actions that move the agent, each with its motion."""


class Route(Struct, frozen=True):
    """`poses` runs from the start to the end, and `actions[i]` leads from `poses[i]` to the next."""

    poses: list[Pose]
    actions: list[str]
    cost: int


def find_route(
    board: Board, start: Pose, goals: Poses, moves: Moves, walkable: Cells, penalties: Mapping[int, Cells] | None = None
) -> Route | None:
    """The cheapest way to any of the goal poses, by a breadth-first search that moves whole sets of cells at once.

    `penalties` maps an extra cost to the cells that have it. An agent that turns enters those only forwards.
    """
    edges, penalties = _edges(board, moves), penalties or {}
    gates = sum(penalties.values())
    walkable &= ~gates
    visited, arriving = [0, 0, 0, 0], [0, 0, 0, 0]
    arriving[start[1]] = 1 << start[0]
    layers: list[Poses] = []  # The poses that were first reached at each cost.
    delayed: dict[int, Poses] = {}
    while delayed or any(arriving):
        layers.append(layer := [0, 0, 0, 0])
        later = delayed.pop(len(layers), None) or [0, 0, 0, 0]
        for heading, turns, steps in edges:
            cells = arriving[heading]
            if not cells or not (cells := cells ^ (cells & visited[heading])):
                continue
            layer[heading] = cells
            if reached := cells & goals[heading]:
                return _trace(board, layers, (reached.bit_length() - 1, heading), moves, penalties)
            visited[heading] |= cells
            for turned in turns:
                later[turned] |= cells
            for step in steps:
                moved = cells << step if step > 0 else cells >> -step
                later[heading] |= moved & walkable
                if moved & gates and (step == board.steps[heading] or not turns):
                    for penalty, penalised in penalties.items():
                        if entered := moved & penalised:
                            delayed.setdefault(len(layers) + penalty, [0, 0, 0, 0])[heading] |= entered
        arriving = later
    return None


@lru_cache(maxsize=64)
def _edges(board: Board, moves: Moves) -> list[tuple[int, list[int], list[int]]]:
    """Each heading, with the headings that turns lead to from it, and the changes of cell that steps make."""
    return [
        (
            heading,
            [(heading + motion.turn) % 4 for _, motion in moves if motion.turn],
            [board.cell_at((0, heading), motion.forward, motion.right) for _, motion in moves if not motion.turn],
        )
        for heading in range(4)
    ]


def _trace(board: Board, layers: list[Poses], end: Pose, moves: Moves, penalties: Mapping[int, Cells]) -> Route:
    """Walk back from the end."""
    poses, actions, cost = [end], [], len(layers) - 1
    while cost:
        action, pose, cost = _move_into(board, layers, poses[-1], cost, moves, penalties)
        poses.append(pose)
        actions.append(action)
    return Route(poses[::-1], actions[::-1], len(layers) - 1)


def _move_into(
    board: Board, layers: list[Poses], pose: Pose, cost: int, moves: Moves, penalties: Mapping[int, Cells]
) -> tuple[str, Pose, int]:
    """The action that reached a pose at this cost, with the pose and the cost before it.

    Turns are tried first, which puts them late in the route and keeps the view ahead.
    """
    cell, heading = pose
    for action, motion in moves:
        if motion.turn and layers[cost - 1][(heading - motion.turn) % 4] >> cell & 1:
            return action, (cell, (heading - motion.turn) % 4), cost - 1
    penalty = next((extra for extra, penalised in penalties.items() if penalised >> cell & 1), 0) if penalties else 0
    for action, motion in moves:
        if not motion.turn and (motion.forward == 1 or not penalty or not any(other.turn for _, other in moves)):
            before = board.cell_at(pose, -motion.forward, -motion.right)
            if layers[cost - 1 - penalty][heading] >> before & 1:
                return action, (before, heading), cost - 1 - penalty
    raise AssertionError("Every pose in a layer was reached from an earlier one.")

"""Shortest routes over poses, by the motions that the agent has learned."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from aec.world.grid.board import Board, Cells, Pose, Poses
from aec.world.grid.view import Motion

Moves = tuple[tuple[str, Motion], ...]
"""The actions that move the agent, each with its motion."""


class Route(NamedTuple):
    """`poses` runs from the start to the end, and `actions[i]` leads from `poses[i]` to the next."""

    poses: list[Pose]
    actions: list[str]
    cost: int


def find_route(
    board: Board, start: Pose, goals: Poses, moves: Moves, walkable: Cells, tolls: Mapping[int, Cells] | None = None
) -> Route | None:
    """The cheapest way to any of the goal poses.

    `tolls` maps an extra cost to cells that are not walkable now, but can be made so by an agent that faces them.
    """
    turns, steps = _edges(board, moves)
    tolled = list(tolls.items()) if tolls else []
    unvisited = [-1, -1, -1, -1]
    layers: list[Poses] = []
    delayed: dict[int, Poses] = {}
    arriving = [0, 0, 0, 0]
    arriving[start[1]] = 1 << start[0]
    while delayed or any(arriving):
        cost, layer, later = len(layers), [0, 0, 0, 0], delayed.pop(len(layers) + 1, None) or [0, 0, 0, 0]
        layers.append(layer)
        for heading in range(4):
            if not (cells := arriving[heading] & unvisited[heading]):
                continue
            layer[heading] = cells
            if reached := cells & goals[heading]:
                return _trace(layers, (reached.bit_length() - 1, heading), turns, steps, tolled)
            unvisited[heading] ^= cells
            for _, turn in turns:
                later[(heading + turn) % 4] |= cells
            for _, step, forward in steps[heading]:
                moved = cells << step if step > 0 else cells >> -step
                later[heading] |= moved & walkable
                if forward:
                    for toll, gates in tolled:
                        if entered := moved & gates:
                            delayed.setdefault(cost + 1 + toll, [0, 0, 0, 0])[heading] |= entered
        arriving = later
    return None


Turns = list[tuple[str, int]]
Steps = list[list[tuple[str, int, bool]]]


@lru_cache(maxsize=64)
def _edges(board: Board, moves: Moves) -> tuple[Turns, Steps]:
    turns = [(action, motion.turn) for action, motion in moves if motion.turn]
    steps = [
        [
            (action, board.cell_at((0, heading), motion.forward, motion.right), motion.forward == 1)
            for action, motion in moves
            if not motion.turn
        ]
        for heading in range(4)
    ]
    return turns, steps


def _trace(layers: list[Poses], end: Pose, turns: Turns, steps: Steps, tolled: list[tuple[int, Cells]]) -> Route:
    """Walk back from the end. Turns are tried first, which puts them late in the route and keeps the view ahead."""
    poses, actions, cost = [end], [], len(layers) - 1
    while cost:
        cell, heading = poses[-1]
        for action, turn in turns:  # noqa: B007 - the action outlives the loop
            if layers[cost - 1][(heading - turn) % 4] >> cell & 1:
                poses.append((cell, (heading - turn) % 4))
                break
        else:
            toll = next((toll for toll, gates in tolled if gates >> cell & 1), 0) if tolled else 0
            cost -= toll
            for action, step, forward in steps[heading]:  # noqa: B007
                if (forward or not toll) and layers[cost - 1][heading] >> cell - step & 1:
                    poses.append((cell - step, heading))
                    break
        actions.append(action)
        cost -= 1
    return Route(poses[::-1], actions[::-1], len(layers) - 1)

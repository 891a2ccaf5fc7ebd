"""A minigrid level as a `Picture`."""

from itertools import product

from minigrid.core.world_object import WorldObj
from minigrid.minigrid_env import MiniGridEnv

from aec.envs.babyai.narrator import DOOR_STATES, VIEW
from aec.envs.picture import Picture, Piece


def draw(level: MiniGridEnv) -> Picture:
    _, visible = level.gen_obs_grid()
    rows, pieces = [["."] * level.width for _ in range(level.height)], []
    for x, y in product(range(level.width), range(level.height)):
        cell = level.grid.get(x, y)
        if cell and cell.type == "wall":
            rows[y][x] = "#"
        elif cell:
            pieces.append(_piece(cell, x, y))
    for across, down in zip(*visible.nonzero(), strict=True):
        x, y = level.agent_pos + level.dir_vec * (VIEW - 1 - down) + level.right_vec * (across - VIEW // 2)
        if 0 <= x < level.width and 0 <= y < level.height and rows[y][x] == ".":
            rows[y][x] = "+"
    x, y = map(int, level.agent_pos)
    carried = _piece(level.carrying, x, y) if level.carrying else None
    return Picture(tuple(map("".join, rows)), tuple(pieces), (x, y), int(level.agent_dir), carried)


def _piece(cell: WorldObj, x: int, y: int) -> Piece:
    return Piece(x, y, cell.type, cell.color, DOOR_STATES[cell.encode()[2]] if cell.type == "door" else "")

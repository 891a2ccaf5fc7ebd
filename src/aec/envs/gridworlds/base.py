"""What the gridworlds share: a square of cells, four moves, and three ways to tell it."""

from itertools import product
from typing import Any

import gymnasium

from aec.core.contract import Observation, observation_space
from aec.core.errors import require_count, unknown

Cell = tuple[int, int]
"""A row and a column."""

STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1))
COMPASS, SCREEN = ("north", "south", "west", "east"), ("up", "down", "left", "right")
WORDINGS = {"compass": COMPASS, "screen": SCREEN, "coordinates": SCREEN}


class Gridworld(gymnasium.Env[Any, Any]):
    """The text has the things within `view` cells, or all of them. Only such a local view has the edge."""

    mission: str
    size = 8
    other_actions: tuple[str, ...] = ()

    def __init__(
        self, wording: str = "compass", view: int | None = None, max_steps: int = 200, *, walls: bool = True
    ) -> None:
        if wording not in WORDINGS:
            raise unknown("wording", str(wording), WORDINGS)
        require_count("max_steps", max_steps)
        if view is not None:
            require_count("view", view)
        self.wording, self.view, self.max_steps = wording, view or self.size, max_steps
        self.local, self.walls = view is not None, walls
        self.actions = (*(f"go {way}" for way in WORDINGS[wording]), *self.other_actions)
        self.observation_space, self.action_space = observation_space(), gymnasium.spaces.Discrete(len(self.actions))
        self.cells: list[Cell] = list(product(range(self.size), range(self.size)))

    def lay_out(self) -> None:
        """Fill `things`, and set `position`."""
        raise NotImplementedError

    def play(self, action: int) -> tuple[float, bool | None]:
        """The reward, and whether the episode is won, or None if it goes on."""
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.things: dict[Cell, str] = {}
        self.position, self.held, self.steps = (0, 0), "", 0
        self.lay_out()
        return self._observation(), {"actions": list(self.actions)}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        index = self.actions.index(action) if action in self.actions else action
        if isinstance(index, str) or not self.action_space.contains(index):
            raise unknown("action", str(action), self.actions)
        reward, won = self.play(int(index))
        self.steps += 1
        info = {"actions": list(self.actions), "success": bool(won)}
        return self._observation(), float(reward), won is not None, won is None and self.steps >= self.max_steps, info

    def beside(self, cell: Cell, way: int) -> Cell:
        """The next cell, or the same one at the edge."""
        row, column = cell[0] + STEPS[way][0], cell[1] + STEPS[way][1]
        return (row, column) if 0 <= row < self.size and 0 <= column < self.size else cell

    def scatter(self, names: list[str], cells: list[Cell]) -> list[Cell]:
        """Put things on free cells among these. An empty name stands for the agent."""
        free = [cell for cell in cells if cell not in self.things and cell != self.position]
        chosen = [free[index] for index in self.np_random.permutation(len(free))[: len(names)]]
        for name, cell in zip(names, chosen, strict=True):
            if name:
                self.things[cell] = name
            else:
                self.position = cell
        return chosen

    def _observation(self) -> Observation:
        here = self.position
        lines = [f"You are at row {here[0]}, column {here[1]}."] * (self.wording == "coordinates")
        lines += [f"You carry a {self.held}."] * bool(self.held)
        for (row, column), name in sorted(self.things.items()):
            down, right = row - here[0], column - here[1]
            if max(abs(down), abs(right)) <= self.view and (self.walls or name != "wall"):
                ways = WORDINGS[self.wording]
                legs = [(down, ways[down > 0]), (right, ways[2 + (right > 0)])]
                where = " and ".join(f"{abs(cells)} {way}" for cells, way in legs if cells) or "here"
                where = f"at row {row}, column {column}" if self.wording == "coordinates" else where
                lines.append(f"There is a {name} {where}.")
        for way, name in enumerate(WORDINGS[self.wording]) if self.local else ():
            cells = self.size - here[way // 2] if way % 2 else here[way // 2] + 1
            if cells <= self.view and self.wording != "coordinates":
                lines.append(f"The edge is {cells} {name}.")
        return {"mission": self.mission, "text": "\n".join(lines)}

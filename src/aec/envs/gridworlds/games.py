"""Each game needs one thing of an agent: hazards, costs, things that move, a chain of steps, or a cue."""

from gymnasium.envs.toy_text.frozen_lake import generate_random_map

from aec.envs.gridworlds.base import STEPS, Cell, Gridworld


def _distance(one: Cell, other: Cell) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


class RandomLake(Gridworld):
    """FrozenLake on the maps of Gymnasium's `generate_random_map`, with its rewards, and not slippery."""

    mission = "Cross the frozen lake to the goal without falling into a hole."

    def lay_out(self) -> None:
        rows = generate_random_map(self.size, seed=int(self.np_random.integers(2**31)))
        names = {"H": "hole", "G": "goal"}
        self.things = {(row, column): names[mark] for row, column in self.cells if (mark := rows[row][column]) in names}

    def play(self, action: int) -> tuple[float, bool | None]:
        self.position = self.beside(self.position, action)
        won = {"hole": False, "goal": True}.get(self.things.get(self.position, ""))
        return bool(won), won


class Swamp(Gridworld):
    """A step costs 1, and a step into a bog 10. A coin pays 15, and the camp 20."""

    mission = "Reach the camp."

    def lay_out(self) -> None:
        self.scatter(["", "camp", "coin", "coin", *["bog"] * 18], self.cells)

    def play(self, action: int) -> tuple[float, bool | None]:
        before, self.position = self.position, self.beside(self.position, action)
        thing = self.things.get(self.position, "") if self.position != before else ""
        if thing == "coin":
            del self.things[self.position]
        return {"bog": -10, "coin": 15, "camp": 20}.get(thing, -1), thing == "camp" or None


class Scree(Gridworld):
    """Steps are free, and the flag pays 10. A scree slope costs 3."""

    mission = "Get to the flag."

    def lay_out(self) -> None:
        self.scatter(["flag"], [cell for cell in self.cells if cell[0] == self.size - 1])
        self.scatter(["scree slope"] * 24, self.cells)

    def play(self, action: int) -> tuple[float, bool | None]:
        before, self.position = self.position, self.beside(self.position, action)
        thing = self.things.get(self.position, "") if self.position != before else ""
        return {"scree slope": -3, "flag": 10}.get(thing, 0), thing == "flag" or None


class Patrol(Gridworld):
    """After each move, four guards step at random. Meeting one loses."""

    mission = "Get to the exit, and do not get caught by a guard."

    def lay_out(self) -> None:
        self.scatter([""], [cell for cell in self.cells if cell[1] == 0])
        self.scatter(["exit"], [cell for cell in self.cells if cell[1] == self.size - 1])
        self.scatter(["guard"] * 4, [cell for cell in self.cells if 2 < cell[1] < self.size - 1])

    def play(self, action: int) -> tuple[float, bool | None]:
        self.position = self.beside(self.position, action)
        for cell in [cell for cell, name in self.things.items() if name == "guard" and cell != self.position]:
            if (to := self.beside(cell, int(self.np_random.integers(len(STEPS))))) not in self.things:
                self.things[to] = self.things.pop(cell)
        won = {"guard": False, "exit": True}.get(self.things.get(self.position, ""))
        return bool(won), won


class Vault(Gridworld):
    """Stand on the key and take it, stand by the gate and use it, stand on the gem and take that. Only the end pays."""

    mission = "Get the gem."
    other_actions = ("take", "use")

    def lay_out(self) -> None:
        column = int(self.np_random.integers(2, self.size - 2))
        line = [cell for cell in self.cells if cell[1] == column]
        self.scatter(["locked gate", *["wall"] * (self.size - 1)], line)
        self.scatter(["", "key"], [cell for cell in self.cells if cell[1] < column])
        self.scatter(["gem"], [cell for cell in self.cells if cell[1] > column])

    def play(self, action: int) -> tuple[float, bool | None]:
        if action < len(STEPS):
            if self.things.get(to := self.beside(self.position, action)) not in ("wall", "locked gate"):
                self.position = to
        elif self.actions[action] == "take":
            if self.things.get(self.position) in ("key", "gem"):
                self.held = self.things.pop(self.position)
        elif self.held == "key":
            for cell, name in self.things.items():
                if name == "locked gate" and _distance(cell, self.position) == 1:
                    self.things[cell], self.held = "open gate", ""
        return self.held == "gem", self.held == "gem" or None


class Signpost(Gridworld):
    """The tent that wins has the colour of a sign on the other side of the map. The other tent loses."""

    mission = "Find where to sleep."

    def __init__(self, wording: str = "compass", view: int | None = 2, max_steps: int = 200) -> None:
        super().__init__(wording, view, max_steps)

    def lay_out(self) -> None:
        self.colour, other = self.np_random.permutation(["red", "blue", "green", "white"])[:2]
        self.scatter(["", f"{self.colour} sign"], [cell for cell in self.cells if cell[1] < 2])
        self.scatter(
            [f"{self.colour} tent", f"{other} tent"], [cell for cell in self.cells if cell[1] == self.size - 1]
        )

    def play(self, action: int) -> tuple[float, bool | None]:
        self.position = self.beside(self.position, action)
        colour, _, kind = self.things.get(self.position, "").partition(" ")
        won = colour == self.colour if kind == "tent" else None
        return bool(won), won

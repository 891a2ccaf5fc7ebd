"""What the adventures share: their spaces, their folds and the layout of their text."""

import string
from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium import spaces

from aec.core.contract import Observation, observation_space
from aec.core.errors import InputError, require_count, unknown


class Adventure(gymnasium.Env[Any, str]):
    """Without a `fold`, even seeds play the train fold and odd seeds the test fold, as aec trains and evaluates."""

    def __init__(self, fold: str | None, folds: Sequence[str], max_steps: int) -> None:
        if fold is not None and fold not in folds:
            raise unknown("fold", fold, folds)
        require_count("max_steps", max_steps)
        self.fold, self.max_steps = fold, max_steps
        self.steps, self.drawn = 0, ("", 0)
        self.observation_space = observation_space()
        self.action_space = spaces.Text(200, charset=string.printable)

    def draw(self, seed: int | None) -> tuple[str, int]:
        """Begin an episode. Returns its fold, and a number that picks one of that fold's games."""
        super().reset(seed=seed)
        self.steps = 0
        if seed is None:
            seed = 2 * int(self.np_random.integers(2**30))
        self.drawn = self.fold or ("test" if seed % 2 else "train"), seed // 2
        return self.drawn

    def require_training(self) -> None:
        """An expert plays nothing that an agent is tuned or scored on."""
        if (fold := self.drawn[0]) != "train":
            raise InputError(f"The expert plays only the train fold, not {fold!r}. Leave out --env-arg fold.")


def observation(mission: str, reply: str, room: str, inventory: str) -> Observation:
    """The game's reply, then the room and the inventory. A reply that only repeats one of those is left out."""
    reply, room, inventory = reply.strip(), room.strip(), inventory.strip()
    parts = ["" if reply == inventory else reply.removesuffix(room).strip(), room, inventory]
    return {"mission": mission, "text": "\n\n".join(filter(None, parts))}


def one_command(action: object) -> str:
    """An interpreter keeps what follows a line break, or a backslash that stands for one, and runs it a step late."""
    command = str(action).strip()
    if not command.isprintable() or "\\" in command:
        raise InputError(f"A command must be one line, with no control character or backslash, not {command[:80]!r}.")
    return command

"""Gymnasium's own games, with each observation put into words. Dynamics and rewards are untouched."""

from typing import Any

import gymnasium
from gymnasium.envs import toy_text

from aec.core.contract import Observation, observation_space
from aec.core.errors import InputError, require_count, unknown


class Classic(gymnasium.Env[Any, Any]):
    """`actions` are in the order of the game's own indices. `step` takes a name or an index."""

    mission: str
    actions: tuple[str, ...]

    def __init__(self, game: Any, max_steps: int) -> None:
        require_count("max_steps", max_steps)
        self.game, self.max_steps = game, max_steps
        self.steps = 0
        self.observation_space, self.action_space = observation_space(), game.action_space

    def describe(self, state: Any) -> str:
        raise NotImplementedError

    def won(self, reward: float) -> bool:
        """Whether a game that ended with this reward is a success."""
        return reward > 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.game.np_random, self.steps = self.np_random, 0
        state, _ = self.game.reset()
        return {"mission": self.mission, "text": self.describe(state)}, {"actions": list(self.actions)}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        index = self.actions.index(action) if action in self.actions else action
        if isinstance(index, str) or not self.action_space.contains(index):
            raise unknown("action", str(action), self.actions)
        state, reward, over, _, _ = self.game.step(int(index))
        self.steps += 1
        info = {"actions": list(self.actions), "success": bool(over and self.won(reward))}
        observation = {"mission": self.mission, "text": self.describe(state)}
        return observation, float(reward), bool(over), not over and self.steps >= self.max_steps, info


class FrozenLake(Classic):
    mission = "Cross the frozen lake to the goal without falling into a hole."
    actions = ("go west", "go south", "go east", "go north")

    def __init__(self, slippery: bool = False, wording: str = "coordinates", max_steps: int = 100) -> None:
        if slippery not in (True, False):
            raise InputError(f"slippery must be true or false, not {slippery!r}.")
        if wording not in (wordings := ("coordinates", "compass")):
            raise unknown("wording", str(wording), wordings)
        super().__init__(toy_text.FrozenLakeEnv(is_slippery=slippery), max_steps)
        self.wording = wording

    def describe(self, state: int) -> str:
        row, column = divmod(state, self.game.ncol)
        if self.wording == "coordinates":
            return f"You are at row {row}, column {column}."
        offsets = {"south": self.game.nrow - 1 - row, "east": self.game.ncol - 1 - column}
        way = " and ".join(f"{distance} {direction}" for direction, distance in offsets.items() if distance)
        return f"The goal is {way or 'here'}."


class CliffWalking(Classic):
    mission = "Walk to the goal without stepping off the cliff."
    actions = ("go north", "go east", "go south", "go west")

    def __init__(self, max_steps: int = 200) -> None:
        super().__init__(toy_text.CliffWalkingEnv(), max_steps)

    def describe(self, state: int) -> str:
        row, column = divmod(state, self.game.shape[1])
        return f"You are at row {row}, column {column}."

    def won(self, reward: float) -> bool:
        return True  # Only the goal ends this game, and every step costs.


class Taxi(Classic):
    mission = "Pick up the passenger, and drop them off at their destination."
    actions = ("go south", "go north", "go east", "go west", "pick up", "drop off")
    stands = ("red", "green", "yellow", "blue")

    def __init__(self, max_steps: int = 200) -> None:
        super().__init__(toy_text.TaxiEnv(), max_steps)

    def describe(self, state: int) -> str:
        row, column, passenger, destination = self.game.decode(state)
        where = f"at the {self.stands[passenger]} stand" if passenger < len(self.stands) else "in the taxi"
        return (
            f"The taxi is at row {row}, column {column}. The passenger is {where}. "
            f"The destination is the {self.stands[destination]} stand."
        )


class Blackjack(Classic):
    mission = "Beat the dealer's hand without going over 21."
    actions = ("stick", "hit")

    def __init__(self, max_steps: int = 100) -> None:
        super().__init__(toy_text.BlackjackEnv(sab=True), max_steps)

    def describe(self, state: tuple[int, int, int]) -> str:
        total, shown, ace = state
        card = "an ace" if shown == 1 else shown
        return f"Your hand totals {total}, with {'a' if ace else 'no'} usable ace. The dealer shows {card}."

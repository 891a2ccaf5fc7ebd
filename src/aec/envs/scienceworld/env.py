"""ScienceWorld as an environment, with its splits kept apart."""

from random import Random
from typing import Any

from aec.core.contract import Observation
from aec.core.errors import require_count, unknown
from aec.envs.adventures.base import Adventure, observation, one_command
from aec.envs.scienceworld.engine import TASKS, Engine

FOLDS = ("train", "dev", "test")


class ScienceWorldEnv(Adventure):
    """Without a `task`, episodes take the 30 in turn. `variations` keeps only so many of each in a fold.

    An episode's return is its score, from 0 to 1. A fatal action ends it with the score that it had before.
    """

    enumerated = True

    def __init__(
        self,
        task: str | None = None,
        variations: int | None = None,
        fold: str | None = None,
        max_steps: int = 100,
        easy: bool = True,
    ) -> None:
        super().__init__(fold, FOLDS, max_steps)
        if task is not None and task not in TASKS:
            raise unknown("task", task, TASKS)
        if variations is not None:
            require_count("variations", variations)
        self.tasks, self._most, self._setting = [task] if task else TASKS, variations, "easy" if easy else ""
        self._variations: dict[tuple[str, str], list[int]] = {}
        self._score = 0.0
        self.engine = Engine()

    def variations(self, task: str, fold: str) -> list[int]:
        """Neighbours are much alike, so training has them shuffled. Published scores are on a fold's first few."""
        if (task, fold) not in self._variations:
            self.engine.call("load", task, 0, self._setting, False)
            found = self.engine.numbers(f"getVariations{fold.title()}")
            self._variations[task, fold] = Random(0).sample(found, len(found)) if fold == "train" else found
        return self._variations[task, fold][: self._most]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        fold, number = self.draw(seed)
        turn, at = divmod(number, len(self.tasks))
        variations = self.variations(self.tasks[at], fold)
        self._game = self.tasks[at], variations[turn % len(variations)]
        self._limit = self.max_steps
        return self._shown(self._load(gold_path=False))

    def step(self, action: str) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        reply, before = self.engine.call("step", one_command(action)), self._score
        score = round(self.engine.call("getScore"), 2)
        self._score, self.steps = before if score < 0 else score, self.steps + 1
        over = score < 0 or self.engine.call("getCompleted")
        shown, info = self._shown(reply)
        return shown, round(self._score - before, 2), over, not over and self.steps >= self._limit, info

    def expert(self) -> list[str]:
        """The gold path, which may be longer than `max_steps`."""
        self.require_training()
        self._load(gold_path=True)
        path = self.engine.strings("getGoldActionSequence")
        self._limit = len(path)
        return path

    def close(self) -> None:
        self.engine.close()

    def _load(self, *, gold_path: bool) -> str:
        self.engine.call("load", *self._game, self._setting, gold_path)
        self._mission, self._score = self.engine.call("getTaskDescription"), 0.0
        return self.engine.call("step", "look around")  # As the package's own reset does.

    def _shown(self, reply: str) -> tuple[Observation, dict[str, Any]]:
        room, inventory = self.engine.call("freeActionLook"), self.engine.call("freeActionInventory")
        actions = sorted(set(self.engine.strings("getValidActionObjectCombinations")))
        task, variation = self._game
        info = {"actions": actions, "success": self._score >= 1, "task": task, "variation": variation}
        return observation(self._mission, reply, room, inventory), info

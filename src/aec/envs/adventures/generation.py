"""Making TextWorld games with the settings of the BALROG benchmark, and keeping them in the cache folder."""

from copy import copy
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import textworld.challenges
from textworld.generator import GameOptions, QuestGenerationError, compile_game
from textworld.generator.chaining import ChainingOptions

from aec.core.settings import cache_folder

FOLDS = ("train", "test")
SETTINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "coin": ("tw-coin_collector", {"level": 220}),
    "treasure": ("tw-treasure_hunter", {"level": 30}),
    "cooking": (
        "tw-cooking",
        {"recipe": 5, "take": 5, "go": 12, "open": True, "cook": True, "cut": True, "drop": False},
    ),
}
MAP_FACTS = {"north_of", "south_of", "east_of", "west_of", "link"}
SEARCH_STEPS = 100


class _GaveUp(Exception):
    pass


class _QuickSearch(ChainingOptions):
    """The stock search for a quest can take minutes, mostly in checking the map again at each of its steps.

    This one leaves the map as it was generated, so need not check it, and gives up early on a hard seed.
    """

    steps = 0

    @property
    def logic(self) -> Any:
        logic = copy(super().logic)
        logic.constraints = {
            name: rule
            for name, rule in logic.constraints.items()
            if any(condition.name not in {*MAP_FACTS, "free"} for condition in rule.preconditions)
        }
        return logic

    def check_action(self, state: Any, action: Any) -> bool:
        return all(state.is_fact(fact) for fact in action.preconditions if fact.name in MAP_FACTS)

    def get_rules(self, depth: int) -> Any:
        self.steps += 1
        if self.steps > SEARCH_STEPS:
            raise _GaveUp
        return super().get_rules(depth)


def generated(challenge: str, fold: str, number: int) -> Path:
    """The file of a fold's `number`-th game. Making it takes some seconds, once."""
    folder = cache_folder() / f"textworld-{textworld.__version__}"
    path = folder / f"{challenge}-{fold}-{number}.z8"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            options = GameOptions()
            options.path = str(Path(scratch) / "game.z8")
            story = Path(compile_game(_game(challenge, fold, number), options))
            story.with_suffix(".json").replace(path.with_suffix(".json"))
            story.replace(path)
    return path


def _game(challenge: str, fold: str, number: int) -> Any:
    name, settings = SETTINGS[challenge]
    make = textworld.challenges.CHALLENGES[name][1]
    attempts = count()
    while True:
        options = GameOptions()
        options.chaining = _QuickSearch()
        options.seeds = seed = (number * 1000 + next(attempts)) * len(FOLDS) + FOLDS.index(fold)
        try:
            game = make({**settings, "split": fold, "recipe_seed": seed}, options)
        except (_GaveUp, QuestGenerationError):
            continue
        if challenge != "cooking":
            # The stock objective lists every move of the solution.
            last_command = game.metadata["walkthrough"][-1]
            game.objective = f"Find the {last_command.removeprefix('take ').split(' from ')[0]}, and take it."
        return game

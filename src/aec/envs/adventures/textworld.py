"""TextWorld's games: generated ones, and the user's own."""

import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from aec.core.contract import Observation
from aec.core.errors import InputError, needs_extra, require_count, unknown
from aec.envs.adventures.base import Adventure, observation, one_command

with needs_extra("adventures", "TextWorld"):
    import textworld

    from aec.envs.adventures.generation import FOLDS, SETTINGS, generated

WANTED = ("admissible_commands", "description", "inventory", "objective", "won", "lost", "max_score")
OPEN_GAMES = 25
PROMPT = re.compile(r"\n>[^\n]*\Z")
"""The last line of a reply: the prompt, and a status bar that counts moves."""


class TextWorldEnv(Adventure):
    """Rewards are shares of the highest score, so an episode's return is its score from 0 to 1."""

    def __init__(
        self, game_file: Callable[[str, int], Path], fold: str | None, max_steps: int, mission: str | None = None
    ) -> None:
        super().__init__(fold, FOLDS, max_steps)
        self._game_file, self._mission = game_file, mission
        self._games: dict[Path, Any] = {}
        self._game: Any = None
        self._score = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        path = self._game_file(*self.draw(seed))
        if path not in self._games:
            if len(self._games) == OPEN_GAMES:
                self._games.popitem()[1].close()
            # The interpreter warns that it cannot keep the score of a game, which TextWorld does itself.
            with warnings.catch_warnings(action="ignore"):
                self._games[path] = textworld.start(str(path), textworld.EnvInfos(**dict.fromkeys(WANTED, True)))
        self._game, self._score = self._games[path], 0
        # The first reply holds the banner and the objective.
        return self._shown(self._game.reset(), "")

    def step(self, action: str) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        state, score, _ = self._game.step(one_command(action))
        self.steps += 1
        reward, self._score = (score - self._score) / (state.max_score or 1), score
        shown, info = self._shown(state, PROMPT.sub("", state.feedback))
        over = bool(state.won or state.lost)
        return shown, reward, over, not over and self.steps >= self.max_steps, info

    def close(self) -> None:
        while self._games:
            self._games.popitem()[1].close()

    def _shown(self, state: Any, reply: str) -> tuple[Observation, dict[str, Any]]:
        parts = (re.sub(r"\n{3,}", "\n\n", part or "") for part in (reply, state.description, state.inventory))
        info = {"actions": sorted(set(state.admissible_commands)), "success": bool(state.won), "score": self._score}
        return observation(state.objective if self._mission is None else self._mission, *parts), info


def challenge_games(challenge: str, games: int = 25, fold: str | None = None, max_steps: int = 80) -> TextWorldEnv:
    """Games with one of BALROG's three settings. Each fold has `games` of them, made when they are first played."""
    if challenge not in SETTINGS:
        raise unknown("challenge", challenge, SETTINGS)
    require_count("games", games)
    return TextWorldEnv(lambda fold, number: generated(challenge, fold, number % games), fold, max_steps)


def own_games(
    path: str | os.PathLike[str] | None = None,
    fold: str | None = None,
    max_steps: int = 100,
    mission: str | None = None,
) -> TextWorldEnv:
    """One .z8 game, or a folder of them. A folder with `train` and `test` folders in it keeps those apart."""
    if path is None:
        raise InputError("Name a .z8 game or a folder of them, as in --env-arg path=games/.")
    root = Path(path).expanduser()
    split = any((root / name).is_dir() for name in FOLDS)
    files = {name: _game_files(root / name if split else root) for name in ([fold] if fold in FOLDS else FOLDS)}
    return TextWorldEnv(lambda fold, number: files[fold][number % len(files[fold])], fold, max_steps, mission)


def _game_files(path: Path) -> list[Path]:
    files = [path] if path.is_file() and path.suffix == ".z8" else sorted(path.glob("*.z8"))
    if not files:
        raise InputError(f"There is no .z8 game at {path}. Make one with tw-make.")
    for file in files:
        if not file.with_suffix(".json").is_file():
            raise InputError(f"{file} needs the {file.stem}.json that tw-make wrote beside it, to list its commands.")
        # The interpreter ends the whole process on a bad file. A header has the version, and the length in eighths.
        story = file.read_bytes()
        if story[:1] != b"\x08" or len(story) < max(64, 8 * int.from_bytes(story[0x1A:0x1C])):
            raise InputError(f"{file} is not a whole version 8 Z-machine game. Make it again with tw-make.")
    return files

"""ALFWorld as an environment, with its splits kept apart."""

import json
import os
from hashlib import sha256
from pathlib import Path
from typing import Any

from aec.core.contract import Observation
from aec.core.errors import InputError
from aec.envs.adventures.base import Adventure, one_command

try:
    import fast_downward

    from aec.envs.alfworld.game import Game
except ModuleNotFoundError as error:
    raise InputError(
        f'ALFWorld needs the package {error.name}. In a clone of aec, run: pip install ".[alfworld]". That compiles a '
        "planner, so first run `apt install build-essential cmake`, or on macOS `xcode-select --install`."
    ) from error

SPLITS = {"train": ("train", "valid_train"), "dev": ("valid_seen",), "test": ("valid_unseen",)}


class AlfWorldEnv(Adventure):
    """`path` is where `alfworld-download` put the games, by default ALFWORLD_DATA."""

    enumerated = True

    def __init__(self, path: str | os.PathLike[str] | None = None, fold: str | None = None, max_steps: int = 50):
        super().__init__(fold, list(SPLITS), max_steps)
        self._root = Path(path or os.environ.get("ALFWORLD_DATA") or "~/.cache/alfworld").expanduser()
        self._files: dict[str, list[Path]] = {}
        self._planner: Any = None
        self.games(fold or "test")

    def games(self, fold: str) -> list[Path]:
        """A fold's games, in a fixed order that mixes the kinds of task."""
        if fold not in self._files:
            found = [file for split in SPLITS[fold] for file in self._root.glob(f"json_*/{split}/*/*/game.tw-pddl")]
            if not (files := list(filter(_in_benchmark, found))):
                raise InputError(
                    f"There are no ALFWorld games of {' or '.join(SPLITS[fold])} in {self._root}. "
                    "Run `alfworld-download`, or set ALFWORLD_DATA to the folder that has json_2.1.1."
                )
            self._files[fold] = sorted(files, key=lambda file: sha256("/".join(file.parts[-3:]).encode()).digest())
        return self._files[fold]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        fold, number = self.draw(seed)
        files = self.games(fold)
        self._file = files[number % len(files)]
        self._planner = self._planner or fast_downward.load_lib()
        self._game = Game(self._file, self._planner)
        return self._shown(self._game.opening)

    def step(self, action: str) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        shown, info = self._shown(self._game.play(one_command(action)))
        self.steps += 1
        won = info["success"]
        return shown, float(won), won, not won and self.steps >= self.max_steps, info

    def expert(self) -> list[str]:
        self.require_training()
        return self._game.plan()

    def close(self) -> None:
        if self._planner:
            fast_downward.close_lib(self._planner)
            self._planner = None

    def _shown(self, text: str) -> tuple[Observation, dict[str, Any]]:
        info = {"actions": self._game.commands, "success": self._game.won, "game": str(self._file)}
        return {"mission": self._game.mission, "text": text}, info


def _in_benchmark(file: Path) -> bool:
    """ALFWorld leaves out the tasks with slicing or a carried container, and the games that it could not solve."""
    if "movable" in file.parts[-3] or "Sliced" in file.parts[-3]:
        return False
    try:
        return bool(json.loads(file.read_bytes()).get("solvable"))
    except (ValueError, AttributeError) as error:
        raise InputError(f"{file} is not a whole ALFWorld game. Run `alfworld-download --force`.") from error

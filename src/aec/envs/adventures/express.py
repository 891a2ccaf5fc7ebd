"""TextWorldExpress's games. Each environment owns one Java process."""

import logging
import shutil
from typing import Any

from aec.core.contract import Observation
from aec.core.errors import InputError, RunError, needs_extra, unknown
from aec.envs.adventures.base import Adventure, observation, one_command

with needs_extra("adventures", "TextWorldExpress"):
    from py4j.protocol import Py4JError
    from textworld_express import TextWorldExpressEnv

FIRST_SEEDS = {"train": 0, "dev": 10_000, "test": 20_000}
SEEDS_A_FOLD = 1000
INSTALL_JAVA = "`apt install default-jre-headless`, `brew install openjdk` or `conda install openjdk`"
USUAL_SETTINGS = {
    "coin": {"numLocations": 11, "includeDoors": 1},
    "cookingworld": {"numLocations": 3, "numIngredients": 2},
    "twc": {"numLocations": 1, "numItemsToPutAway": 2},
}

# py4j logs a traceback for each fault that it also raises.
logging.getLogger("py4j").setLevel(logging.CRITICAL)


class Server(TextWorldExpressEnv):
    def close(self) -> None:
        """End the process and wait for it. The library only asks it to go, and fails if it has died."""
        gateway = self.__dict__.pop("_gateway", None)
        if gateway:
            gateway.java_process.kill()
            gateway.java_process.wait()
            gateway.java_process.stdin.close()
            gateway.close(close_callback_server_connections=True)
            gateway.shutdown_callback_server()


class ExpressEnv(Adventure):
    """Other keywords are the game's own settings, such as numLocations=5."""

    def __init__(self, game: str = "coin", fold: str | None = None, max_steps: int = 50, **settings: int) -> None:
        super().__init__(fold, list(FIRST_SEEDS), max_steps)
        if not shutil.which("java"):
            raise InputError(f"TextWorldExpress needs Java, and there is no `java` on the PATH. Run {INSTALL_JAVA}.")
        for name, value in settings.items():
            if not isinstance(value, int):
                raise InputError(f"The setting {name} must be a whole number, not {value!r}.")
        chosen = {**USUAL_SETTINGS.get(game, {}), **settings}
        try:
            self.server = Server(envStepLimit=max_steps + 1)
        except (ValueError, OSError, Py4JError) as error:  # py4j reads a port number from the process's first line.
            raise InputError(
                f"TextWorldExpress could not start {shutil.which('java')}. Run `java -version` to see why, "
                f"and check JAVA_HOME and JAVA_TOOL_OPTIONS. To install Java, run {INSTALL_JAVA}."
            ) from error
        try:
            if game not in (games := self.server.getGameNames()):
                raise unknown("game", game, games)
            self.server.load(game, ",".join(f"{name}={int(value)}" for name, value in chosen.items()))
        except BaseException:
            self.close()
            raise

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        fold, number = self.draw(seed)
        _, state = self._call("reset", seed=FIRST_SEEDS[fold] + number % SEEDS_A_FOLD, gameFold=fold)
        return _shown(state)

    def step(self, action: str) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        _, reward, _, state = self._call("step", one_command(action))
        self.steps += 1
        shown, info = _shown(state)
        over = info["success"] or state["taskfailure"]
        return shown, reward, over, not over and self.steps >= self.max_steps, info

    def expert(self) -> list[str]:
        self.require_training()
        self._call("reset", seed=self.server.seed, gameFold="train", generateGoldPath=True)
        return self._call("getGoldActionSequence")

    def close(self) -> None:
        self.server.close()

    def _call(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        try:
            return getattr(self.server, method)(*arguments, **keywords)
        except Py4JError as error:
            raise RunError(
                f"TextWorldExpress's Java process failed or died ({str(error).splitlines()[0]}). "
                "Finished episodes are kept: run the command again to go on."
            ) from error


def _shown(state: dict[str, Any]) -> tuple[Observation, dict[str, Any]]:
    info = {"actions": sorted(set(state["validActions"])), "success": state["tasksuccess"], "score": state["score"]}
    return observation(state["taskDescription"], state["observation"], state["look"], state["inventory"]), info

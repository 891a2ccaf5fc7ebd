"""TextWorldExpress's games. Each environment owns one Java process."""

from typing import Any

from aec.core.contract import Observation
from aec.core.errors import InputError, needs_extra, unknown
from aec.envs.adventures.base import Adventure, observation, one_command
from aec.envs.java import java_call, starting_java

with needs_extra("adventures", "TextWorldExpress"):
    from textworld_express import TextWorldExpressEnv

FIRST_SEEDS = {"train": 0, "dev": 10_000, "test": 20_000}
SEEDS_A_FOLD = 1000
USUAL_SETTINGS = {
    "coin": {"numLocations": 11, "includeDoors": 1},
    "cookingworld": {"numLocations": 3, "numIngredients": 2},
    "twc": {"numLocations": 1, "numItemsToPutAway": 2},
}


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
        for name, value in settings.items():
            if not isinstance(value, int):
                raise InputError(f"The setting {name} must be a whole number, not {value!r}.")
        chosen = {**USUAL_SETTINGS.get(game, {}), **settings}
        with starting_java("TextWorldExpress"):
            self.server = Server(envStepLimit=max_steps + 1)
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
        with java_call("TextWorldExpress"):
            return getattr(self.server, method)(*arguments, **keywords)


def _shown(state: dict[str, Any]) -> tuple[Observation, dict[str, Any]]:
    info = {"actions": sorted(set(state["validActions"])), "success": state["tasksuccess"], "score": state["score"]}
    return observation(state["taskDescription"], state["observation"], state["look"], state["inventory"]), info

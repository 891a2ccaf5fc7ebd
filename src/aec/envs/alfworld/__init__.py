"""ALFWorld's household tasks. They need the extra `alfworld`, and the games from `alfworld-download`."""

import gymnasium


def register() -> None:
    gymnasium.register("aec/ALFWorld-v0", f"{__name__}.env:AlfWorldEnv")

"""ScienceWorld's 30 school experiments. They need the extra `scienceworld`, and Java."""

import gymnasium


def register() -> None:
    gymnasium.register("aec/ScienceWorld-v0", f"{__name__}.env:ScienceWorldEnv")

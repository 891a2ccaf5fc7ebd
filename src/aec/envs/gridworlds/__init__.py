"""Gridworlds with a new map in each episode, whose moves do not turn the agent."""

import gymnasium

NAMES = ("RandomLake", "Swamp", "Scree", "Patrol", "Vault", "Signpost")


def register() -> None:
    for name in NAMES:
        gymnasium.register(f"aec/{name}-v0", f"{__name__}.games:{name}")

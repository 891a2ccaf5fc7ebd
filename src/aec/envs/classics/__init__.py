"""Gymnasium's classic tabular tasks, in text."""

import gymnasium

NAMES = ("FrozenLake", "CliffWalking", "Taxi", "Blackjack")


def register() -> None:
    for name in NAMES:
        gymnasium.register(f"aec/{name}-v0", f"{__name__}.games:{name}")

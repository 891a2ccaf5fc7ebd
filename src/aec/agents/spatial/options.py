"""The grid's ablations."""

from dataclasses import dataclass
from typing import Literal

from aec.core.errors import unknown
from aec.core.settings import setting

Prior = Literal[
    "none",
    "straight_walls",
    "frontier",
    "curiosity",
    "caution",
    "shared_word",
    "analogy",
    "early_fetch",
    "all_round",
    "bumps",
    "hazards",
    "rewards",
    "movers",
    "rereading",
    "cues",
]


@dataclass(frozen=True)
class SpatialOptions:
    augment: bool = setting(True, "Remember things by kind, state and role. If false, by all of their words.")
    working_memory: bool = setting(True, "Keep a map. If false, the agent knows only what it sees now.")
    recogniser: str = setting("default", "With always, every step is a recall, and a miss is a random action.")
    recall: bool = setting(True, "If false, the learned motion is kept, and the remembered outcomes are left out.")
    grid_without: Prior = setting("none", "A prior of the grid to turn off.")

    def __post_init__(self) -> None:
        require_recogniser(self.recogniser, "default", "always")

    def uses(self, prior: Prior) -> bool:
        return self.grid_without != prior


def require_recogniser(name: str, *built_in: str) -> None:
    if name not in built_in and ":" not in name:
        raise unknown("recogniser", name, [*built_in, "module:Class"])

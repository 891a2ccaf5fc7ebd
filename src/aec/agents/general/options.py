"""The general learner's options."""

from dataclasses import dataclass
from typing import Literal

from aec.core.settings import setting

Prior = Literal[
    "none",
    "table",
    "optimism",
    "novelty",
    "freshness",
    "discovery",
    "nearness",
    "meaning",
    "sense",
    "pairings",
    "destinations",
    "precedent",
    "elements",
    "practice",
    "order",
    "limits",
    "arithmetic",
    "changes",
    "consistency",
    "procedures",
    "waiting",
    "instructions",
    "products",
    "effects",
]


@dataclass(frozen=True)
class GeneralOptions:
    augment: bool = setting(True, "Remember things by kind, state and role. If false, by their exact text.")
    working_memory: bool = setting(True, "Keep a map. If false, the agent knows only what it sees now.")
    recogniser: str = setting("default", "With always, every step is a recall.")
    recall: bool = setting(True, "If false, the remembered outcomes are left out.")
    augmenter: str | None = setting(None, "Your own description of commands, as module:Class.")
    graph: str | None = setting(None, "Your own naming of places, as module:Class.")
    explorer: str | None = setting(None, "Your own choice of what to try, as module:Class.")
    experiment: bool = setting(False, "Allow calls of tools that are not read-only, just to see what they do.")
    without: Prior = setting("none", "A prior of the general learner to turn off.")

    def uses_prior(self, prior: str) -> bool:
        return self.without != prior

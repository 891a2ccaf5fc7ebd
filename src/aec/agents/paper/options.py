"""The paper's settings and its ablations."""

from dataclasses import dataclass
from typing import Literal

from aec.agents.spatial.options import require_recogniser
from aec.agents.stepping import StepOptions
from aec.core.errors import InputError
from aec.core.settings import setting


@dataclass(frozen=True)
class PaperOptions(StepOptions):
    augment: bool = setting(True, "Key the memory by the abstraction. If false, by the raw mission and observation.")
    working_memory: bool = setting(True, "Give the explorer a World-Graph.")
    recogniser: str = setting(
        "default", "Which states are critical: default, always, never, or threshold (Definition 1)."
    )
    critical_gap: float = setting(0.1, "Definition 1's threshold on the spread of the actions' values.")
    rule: Literal["best", "kernel"] = setting("best", "Recall by Equations 6 to 9, or by the kNN of Equations 1 to 3.")
    neighbours: int = setting(5, "Entries that the kernel weighs for each action.")
    min_similarity: float = setting(1.0, "A nearest key below this cosine is a miss. 1 needs the same text; -1, any.")
    recall: bool = setting(True, "If false, the episodic table reads as empty. All else that was learned is kept.")
    discount: float = setting(0.99, "Of rewards, for each step.")
    final_epsilon: float = setting(0.1, "The share of random actions in training falls from 1 to this.")
    epsilon_frames: int = setting(32_000, "The frames over which it falls.")

    def __post_init__(self) -> None:
        require_recogniser(self.recogniser, "default", "always", "never", "threshold")
        for name, least, most in [
            ("critical_gap", 0, float("inf")),
            ("neighbours", 1, 1000),
            ("min_similarity", -1, 1),
            ("discount", 0, 1),
            ("final_epsilon", 0, 1),
            ("epsilon_frames", 0, float("inf")),
        ]:
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from {least} to {most}, not {getattr(self, name)}.")

    def epsilon(self, frames: int) -> float:
        if frames >= self.epsilon_frames:
            return self.final_epsilon
        return 1 - (1 - self.final_epsilon) * frames / self.epsilon_frames

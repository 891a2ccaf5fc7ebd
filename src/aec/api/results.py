"""The outcome of a run."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import msgspec

from aec.core.records import EpisodeResult
from aec.core.usage import Cost, Usage


class Result(msgspec.Struct, frozen=True):
    """What `learn` and `evaluate` return, and `--json` prints.

    `mean_steps` is over successful episodes. `seconds` is wall time, of which the environments took `env_seconds`.
    `model_calls` counts the inputs that a language model processed, without cache hits or the sentence encoder, and
    `roles` has each role's cost. `fallbacks` are random actions that stood in for unusable replies. `sources` counts
    the steps by what chose them, and `unread_grids` the episodes that left the grid for the general learner.
    """

    agent: str
    frames: int
    episodes: int
    success: float
    mean_steps: float | None
    mean_return: float
    recall_share: float
    fallbacks: int
    seconds: float
    env_seconds: float
    model_calls: int
    prompt_tokens: int
    completion_tokens: int
    model_failures: int
    roles: dict[str, Cost]
    outcomes: tuple[EpisodeResult, ...]
    sources: dict[str, int] = {}
    teacher_calls: int = 0
    unread_grids: int = 0

    @classmethod
    def of(
        cls, agent: str, outcomes: Sequence[EpisodeResult], usage: Usage, seconds: float, env_seconds: float
    ) -> "Result":
        frames = sum(outcome.steps for outcome in outcomes)
        solved = [outcome.steps for outcome in outcomes if outcome.success]
        cost = sum(usage.roles.values(), Cost())
        return cls(
            agent=agent,
            frames=frames,
            episodes=len(outcomes),
            success=len(solved) / len(outcomes),
            mean_steps=fmean(solved) if solved else None,
            mean_return=fmean(outcome.total_reward for outcome in outcomes),
            recall_share=sum(outcome.recalls for outcome in outcomes) / frames,
            fallbacks=sum(outcome.fallbacks for outcome in outcomes),
            seconds=seconds,
            env_seconds=env_seconds,
            model_calls=cost.calls,
            prompt_tokens=cost.prompt_tokens,
            completion_tokens=cost.completion_tokens,
            model_failures=cost.failures,
            roles=dict(usage.roles),
            outcomes=tuple(outcomes),
            sources=dict(sum((Counter(outcome.sources) for outcome in outcomes), Counter())),
            teacher_calls=usage.teacher_calls,
            unread_grids=usage.handovers,
        )

    def summary(self) -> dict[str, Any]:
        """Every field but the episodes' outcomes, as plain data."""
        return {name: value for name, value in msgspec.to_builtins(self).items() if name != "outcomes"}

    def __repr__(self) -> str:
        shown = ("agent", "frames", "episodes", "success", "mean_steps", "model_calls", "model_failures")
        return f"Result({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

"""Tree of Thoughts (Yao et al., 2023): propose moves, rate them, and search on from the best, breadth first."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec import Struct

from aec.agents.parts import Parts
from aec.agents.prompting.prompts import PromptOptions
from aec.agents.prompting.thinking import Move, ThinkingEpisode, ThinkingPolicy
from aec.core.errors import InputError
from aec.core.settings import DEFAULT_MODEL, setting
from aec.language.chat import Chat

__all__ = ["DEFAULT_MODEL", "Options", "build"]

Plan = tuple[Move, ...]


@dataclass(frozen=True)
class Options(PromptOptions):
    candidates: int = setting(3, "Moves proposed to follow each plan.")
    depth: int = setting(1, "Moves in a plan. Only the first is taken.")
    beam: int = setting(2, "Plans kept at each depth.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.candidates, self.depth, self.beam) < 1:
            raise InputError("candidates, depth and beam must each be at least 1.")


class Rating(Struct, frozen=True):
    score: Literal[1, 2, 3, 4, 5]


def search(chat: Chat, options: Options, episode: ThinkingEpisode) -> Move | None:
    """The first move of the best-rated plan. A plan with no usable rating drops out."""
    best: list[Plan] = [()]
    for _ in range(options.depth):
        plans = [
            (*plan, move)
            for plan in best
            for _ in range(options.candidates)
            if (move := episode.draw_move("propose", plan=plan))
        ]
        scores = {
            plan: rating.score
            for plan in plans
            if (rating := chat.ask("rate", episode.prompt("rate", plan=plan), Rating))
        }
        best = sorted(scores, key=lambda plan: -scores[plan])[: options.beam] or best
    return best[0][0] if best[0] else None


def build(parts: Parts, options: Options) -> ThinkingPolicy:
    calls = 2 * options.candidates * (1 + (options.depth - 1) * options.beam)
    return ThinkingPolicy(parts, options, partial(search, parts.chat, options), calls)

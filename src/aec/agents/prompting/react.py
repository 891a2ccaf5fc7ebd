"""ReAct (Yao et al., 2022): read the recent steps, write a thought, name an action."""

from aec.agents.parts import Parts
from aec.agents.prompting.prompts import PromptOptions as Options
from aec.agents.prompting.thinking import ThinkingPolicy
from aec.core.settings import DEFAULT_MODEL

__all__ = ["DEFAULT_MODEL", "Options", "build"]


def build(parts: Parts, options: Options) -> ThinkingPolicy:
    return ThinkingPolicy(parts, options, lambda episode: episode.draw_move("react"), calls=1)

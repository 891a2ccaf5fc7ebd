"""Agentic episodic control: a language agent that learns a text task from its own experience."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aec.agents.step import Estimate, Option, Recogniser, State, ValueRule
    from aec.api import Agent, evaluate
    from aec.core.errors import AecError, InputError, RunError
    from aec.core.records import Advice
    from aec.envs.tools.functions import FunctionEnv
    from aec.envs.tools.mcp import McpEnv as McpEnv
    from aec.serving.wrapping import wrap
    from aec.standalone import EpisodicMemory

# McpEnv needs an extra, so `import *` leaves it out.
__all__ = [
    "Advice",
    "AecError",
    "Agent",
    "EpisodicMemory",
    "Estimate",
    "FunctionEnv",
    "InputError",
    "Option",
    "Recogniser",
    "RunError",
    "State",
    "ValueRule",
    "evaluate",
    "wrap",
]

# Loaded on first use, so that `import aec` costs next to nothing.
_HOMES = {
    **dict.fromkeys(["Estimate", "Option", "Recogniser", "State", "ValueRule"], "aec.agents.step"),
    "Advice": "aec.core.records",
    "Agent": "aec.api",
    "evaluate": "aec.api",
    "EpisodicMemory": "aec.standalone",
    "FunctionEnv": "aec.envs.tools.functions",
    "wrap": "aec.serving.wrapping",
    "McpEnv": "aec.envs.tools.mcp",
}


def __getattr__(name: str) -> Any:
    if name not in __all__ and name not in _HOMES:
        raise AttributeError(f"module 'aec' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "aec.core.errors")), name)

"""Agentic episodic control: a language agent that learns a text task from its own experience."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aec.agents.step import Estimate as Estimate
    from aec.agents.step import Option as Option
    from aec.agents.step import Recogniser as Recogniser
    from aec.agents.step import State as State
    from aec.agents.step import ValueRule as ValueRule
    from aec.api.agent import Agent as Agent
    from aec.api.agent import evaluate as evaluate
    from aec.api.episode import Episode as Episode
    from aec.api.results import Result as Result
    from aec.core.checker import check_env as check_env
    from aec.core.errors import AecError as AecError
    from aec.core.errors import InputError as InputError
    from aec.core.errors import RunError as RunError
    from aec.core.records import Advice as Advice
    from aec.core.records import Decision as Decision
    from aec.core.records import Explanation as Explanation
    from aec.core.settings import Settings as Settings
    from aec.core.usage import Usage as Usage
    from aec.envs import make as make
    from aec.envs.babyai.expert import expert_steps as expert_steps
    from aec.envs.tools.functions import FunctionEnv as FunctionEnv
    from aec.envs.tools.mcp import McpEnv as McpEnv
    from aec.envs.web.page import PageEnv as PageEnv
    from aec.language.chat import open_chat as open_chat
    from aec.language.reading import open_reader as open_reader
    from aec.memory.prediction import Prediction as Prediction
    from aec.memory.recordings import read_recordings as read_recordings
    from aec.memory.records import Entry as Entry
    from aec.serving.wrapping import wrap as wrap
    from aec.standalone import EpisodicMemory as EpisodicMemory

# Each is loaded on first use, so that `import aec` costs next to nothing. The reference lists them in this order.
_HOMES = {
    "Agent": "aec.api.agent",
    "evaluate": "aec.api.agent",
    "Result": "aec.api.results",
    "Episode": "aec.api.episode",
    "Advice": "aec.core.records",
    "Explanation": "aec.core.records",
    "read_recordings": "aec.memory.recordings",
    "make": "aec.envs",
    "check_env": "aec.core.checker",
    "expert_steps": "aec.envs.babyai.expert",
    "FunctionEnv": "aec.envs.tools.functions",
    "McpEnv": "aec.envs.tools.mcp",
    "PageEnv": "aec.envs.web.page",
    "wrap": "aec.serving.wrapping",
    "EpisodicMemory": "aec.standalone",
    "Entry": "aec.memory.records",
    "Prediction": "aec.memory.prediction",
    **dict.fromkeys(["Recogniser", "ValueRule", "State", "Option", "Estimate"], "aec.agents.step"),
    "Decision": "aec.core.records",
    "open_reader": "aec.language.reading",
    "open_chat": "aec.language.chat",
    "Settings": "aec.core.settings",
    "Usage": "aec.core.usage",
    **dict.fromkeys(["AecError", "InputError", "RunError"], "aec.core.errors"),
}
_NEED_EXTRAS = {"McpEnv"}

if not TYPE_CHECKING:  # Type checkers go by the imports above, and so catch a misspelt name.
    __all__ = [name for name in _HOMES if name not in _NEED_EXTRAS]

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'aec' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__

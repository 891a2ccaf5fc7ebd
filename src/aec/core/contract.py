"""The contract between aec and a text environment, checked at every step."""

import math
import string
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

import gymnasium
from gymnasium import spaces

from aec.core.actions import allowed_actions, allowed_names
from aec.core.errors import AecError, InputError, RunError
from aec.core.records import Call, Percept, Transition
from aec.core.tools import read_tools

MAX_CHARACTERS = 1_000_000

Env = gymnasium.Env[Any, Any]
Observation = dict[str, str]


def observation_space() -> spaces.Dict:
    text = spaces.Text(MAX_CHARACTERS, min_length=0, charset=string.printable)
    return spaces.Dict({"mission": text, "text": text})


def read_percept(observation: Any, info: Any, *, final: bool = False) -> Percept:
    """Take what an agent may see from an observation and its info, or say what they lack."""
    if not isinstance(observation, (dict, Mapping)):
        raise InputError(
            f'The observation must be a dict such as {{"mission": str, "text": str}}, not {type(observation).__name__}.'
        )
    mission, text = observation.get("mission"), observation.get("text")
    if not isinstance(mission, str) or len(mission) > MAX_CHARACTERS:
        raise _unfit(observation, "mission")
    if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
        raise _unfit(observation, "text")
    given = info if isinstance(info, (dict, Mapping)) else {}
    if given.get("actions") is None and given.get("tools") is None:
        raise InputError(
            'reset and step must give the names of the allowed actions in info["actions"], or tools in info["tools"].'
        )
    actions = () if given.get("actions") is None else allowed_names(given)
    # Beside a list of actions, "tools" is just another key of the environment's own.
    calling = given.get("tools") is not None and (given.get("actions") is None or not (actions or final))
    tools = read_tools(given["tools"]) if calling else ()
    if not actions and not tools and not final:
        lack = 'info["action_mask"] allows nothing' if given.get("actions") else 'info["actions"] is empty'
        lack = 'info["tools"] is empty' if calling else lack
        raise InputError(f"{lack}, though the episode has not ended. Allow at least one action.")
    return Percept(mission, text, actions, tools)


def _unfit(observation: Mapping[str, Any], part: str) -> InputError:
    value = observation.get(part)
    if isinstance(value, str):
        return InputError(f"The {part} has {len(value):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    found = f"it is {type(value).__name__}" if part in observation else f"its keys are {list(observation)}"
    return InputError(f'The observation needs a string under "{part}", but {found}.')


def read_transition(action: str, reply: Any, earlier_reward: float, *, cut_off: bool = False) -> Transition:
    """Check what `step` returned. `earlier_reward` is the episode's return before this step."""
    if not isinstance(reply, tuple) or len(reply) != 5:
        raise InputError("step must return five values: observation, reward, terminated, truncated and info.")
    observation, reward, terminated, truncated, info = reply
    shape = getattr(reward, "shape", ())
    reward = reward[0] if shape == (1,) else reward
    if not hasattr(reward, "__float__") or shape not in ((), (1,)) or not math.isfinite(reward):
        raise InputError(f"The reward must be a finite number, not {reward!r}.")
    percept = read_percept(observation, info, final=terminated or truncated)
    truncated = truncated or (cut_off and not terminated)
    ended, stated = bool(terminated or truncated), "success" in info or "is_success" in info
    success = ended and bool(info.get("success", info.get("is_success", earlier_reward + reward > 0)))
    failure = ended and stated and not success
    return Transition(action, percept, float(reward), bool(terminated), bool(truncated), success, failure=failure)


class TextEnv:
    """A Gymnasium environment in the loop's terms. It also keeps the time that the environment took.

    `observation` and `info` are the latest, as the environment gave them, and `percept` is what was read from them.
    """

    def __init__(self, env: Env) -> None:
        self.env = env
        self.seconds = 0.0
        self.description = str(env.get_wrapper_attr("description")) if env.has_wrapper_attr("description") else ""
        self.enumerated = env.has_wrapper_attr("enumerated") and env.get_wrapper_attr("enumerated") is True
        self.space = getattr(env, "action_space", None)
        self.observation: Any = None
        self.info: Any = None
        self.percept = Percept("", "", ())
        self._reward = 0.0

    def reset(self, seed: int) -> Percept:
        reply = self._run(self.env.reset, seed=seed)
        if not isinstance(reply, tuple) or len(reply) != 2:
            raise InputError("reset must return two values: observation and info.")
        self.observation, self.info = reply
        self.percept, self._reward = read_percept(*reply), 0.0
        return self.percept

    def step(self, action: str, *, cut_off: bool = False) -> Transition:
        reply = self._run(self.env.step, as_command(action, self.percept, self.info, self.space))
        transition = read_transition(action, reply, self._reward, cut_off=cut_off)
        self.observation, self.info, self.percept = reply[0], reply[-1], transition.percept
        self._reward += transition.reward
        return transition

    def _run(self, method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        began = perf_counter()
        try:
            return method(*arguments, **keywords)
        except AecError:
            raise
        except Exception as error:
            raise RunError(f"The environment's {method.__name__} raised {type(error).__name__}: {error}") from error
        finally:
            self.seconds += perf_counter() - began


def as_command(action: str, percept: Percept, info: Mapping[str, Any], space: object) -> int | str | dict[str, Any]:
    """What `step` takes for this action: a call's mapping, the index in a Discrete space, or else the name."""
    if percept.tools:
        call = Call.parse(action)
        return {"name": call.name, "arguments": call.arguments}
    if not isinstance(space, spaces.Discrete):
        return action
    if info.get("action_mask") is None and action in percept.actions:
        return int(space.start) + percept.actions.index(action)
    if (index := allowed_actions(info, space).get(action)) is None:
        raise InputError(f"{action[:80]!r} is not among the allowed actions, so it has no index in a Discrete space.")
    return index

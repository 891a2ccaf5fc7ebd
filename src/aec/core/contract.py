"""The contract between aec and a text environment, checked at every step."""

import math
from collections.abc import Callable, Mapping
from itertools import repeat
from time import perf_counter
from typing import Any

import gymnasium

from aec.core.errors import AecError, InputError, RunError
from aec.core.records import Percept, Transition

MAX_CHARACTERS = 100_000
MAX_ACTIONS = 5_000

Env = gymnasium.Env[Any, Any]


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
    actions = info.get("actions") if isinstance(info, (dict, Mapping)) else None
    if actions is None:
        raise InputError('reset and step must give the names of the allowed actions in info["actions"].')
    if not isinstance(actions, (list, tuple)) or not all(map(isinstance, actions, repeat(str))):
        raise InputError(f'info["actions"] must be a list of strings, not {repr(actions)[:80]}.')
    if not actions and not final:
        raise InputError('info["actions"] is empty, though the episode has not ended. List at least one action.')
    if len(actions) > MAX_ACTIONS:
        raise InputError(f'info["actions"] lists {len(actions):,} actions, and the limit is {MAX_ACTIONS:,}.')
    return Percept(mission, text, tuple(actions))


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
    if not hasattr(reward, "__float__") or not math.isfinite(reward):
        raise InputError(f"The reward must be a finite number, not {reward!r}.")
    percept = read_percept(observation, info, final=terminated or truncated)
    truncated = truncated or (cut_off and not terminated)
    success = (terminated or truncated) and info.get("success", earlier_reward + reward > 0)
    return Transition(action, percept, float(reward), bool(terminated), bool(truncated), bool(success))


class TextEnv:
    """A Gymnasium environment in the loop's terms. It also keeps the time that the environment took."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self.seconds = 0.0
        self.description = str(env.get_wrapper_attr("description")) if env.has_wrapper_attr("description") else ""
        self._space = getattr(env, "action_space", None)
        self._actions: tuple[str, ...] = ()
        self._reward = 0.0

    def reset(self, seed: int) -> Percept:
        reply = self._run(self.env.reset, seed=seed)
        if not isinstance(reply, tuple) or len(reply) != 2:
            raise InputError("reset must return two values: observation and info.")
        percept = read_percept(*reply)
        self._actions, self._reward = percept.actions, 0.0
        return percept

    def step(self, action: str, *, cut_off: bool = False) -> Transition:
        command = as_command(action, self._actions, self._space)
        reply = self._run(self.env.step, command)
        transition = read_transition(action, reply, self._reward, cut_off=cut_off)
        self._actions = transition.percept.actions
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


def as_command(action: str, actions: tuple[str, ...], space: object) -> int | str:
    """What `step` takes for this action: its index in a Discrete space, else its name."""
    return int(space.start) + actions.index(action) if isinstance(space, gymnasium.spaces.Discrete) else action

"""What environments of tools share: their tasks, their scoring and their end."""

from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from random import Random
from typing import Any, TypedDict

import gymnasium
from msgspec import Struct

from aec.core.contract import Observation, observation_space
from aec.core.errors import InputError, RunError, require_count
from aec.core.records import Call, Percept
from aec.core.tools import read_action, read_tools

Tasks = Sequence[Any] | Callable[[Random], Any]
"""A list to draw from, or a function that makes a task. A task is its mission, or has a `mission` key or attribute."""

Spec = dict[str, Any]


class Exchange(Struct, frozen=True):
    """A call that was made, with the tool's reply."""

    name: str
    arguments: dict[str, Any]
    reply: str


Score = Callable[[Any, list[Exchange]], float | None]


class Options(TypedDict, total=False):
    read_only: Sequence[str]
    finish: str | None
    max_steps: int
    timeout: float | None


class ToolEnv(gymnasium.Env[Any, Any]):
    """`score(task, calls)` gives the reward when the agent calls the tool named `finish`.

    With `finish=None` it is asked after every call, and returns None until the episode is over.
    `read_only` names the tools that change nothing, by name or glob. `timeout` is the seconds that one call may take.
    """

    def __init__(
        self,
        tasks: Tasks,
        score: Score,
        *,
        read_only: Sequence[str] = (),
        finish: str | None = "finish",
        max_steps: int = 30,
        timeout: float | None = 60,
    ) -> None:
        if not callable(tasks) and (isinstance(tasks, str) or not isinstance(tasks, Sequence) or not tasks):
            raise InputError("tasks must be a list of tasks, or a function that takes a random.Random and makes one.")
        if not callable(score):
            raise InputError("score must be a function that takes the task and the list of calls, and gives a number.")
        if isinstance(read_only, str) or not all(isinstance(pattern, str) for pattern in read_only):
            raise InputError(f'read_only must be a list of names or globs, such as ["get_*"], not {read_only!r}.')
        if timeout is not None and not timeout > 0:
            raise InputError(f"timeout must be a number of seconds above 0, or None, not {timeout!r}.")
        require_count("max_steps", max_steps)
        self._tasks, self._score, self._read_only, self._finish = tasks, score, read_only, finish
        self.max_steps, self.timeout = max_steps, timeout
        self.observation_space, self.action_space = observation_space(), gymnasium.Space()
        self.task: Any = None
        self.calls: list[Exchange] = []
        self._specs: list[Spec] = []
        self._percept: Percept | None = None

    def open_tools(self) -> list[Spec]:
        """Make the tools ready for `self.task`, and describe them."""
        raise NotImplementedError

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        """Run a tool outside the episode's record, and give its reply."""
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        rng = Random(int(self.np_random.integers(2**63)))
        self.task, self.calls = self._tasks(rng) if callable(self._tasks) else rng.choice(self._tasks), []
        mission = _mission(self.task)
        self._specs = [
            {**spec, "read_only": spec["read_only"] or any(fnmatchcase(spec["name"], glob) for glob in self._read_only)}
            for spec in self.open_tools()
        ]
        if self._finish:
            if any(spec["name"] == self._finish for spec in self._specs):
                raise InputError(f'A tool is already named {self._finish!r}. Name the built-in one with finish="...".')
            nothing = {"type": "object", "properties": {}, "additionalProperties": False}
            about = "Call this when the request has been dealt with."
            self._specs.append({"name": self._finish, "description": about, "parameters": nothing, "read_only": True})
        self._percept = Percept(mission, "", (), read_tools(self._specs))
        return {"mission": mission, "text": ""}, {"tools": self._specs}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._percept is None:
            raise InputError("No episode is under way. Call reset() before step().")
        call, mission = Call.parse(read_action(action, self._percept)), self._percept.mission
        finished, reply = call.name == self._finish, ""
        if not finished:
            reply = self.call(call.name, call.arguments)
            self.calls.append(Exchange(call.name, call.arguments, reply))
        score = self._score(self.task, self.calls) if finished or not self._finish else None
        if finished and score is None:
            raise InputError(f"score returned None after {call.name}. It must give a number, such as 1 or 0.")
        over, cut_off = score is not None, score is None and len(self.calls) >= self.max_steps
        if over or cut_off:
            self._percept = None
        return {"mission": mission, "text": reply}, float(score or 0), over, cut_off, {"tools": self._specs}

    def timed_out(self, name: str) -> RunError:
        return RunError(f"The tool {name} gave no reply within {self.timeout:g} s. If it needs longer, raise timeout.")


def _mission(task: Any) -> str:
    mission = task.get("mission") if isinstance(task, Mapping) else getattr(task, "mission", task)
    if not isinstance(mission, str):
        raise InputError(f'A task must be a string, or have one as its "mission", but one is {repr(task)[:80]}.')
    return mission

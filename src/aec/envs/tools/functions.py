"""An environment whose tools are Python functions."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import msgspec

from aec.core.errors import InputError, RunError
from aec.core.waiting import outcome_within
from aec.envs.tools.base import Options, Score, Spec, Tasks, ToolEnv
from aec.envs.tools.signatures import FunctionTool

Functions = Sequence[Callable[..., Any]]


class FunctionEnv(ToolEnv):
    """`tools` is a list of typed functions, or a function that gives each task its own list.

    An exception in a tool ends the run, unless its type is among `show_errors`: then it is the reply.
    A tool runs in a thread of its own, so that it can time out. With `timeout=None` it runs in the caller's.
    """

    def __init__(
        self,
        tools: Functions | Callable[[Any], Functions],
        tasks: Tasks,
        score: Score,
        *,
        show_errors: Sequence[type[Exception]] = (),
        **options: Unpack[Options],
    ) -> None:
        super().__init__(tasks, score, **options)
        if not isinstance(show_errors, Sequence) or not all(map(inspect.isclass, show_errors)):
            raise InputError(f"show_errors must be a list of exception types, such as [KeyError], not {show_errors!r}.")
        self._source, self._shown = tools, tuple(show_errors)
        self._tools = [] if callable(tools) else list(map(FunctionTool, tools))

    def open_tools(self) -> list[Spec]:
        if callable(self._source):
            functions = self._source(self.task)
            if not isinstance(functions, Sequence) or isinstance(functions, str):
                raise InputError("tools must be a list of functions, or a function that takes a task and returns one.")
            self._tools = list(map(FunctionTool, functions))
        return [tool.spec for tool in self._tools]

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        try:
            bound = {tool.name: tool for tool in self._tools}[name].bind(arguments)
        except msgspec.ValidationError as error:  # A schema cannot say all that a type does, as of a date.
            return f"Error: {error}"
        if (outcome := outcome_within(bound, self.timeout)) is None:
            raise self.timed_out(name)
        if error_ := outcome.exception():
            said = f"{type(error_).__name__}: {error_}"
            if isinstance(error_, self._shown):
                return said
            raise RunError(
                f"The tool {name} raised {said}. If the agent should see that as a reply, list it in show_errors."
            ) from error_
        return _text(name, outcome.result())


def _text(name: str, result: Any) -> str:
    if isinstance(result, str):
        return result
    try:
        return msgspec.json.format(msgspec.json.encode(result, enc_hook=_plain), indent=0).decode()
    except (TypeError, ValueError, RecursionError) as error:
        raise RunError(f"The tool {name} must return text, or data that JSON can hold: {error}.") from error


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it returned a {type(value).__name__}")

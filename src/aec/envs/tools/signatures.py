"""A typed Python function as a tool."""

import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

import msgspec

from aec.core.errors import InputError, first_line
from aec.core.schemas import read_schema


class FunctionTool:
    """The name is the function's, the description its docstring, and the schema comes from its annotations."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source = function.func if isinstance(function, partial) else function
        self.function, self.name = function, getattr(source, "__name__", "")
        if not callable(function) or not self.name.isidentifier():
            raise InputError(f"A tool must be a function with a name, or a method, not {repr(function)[:80]}.")
        try:
            fields = _fields(function, get_type_hints(source, include_extras=True))
            self._arguments = msgspec.defstruct("_Arguments", fields, kw_only=True, forbid_unknown_fields=True)
            _, parts = msgspec.json.schema_components([self._arguments], schema_hook=_model_schema)
        except (TypeError, NameError) as error:
            raise InputError(f"The tool {self.name!r} is refused: {first_line(error).removesuffix('.')}.") from error
        schema = {key: value for key, value in parts.pop("_Arguments").items() if key != "title"}
        self.spec = {
            "name": self.name,
            "description": inspect.getdoc(source) or "",
            "parameters": {**schema, "$defs": parts} if parts else schema,
            "read_only": False,
        }

    def bind(self, arguments: dict[str, Any]) -> Callable[[], Any]:
        """The call, with its JSON arguments turned into the types that the function asks for."""
        # Not strict: JSON Schema counts 2.0 as an integer.
        typed = msgspec.convert(arguments, self._arguments, strict=False, dec_hook=_model)
        return partial(self.function, **{name: getattr(typed, name) for name in arguments})


def _fields(function: Callable[..., Any], hints: dict[str, Any]) -> list[Any]:
    fields: list[Any] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in getattr(function, "keywords", ()):
            continue  # What a partial has fixed is not the agent's to change.
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"its parameter {parameter} cannot be given by name")
        if name not in hints:
            raise TypeError(f"its parameter {name} needs a type annotation")
        fields.append((name, hints[name], *([] if parameter.default is parameter.empty else [parameter.default])))
    return fields


def _model_schema(kind: Any) -> dict[str, Any]:
    if not hasattr(kind, "model_json_schema"):
        raise TypeError(f"{kind.__name__} has no JSON form. Use JSON's types, a dataclass, a TypedDict or pydantic")
    return json.loads(read_schema(kind.model_json_schema()))


def _model(kind: Any, value: Any) -> Any:
    return kind.model_validate(value)

"""Tools and calls in the forms that environments, users and teachers give them."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Integral
from random import Random
from typing import Any

import msgspec

from aec.core import schemas
from aec.core.actions import allowed_actions
from aec.core.errors import InputError, suggestion
from aec.core.records import Call, Percept, Tool
from aec.core.sampling import draw

MAX_TOOLS = 1_000
DRAWS = 100
"""How often random arguments are drawn for a tool before it is passed over."""

_SCHEMA_KEYS = ("parameters", "inputSchema", "input_schema")
_CALL_KEYS = {"name", "arguments", "id", "call_id", "type", "status"}


def read_tools(given: Any) -> tuple[Tool, ...]:
    """Read tools in our form, OpenAI's or MCP's. Only `read_only` makes one read-only: a server's hint does not."""
    if not isinstance(given, (list, tuple)):
        raise InputError(f"The tools must be a list, not {repr(given)[:80]}.")
    if len(given) > MAX_TOOLS:
        raise InputError(f"There are {len(given):,} tools, and the limit is {MAX_TOOLS:,}.")
    # Their JSON is the key, so that a list that was changed in place is read again.
    return _read_tools(tuple(map(_encoded, given)))


def tool_spec(tool: Tool) -> dict[str, Any]:
    """The tool as an entry of `info["tools"]`."""
    parameters = json.loads(tool.schema)
    return {"name": tool.name, "description": tool.description, "parameters": parameters, "read_only": tool.read_only}


def read_action(
    value: Any, percept: Percept, info: Mapping[str, Any] | None = None, space: object = None, *, listed: bool = True
) -> str:
    """The action that a user or teacher means by a name, an index or a call. Without `listed`, any name will do.

    An index means what it does to `step`, so pass the `info` and action `space` wherever there may be a mask.
    """
    if percept.tools:
        return str(_read_call(value, percept.tools))
    if isinstance(value, str):
        if value in percept.actions or (not listed and value.strip()):
            return str(value)
    elif isinstance(value, Integral) and not isinstance(value, bool):
        for name, index in allowed_actions(info or {"actions": percept.actions}, space).items():
            if index == value:
                return name
    raise InputError(f"{repr(value)[:80]} is not an allowed action ({', '.join(percept.actions)[:200]}).")


def is_valid(call: Call, tool: Tool) -> bool:
    return call.name == tool.name and schemas.fits(call.arguments, tool.schema)


def random_call(tools: Sequence[Tool], rng: Random) -> str:
    """A call of one of the tools, valid under its schema."""
    for tool in rng.sample(tools, len(tools)):
        schema = {**json.loads(tool.schema), "type": "object"}
        for _ in range(DRAWS):
            if is_valid(call := Call(tool.name, draw(schema, rng)), tool):
                return str(call)
    names = ", ".join(tool.name for tool in tools)[:200]
    raise InputError(f'No random arguments fit the schema of any tool ({names}). Give their parameters "examples".')


def _plain(value: Any) -> Any:
    """Plain data for the objects of the OpenAI and MCP libraries, and for mappings that are not dicts."""
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, exclude_none=True)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not a JSON type")


_ENCODER = msgspec.json.Encoder(enc_hook=_plain)


def _unwrapped(given: Any) -> Any:
    """OpenAI's chat API puts both tools and calls under the key "function"."""
    return {**given, **given["function"]} if isinstance(given, dict) and type(given.get("function")) is dict else given


def _encoded(tool: Any) -> bytes:
    try:
        return _ENCODER.encode(tool_spec(tool) if isinstance(tool, Tool) else tool)
    except (TypeError, ValueError, RecursionError) as error:
        name = _unwrapped(tool).get("name") if isinstance(tool, dict) else tool
        reason = "its schema is recursive" if isinstance(error, RecursionError) else error
        raise InputError(f"The tool {name!r} cannot be written as JSON: {reason}.") from error


@lru_cache(maxsize=64)
def _read_tools(encoded: tuple[bytes, ...]) -> tuple[Tool, ...]:
    tools = tuple(map(_read_tool, encoded))
    for name, uses in Counter(tool.name for tool in tools).items():
        if uses > 1:
            raise InputError(f"{uses} tools are named {name!r}. Give each its own name.")
    return tools


@lru_cache(maxsize=4 * MAX_TOOLS)
def _read_tool(encoded: bytes) -> Tool:
    spec = _unwrapped(msgspec.json.decode(encoded))
    if not isinstance(spec, dict) or not isinstance(name := spec.get("name"), str) or not name.strip():
        raise InputError(f'A tool needs a "name", a "description" and "parameters", but one is {repr(spec)[:80]}.')
    description, read_only = spec.get("description") or "", spec.get("read_only", False)
    if not isinstance(description, str) or not isinstance(read_only, bool):
        raise InputError(f'The tool {name!r} needs a string as its "description", and true or false as "read_only".')
    given = next((spec[key] for key in _SCHEMA_KEYS if spec.get(key) is not None), {"type": "object", "properties": {}})
    try:
        return Tool(name, description, schemas.read_schema(given), read_only)
    except InputError as error:
        raise InputError(f"The tool {name!r} is refused: {error}.") from error


def _read_call(value: Any, tools: Sequence[Tool]) -> Call:
    named = {tool.name: tool for tool in tools}
    try:
        if isinstance(value, Call):
            value = msgspec.structs.asdict(value)
        if isinstance(value, str):
            value = msgspec.json.decode(value) if value.lstrip().startswith("{") else {"name": value}
        given = _unwrapped(msgspec.json.decode(json.dumps(value, allow_nan=False, default=_plain)))
        if not isinstance(given, dict) or not isinstance(given.get("name"), str):
            raise ValueError(f"it is {repr(value)[:80]}")
        if "arguments" not in given and (strays := sorted(given.keys() - _CALL_KEYS - {"function"})):
            raise ValueError(f"it has the key {strays[0]!r}")
        arguments = given.get("arguments")
        if isinstance(arguments, str):
            arguments = msgspec.json.decode(arguments or "{}")
        if not isinstance(arguments, dict | None):
            raise ValueError(f"its arguments are {repr(arguments)[:80]}")
    except (TypeError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f'A call must be JSON such as {{"name": str, "arguments": dict}}: {error}.') from error
    call = Call(given["name"], arguments or {})
    if call.name not in named:
        raise InputError(f"There is no tool {call.name[:80]!r}.{suggestion(call.name, list(named))}")
    if reason := schemas.fault(call.arguments, named[call.name].schema):
        raise InputError(f"The call of {call.name} does not fit its schema, at {reason}.")
    return call

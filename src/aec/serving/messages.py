"""Conversations in one form, whichever API or log they came from."""

import json
import re
import string
from collections.abc import Iterable, Iterator
from itertools import accumulate
from secrets import choice
from typing import Any, Literal

from msgspec import Struct

from aec.core.errors import InputError
from aec.core.records import Call, Tool
from aec.core.tools import read_tools

MOST_IN_A_ROW = 9
_OWN_ID = re.compile(r"aec([1-9])[A-Za-z0-9]{5}")
_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}


class ToolCall(Struct, frozen=True):
    """`action` is the call as `str(Call)` writes it."""

    id: str
    action: str


class Message(Struct, frozen=True, omit_defaults=True):
    """A tool's message `answers` a call. An `opaque` one has a part that is not text, such as an image.

    An assistant's is `taught` if the model is known to have chosen it freely, and `tokens` is what it cost.
    """

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    answers: str = ""
    opaque: bool = False
    taught: bool = False
    tokens: int = 0


class Setup(Struct, frozen=True, cache_hash=True):
    """What the agent's author gave the model."""

    prompt: str
    tools: tuple[Tool, ...]


class Conversation(Struct):
    """`messages` are all but the system's. Conversations of one `task` are kept apart when memory is scored."""

    setup: Setup
    messages: list[Message]
    reward: float | None = None
    task: str | None = None

    @classmethod
    def of(cls, messages: Iterable[Message], tools: tuple[Tool, ...]) -> "Conversation":
        messages = list(messages)
        prompt = "\n".join(one.text for one in messages if one.role == "system")
        return cls(Setup(prompt, tools), [one for one in messages if one.role != "system"])


class Request(Struct):
    """`free` says that the model's reply will be its own choice. `only` names the tool that it must call.

    A request is `answerable` if a plain tool call is all that it asks for.
    """

    conversation: Conversation
    free: bool
    answerable: bool
    only: str | None

    @classmethod
    def of(cls, conversation: Conversation, body: dict[str, Any], *, plain: bool) -> "Request":
        choice = body.get("tool_choice") or "auto"
        named = choice.get("function", choice) if isinstance(choice, dict) and choice.get("type") == "function" else {}
        only = named.get("name") if isinstance(named, dict) else None
        functions = len(conversation.setup.tools) == len(body.get("tools") or ())
        understood = functions and not any(one.opaque for one in conversation.messages)
        free = choice in ("auto", "required")
        return cls(conversation, free and understood, plain and understood and (free or bool(only)), only)


def history_keys(messages: Iterable[Message]) -> list[int]:
    """One for each message, of it and all before it. Clients may drop the prose that came with a call."""
    keys = [0]
    for one in messages:
        keys.append(hash((keys[-1], one.role, one.calls or one.text.strip())))
    return keys[1:]


def total_tokens(usage: Any) -> int:
    names = ("prompt_tokens", "completion_tokens", "input_tokens", "output_tokens")
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(count for count in counts if isinstance(count, int))


def estimated_tokens(setup: Setup, messages: Iterable[Message]) -> Iterator[int]:
    """For each message, the tokens of the model call that ends with it, at four characters each."""
    fixed = len(setup.prompt) + sum(len(tool.description) + len(tool.schema) for tool in setup.tools)
    sizes = (len(one.text) + sum(len(call.action) for call in one.calls) for one in messages)
    return ((fixed + size) // 4 for size in accumulate(sizes))


def own_id(place: int) -> str:
    """Names a call as memory's, with its place in a row of them. Nine letters and digits suit every server."""
    return f"aec{place}{''.join(choice(string.ascii_letters + string.digits) for _ in range(5))}"


def place_in_row(call_id: object) -> int:
    """From 1 for a call that memory made, and 0 for any other."""
    found = _OWN_ID.fullmatch(call_id) if isinstance(call_id, str) else None
    return int(found[1]) if found else 0


def tool_call(id: object, name: object, arguments: object) -> ToolCall:
    """Models do write arguments that are not JSON. Such a call is kept, under a key that fits no schema."""
    if not isinstance(name, str) or not name:
        raise InputError("a tool call has no name")
    try:
        parsed = json.loads(arguments or "{}") if isinstance(arguments, str | None) else arguments
    except (ValueError, RecursionError):
        parsed = None
    call = Call(name, parsed if isinstance(parsed, dict) else {"": str(arguments)})
    return ToolCall(_valid(id or ""), _valid(call))


def message(role: object, content: Any, calls: Iterable[ToolCall] = (), answers: object = "") -> Message:
    """`content` is text, or parts in either of OpenAI's forms. A tool's may be any JSON."""
    if not isinstance(role, str) or role not in _ROLES:
        raise InputError(f"a message has the role {repr(role)[:40]}, which is not one of {', '.join(_ROLES)}")
    known: Any = _ROLES[role]
    texts = [content or ""] if isinstance(content, str | None) else _texts(content)
    if role == "tool" and None in texts and not any(map(_is_part, content if isinstance(content, list) else [content])):
        texts = [json.dumps(content, ensure_ascii=False)]
    return Message(known, _valid("\n".join(filter(None, texts))), tuple(calls), _valid(answers or ""), None in texts)


def function_tools(given: Any) -> tuple[Tool, ...]:
    """The tools that are functions. Whatever they say of themselves, none is read-only."""
    functions = [tool for tool in objects(given, "tools") if tool.get("type", "function") == "function"]
    return tuple(Tool(tool.name, tool.description, tool.schema) for tool in read_tools(functions))


def objects(given: Any, name: str) -> list[dict[str, Any]]:
    if given is not None and not (isinstance(given, list) and all(isinstance(one, dict) for one in given)):
        raise InputError(f"`{name}` must be a list of objects")
    return given or []


def _texts(parts: Any) -> list[str | None]:
    found = []
    for part in parts if isinstance(parts, list) else [parts]:
        text = part.get(_TEXT_KEYS.get(str(part.get("type")))) if isinstance(part, dict) else None
        found.append(text if isinstance(text, str) else None)
    return found


def _is_part(value: Any) -> bool:
    return isinstance(value, dict) and str(value.get("type")).endswith(("text", "image", "image_url", "file", "audio"))


def _valid(text: object) -> str:
    return str(text).encode(errors="replace").decode()

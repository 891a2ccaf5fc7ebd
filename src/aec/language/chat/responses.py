"""Reading what a chat server sent: a completion, or an error."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from aec.core.records import Call
from aec.language.chat.backend import Completion, Json

_NO_CALL = "it called no tool (a server drops the tools if the model's chat template has no place for them)"


class _Part(Struct):
    type: str = "text"
    text: str = ""
    refusal: str = ""


class _Function(Struct):
    name: str
    arguments: str | Json | None = None


class _ToolCall(Struct):
    function: _Function


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(Struct):
    message: _Message = msgspec.field(default_factory=_Message)
    finish_reason: str | None = None


class _Tokens(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Response(Struct):
    choices: list[_Choice]
    usage: _Tokens | None = None


def read_completion(body: str, wants_call: bool) -> Completion:
    """Where a call is wanted, the text is the first one, as `Call` writes it."""
    try:
        response = msgspec.json.decode(body, type=_Response)
        choice, tokens = response.choices[0], response.usage or _Tokens()
    except (ValueError, IndexError, RecursionError):
        return Completion(body, fault="it was not a chat completion")
    message, fault = choice.message, ""
    parts = message.content if isinstance(message.content, list) else [_Part(text=message.content or "")]
    text = "".join(part.text for part in parts if part.type == "text")
    if refusal := message.refusal or "".join(part.refusal for part in parts):
        text, fault = refusal, "the model declined to answer"
    elif choice.finish_reason == "content_filter":
        fault = "the server's content filter stopped it"
    elif wants_call:
        text, fault = _read_call(message.tool_calls[0].function) if message.tool_calls else (text, _NO_CALL)
    cut_off = choice.finish_reason == "length"
    return Completion(text, cut_off, tokens.prompt_tokens or 0, tokens.completion_tokens or 0, fault)


def _read_call(function: _Function) -> tuple[str, str]:
    arguments = function.arguments or {}
    try:
        decoded = msgspec.json.decode(arguments, type=Json) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return str(arguments), "its arguments were not a JSON object"
    return str(Call(function.name, decoded)), ""


def read_error(body: str) -> str:
    """The words of an error, whatever its layout, on one line."""
    try:
        words = " ".join(_strings(json.loads(body)))
    except (ValueError, RecursionError):
        words = body
    return " ".join(words.split())


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        # A validator may quote the request as its `input`, and a word of the prompt is no word of the error.
        yield from _strings([item for key, item in value.items() if key != "input"])

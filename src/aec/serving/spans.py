"""OpenTelemetry's GenAI spans, as OTLP's JSON has them or as the SDK's console exporter prints them."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from aec.core.errors import InputError
from aec.serving.chat import Json
from aec.serving.messages import Conversation, Message, function_tools, message, objects, tool_call

_MODEL_CALLS = (None, "chat", "generate_content", "text_completion")
_FAILED = (2, "STATUS_CODE_ERROR", "ERROR")


def is_trace(record: Json) -> bool:
    return "resourceSpans" in record or ("attributes" in record and "messages" not in record)


def model_calls(record: Json) -> Iterator[tuple[Conversation, Message | None]]:
    """Each span of a model call that succeeded and holds its messages: what was sent, and the reply."""
    scopes = (
        scope
        for one in objects(record.get("resourceSpans"), "resourceSpans")
        for scope in objects(one.get("scopeSpans"), "scopeSpans")
    )
    spans = [span for scope in scopes for span in objects(scope.get("spans"), "spans")]
    for span in spans if "resourceSpans" in record else [record]:
        given, status = span.get("attributes"), span.get("status")
        attributes = given if isinstance(given, dict) else _mapping(given)
        failed = isinstance(status, dict) and status.get("code", status.get("status_code")) in _FAILED
        if failed or attributes.get("gen_ai.operation.name") not in _MODEL_CALLS:
            continue
        if not (sent := _listed(attributes, "gen_ai.input.messages")):
            continue
        system = {"role": "system", "parts": _listed(attributes, "gen_ai.system_instructions")}
        messages = [one for given in ([system] if system["parts"] else []) + sent for one in _messages(given)]
        replies = [one for given in _listed(attributes, "gen_ai.output.messages")[:1] for one in _messages(given)]
        counts = (str(attributes.get(f"gen_ai.usage.{side}_tokens")) for side in ("input", "output"))
        reply = structs.replace(replies[0], tokens=sum(map(int, filter(str.isdecimal, counts)))) if replies else None
        tools = _listed(attributes, "gen_ai.tool.definitions")
        # By default a span has only the tools' names.
        described = all("parameters" in tool or "function" in tool for tool in tools)
        yield Conversation.of(messages, function_tools(tools) if described else ()), reply


def _messages(given: Json) -> Iterator[Message]:
    parts = objects(given.get("parts"), "parts")
    results = [part for part in parts if part.get("type") == "tool_call_response"]
    for part in results:
        yield message("tool", part.get("response", part.get("result")), answers=part.get("id"))
    calls = [
        tool_call(one.get("id"), one.get("name"), one.get("arguments"))
        for one in parts
        if one.get("type") == "tool_call"
    ]
    content = [
        {"type": part.get("type"), "text": part.get("content")}
        for part in parts
        if part.get("type") not in ("tool_call", "tool_call_response", "reasoning", "thinking")
    ]
    if calls or content or not results:
        yield message(given.get("role"), content, calls)


def _listed(attributes: Json, name: str) -> list[Json]:
    value = attributes.get(name)
    try:
        return objects(json.loads(value) if isinstance(value, str) else value, name)
    except json.JSONDecodeError as error:
        raise InputError(f"`{name}` is not whole JSON. If the exporter cut it short, raise its limit") from error


def _mapping(pairs: Any) -> Json:
    return {str(pair.get("key")): _value(pair.get("value")) for pair in objects(pairs, "attributes")}


def _value(given: Any) -> Any:
    """OTLP wraps each value in an object whose one key names its type."""
    kind, value = next(iter(given.items())) if isinstance(given, dict) and given else ("", None)
    if kind in ("arrayValue", "kvlistValue") and isinstance(value, dict):
        values = objects(value.get("values"), "values")
        return list(map(_value, values)) if kind == "arrayValue" else _mapping(values)
    return int(value) if kind == "intValue" and isinstance(value, str) and value.isdecimal() else value

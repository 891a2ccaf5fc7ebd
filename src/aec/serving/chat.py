"""The Chat Completions API: reading requests and replies, and writing memory's answer."""

import json
from collections.abc import Iterable, Iterator
from time import time
from typing import Any

from msgspec import structs

from aec.core.errors import InputError
from aec.core.records import Call
from aec.serving.messages import (
    Conversation,
    Message,
    Request,
    function_tools,
    message,
    objects,
    place_in_row,
    tool_call,
    total_tokens,
)

Json = dict[str, Any]

KNOWN_FIELDS = frozenset(
    [
        "model",
        "tools",
        "tool_choice",
        "parallel_tool_calls",
        "stream",
        "stream_options",
        "temperature",
        "top_p",
        "user",
        "metadata",
        "store",
        "service_tier",
        "safety_identifier",
        "prompt_cache_key",
        "prompt_cache_retention",
    ]
)
"""Fields of both APIs that change nothing about the form of a tool call."""
_KNOWN_FIELDS = KNOWN_FIELDS.union(
    [
        "messages",
        "n",
        "max_tokens",
        "max_completion_tokens",
        "seed",
        "stop",
        "frequency_penalty",
        "presence_penalty",
        "response_format",
        "reasoning_effort",
        "verbosity",
        "top_k",
        "min_p",
    ]
)
SIGNATURE = "skip_thought_signature_validator"
"""What Gemini takes in place of the signature of a call that it did not make."""


class Chat:
    last_event = b"data: [DONE]"

    def __init__(self, upstream: str = "") -> None:
        self._google = "googleapis.com" in upstream

    def read(self, body: Json) -> Request:
        single = body.get("n") in (None, 1)
        plain = single and all(key in _KNOWN_FIELDS or not value for key, value in body.items())
        return Request.of(read_conversation(body), body, plain=plain)

    def outgoing(self, body: Json) -> Json | None:
        """The request as the upstream must get it, or None if it may go as it came."""
        calls = [call for one in objects(body.get("messages"), "messages") for call in _calls(one)]
        own = [call for call in calls if place_in_row(call.get("id")) and "extra_content" not in call]
        signed = any("thought_signature" in str(call.get("extra_content")) for call in calls)
        if not own or not (signed or self._google or "gemini" in str(body.get("model")).lower()):
            return None
        for call in own:
            call["extra_content"] = {"google": {"thought_signature": SIGNATURE}}
        return body

    def answer(self, body: Json, call: Call, id: str) -> Json:
        made = {"id": id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.arguments)}}
        reply = {"role": "assistant", "content": None, "tool_calls": [made]}
        return {
            "id": f"chatcmpl-{id}",
            "object": "chat.completion",
            "created": int(time()),
            "model": body.get("model", ""),
            "choices": [{"index": 0, "message": reply, "finish_reason": "tool_calls", "logprobs": None}],
            "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        }

    def events(self, body: Json, answer: Json) -> Iterator[str]:
        reply = answer["choices"][0]["message"]
        delta = {**reply, "tool_calls": [{"index": 0, **reply["tool_calls"][0]}]}
        chunk = {**answer, "object": "chat.completion.chunk", "usage": None}
        chunks = [
            {**chunk, "choices": [{"index": 0, "delta": part, "finish_reason": reason}]}
            for part, reason in ((delta, None), ({}, "tool_calls"))
        ]
        if (body.get("stream_options") or {}).get("include_usage"):
            chunks.append({**chunk, "choices": [], "usage": answer["usage"]})
        return (f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))

    def joined(self, events: Iterable[Json]) -> Json | None:
        """The reply that a stream adds up to, if it came to an end."""
        whole: Json = {}
        texts, calls, reason = [], dict[object, Json](), None
        for event in events:
            whole |= {key: event[key] for key in ("id", "usage", "error") if event.get(key)}
            for choice in (one for one in event.get("choices") or () if not one.get("index")):
                delta, reason = choice.get("delta") or {}, choice.get("finish_reason") or reason
                texts.append(message("assistant", delta.get("content")).text)
                for part in _calls(delta):
                    # Some servers give every call the same index, and tell them apart by id.
                    index, function = part.get("index"), part.get("function") or {}
                    key = part.get("id") or next((id for id in reversed(calls) if calls[id]["index"] == index), index)
                    call = calls.setdefault(key, {"index": index, "id": part.get("id"), "name": "", "arguments": ""})
                    call["name"] = function.get("name") or call["name"]
                    call["arguments"] += function.get("arguments") or ""
        reply = {"role": "assistant", "content": "".join(texts), "tool_calls": list(calls.values())}
        return {**whole, "choices": [{"message": reply, "finish_reason": reason}]} if reason else None

    def reply(self, response: Json) -> Message | None:
        return read_reply(response)

    def remember(self, body: Json, response: Json) -> None:
        """A chat has no state on the server."""


def read_conversation(body: Json) -> Conversation:
    if not (given := objects(body.get("messages"), "messages")):
        raise InputError("it has no `messages`")
    return Conversation.of(map(_message, given), function_tools(body.get("tools") or body.get("functions")))


def read_reply(response: Json) -> Message | None:
    """None for an error, which some servers send as a success."""
    choices = objects(response.get("choices"), "choices")
    if response.get("error") or not choices or not isinstance(reply := choices[0].get("message"), dict):
        return None
    return structs.replace(_message({**reply, "role": "assistant"}), tokens=total_tokens(response.get("usage")))


def _message(given: Json) -> Message:
    """The roles and fields from before there were tools are read too."""
    calls = _calls(given) or objects(given.get("function_call") and [given["function_call"]], "function_call")
    functions = [(one.get("id"), one["function"] if isinstance(one.get("function"), dict) else one) for one in calls]
    made = [tool_call(id, function.get("name"), function.get("arguments")) for id, function in functions]
    role = "tool" if given.get("role") == "function" else given.get("role")
    return message(role, given.get("content"), made, given.get("tool_call_id"))


def _calls(given: Json) -> list[Json]:
    return objects(given.get("tool_calls"), "tool_calls")

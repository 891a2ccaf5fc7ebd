"""The Responses API: reading requests and replies, and writing memory's answer.

A client may name one of memory's responses or items, which the upstream has never heard of. Each is kept in a file,
and put into the next request that goes upstream.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from secrets import token_hex
from threading import Lock
from time import time
from typing import Any

from msgspec import structs

from aec.core.errors import InputError
from aec.core.records import Call
from aec.serving.chat import KNOWN_FIELDS, Json
from aec.serving.messages import (
    Conversation,
    Message,
    Request,
    function_tools,
    message,
    objects,
    tool_call,
    total_tokens,
)

SUFFIX = ".response"
MOST_HISTORIES = 1024
_OWN = re.compile(r"(?:resp|fc)_aec([0-9a-f]{32})")
_KNOWN_FIELDS = KNOWN_FIELDS.union(
    ["input", "instructions", "previous_response_id", "max_output_tokens", "reasoning", "text", "include", "truncation"]
)
_HIDDEN = ("conversation", "prompt", "background")
"""With these, part of the conversation or of the reply never passes through here."""


class Responses:
    last_event = b'"response.completed"'

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, Lock()
        self._histories: dict[str, list[Json]] = {}
        """By response id: all the items up to that response's own."""

    def read(self, body: Json) -> Request:
        if any(map(body.get, _HIDDEN)):
            raise InputError("the server holds part of it")
        plain = all(key in _KNOWN_FIELDS or not value for key, value in body.items())
        return Request.of(read_conversation({**body, "input": self._history(body)}), body, plain=plain)

    def outgoing(self, body: Json) -> Json | None:
        """The request as the upstream must get it, or None if it may go as it came."""
        earlier, given = self._kept(body.get("previous_response_id")), _items(body)
        if not earlier and not any(_OWN.fullmatch(str(item.get("id"))) for item in given):
            return None
        body = {**body, "input": [*(earlier["input"] if earlier else ()), *map(self._without_own_id, given)]}
        if earlier:
            del body["previous_response_id"]
            body |= {"previous_response_id": earlier["previous"]} if earlier["previous"] else {}
        return body

    def answer(self, body: Json, call: Call, id: str) -> Json:
        token = token_hex(16)
        made = {"type": "function_call", "call_id": id, "name": call.name, "arguments": json.dumps(call.arguments)}
        if body.get("store") is not False:
            whole = self.outgoing(body) or body
            kept = {"previous": whole.get("previous_response_id"), "input": [*_items(whole), made]}
            (self._folder / f"{token}{SUFFIX}").write_text(json.dumps(kept), encoding="utf-8")
        echoed = ["model", "instructions", "metadata", "previous_response_id", "temperature", "top_p", "tools"]
        usage: Json = dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), 0)
        usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
        usage["output_tokens_details"] = {"reasoning_tokens": 0}
        return {key: body.get(key) for key in echoed} | {
            "id": f"resp_aec{token}",
            "object": "response",
            "created_at": int(time()),
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "output": [{**made, "id": f"fc_aec{token}", "status": "completed"}],
            "parallel_tool_calls": body.get("parallel_tool_calls") is not False,
            "tool_choice": body.get("tool_choice") or "auto",
            "usage": usage,
        }

    def events(self, body: Json, answer: Json) -> Iterator[str]:
        [item] = answer["output"]
        begun: Json = {"response": {**answer, "status": "in_progress", "output": [], "usage": None}}
        within = {"item_id": item["id"], "output_index": 0}
        events: dict[str, Json] = {
            "created": begun,
            "in_progress": begun,
            "output_item.added": {"output_index": 0, "item": {**item, "arguments": "", "status": "in_progress"}},
            "function_call_arguments.delta": {**within, "delta": item["arguments"]},
            "function_call_arguments.done": {**within, "name": item["name"], "arguments": item["arguments"]},
            "output_item.done": {"output_index": 0, "item": item},
            "completed": {"response": answer},
        }
        for number, (name, fields) in enumerate(events.items()):
            data = json.dumps({"type": f"response.{name}", "sequence_number": number, **fields})
            yield f"event: response.{name}\ndata: {data}\n\n"

    def joined(self, events: Iterable[Json]) -> Json | None:
        return next((event["response"] for event in events if event.get("type") == "response.completed"), None)

    def reply(self, response: Json) -> Message | None:
        return read_reply(response)

    def remember(self, body: Json, response: Json) -> None:
        if body.get("store") is not False:
            history = [*self._history(body), *response["output"]]
            with self._lock:
                self._histories[str(response.get("id"))] = history
                if len(self._histories) > MOST_HISTORIES:
                    del self._histories[next(iter(self._histories))]

    def _history(self, body: Json) -> list[Json]:
        previous = body.get("previous_response_id")
        if (earlier := self._histories.get(str(previous)) if previous else []) is None:
            raise InputError("it goes on from a response that did not pass through here")
        return [*earlier, *map(self._without_own_id, _items(body))]

    def _without_own_id(self, item: Json) -> Json:
        if not _OWN.fullmatch(str(item.get("id"))):
            return item
        if "call_id" not in item and (kept := self._kept(item["id"])):
            return kept["input"][-1]
        return {key: value for key, value in item.items() if key != "id"}

    def _kept(self, id: Any) -> Json | None:
        path = (found := _OWN.fullmatch(str(id))) and self._folder / f"{found[1]}{SUFFIX}"
        return json.loads(path.read_bytes()) if path and path.exists() else None


def read_conversation(body: Json) -> Conversation:
    instructions = [message("system", body["instructions"])] if body.get("instructions") else []
    return Conversation.of([*instructions, *_messages(_items(body))], function_tools(body.get("tools")))


def read_reply(response: Json) -> Message | None:
    replies = _messages(objects(response.get("output"), "output"))
    if response.get("error") or len(replies) != 1:
        return None
    return structs.replace(replies[0], tokens=total_tokens(response.get("usage")))


def _items(body: Json) -> list[Json]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else objects(given, "input")


def _messages(items: Iterable[Json]) -> list[Message]:
    """Adjacent items of the assistant's are one message."""
    found: list[Message] = []
    for item in items:
        kind = item.get("type") or "message"
        if kind == "reasoning":
            continue
        if kind == "function_call":
            one = message("assistant", "", [tool_call(item.get("call_id"), item.get("name"), item.get("arguments"))])
        elif kind == "function_call_output":
            one = message("tool", item.get("output"), answers=item.get("call_id"))
        else:
            one = message(item.get("role"), item.get("content")) if kind == "message" and "role" in item else _OTHER
        if found and one.role == found[-1].role == "assistant":
            last = found.pop()
            one = Message("assistant", last.text + one.text, last.calls + one.calls, opaque=last.opaque or one.opaque)
        found.append(one)
    return found


_OTHER = Message("assistant", opaque=True)

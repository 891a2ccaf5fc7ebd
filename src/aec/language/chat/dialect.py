"""The fields of a request, and what a server's errors teach about the ones that it takes."""

import re
from typing import Any

import msgspec
from msgspec import Struct, structs

from aec.language.chat.backend import Json, Request

MOST_ENUM_VALUES, LONG_ENUM_VALUES, LONG_ENUM_CHARACTERS = 1000, 250, 15_000
"""The limits of OpenAI's strict mode."""
LOWEST_CEILING = 512
"""A smaller number in an error is a status or a lower bound, and no model's output limit."""

# Where an error names two fields that cannot go together, the one that matters less comes first.
_DISPENSABLE = ("top_p", "seed", "parallel_tool_calls", "tool_choice", "temperature")
_LIMITS = {"max_tokens", "max_completion_tokens"}
_FORMATS = ("json_schema", "json_object", None)
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
# Gemini wants its own signature on each earlier call, and documents this one for calls that it did not make.
_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


class Dialect(Struct, frozen=True):
    """`extra` is the user's fields, which have the last word, and where None leaves a field out.

    `formats` has, for a role or for one schema, how many of `_FORMATS` were refused.
    """

    model: str
    extra: Json
    limit_name: str
    ceiling: int | None = None
    dropped: frozenset[str] = frozenset()
    formats: dict[str, int] = {}
    signed: bool = False

    def fields(self, request: Request) -> Json:
        # Servers' defaults for temperature and top_p differ.
        fields: Json = {"temperature": request.temperature, "top_p": 1.0, "seed": request.seed % 2**31}
        if not _LIMITS & self.extra.keys():
            fields[self.limit_name] = min(request.max_tokens, self.ceiling or request.max_tokens)
        if request.tools:
            history = map(_signed, request.history) if self.signed else request.history
            messages = [{"role": "system", "content": request.prompt}, *history]
            fields |= {"tools": request.tools, "tool_choice": "required", "parallel_tool_calls": False}
        else:
            messages = [{"role": "user", "content": request.prompt}]
            fields["response_format"] = self._response_format(request)
        fields |= dict.fromkeys(self.dropped) | self.extra | {"model": self.model, "messages": messages}
        return {name: value for name, value in fields.items() if value is not None}

    def adapted(self, request: Request, said: str) -> "tuple[Dialect, str] | None":
        """The dialect that answers this error, with the change in words. None if the error asks for no change."""
        ours = {name: value for name, value in self.fields(request).items() if name not in self.extra}
        named = set(re.findall(r"\w+", said.lower()))
        if "thought_signature" in named and not self.signed:
            return structs.replace(self, signed=True), "Earlier tool calls get a placeholder for a signature"
        if "response_format" in ours and named & {"response_format", "json_schema", "json_object", "schema"}:
            scope = _schema_key(request) if "invalid schema" in said.lower() else request.role
            refused = self._formats_refused(request) + 1
            change = (
                f"The {request.role} role's replies are not held to a schema that it refuses, but are still checked"
            )
            return structs.replace(self, formats=self.formats | {scope: refused}), change
        if self.limit_name in ours and self.limit_name in named:
            lower = [
                n for n in map(int, re.findall(r"\b\d{3,7}\b", said)) if LOWEST_CEILING <= n < ours[self.limit_name]
            ]
            if lower:
                return structs.replace(self, ceiling=max(lower)), f"Replies are limited to {max(lower):,} tokens"
            if self.limit_name == "max_tokens":
                return structs.replace(
                    self, limit_name="max_completion_tokens"
                ), "max_completion_tokens is sent instead"
        for name in _DISPENSABLE:
            if name in ours and name in named:
                return structs.replace(self, dropped=self.dropped | {name}), f"{name} is left out"
        return None

    def _response_format(self, request: Request) -> Json | None:
        kind = _FORMATS[self._formats_refused(request)]
        if kind != "json_schema":
            return {"type": kind} if kind else None
        name = re.sub(r"\W", "_", request.role)
        return {"type": kind, "json_schema": {"name": name, "schema": strict(request.schema), "strict": True}}

    def _formats_refused(self, request: Request) -> int:
        return max(self.formats.get(request.role, 0), self.formats.get(_schema_key(request), 0)) if self.formats else 0


def strict(schema: Json) -> Json:
    """The schema as OpenAI's strict mode takes it. An enum that it would refuse is left to the check of the reply."""
    room = MOST_ENUM_VALUES

    def visit(node: Json) -> Json:
        nonlocal room
        node = {key: value for key, value in node.items() if key != "default"}
        if "properties" in node:
            node["properties"] = {name: visit(field) for name, field in node["properties"].items()}
        if "items" in node:
            node["items"] = visit(node["items"])
        if "anyOf" in node:
            node["anyOf"] = list(map(visit, node["anyOf"]))
        if values := node.get("enum"):
            types = sorted({_TYPES[type(value)] for value in values})
            node["type"] = types if len(types) > 1 else types[0]
            if len(values) <= room and _plain(values):
                room -= len(values)
            else:
                del node["enum"]
        return node

    return visit(schema)


def _plain(values: list[Any]) -> bool:
    text = "".join(map(str, values))
    short = len(values) <= LONG_ENUM_VALUES or len(text) <= LONG_ENUM_CHARACTERS
    return short and not re.search(r'["\\\x00-\x1f]', text)


def _schema_key(request: Request) -> str:
    return msgspec.json.encode(request.schema).decode()


def _signed(message: Json) -> Json:
    calls = message.get("tool_calls")
    return message | {"tool_calls": [call | _SIGNATURE for call in calls]} if calls else message

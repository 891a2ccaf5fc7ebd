"""The form of a reply: the schema that a model is held to, and the parser that does not take its word for it."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec

Reply = TypeVar("Reply", bound=msgspec.Struct)

# These lengths stop a small model from rambling. They are not checked, so a server that ignores them loses nothing.
Phrase = Annotated[str, msgspec.Meta(extra_json_schema={"maxLength": 60})]
Thought = Annotated[str, msgspec.Meta(extra_json_schema={"maxLength": 300})]

MAX_FALSE_STARTS = 100
_OBJECT_START = re.compile(r'\{\s*"')


@lru_cache(maxsize=256)
def with_choice(base: type[Reply], field: str, options: tuple[str, ...]) -> type[Reply]:
    """A kind of reply whose text `field` must be one of `options`."""
    narrowed: Any = msgspec.defstruct(base.__name__, [(field, Literal[options])], bases=(base,))
    return narrowed


@lru_cache(maxsize=256)
def schema_of(kind: type[msgspec.Struct]) -> dict[str, Any]:
    """The JSON Schema in the form that all servers take: no references, every field required, and no others."""
    root = msgspec.json.schema(kind)

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return plain(root["$defs"][node["$ref"].rpartition("/")[2]])
        if "properties" in node:
            fields = {name: plain(field) for name, field in node["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        if "items" in node:
            return {**node, "items": plain(node["items"])}
        if "anyOf" in node:
            return {"anyOf": [plain(option) for option in node["anyOf"]]}
        if "enum" in node and all(isinstance(option, str) for option in node["enum"]):
            return {"type": "string", **node}
        return node

    return plain(root)


def parse(text: str, kind: type[Reply]) -> Reply:
    """The one answer in a reply, which may have reasoning, prose or a code fence round it. Raises ValueError."""
    answer = _without_reasoning(text)
    if not answer.strip():
        raise ValueError("it was empty")
    found = list(_objects(answer))
    if not found:
        raise ValueError("it had no JSON object")
    if any(other != found[0] for other in found):
        raise ValueError("it had more than one answer")
    try:
        return msgspec.json.decode(json.dumps(found[0]), type=kind)
    except msgspec.DecodeError as error:
        raise ValueError(f"it did not fit the schema ({error})") from None


def _without_reasoning(text: str) -> str:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        # Some chat templates open the tag in the prompt, so only its end is in the reply.
        return text.rpartition("</think>")[2].partition("<think>")[0]
    return text


def _objects(text: str) -> Iterator[dict[str, Any]]:
    decoder, position = json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    for _ in range(MAX_FALSE_STARTS):
        if not (start := _OBJECT_START.search(text, position)):
            return
        try:
            found, position = decoder.raw_decode(text, start.start())
        except (json.JSONDecodeError, RecursionError):
            position = start.end()
        else:
            yield found


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if any(fields[name] != value for name, value in pairs):
        raise ValueError("it had more than one answer")
    return fields

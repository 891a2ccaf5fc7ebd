"""Reading logs of conversations as people keep them."""

import gzip
import json
import lzma
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from typing import Any

from msgspec import structs

from aec.core.errors import InputError
from aec.serving import chat, responses, spans
from aec.serving.chat import Json
from aec.serving.messages import Conversation, Message, estimated_tokens, history_keys

MOST_CHARACTERS = 2**30
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open}
_NEXT = re.compile(r"\S")
_FORMAT_KEY = re.compile(rb'"(?:(mission|steps)|messages|role|input|resourceSpans|attributes)"\s*:')

Record = tuple[Conversation, Message | None]
"""What was sent, and the reply if the record has one apart."""


def is_log(path: Path) -> bool:
    """Whether it looks like a log, and not like demonstrations."""
    if path.suffix in _OPENERS or not path.is_file():
        return path.suffix in _OPENERS
    with path.open("rb") as file:
        found = _FORMAT_KEY.search(file.read(2**20))
    return bool(found and not found[1])


def read_logs(path: Path) -> list[Conversation]:
    """Every conversation in a file, or an error that names the first bad line."""
    records: list[Record] = []
    for where, value in _values(path):
        try:
            records += _records(value)
        except (InputError, RecursionError) as error:
            raise InputError(f"{path}, {where}: {str(error).removesuffix('.')}. Fix or remove that record.") from error
    if not (found := [one for one in _joined(records) if any(message.taught for message in one.messages)]):
        raise InputError(
            f"{path} has no reply from a model. It should hold OpenAI chat logs, or GenAI spans with their messages."
        )
    return found


def read_reward(value: object) -> float:
    if not isinstance(value, int | float) or not abs(value) < 1e30 or not isfinite(value):
        raise InputError(f"`reward` must be a number, not {repr(value)[:40]}")
    return float(value)


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    """JSON values one after another, on however many lines. An array of records gives each in turn."""
    text, decoder, at, line = _text(path), json.JSONDecoder(), 0, 1
    while found := _NEXT.search(text, at):
        start = found.start()
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # A line that was cut short is noticed only on the next.
            spread = text[start] == "[" or text[start + 1 : start + 2] == "\n"
            line = getattr(error, "lineno", line) if spread else line
            raise InputError(
                f"{path}, line {line}: it is not JSON ({getattr(error, 'msg', error)}). Fix or remove it."
            ) from error
        if isinstance(value, list) and not _is_messages(value):
            yield from ((f"record {number} of the array at line {line}", one) for number, one in enumerate(value, 1))
        else:
            yield f"line {line}", value
        line += text.count("\n", start, at)


def _text(path: Path) -> str:
    try:
        with _OPENERS.get(path.suffix, open)(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read(MOST_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(
            f"Could not read {path}: {getattr(error, 'strerror', None) or error}. Check the file."
        ) from error
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{path} is longer than the limit of {MOST_CHARACTERS:,} characters. Use a part of it.")
    return text


def _is_messages(value: list[Any]) -> bool:
    return bool(value) and isinstance(value[0], dict) and "role" in value[0]


def _records(value: Any) -> Iterator[Record]:
    record = {"messages": value} if isinstance(value, list) else value
    if not isinstance(record, dict):
        raise InputError('a record must be an object, such as {"messages": [...]}')
    if spans.is_trace(record):
        yield from spans.model_calls(record)
        return
    request, response = _body(record.get("request")) or record, _body(record.get("response")) or record
    api = responses if "input" in request and "messages" not in request else chat
    conversation, reply = api.read_conversation(request), api.read_reply(response)
    if record.get("reward") is not None:
        conversation.reward = read_reward(record["reward"])
    conversation.task = None if record.get("task") is None else json.dumps(record["task"])
    if not response.get("error"):
        yield conversation, reply


def _body(part: Any) -> Json:
    """The batch API keeps a request or a response under "body"."""
    part = part.get("body", part) if isinstance(part, dict) else part
    if not isinstance(part, dict | None):
        raise InputError("its `request` and `response` must be objects, in OpenAI's form")
    return part or {}


def _joined(records: list[Record]) -> list[Conversation]:
    """A record that goes on from another takes its place. They may come in any order."""
    tips: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    found: dict[int, Conversation] = {}
    for number, (one, reply) in sorted(enumerate(records), key=lambda pair: len(pair[1][0].messages)):
        messages = [*one.messages, *filter(None, [reply])]
        keys = [(one.task or "", key) for key in history_keys(messages)]
        known = next((at for at in reversed(range(len(messages) - 1)) if keys[at] in tips), None)
        if known is not None and (waiting := tips[keys[known]]):
            number = next((at for at in waiting if found[at].setup == one.setup), waiting[0])
            waiting.remove(number)
            messages[: known + 1] = found[number].messages
        # If the record that it goes on from is taken, this is a second try, and its history has been counted.
        counted = known + 1 if known is not None and (number in found or reply) else 0
        for at, (message, tokens) in enumerate(zip(messages, estimated_tokens(one.setup, messages), strict=True)):
            if message.role == "assistant" and at >= counted:
                messages[at] = structs.replace(message, taught=True, tokens=message.tokens or tokens)
        found[number] = structs.replace(one, messages=messages)
        if keys and (reply or one.reward is None):
            tips[keys[-1]].append(number)
    return [found[number] for number in sorted(found)]

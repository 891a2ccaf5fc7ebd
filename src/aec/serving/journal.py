"""Conversations that are not in the memory yet. Each is a file that grows with it, so that a kill loses none."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from aec.serving.messages import Conversation, Message, Setup

OPEN, FINISHED = ".open", ".finished"


class Entry(msgspec.Struct, omit_defaults=True):
    """One line. The first has the setup, and says how many of its messages were `stored` in an earlier episode."""

    messages: list[Message] = []
    setup: Setup | None = None
    stored: int = 0
    reward: float | None = None


def append(path: Path, entry: Entry) -> None:
    with path.open("ab") as file:
        file.write(msgspec.json.encode(entry) + b"\n")


def finish(path: Path) -> Path:
    return path.rename(path.with_suffix(FINISHED))


def read(path: Path) -> tuple[Conversation, int]:
    """The conversation, and how many of its messages were stored before."""
    entries = list(_entries(path)) or [Entry()]
    messages = [message for entry in entries for message in entry.messages]
    return Conversation(entries[0].setup or Setup("", ()), messages, entries[-1].reward), entries[0].stored


def _entries(path: Path) -> Iterator[Entry]:
    with suppress(msgspec.DecodeError):  # A kill or a full disk may have cut the last line short.
        for line in path.read_bytes().splitlines():
            yield msgspec.json.decode(line, type=Entry)

"""A whole memory as a stream of items. Exporting, importing, merging, reindexing and distilling all pass through it."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from aec.core.files import replacing
from aec.memory.batches import MAX_DIM, packed
from aec.memory.database import FORMAT_VERSION, LOGS
from aec.memory.records import Action, Ending, Entry, Identity, State
from aec.memory.saved_graphs import discard_graphs
from aec.memory.store import Store

Count = Annotated[int, Meta(ge=0, le=2**53)]
Positive = Annotated[int, Meta(ge=1, le=2**53)]
Written = str | list[float]
"""A state as a file shows it: text, or a vector."""


class Item(Struct, forbid_unknown_fields=True):
    """A piece of a memory, and a line of an export."""


class Head(Item, tag="memory"):
    format_version: Positive
    identity: Identity
    dim: Annotated[int, Meta(ge=1, le=MAX_DIM)] | None


class EntryItem(Item, tag="entry"):
    id: Count
    topic: str
    key: str
    action: Action
    count: Positive
    returns: Count
    mean_return: float
    best_return: float
    worst_return: float
    outcomes: dict[str, Count]
    written: Count
    vector: list[float]


class EpisodeItem(Item, tag="episode"):
    """Each step is a state, an action, a reward, the next state, and the sum of the rewards from there on."""

    frames: Count
    success: bool
    truncated: bool
    fingerprint: str
    steps: list[tuple[Written, Action, float, Written, float]]


class Attachment(Item, tag="attachment"):
    name: str
    content: bytes


def head(store: Store) -> Head:
    header = store.header()
    return Head(FORMAT_VERSION, header.identity, header.dim)


def items(store: Store) -> Iterator[Item]:
    """All that a store holds, as of one moment."""
    with store.database.reading() as sql:
        for entry, vector in store.everything():
            yield EntryItem(**structs.asdict(entry), vector=_numbers(vector))
        rows = sql.execute(
            """SELECT episodes.id, frames, success, truncated, fingerprint, key, action, reward, next_key, return
            FROM episodes LEFT JOIN steps ON episode = episodes.id ORDER BY episodes.id, steps.id"""
        )
        for (_, frames, success, truncated, fingerprint), group in groupby(rows, lambda row: row[:5]):
            steps = [
                (_written(key), action, reward, _written(next_key), total)
                for *_, key, action, reward, next_key, total in group
                if key is not None
            ]
            yield EpisodeItem(frames, bool(success), bool(truncated), fingerprint, steps)
        yield from (Attachment(*row) for row in sql.execute("SELECT name, content FROM attachments ORDER BY name"))


def build(path: Path, first: Head, contents: Iterable[Item]) -> None:
    """Make a memory of these items. `path` changes only once it is whole. The caller is its sole writer."""
    with (
        replacing(path, LOGS) as draft,
        closing(Store(draft, first.identity, first.dim)) as store,
        store.database.writing(),
    ):
        for item in contents:
            match item:
                case EntryItem():
                    entry = Entry(*structs.astuple(item)[:-1])
                    store.add([(entry, _bytes(item.vector))])
                case EpisodeItem(frames, success, truncated, fingerprint, steps):
                    rows = [
                        (_stored(key), act, reward, _stored(after), total) for key, act, reward, after, total in steps
                    ]
                    store.add_episode(Ending(frames, success, truncated), rows, fingerprint)
                case Attachment(name, content):
                    store.rows("INSERT OR REPLACE INTO attachments VALUES (?, ?)", name, content)
    discard_graphs(path)


def _numbers(vector: bytes) -> list[float]:
    return np.frombuffer(vector, "<f4").tolist()


def _written(state: State) -> Written:
    return state if isinstance(state, str) else _numbers(state)


def _stored(state: Written) -> State:
    return state if isinstance(state, str) else _bytes(state)


def _bytes(numbers: list[float]) -> bytes:
    return packed(np.array(numbers, np.float32))

"""A whole memory as a stream of items. Exporting, importing, merging, reindexing and distilling all pass through it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from aec.core.files import replacing
from aec.memory.database import LOGS
from aec.memory.records import Base, Entry, Episode, Identity
from aec.memory.saved_graphs import discard_graphs
from aec.memory.store import Store
from aec.memory.tables import add_base, write_header


class Head(Struct):
    """`last` is the highest number that an episode has had."""

    identity: Identity
    dim: int | None
    last: int


class Keyed(NamedTuple):
    entry: Entry
    vector: bytes


class Attachment(NamedTuple):
    name: str
    content: bytes


class Cached(NamedTuple):
    name: str
    content: bytes


Item = Keyed | Base | Episode | Attachment | Cached


def head(store: Store) -> Head:
    header = store.header()
    return Head(header.identity, header.dim, header.last)


def items(store: Store) -> Iterator[Keyed | Base | Episode | Attachment]:
    """All that a store holds but its cached data, as of one moment."""
    with store.database.reading():
        yield from (Keyed(*pair) for pair in store.everything())
        yield from store.bases()
        yield from store.episodes()
        for (name,) in store.rows("SELECT name FROM attachments ORDER BY name"):
            yield Attachment(name, store.attachment(name) or b"")


def build(path: Path, first: Head, contents: Iterable[Item], finish: Callable[[Store], None] | None = None) -> None:
    """Make a memory of these items. `path` changes only once it is whole. The caller is its sole writer."""
    with replacing(path, LOGS, private=True) as draft:
        draft.unlink()
        with closing(Store(draft, first.identity, first.dim)) as store, store.database.writing() as sql:
            for item in contents:
                match item:
                    case Keyed():
                        store.add([item])
                    case Base():
                        add_base(sql, item)
                    case Episode():
                        store.add_episode(item)
                    case Attachment():
                        store.attach(*item)
                    case Cached():
                        store.cache(*item)
            write_header(sql, first.identity, first.dim, first.last)
            if finish:
                finish(store)
    discard_graphs(path)

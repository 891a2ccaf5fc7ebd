"""Saving what can still be read of a damaged memory."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from aec.core.errors import InputError
from aec.core.files import sole_writer
from aec.memory.checksums import verify
from aec.memory.contents import Head, Item, Keyed, build
from aec.memory.folding import Fold, fold, rewrite
from aec.memory.records import Base, Episode
from aec.memory.store import Store
from aec.memory.tables import read_header

MISSES_AT_THE_END = 10_000
"""Where a table's last row cannot be found, this many unreadable ones in a row are taken for its end."""

Row = TypeVar("Row")


def repair(source: Path, out: Path) -> None:
    """Make a memory of the episodes that are as they were written, and fold its entries anew.

    An entry is left out if its vector is lost, since only the encoder could make that again.
    """
    with sole_writer(out), closing(Store.open(source, checked=False)) as store:
        if store.database.format_version == 1:
            raise InputError(f"{source} is in format 1, which has no checksums to tell what is sound. Restore a copy.")
        with store.database.reading() as sql:
            identity, dim, last, _, _ = read_header(sql)
        build(out, Head(identity, dim, last), _sound_items(store), _drop_lost_evidence)


def _sound_items(store: Store) -> Iterator[Item]:
    totals = Fold()
    sources: list[Base | Episode] = []
    with suppress(InputError):
        sources += store.bases()
    sources += _readable(store, "episodes", lambda number: list(store.numbered([number])))
    for source in sources:
        totals.add(source)
        yield source

    def state(id: int) -> list[tuple[tuple[str, str], bytes]]:
        with store.database.reading() as sql:
            query = "SELECT states.*, checksum FROM states JOIN state_checksums ON state = id WHERE id = ?"
            rows = sql.execute(query, (id,)).fetchall()
            for row in rows:
                verify("a state", *row)
        return [((topic, key), vector) for _, topic, key, vector, _ in rows]

    vectors = dict(_readable(store, "states", state))
    for old in _readable(store, "entries", lambda id: list(store.by_id([id]).values())):
        if old.address[:2] in vectors and (total := totals.pop(old.address, None)):
            yield Keyed(replace(total, id=old.id, payload=old.payload), vectors[old.address[:2]])
    yield from (Keyed(total, vectors[address[:2]]) for address, total in totals.items() if address[:2] in vectors)


def _drop_lost_evidence(store: Store) -> None:
    lost = fold(store).keys() - {entry.address for entry in store.entries()}
    rewrite(store, lambda episode: episode, without=lost)


def _readable(store: Store, table: str, read: Callable[[int], list[Row]]) -> Iterator[Row]:
    """Each row is looked up by itself, so that a damaged page costs only the rows on it."""
    rowid = misses = 0
    while misses < MISSES_AT_THE_END:
        try:
            following = store.rows(f"SELECT rowid FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1", rowid + 1)
        except InputError:
            rowid, misses = rowid + 1, misses + 1
            continue
        if not following:
            return
        # A damaged key may lie far ahead, so only a row that reads well moves the search on to it.
        found: list[Row] = []
        with suppress(InputError):
            found = read(following[0][0])
        rowid, misses = (max(following[0][0], rowid + 1), 0) if found else (rowid + 1, misses + 1)
        yield from found

"""The one store beneath every memory: entries, their vectors, and the episodes that they came from."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from aec.core.errors import InputError, unknown
from aec.memory.database import Database, damaged
from aec.memory.records import Entry, Identity, Step

EVICTION_ORDERS = {
    "recency": "written",
    "frequency": "count, written",
    "importance": "max(abs(best_return), abs(worst_return)), count, written",
}
"""Entries go in this order. Only writing moves an entry up it."""

STEPS_PER_ENTRY = 10
"""A memory with a capacity keeps this many of its newest steps for each entry that it may hold."""

CHECKED_BYTES = 2**27
"""A file up to this size has its structure checked whenever it is opened."""

_ENTRIES = """SELECT entries.id, topic, key, action, count, returns, mean_return, best_return, worst_return, outcomes,
    written FROM entries JOIN states ON states.id = state"""
_decode_outcomes = msgspec.json.Decoder(dict[str, int]).decode


class Header(Struct, frozen=True):
    """`removals` counts the times that vectors were taken away, so that what is derived from them can tell."""

    identity: Identity
    dim: int | None
    entries: int
    episodes: int
    frames: int
    removals: int


class Store:
    """Methods that change it run inside `database.writing()`, so that several make one transaction."""

    def __init__(
        self,
        path: Path | None,
        identity: Identity,
        dim: int | None = None,
        capacity: int | None = None,
        eviction: str | None = None,
        *,
        sync: bool = True,
    ) -> None:
        if capacity is not None and (not isinstance(capacity, int) or capacity < 1):
            raise InputError(f"capacity must be a whole number of at least 1, not {capacity!r}.")
        if eviction is not None and eviction not in EVICTION_ORDERS:
            raise unknown("eviction rule", eviction, EVICTION_ORDERS)
        self.path, self._capacity, self._eviction = path, capacity, eviction or "recency"
        self.database = Database(path, _json(identity), dim, sync=sync)

    @classmethod
    def open(cls, path: Path) -> "Store":
        """A memory that must exist already."""
        if not path.exists():
            raise InputError(f"There is no memory at {path}. Check the path, or train one first.")
        store = cls(path, Identity("", None, ""))
        if path.stat().st_size <= CHECKED_BYTES:
            store.require_sound("quick_check")
        return store

    def close(self) -> None:
        self.database.close()

    def rows(self, query: str, *values: Any) -> list[Any]:
        with self.database.reading() as sql:
            return sql.execute(query, values).fetchall()

    def require_sound(self, check: str) -> None:
        if (verdict := self.rows(f"PRAGMA {check}(1)")[0][0]) != "ok":
            raise damaged(self.path, verdict.splitlines()[-1])

    def header(self) -> Header:
        with self.database.reading() as sql:
            row = sql.execute("SELECT * FROM header").fetchone()
            if row is None:
                raise damaged(self.path, "it has no header")
            return Header(msgspec.json.decode(row[0], type=Identity), *row[1:])

    def entries(self, where: str = "TRUE", *values: Any) -> Iterator[Entry]:
        """The entries that meet an SQL condition, oldest first."""
        with self.database.reading() as sql:
            yield from map(_entry, sql.execute(f"{_ENTRIES} WHERE {where} ORDER BY entries.id", values))

    def add(self, sql: sqlite3.Connection, news: Iterable[Entry], vector: Callable[[Entry], bytes]) -> list[Entry]:
        """Add evidence, and return each entry as it then stands. `vector` is asked only about new states."""
        stored, added = [], 0
        for new in news:
            state = sql.execute("SELECT id FROM states WHERE topic = ? AND key = ?", (new.topic, new.key)).fetchone()
            old = state and sql.execute(f"{_ENTRIES} WHERE state = ? AND action = ?", (*state, new.action)).fetchone()
            if old:
                entry = _entry(old) + new
                sql.execute(
                    """UPDATE entries SET count = ?, returns = ?, mean_return = ?, best_return = ?, worst_return = ?,
                    outcomes = ?, written = ? WHERE id = ?""",
                    (*_evidence(entry), entry.id),
                )
            else:
                if not state:
                    values = (new.topic, new.key, vector(new))
                    state = (sql.execute("INSERT INTO states VALUES (NULL, ?, ?, ?)", values).lastrowid,)
                row = (new.id or None, *state, new.action, *_evidence(new))
                made = sql.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
                entry, added = structs.replace(new, id=made.lastrowid), added + 1
            stored.append(entry)
        if added:
            sql.execute("UPDATE header SET entries = entries + ?", (added,))
        return stored

    def remove(self, sql: sqlite3.Connection, entries: Sequence[Entry]) -> None:
        for entry in entries:
            (state,) = sql.execute("DELETE FROM entries WHERE id = ? RETURNING state", (entry.id,)).fetchone()
            sql.execute(
                "DELETE FROM states WHERE id = :id AND NOT EXISTS (SELECT * FROM entries WHERE state = :id)",
                {"id": state},
            )
        if entries:
            sql.execute("UPDATE header SET entries = entries - ?, removals = removals + 1", (len(entries),))

    def evict(self, sql: sqlite3.Connection) -> list[Entry]:
        """Remove what exceeds the capacity."""
        if self._capacity is None:
            return []
        order = EVICTION_ORDERS[self._eviction]
        sql.execute(f"CREATE INDEX IF NOT EXISTS by_{self._eviction} ON entries ({order})")
        sql.execute(
            "DELETE FROM steps WHERE id <= (SELECT max(id) FROM steps) - ?", (self._capacity * STEPS_PER_ENTRY,)
        )
        excess = max(self.header().entries - self._capacity, 0)
        evicted = list(self.entries(f"entries.id IN (SELECT id FROM entries ORDER BY {order}, id LIMIT ?)", excess))
        self.remove(sql, evicted)
        return evicted

    def add_episode(
        self,
        sql: sqlite3.Connection,
        news: Sequence[Entry],
        vector: Callable[[Entry], bytes],
        steps: Sequence[Step],
        outcome: tuple[int, bool, bool],
    ) -> list[Entry]:
        """Add an episode's evidence and trajectory. `outcome` is its frames, success and truncation."""
        (number,) = sql.execute(
            "UPDATE header SET episodes = episodes + 1, frames = frames + ? RETURNING episodes", outcome[:1]
        ).fetchone()
        # Each fingerprint covers all that came before, so that a merge can tell shared history from a coincidence.
        earlier = sql.execute("SELECT fingerprint FROM episodes ORDER BY id DESC LIMIT 1").fetchone()
        fingerprint = blake2b(msgspec.json.encode((earlier, news, steps, outcome)), digest_size=8).hexdigest()
        sql.execute("INSERT INTO episodes VALUES (?, ?, ?, ?, ?)", (number, *outcome, fingerprint))
        remaining, rows = 0.0, []
        for step in reversed(steps):
            remaining += step.reward
            rows.append((number, step.key, step.action, step.reward, step.next_key, remaining))
        sql.executemany("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?)", reversed(rows))
        return self.add(sql, (structs.replace(new, written=number) for new in news), vector)


def read_identity(path: Path) -> Identity:
    """Who wrote this file. A file that is damaged, foreign or too new is refused, and left as it is."""
    with closing(Store.open(path)) as store:
        return store.header().identity


def _entry(row: Sequence[Any]) -> Entry:
    *head, outcomes, written = row
    return Entry(*head, _decode_outcomes(outcomes), written)  # type: ignore[call-arg, arg-type]


def _evidence(entry: Entry) -> tuple[object, ...]:
    returns = (entry.returns, entry.mean_return, entry.best_return, entry.worst_return)
    return (entry.count, *returns, _json(entry.outcomes), entry.written)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()

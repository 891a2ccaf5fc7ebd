"""The one store beneath every memory: entries, their vectors, and the episodes that they came from."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from aec.core.errors import InputError
from aec.core.sequences import discounted
from aec.memory.database import Database, damaged
from aec.memory.records import Action, Ending, Entry, Header, Identity, State, Step

CHECKED_BYTES = 2**27
"""A file up to this size has its structure checked whenever it is opened."""

LOGGED_REMOVALS = 10_000
"""Indexes follow a log of removed entries. It keeps this many, and one more for each entry."""

_COLUMNS = "entries.id, topic, key, action, count, returns, mean_return, best_return, worst_return, outcomes, written"
_JOINED = "entries JOIN states ON states.id = state"
_AMONG = "entries.id IN (SELECT value FROM json_each(?))"
_LOOK_UP = f"""SELECT states.id, {_COLUMNS} FROM states LEFT JOIN entries ON states.id = state AND action = ?
    WHERE topic = ? AND key = ?"""
_UPDATE = """UPDATE entries SET count = ?, returns = ?, mean_return = ?, best_return = ?, worst_return = ?,
    outcomes = ?, written = ? WHERE id = ?"""
_INSERT = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INSERT_STATE = "INSERT INTO states VALUES (NULL, ?, ?, ?)"
_decode_outcomes = msgspec.json.Decoder(dict[str, int]).decode

StepRow = tuple[State, Action, float, State, float]
"""A step as it is stored: its four fields, then the sum of the rewards from there to the episode's end."""


class Store:
    """Its methods that write are called inside `database.writing()`, so that several make one transaction."""

    def __init__(self, path: Path | None, identity: Identity, dim: int | None = None, *, sync: bool = True) -> None:
        self.path = path
        self.database = Database(path, _json(identity), dim, sync=sync)
        self.rows = self.database.rows
        if path and path.exists() and path.stat().st_size <= CHECKED_BYTES:
            self.require_sound("quick_check")

    @classmethod
    def open(cls, path: Path) -> "Store":
        """A memory that must exist already."""
        if not path.exists():
            raise InputError(f"There is no memory at {path}. Check the path, or train one first.")
        return cls(path, Identity("", None, ""))

    def close(self) -> None:
        self.database.close()

    def require_sound(self, check: str) -> None:
        if (verdict := self.rows(f"PRAGMA {check}(1)")[0][0]) != "ok":
            raise damaged(self.path, verdict.splitlines()[-1])

    def header(self) -> Header:
        with self.database.reading() as sql:
            row = sql.execute("SELECT * FROM header").fetchone()
            if row is None:
                raise damaged(self.path, "it has no header")
            return Header(msgspec.json.decode(row[0], type=Identity), *row[1:])

    def require(self, identity: Identity, dim: int | None = None) -> Header:
        """Refuse a user whose keys would not be comparable with the stored ones."""
        header = self.header()
        stored, name = header.identity, self.path or "The memory"
        if identity.agent != stored.agent:
            owner, user = (f"the agent {one.agent}" if one.agent else "EpisodicMemory" for one in (stored, identity))
            raise InputError(f"{name} is written by {owner}, not by {user}. Use another file.")
        if identity.encoder != stored.encoder:
            fix = f"move it with `aec memory reindex {name} --encoder NAME`" if stored.agent else "use another file"
            raise InputError(
                f"{name} is keyed by the encoder {stored.encoder or '(unnamed)'}, not by "
                f"{identity.encoder or 'an unnamed one'}. Keep to its own encoder, or {fix}."
            )
        if dim and header.dim and dim != header.dim:
            raise InputError(f"{name} holds vectors of width {header.dim}, not {dim}. Keep to it, or use another file.")
        return header

    def describe(self, identity: Identity, dim: int | None) -> None:
        self.rows("UPDATE header SET identity = ?, dim = coalesce(dim, ?)", _json(identity), dim)

    def entries(self, where: str = "TRUE", *values: object) -> list[Entry]:
        """The entries that meet an SQL condition, oldest first."""
        with self.database.reading() as sql:
            query = f"SELECT {_COLUMNS} FROM {_JOINED} WHERE {where} ORDER BY entries.id"
            return [_entry(row) for row in sql.execute(query, values)]

    def entry(self, topic: str, key: str, action: Action) -> Entry | None:
        found = self.entries("topic = ? AND key = ? AND action = ?", topic, key, action)
        return found[0] if found else None

    def by_id(self, ids: Iterable[int]) -> dict[int, Entry]:
        found = self.entries(_AMONG, _json(list(ids)))
        return {entry.id: entry for entry in found}

    def everything(self, ids: Iterable[int] | None = None) -> Iterator[tuple[Entry, bytes]]:
        """Each entry, or each of these, with its vector, one at a time. The caller holds a transaction."""
        where, values = ("TRUE", []) if ids is None else (_AMONG, [_json(list(ids))])
        query = f"SELECT {_COLUMNS}, vector FROM {_JOINED} WHERE {where} ORDER BY entries.id"
        rows = self.database.sql.execute(query, values)
        return ((_entry(row[:-1]), row[-1]) for row in rows)

    def vector(self, topic: str, key: str) -> bytes | None:
        found = self.rows("SELECT vector FROM states WHERE topic = ? AND key = ?", topic, key)
        return found[0][0] if found else None

    def attachment(self, name: str) -> bytes | None:
        found = self.rows("SELECT content FROM attachments WHERE name = ?", name)
        return found[0][0] if found else None

    def add(self, news: Iterable[tuple[Entry, bytes]]) -> list[int]:
        """Add evidence, and return its entries' ids. A repeat adds to its entry."""
        sql, ids, added = self.database.sql, [], 0
        for new, vector in news:
            row = sql.execute(_LOOK_UP, (new.action, new.topic, new.key)).fetchone()
            if row and row[1]:
                sql.execute(_UPDATE, (*_evidence(_entry(row[1:]) + new), row[1]))
                ids.append(row[1])
                continue
            state = row[0] if row else sql.execute(_INSERT_STATE, (new.topic, new.key, vector)).lastrowid
            ids.append(sql.execute(_INSERT, (new.id or None, state, new.action, *_evidence(new))).lastrowid)
            added += 1
        if added:
            sql.execute("UPDATE header SET entries = entries + ?", (added,))
        return ids

    def remove(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        for entry in entries:
            [(state,)] = self.rows("DELETE FROM entries WHERE id = ? RETURNING state", entry.id)
            [(oldest,)] = self.rows("SELECT min(id) FROM entries WHERE state = ?", state)
            if oldest is None:
                self.rows("DELETE FROM states WHERE id = ?", state)
            # An index knows a state by its oldest entry, so it needs to hear of the next in line.
            heir = oldest if oldest and oldest > entry.id else None
            self.rows("INSERT INTO removals VALUES (NULL, ?, ?)", entry.id, heir)
        [(left,)] = self.rows("UPDATE header SET entries = entries - ? RETURNING entries", len(entries))
        self.rows("DELETE FROM removals WHERE id <= (SELECT max(id) FROM removals) - ?", LOGGED_REMOVALS + left)

    def add_episode(self, ending: Ending, steps: Iterable[StepRow], fingerprint: str) -> None:
        sql = self.database.sql
        number = sql.execute(
            "INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?)", (*astuple(ending), fingerprint)
        ).lastrowid
        sql.execute("UPDATE header SET episodes = ?, frames = frames + ?", (number, ending.frames))
        sql.executemany("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?)", ((number, *step) for step in steps))

    def learn(self, ending: Ending, news: Iterable[tuple[Entry, bytes]], steps: Sequence[Step]) -> list[int]:
        """Add a new episode with its evidence, and return the ids of the entries that it touched."""
        last = self.rows("SELECT id, fingerprint FROM episodes ORDER BY id DESC LIMIT 1")
        number = last[0][0] + 1 if last else 1
        # A fingerprint covers all that came before it, so files that share one share their history up to there.
        digest = blake2b(msgspec.msgpack.encode((last, ending, steps)), digest_size=8)

        def dated() -> Iterator[tuple[Entry, bytes]]:
            for new, vector in news:
                digest.update(msgspec.msgpack.encode(new))
                yield replace(new, written=number), vector

        ids = self.add(dated())
        digest.update(msgspec.msgpack.encode(ids))
        returns = discounted([step.reward for step in steps], 1)
        rows = (
            (one.key, one.action, one.reward, one.next_key, total) for one, total in zip(steps, returns, strict=True)
        )
        self.add_episode(ending, rows, digest.hexdigest())
        return ids


def read_identity(path: Path) -> Identity:
    """Who wrote this file. A file that is damaged, foreign or too new is refused, and left as it is."""
    with closing(Store.open(path)) as store:
        return store.header().identity


def _entry(row: Sequence[Any]) -> Entry:
    fields: list[Any] = [*row[:-2], _decode_outcomes(row[-2]), row[-1]]
    return Entry(*fields)


def _evidence(entry: Entry) -> tuple[object, ...]:
    returns = (entry.returns, entry.mean_return, entry.best_return, entry.worst_return)
    return (entry.count, *returns, _json(entry.outcomes), entry.written)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()

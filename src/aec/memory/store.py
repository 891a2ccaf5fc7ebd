"""The one store beneath every memory: entries, their vectors, and the episodes that they came from."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import count
from math import inf
from pathlib import Path
from secrets import token_hex
from time import time
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from aec.core.errors import InputError
from aec.core.records import Recording
from aec.core.sequences import discounted
from aec.memory.checksums import checksum, verify
from aec.memory.database import Database, damaged
from aec.memory.records import Action, Address, Base, Entry, Episode, Header, Identity, Step
from aec.memory.tables import EpisodeTable, Repacking, read_bases, read_header, write_header

CHECKED_BYTES = 2**27
"""A file up to this size has its structure checked whenever it is opened."""

LOGGED_REMOVALS = 10_000
"""Indexes follow a log of removed entries. It keeps this many, and one more for each entry."""

EPISODES_AT_ONCE = 256

_COLUMNS = """entries.id, topic, key, action, count, returns, mean_return, best_return, worst_return, outcomes, written,
    (SELECT payload FROM payloads WHERE entry = entries.id)"""
_JOINED = "entries JOIN states ON states.id = state"
_AMONG = "entries.id IN (SELECT value FROM json_each(?))"
_LOOK_UP = f"""SELECT states.id, {_COLUMNS} FROM states LEFT JOIN entries ON states.id = state AND action = ?
    WHERE topic = ? AND key = ?"""
_UPDATE = """UPDATE entries SET count = ?, returns = ?, mean_return = ?, best_return = ?, worst_return = ?,
    outcomes = ?, written = ? WHERE id = ?"""
_INSERT = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INSERT_STATE = "INSERT INTO states VALUES (NULL, ?, ?, ?)"
_decode_outcomes = msgspec.json.Decoder(dict[str, int]).decode

_TOTALS = "SELECT max(number), count(*), total(frames), min(time) FROM episodes WHERE number > ?"
_BASE_TOTALS = "SELECT total(episodes), total(frames), min(time) FROM bases"


class _Totals(NamedTuple):
    """They are counted, and not stored, so that most commits change only one page of episodes."""

    of: object = None
    last: int = 0
    episodes: int = 0
    frames: int = 0
    stored_frames: int = 0
    oldest: float = inf


class Store:
    """Its methods that write are called inside `database.writing()`, so that several make one transaction."""

    def __init__(
        self, path: Path | None, identity: Identity, dim: int | None = None, *, sync: bool = True, checked: bool = True
    ) -> None:
        self.path = path
        self.database = Database(path, identity, dim, sync=sync, checked=checked)
        self.table = EpisodeTable()
        self._run, self._serials, self._totals = token_hex(8), count(1), _Totals()
        self.rows = self.database.rows
        self._header: tuple[object, Any] = None, None
        if checked and path and path.exists() and path.stat().st_size <= CHECKED_BYTES:
            self.require_sound("quick_check")

    @classmethod
    def open(cls, path: Path, *, checked: bool = True) -> "Store":
        """A memory that must exist already. Unless `checked`, a damaged one opens too, for what can be read of it."""
        if not path.exists():
            raise InputError(f"There is no memory at {path}. Check the path, or train one first.")
        return cls(path, Identity("", None, ""), checked=checked)

    def close(self) -> None:
        self.database.close()

    def require_sound(self, check: str) -> None:
        if (verdict := self.rows(f"PRAGMA {check}(1)")[0][0]) != "ok":
            raise damaged(self.path, verdict.splitlines()[-1])

    def header(self) -> Header:
        with self.database.lock:
            if (changes := self.database.own_changes() or [self.database.version()]) != self._header[0]:
                self._header = changes, self._read_header()
            return self._header[1]

    def _read_header(self) -> Header:
        with self.database.reading() as sql:
            identity, dim, last, revision, entries = read_header(sql)
            known = self._totals
            if known.of != (state := (revision, self.database.rollbacks)):
                episodes, frames, oldest = sql.execute(_BASE_TOTALS).fetchone()
                known = _Totals(state, 0, int(episodes), int(frames), 0, oldest or inf)
            newest, episodes, frames, oldest = sql.execute(_TOTALS, (known.last,)).fetchone()
            if newest:
                more = known.episodes + episodes, known.frames + int(frames), known.stored_frames + int(frames)
                known = _Totals(state, newest, *more, min(known.oldest, oldest))
            self._totals = known
            counts = entries, known.episodes, known.frames, max(last, known.last)
            return Header(identity, dim, *counts, revision, known.stored_frames, known.oldest)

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
        header = self.header()
        write_header(self.database.sql, identity, header.dim or dim, header.last, header.revision)

    def revise(self, last: int, repacking: Repacking | None = None) -> None:
        """Say that episodes or entries have gone, so that nothing derived from them is used again."""
        header, sql = self.header(), self.database.sql
        write_header(sql, header.identity, header.dim, last)
        sql.execute("DELETE FROM cached")
        self.table.clear()
        (repacking.apply if repacking else self.table.drop_unused)(sql)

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
        query = "SELECT name, content, checksum FROM attachments LEFT JOIN attachment_checksums USING (name)"
        with self.database.reading() as sql:
            row = sql.execute(f"{query} WHERE name = ?", (name,)).fetchone()
            if row and self.database.format_version > 1:
                verify(f"the attachment {name}", *row)
        return row[1] if row else None

    def attach(self, name: str, content: bytes) -> None:
        self.rows("INSERT OR REPLACE INTO attachments VALUES (?, ?)", name, content)
        self.rows("INSERT OR REPLACE INTO attachment_checksums VALUES (?, ?)", name, checksum(name, content))

    def cached(self, name: str) -> bytes | None:
        for stored, content in self.rows("SELECT checksum, CAST(content AS BLOB) FROM cached WHERE name = ?", name):
            if stored == checksum(name, content):
                return zlib.decompress(content)
        return None

    def cache(self, name: str, content: bytes) -> None:
        packed = zlib.compress(content, 1)
        self.rows("INSERT OR REPLACE INTO cached VALUES (?, ?, ?)", name, checksum(name, packed), packed)

    def episodes(
        self, where: str = "TRUE", *values: object, after: int = 0, recorded: bool = True
    ) -> Iterator[Episode]:
        """Those that meet an SQL condition, in order. They are read in batches, with no lock held in between."""
        query = f"SELECT * FROM episodes WHERE number > ? AND {where} ORDER BY number LIMIT {EPISODES_AT_ONCE}"
        while True:
            with self.database.reading() as sql:
                batch = [self.table.read(sql, row, recorded) for row in sql.execute(query, (after, *values)).fetchall()]
            yield from batch
            if len(batch) < EPISODES_AT_ONCE:
                return
            after = batch[-1].number

    def worlds(self) -> set[str]:
        """Those that the stored episodes were played in."""
        return {world for (world,) in self.rows("SELECT DISTINCT world FROM episodes")}

    def numbered(self, numbers: Iterable[int]) -> Iterator[Episode]:
        return self.episodes("number IN (SELECT value FROM json_each(?))", _json([int(one) for one in numbers]))

    def bases(self) -> list[Base]:
        with self.database.reading() as sql:
            return list(read_bases(sql))

    def add(self, news: Iterable[tuple[Entry, bytes]]) -> list[int]:
        """Add evidence, and return its entries' ids. A repeat adds to its entry."""
        sql, ids, added = self.database.sql, [], 0
        for new, vector in news:
            row = sql.execute(_LOOK_UP, (new.action, new.topic, new.key)).fetchone()
            if row and row[1]:
                self.update(_entry(row[1:]) + new)
                id = row[1]
            else:
                state = row[0] if row else self._add_state(new.topic, new.key, vector)
                id = sql.execute(_INSERT, (new.id or None, state, new.action, *_evidence(new))).lastrowid
                added += 1
            if new.payload is not None:
                payload = json.dumps(new.payload)
                sql.execute("INSERT OR REPLACE INTO payloads VALUES (?, ?, ?)", (id, payload, checksum(id, payload)))
            ids.append(id)
        if added:
            sql.execute("UPDATE header SET entries = entries + ?", (added,))
        return ids

    def update(self, entry: Entry) -> None:
        self.database.sql.execute(_UPDATE, (*_evidence(entry), entry.id))

    def remove(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        for entry in entries:
            [(state,)] = self.rows("SELECT state FROM entries WHERE id = ?", entry.id)
            self.rows("DELETE FROM entries WHERE id = ?", entry.id)
            self.rows("DELETE FROM payloads WHERE entry = ?", entry.id)
            [(oldest,)] = self.rows("SELECT min(id) FROM entries WHERE state = ?", state)
            if oldest is None:
                self.rows("DELETE FROM states WHERE id = ?", state)
                self.rows("DELETE FROM state_checksums WHERE state = ?", state)
            # An index knows a state by its oldest entry, so it needs to hear of the next in line.
            heir = oldest if oldest and oldest > entry.id else None
            self.rows("INSERT INTO removals VALUES (NULL, ?, ?)", entry.id, heir)
        self.rows("UPDATE header SET entries = entries - ?", len(entries))
        kept = "(SELECT entries FROM header) + ?"
        self.rows(f"DELETE FROM removals WHERE id <= (SELECT max(id) FROM removals) - ({kept})", LOGGED_REMOVALS)

    def add_episode(self, episode: Episode) -> None:
        """It replaces any of the same number."""
        self.table.write(self.database.sql, episode)

    def learn(
        self,
        number: int,
        news: Iterable[tuple[Entry, bytes]],
        evict: Callable[["Store"], list[Entry]],
        *,
        recording: Recording | None = None,
        world: str = "",
        steps: Sequence[Step] = (),
        forget: Sequence[Address] = (),
    ) -> tuple[list[int], list[Entry]]:
        """Add a new episode. Return the ids of the entries that it touched, and the entries evicted for it."""
        forgotten = [entry for address in dict.fromkeys(forget) if (entry := self.entry(*address))]
        self.remove(forgotten)
        evidence: list[Entry] = []

        def dated() -> Iterator[tuple[Entry, bytes]]:
            for new, vector in news:
                evidence.append(new)
                yield replace(new, written=number), vector

        ids, evicted = self.add(dated()), evict(self)
        returns = discounted([step.reward for step in steps], 1)
        rows = [
            (one.key, one.action, float(one.reward), one.next_key, float(total))
            for one, total in zip(steps, returns, strict=True)
        ]
        frames, success, truncated = len(evidence), False, False
        if recording:
            frames, ending = len(recording.transitions), recording.transitions[-1:]
            success, truncated = any(one.success for one in ending), not any(one.terminated for one in ending)
        id = f"{self._run}-{next(self._serials)}"
        gone = [entry.address for entry in forgotten], [entry.address for entry in evicted]
        self.add_episode(
            Episode(number, id, world, time(), frames, success, truncated, recording, rows, evidence, *gone)
        )
        return ids, evicted

    def _add_state(self, topic: str, key: str, vector: bytes) -> int | None:
        sql = self.database.sql
        state = sql.execute(_INSERT_STATE, (topic, key, vector)).lastrowid
        sql.execute("INSERT INTO state_checksums VALUES (?, ?)", (state, checksum(state, topic, key, vector)))
        return state


def read_identity(path: Path) -> Identity:
    """Who wrote this file. A file that is damaged, foreign or too new is refused, and left as it is."""
    with closing(Store.open(path)) as store:
        return store.header().identity


def _entry(row: Sequence[Any]) -> Entry:
    fields: list[Any] = [*row[:-3], _decode_outcomes(row[-3]), row[-2], row[-1] and json.loads(row[-1])]
    return Entry(*fields)


def _evidence(entry: Entry) -> tuple[object, ...]:
    returns = (entry.returns, entry.mean_return, entry.best_return, entry.worst_return)
    return (entry.count, *returns, _json(entry.outcomes), entry.written)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()

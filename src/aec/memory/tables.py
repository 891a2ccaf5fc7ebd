"""Episodes, bases and the header as rows: compressed, and checked whenever they are read."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from secrets import randbits
from typing import Any

import msgspec
from msgspec.structs import astuple

from aec.core.records import Percept, Recording, Tool, Transition
from aec.memory.checksums import DamageError, checksum, verify
from aec.memory.records import Base, Cover, Entry, Episode, Identity

SHARED_FROM_BYTES = 100
"""A mission, a list of actions or a list of tools of this size is stored once for the file, if it comes again."""
REMEMBERED_PARTS = 4096

DICTIONARY, DICTIONARY_BYTES = 0, 3000
"""Episodes are short and alike, so they are compressed against the start of one of them, which is shared part 0."""

Part = str | tuple[str, ...] | tuple[Tool, ...]

_decode_identity = msgspec.json.Decoder(Identity).decode


class EpisodeTable:
    """Within an episode each mission, list of actions and list of tools is a part, which its percepts refer to."""

    def __init__(self) -> None:
        self._met: set[int] = set()
        self._shared: dict[int, Part] = {}

    def write(self, sql: sqlite3.Connection, episode: Episode) -> None:
        places: dict[Part, int] = {}
        moments: list[tuple[object, ...]] = []
        if recording := episode.recording:
            moments.append(_percept_row(recording.first, places))
            for step in recording.transitions:
                ending = bool(step.terminated), bool(step.truncated), bool(step.success)
                percept = _percept_row(step.percept, places)
                moments.append((*percept, _bytes(step.action), float(step.reward), *ending, step.source, step.failure))
        parts = [self._stored(sql, part) for part in places]
        evidence = [astuple(entry)[1:-2] for entry in episode.evidence]
        body = msgspec.msgpack.encode((parts, moments, episode.steps, evidence, episode.forget, episode.evicted))
        dictionary = (_dictionary(sql) or _new_dictionary(sql, body)) if recording else b""
        _insert(sql, *astuple(episode)[:5], int(episode.success), int(episode.truncated), _deflated(body, dictionary))

    def read(self, sql: sqlite3.Connection, row: Any, recorded: bool) -> Episode:
        """Without `recorded`, it leaves out the recording, which is most of the work."""
        verify(f"episode {row[0]}", *row)
        number, id, world, time, frames, success, truncated, content, _ = row
        stored, moments, steps, evidence, forget, evicted = msgspec.msgpack.decode(_inflated(content, _dictionary(sql)))
        stored, moments = (stored, moments) if recorded else ((), ())
        parts: list[Any] = [self._part(sql, one) for one in stored]
        percepts = [Percept(parts[one[0]], _text(one[1]), parts[one[2]], parts[one[3]]) for one in moments]
        transitions = tuple(
            Transition(_text(one[4]), percept, *one[5:]) for one, percept in zip(moments[1:], percepts[1:], strict=True)
        )
        return Episode(
            *(number, id, world, time, frames, bool(success), bool(truncated)),
            Recording(percepts[0], transitions) if percepts else None,
            list(map(tuple, steps)),
            [Entry(0, *one) for one in evidence],
            list(map(tuple, forget)),
            list(map(tuple, evicted)),
        )

    def drop_unused(self, sql: sqlite3.Connection) -> None:
        """Leave no text in a shared part that is in no episode."""
        if sql.execute("SELECT 1 FROM shared").fetchone():
            repacking = Repacking(sql)
            for row in sql.execute("SELECT * FROM episodes"):
                repacking.keep(row)
            repacking.apply(sql)

    def clear(self) -> None:
        self._shared.clear()
        _encoded.cache_clear()

    def _stored(self, sql: sqlite3.Connection, part: Part) -> bytes | int:
        encoded, digest = _encoded(part)
        if len(encoded) < SHARED_FROM_BYTES:
            return encoded
        if not sql.execute("SELECT 1 FROM shared WHERE digest = ?", (digest,)).fetchone():
            # Most lists never come again, and compress better beside their episode's text. Tools always do.
            if digest not in self._met and not isinstance(part[0], Tool):
                if len(self._met) > REMEMBERED_PARTS:
                    self._met.clear()
                self._met.add(digest)
                return encoded
            sql.execute("INSERT INTO shared VALUES (?, ?)", (digest, zlib.compress(encoded)))
        return digest

    def _part(self, sql: sqlite3.Connection, stored: bytes | int) -> Part:
        if isinstance(stored, bytes):
            return _decoded(stored)
        if stored not in self._shared:
            row = sql.execute("SELECT content FROM shared WHERE digest = ?", (stored,)).fetchone()
            if not row or not isinstance(row[0], bytes) or _digest(encoded := zlib.decompress(row[0])) != stored:
                raise DamageError("a text that episodes share is missing or has changed")
            if len(self._shared) > REMEMBERED_PARTS:
                self._shared.clear()
            self._shared[stored] = _decoded(encoded)
        return self._shared[stored]


class Repacking:
    """The shared parts that some episodes need. If the dictionary's own episode is not among them, they get another."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._old, self._new, self._newest = _dictionary(sql), b"", b""
        self._used: set[object] = set()
        self._waiting: list[Any] = []
        self._repacked: list[tuple[object, ...]] = []

    def keep(self, row: Any) -> None:
        verify(f"episode {row[0]}", *row)
        parts, moments, *_ = msgspec.msgpack.decode(body := _inflated(row[-2], self._old))
        self._used.update(part for part in parts if isinstance(part, int))
        if moments:
            self._used.update([DICTIONARY] * body.startswith(self._old))
            self._newest = body
            self._waiting.append(row)

    def prepare(self) -> None:
        """The slow part of `apply`, which needs no transaction."""
        if self._new or DICTIONARY not in self._used:
            self._new = self._new or self._newest[:DICTIONARY_BYTES]
            while self._waiting:
                *row, content, _ = self._waiting.pop()
                row.append(_deflated(_inflated(content, self._old), self._new))
                self._repacked.append((row[-1], checksum(*row), row[0]))

    def apply(self, sql: sqlite3.Connection) -> None:
        self.prepare()
        unused = {digest for (digest,) in sql.execute("SELECT digest FROM shared")} - self._used
        sql.executemany("DELETE FROM shared WHERE digest = ?", zip(unused))
        if self._new:
            _new_dictionary(sql, self._new)
            sql.executemany("UPDATE episodes SET content = ?, checksum = ? WHERE number = ?", self._repacked[::-1])


def add_base(sql: sqlite3.Connection, base: Base) -> None:
    content = _deflated(msgspec.msgpack.encode((base.covers, [astuple(entry)[1:-1] for entry in base.evidence])))
    covers = base.covers.values()
    row = (sum(one.episodes for one in covers), sum(one.frames for one in covers), base.time, content)
    sql.execute("INSERT INTO bases VALUES (?, ?, ?, ?, ?)", (*row, checksum(*row)))


def read_bases(sql: sqlite3.Connection) -> Iterator[Base]:
    for row in sql.execute("SELECT * FROM bases ORDER BY rowid").fetchall():
        verify("the evidence from before its episodes", *row)
        covers, evidence = msgspec.msgpack.decode(_inflated(row[3]))
        yield Base(row[2], {run: Cover(*one) for run, one in covers.items()}, [Entry(0, *one) for one in evidence])


def replace_bases(sql: sqlite3.Connection, bases: Iterable[Base]) -> None:
    sql.execute("DELETE FROM bases")
    for base in bases:
        add_base(sql, base)


def read_header(sql: sqlite3.Connection) -> tuple[Identity, int | None, int, int, int]:
    """The identity, the vectors' width, the last number that a removed episode had, the revision and the entries."""
    row = sql.execute("SELECT * FROM header").fetchone()
    if row is None:
        raise DamageError("it has no header")
    verify("its header", *row[:-1])
    return _decode_identity(row[0]), row[1], row[2], row[3], row[5]


def write_header(
    sql: sqlite3.Connection, identity: Identity, dim: int | None, last: int = 0, revision: int | None = None
) -> None:
    """With no `revision`, it gets a new one."""
    row = (msgspec.json.encode(identity).decode(), dim, last, randbits(62) if revision is None else revision)
    sql.execute(
        "INSERT OR REPLACE INTO header (rowid, identity, dim, last, revision, checksum, entries) "
        "VALUES (1, ?, ?, ?, ?, ?, coalesce((SELECT entries FROM header), 0))",
        (*row, checksum(*row)),
    )


def _percept_row(percept: Percept, places: dict[Part, int]) -> tuple[object, ...]:
    mission, actions, tools = (
        places.setdefault(part, len(places)) for part in (percept.mission, percept.actions, percept.tools)
    )
    return mission, _bytes(percept.text), actions, tools


@lru_cache(64)
def _encoded(part: Part) -> tuple[bytes, int]:
    encoded = _bytes(json.dumps(part, ensure_ascii=False, separators=(",", ":"), default=astuple))
    return encoded, _digest(encoded)


def _decoded(encoded: bytes) -> Any:
    part = json.loads(_text(encoded))
    if isinstance(part, str):
        return part
    return tuple(Tool(*one) for one in part) if part and isinstance(part[0], list) else tuple(part)


def _digest(encoded: bytes) -> int:
    return int.from_bytes(blake2b(encoded, digest_size=8).digest(), signed=True)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(encoded: bytes) -> str:
    return encoded.decode(errors="surrogatepass")


def _insert(sql: sqlite3.Connection, *row: object) -> None:
    sql.execute("INSERT OR REPLACE INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, checksum(*row)))


def _dictionary(sql: sqlite3.Connection) -> bytes:
    """It needs no checksum here, since zlib keeps one of it with each episode."""
    row = sql.execute("SELECT CAST(content AS BLOB) FROM shared WHERE digest = ?", (DICTIONARY,)).fetchone()
    return (row and row[0]) or b""


def _new_dictionary(sql: sqlite3.Connection, body: bytes) -> bytes:
    sql.execute("INSERT OR REPLACE INTO shared VALUES (?, ?)", (DICTIONARY, body[:DICTIONARY_BYTES]))
    return body[:DICTIONARY_BYTES]


def _deflated(body: bytes, dictionary: bytes = b"") -> bytes:
    compressor = zlib.compressobj(4, zdict=dictionary)
    return compressor.compress(body) + compressor.flush()


def _inflated(content: bytes, dictionary: bytes = b"") -> bytes:
    return zlib.decompressobj(zdict=dictionary).decompress(content)

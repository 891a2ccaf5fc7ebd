"""What models have answered, kept so that no input is processed twice."""

import os
import re
import sqlite3
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from hashlib import blake2b
from pathlib import Path
from threading import RLock
from typing import Generic, TypeVar

from msgspec import Struct

from aec.core.errors import InputError, RunError
from aec.core.files import beside, sqlite_uri, writable
from aec.core.matcher import TextMatcher
from aec.core.settings import cache_folder
from aec.core.terminal import printable

Reply = TypeVar("Reply", str, bytes)

# The version is in the name, so that releases with different formats can share a folder.
FILE_NAME = "replies-1.db"

DEFAULT_MEGABYTES = 1000
KEPT_SHARE = 0.8
"""A full cache drops its oldest replies down to this share of its limit."""

_USED_BYTES = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNWRITABLE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM, sqlite3.SQLITE_FULL)

_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS replies (
    namespace TEXT NOT NULL,
    digest BLOB NOT NULL,
    prompt TEXT NOT NULL,
    reply NOT NULL,
    UNIQUE (namespace, digest)
);
"""


class Holding(Struct, frozen=True):
    """How many replies of one namespace there are, and the size of their text."""

    namespace: str
    replies: int
    size: int


class ReplyCache:
    """One SQLite file that threads and processes share. It appears at the first write.

    It holds at most AEC_CACHE_MEGABYTES. Where it cannot be written, it is only read.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or cache_folder()) / FILE_NAME
        self._connection: sqlite3.Connection | None = None
        self._lock = RLock()
        self._limit, self._keeping = _limit(), True

    def texts(self, namespace: str) -> "Namespace[str]":
        """A namespace of text replies. Its name must cover what changes a reply: the model and the prompt."""
        return Namespace(self, namespace)

    def blobs(self, namespace: str) -> "Namespace[bytes]":
        """A namespace of binary replies, such as vectors."""
        return Namespace(self, namespace)

    def holdings(self, *, containing: Sequence[str] = (), namespace: str = "") -> list[Holding]:
        """What `clear` would remove with the same filters."""
        with self._filtered(containing, namespace) as condition:
            query = f"SELECT namespace, count(*), sum(length(prompt) + length(reply)) FROM replies WHERE {condition}"
            return [Holding(*row) for row in self.read(f"{query} GROUP BY namespace")]

    def clear(self, *, containing: Sequence[str] = (), namespace: str = "") -> int:
        """Remove replies, leaving no trace of them in the file, and say how many went.

        A reply goes if its namespace has `namespace` in its name, and it or its prompt has any of the texts in
        `containing`, in any case or split into words, or its prompt is a piece of one. With no filter, all go.
        """
        if not self.path.exists():
            return 0
        with self._filtered(containing, namespace) as condition, self._open() as connection:
            with connection:
                removed = connection.execute(f"DELETE FROM replies WHERE {condition}").rowcount
            # Old pages live on in the file's free space and in its log until both are rewritten.
            connection.execute("VACUUM")
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise RunError(f"Another process is reading {self.path}, so old text remains in it. Stop it, and repeat.")
        return removed

    def read(self, query: str, *parameters: object) -> list[tuple]:  # type: ignore[type-arg]
        if self._connection is None and not self.path.exists():
            return []
        with self._open() as connection:
            return connection.execute(query, parameters).fetchall()

    def write(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        with self._lock:
            if not self._keeping:
                return
            try:
                with self._open() as connection, connection:
                    connection.executemany(statement, rows)
                    self._evict(connection)
            except RunError as error:
                cause = error.__cause__
                if not (isinstance(cause, OSError) or getattr(cause, "sqlite_errorcode", 0) & 0xFF in _UNWRITABLE):
                    raise
                self._keeping = False
                _say_unwritable(self.path)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def __del__(self) -> None:
        self.close()

    def _evict(self, connection: sqlite3.Connection) -> None:
        if (used := connection.execute(_USED_BYTES).fetchone()[0]) <= self._limit:
            return
        excess = used - KEPT_SHARE * self._limit
        sizes = "SELECT rowid, length(CAST(prompt AS BLOB)) + length(reply) + 2 * length(namespace) + 50 FROM replies"
        last = 0
        for rowid, size in connection.execute(f"{sizes} ORDER BY rowid"):
            last, excess = rowid, excess - size
            if excess <= 0:
                break
        connection.execute("DELETE FROM replies WHERE rowid <= ?", (last,))

    @contextmanager
    def _filtered(self, containing: Sequence[str], namespace: str) -> Iterator[str]:
        """An SQL condition for the filters, valid inside the block."""
        matchers = list(map(TextMatcher, containing))

        def matches(name: str, prompt: str, reply: str | bytes) -> bool:
            if namespace.casefold() not in name.casefold():
                return False
            texts = (prompt, reply) if isinstance(reply, str) else (prompt,)
            return not matchers or any(one.includes(prompt) or any(map(one.within_split, texts)) for one in matchers)

        with self._lock:
            if self.path.exists():
                with self._open() as connection:
                    connection.create_function("matches", 3, matches)
            yield "matches(namespace, prompt, reply)"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except (sqlite3.Error, OSError) as error:
                raise RunError(
                    f"The reply cache {self.path} cannot be used: {error}. "
                    "Delete it if it is damaged, or set AEC_CACHE_DIR to another folder."
                ) from error

    def _connect(self) -> sqlite3.Connection:
        from filelock import FileLock

        if self.path.exists() and not writable(self.path):
            # Reading a file in log mode would make a log beside it, unless it is declared never to change.
            mode = "mode=ro" if beside(self.path, "wal").exists() else "immutable=1"
            return sqlite3.connect(sqlite_uri(self.path.resolve(), mode), check_same_thread=False, uri=True)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite's busy timeout does not cover two processes that both switch a new file to WAL.
        with FileLock(self.path.with_suffix(".lock")):
            if not self.path.exists():
                self.path.touch(mode=0o600)
            connection = sqlite3.connect(self.path, timeout=60, isolation_level="IMMEDIATE", check_same_thread=False)
            connection.executescript(_SETUP)
        return connection


class Namespace(Generic[Reply]):
    """The replies of one model to one kind of prompt."""

    def __init__(self, cache: ReplyCache, name: str) -> None:
        self._cache, self.name = cache, name

    def get(self, prompt: str) -> Reply | None:
        query = "SELECT reply FROM replies WHERE namespace = ? AND digest = ?"
        rows = self._cache.read(query, self.name, _digest(prompt))
        return rows[0][0] if rows else None

    def load(self) -> dict[str, Reply]:
        """Every prompt with its reply, in the order written."""
        query = "SELECT prompt, reply FROM replies WHERE namespace = ? ORDER BY rowid"
        return dict(self._cache.read(query, self.name))

    def put(self, prompt: str, reply: Reply) -> None:
        self.update({prompt: reply})

    def update(self, replies: Mapping[str, Reply]) -> None:
        """Store several replies in one transaction."""
        rows = [(self.name, _digest(prompt), prompt, reply) for prompt, reply in replies.items()]
        # SQLite cannot hold a lone surrogate, so such a reply is asked for again.
        if rows := [row for row in rows if not any(isinstance(one, str) and _SURROGATE.search(one) for one in row)]:
            self._cache.write("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)", rows)


def _digest(prompt: str) -> bytes:
    return blake2b(prompt.encode(errors="surrogatepass"), digest_size=16).digest()


def _limit() -> int:
    megabytes = os.environ.get("AEC_CACHE_MEGABYTES") or str(DEFAULT_MEGABYTES)
    if not megabytes.isdecimal() or not int(megabytes):
        raise InputError(f"AEC_CACHE_MEGABYTES must be a whole number of at least 1, not {megabytes!r}.")
    return int(megabytes) * 10**6


@cache
def _say_unwritable(path: Path) -> None:
    notice = f"The reply cache {path} cannot be written, so new replies are not kept. AEC_CACHE_DIR moves it."
    print(printable(notice), file=sys.stderr)

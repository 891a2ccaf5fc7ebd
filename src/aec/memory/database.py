"""The memory's file: its format, its one writer, and its transactions.

At rest it is a single plain SQLite file. A run writes ahead to a log, so that commits are cheap and readers never
wait, and `flush` folds the log back in.
"""

import re
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any

import msgspec

from aec.core.errors import AecError, InputError, RunError
from aec.core.files import beside, replacing, sole_writer, writable

APPLICATION_ID = int.from_bytes(b"AECM")
FORMAT_VERSION = 1
BUSY_MILLISECONDS = 60_000
LOGS = ("wal", "shm", "journal")
"""The files that SQLite keeps beside a database. It would replay an old one's into a new one of the same name."""

SCHEMA = f"""
PRAGMA page_size = 8192;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE header (identity TEXT NOT NULL, dim INTEGER, entries INTEGER NOT NULL, episodes INTEGER NOT NULL,
    frames INTEGER NOT NULL);
CREATE TABLE states (id INTEGER PRIMARY KEY, topic TEXT NOT NULL, key TEXT NOT NULL, vector BLOB NOT NULL,
    UNIQUE (topic, key));
CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, state INTEGER NOT NULL REFERENCES states, action NOT NULL,
    count INTEGER NOT NULL, returns INTEGER NOT NULL, mean_return REAL NOT NULL, best_return REAL NOT NULL,
    worst_return REAL NOT NULL, outcomes TEXT NOT NULL, written INTEGER NOT NULL, UNIQUE (state, action));
CREATE TABLE episodes (id INTEGER PRIMARY KEY, frames INTEGER NOT NULL, success INTEGER NOT NULL,
    truncated INTEGER NOT NULL, fingerprint TEXT NOT NULL);
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, episode INTEGER NOT NULL REFERENCES episodes, key NOT NULL,
    action NOT NULL, reward REAL NOT NULL, next_key NOT NULL, return REAL NOT NULL);
CREATE TABLE removals (id INTEGER PRIMARY KEY, entry INTEGER NOT NULL, heir INTEGER);
CREATE TABLE attachments (name TEXT PRIMARY KEY, content BLOB NOT NULL);
"""
TABLES = set(re.findall(r"CREATE TABLE (\w+)", SCHEMA))

_WRITE_MODE_AT, _LOG_MODE = 18, b"\x02"  # In SQLite's header.
_FAULTS = (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeError)


class Database:
    """One connection, which threads may share. Until the first write makes the file, it is an empty one in RAM.

    With `sync`, each commit also survives a power cut. Without it, that holds from the next `flush`.
    """

    def __init__(self, path: Path | None, identity: str, dim: int | None, *, sync: bool) -> None:
        # Absolute, so that a later change of working folder does not move the memory.
        self.path, self.lock = path and path.absolute(), RLock()
        self._sync, self._commits, self._writes = sync, 0, 0
        self._opened, self._claim = ExitStack(), ExitStack()
        self._close = weakref.finalize(self, _close, self._claim, self._opened)
        if path and path.exists():
            self._connect(_reading_mode(path))
        else:
            self._sql = self._opened.enter_context(closing(_connection(":memory:")))
            self._sql.executescript(SCHEMA)
            self._sql.execute("INSERT INTO header VALUES (?, ?, 0, 0, 0)", (identity, dim))

    def rows(self, query: str, *values: object) -> list[Any]:
        """The rows of one query. Searches call this at every step, so it sets up as little as it can."""
        with self.lock:
            self._require_open()
            try:
                return self._sql.execute(query, values).fetchall()
            except _FAULTS as error:
                raise _explain(self.path, error) from error

    @property
    def sql(self) -> sqlite3.Connection:
        """The connection, for the holder of a transaction."""
        assert self._sql.in_transaction
        return self._sql

    def version(self) -> tuple[int, int]:
        """A value that changes whenever anyone writes."""
        return self._writes, self.rows("PRAGMA data_version")[0][0]

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the file."""
        with self._transaction("BEGIN") as sql:
            yield sql

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. The first write claims the file until `flush`."""
        with self.lock:
            self._require_open()
            self._writes += 1
            if self.path and not self._sql.in_transaction:
                with self._explained():
                    self._prepare(self.path)
            with self._transaction("BEGIN IMMEDIATE") as sql:
                yield sql

    def flush(self) -> None:
        """Leave everything in the file itself, and let another writer in."""
        with self.lock, self._explained():
            self._commits = 0
            self._claim.close()

    def close(self) -> None:
        with self.lock, self._explained():
            self._close()

    def _require_open(self) -> None:
        if not self._close.alive:
            raise InputError("This memory is closed. Open it again to use it.")

    def _prepare(self, path: Path) -> None:
        if self._commits == 0:
            with ExitStack() as claim:
                claim.enter_context(sole_writer(path))
                if not path.exists():
                    with replacing(path, LOGS) as draft, closing(sqlite3.connect(draft)) as copy:
                        self._sql.backup(copy)
                self._connect("mode=rw")
                claim.callback(_fold_log, self._sql)
                self._claim.push(claim.pop_all())
        elif self._commits == 1:
            # The log pays off from the second commit: a lone one is cheaper without it.
            self._sql.execute("PRAGMA journal_mode = WAL")
            self._sql.execute(f"PRAGMA synchronous = {'FULL' if self._sync else 'NORMAL'}")
        self._commits += 1

    def _connect(self, mode: str) -> None:
        assert self.path
        with self._explained(), ExitStack() as opened:
            sql = opened.enter_context(closing(_connection(f"{self.path.resolve().as_uri()}?{mode}")))
            if sql.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise _foreign(self.path)
            require_version(self.path, sql.execute("PRAGMA user_version").fetchone()[0])
            if missing := TABLES - {name for (name,) in sql.execute("SELECT name FROM sqlite_master")}:
                raise damaged(self.path, f"it lacks the table {min(missing)}")
            self._opened.close()
            self._opened.push(opened.pop_all())
            self._sql = sql

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self.lock, self._explained():
            self._require_open()
            if self._sql.in_transaction:
                yield self._sql
                return
            with self._sql:
                self._sql.execute(begin)
                yield self._sql

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            raise _explain(self.path, error) from error


def require_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has the newer format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade aec to open it."
        )


def damaged(path: Path | None, detail: object) -> InputError:
    return InputError(f"{path} is damaged ({detail}), and was left untouched. Restore a copy, or use a new file.")


def _connection(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, BUSY_MILLISECONDS / 1000, isolation_level=None, check_same_thread=False, uri=True)


def _reading_mode(path: Path) -> str:
    """How to open a file so that reading neither changes it nor leaves anything beside it."""
    if beside(path, "wal").exists():
        return "mode=ro"
    if writable(path):
        # Only a connection that may write can undo a killed commit, and tidy up after itself.
        return "mode=rw"
    # A file that was left in log mode could not be read without making a log.
    with suppress(OSError), path.open("rb") as file:
        file.seek(_WRITE_MODE_AT)
        if file.read(1) == _LOG_MODE:
            return "immutable=1"
    return "mode=ro"


def _fold_log(sql: sqlite3.Connection) -> None:
    if sql.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
        sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        # While a reader has the file open it stays in this mode, with an empty log.
        with suppress(sqlite3.OperationalError):
            sql.execute("PRAGMA busy_timeout = 0")
            sql.execute("PRAGMA journal_mode = DELETE")
        sql.execute(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")


def _close(claim: ExitStack, opened: ExitStack) -> None:
    with opened:
        claim.close()


def _foreign(path: Path | None) -> InputError:
    return InputError(f"{path} is not an aec memory, and was left untouched. Check the path, or use a new file.")


def _explain(path: Path | None, error: Exception) -> AecError:
    if isinstance(error, UnicodeEncodeError):
        return InputError(f"The text {error.object[:80]!a} is not valid Unicode, so a memory cannot hold it.")
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return _foreign(path)
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return RunError(
                f"Could not write to {path} ({error}): is the disk full? Every earlier episode is kept. "
                "Free some space, and go on from the same file."
            )
        case sqlite3.SQLITE_BUSY:
            return RunError(f"Another program has locked {path}. Close it, and try again.")
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return InputError(f"Could not open {path} ({error}). Check that it is a file, and its permissions.")
    return damaged(path, error)

"""The memory's file: its one writer, and its transactions.

At rest it is a single plain SQLite file. A run writes ahead to a log, so that readers never wait, and moves each commit
on into the file at once, so that a copy of the file alone is up to date.
"""

import json
import sqlite3
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any

import msgspec

from aec.core.errors import AecError, InputError, RunError
from aec.core.files import beside, replacing, sole_writer, sqlite_uri, writable
from aec.memory import format1, stamps
from aec.memory.checksums import DamageError
from aec.memory.log import Log
from aec.memory.records import Identity
from aec.memory.schema import APPLICATION_ID, FORMAT_VERSION, TABLES, TABLES_OF_1
from aec.memory.tables import write_header

BUSY_MILLISECONDS = 60_000

LOGS = ("wal", "shm", "journal")
"""The files that SQLite keeps beside a database. It would replay an old one's into a new one of the same name."""

_WRITE_MODE_AT, _LOG_MODE = 18, b"\x02"  # In SQLite's header.
_FAULTS = (sqlite3.DatabaseError, msgspec.DecodeError, json.JSONDecodeError, UnicodeError, zlib.error, DamageError)


class Database:
    """One connection, which threads may share. Until the first write makes the file, it is an empty one in RAM.

    With `sync`, every commit waits for the disk. Unless `checked`, a damaged file opens too.
    """

    def __init__(self, path: Path | None, identity: Identity, dim: int | None, *, sync: bool, checked: bool) -> None:
        # Absolute, so that a later change of working folder does not move the memory.
        self.path, self.lock = path and path.absolute(), RLock()
        self.format_version = FORMAT_VERSION
        self.rollbacks, self._checked = 0, checked
        self._sync, self._claimed, self._writes = sync, False, 0
        self._epoch = 0
        """It rises whenever the file may have changed other than by this connection's counted changes."""
        self._file: object = None
        self._log: Log | None = None
        self._opened, self._logging, self._claim = ExitStack(), ExitStack(), ExitStack()
        self._close = weakref.finalize(self, _close, self._logging, self._claim, self._opened)
        if path and path.exists():
            self._connect(_reading_mode(path) if checked else "mode=ro")
        else:
            self._sql = self._opened.enter_context(closing(_connection(":memory:")))
            # Large pages pack vectors more tightly, and small ones keep a memory of short episodes small.
            self._sql.execute(f"PRAGMA page_size = {4096 if identity.agent else 8192}")
            self._sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self._sql.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for name, columns in TABLES.items():
                self._sql.execute(f"CREATE TABLE {name} {columns}")
            self._sql.execute("INSERT INTO stamp VALUES (?)", (stamps.first_stamps(),))
            write_header(self._sql, identity, dim)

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

    def own_changes(self) -> tuple[int, int] | None:
        """As `version`, with no query, but None while anyone else may write."""
        self._require_open()
        return (self._epoch, self._sql.total_changes) if self._claimed or not self.path else None

    def follow(self) -> None:
        """Open the file again if another has taken its name, or if someone has migrated it."""
        with self.lock, self._explained():
            self._require_open()
            if self.path is None or self._claimed or self._sql.in_transaction:
                return
            migrated = self.format_version == 1 and _format_version(self._sql) != 1
            if (file := _file_id(self.path)) and (migrated or file != self._file):
                self._connect(_reading_mode(self.path))

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the file."""
        with self.lock, self._explained():
            self._require_open()
            if self._sql.in_transaction:
                yield self._sql
                return
            if self.format_version == 1:
                self.follow()
            with self._sql:
                self._sql.execute("BEGIN")
                yield self._sql

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. The first write claims the file until `pause` or `flush`."""
        with self.lock, self._explained():
            self._require_open()
            self._writes += 1
            if self._sql.in_transaction:
                yield self._sql
                return
            if self.path and not self._claimed:
                self._claim_file(self.path)
            with self._committing():
                yield self._sql

    def shrink(self) -> None:
        """Give the free pages back, and leave no deleted text in the file or its log."""
        with self.lock, self._explained():
            if self._claimed and not self._sql.in_transaction:
                self._sql.execute("VACUUM")
                if self._sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise RunError(
                        f"Another program is in the middle of reading {self.path}, so what was removed is still on the "
                        "disk. Stop that program; the next write then erases it."
                    )

    def pause(self) -> None:
        """Let another writer in. The log stays, so that the next write is cheap."""
        with self.lock:
            if self._claimed and not self._sql.in_transaction:
                self._claimed = False
                self._claim.close()

    def flush(self) -> None:
        """Leave everything in the file itself and on the disk, and let another writer in."""
        with self.lock, self._explained():
            if self._log and not self._sql.in_transaction:
                with self._claim:
                    self._claimed = False
                    self._end_log()

    def close(self) -> None:
        with self.lock, self._explained():
            try:
                self.flush()
            finally:
                self._close()

    def _require_open(self) -> None:
        if not self._close.alive:
            raise InputError("This memory is closed. Open it again to use it.")

    @contextmanager
    def _committing(self) -> Iterator[None]:
        sql = self._sql
        changes = sql.total_changes
        try:
            with sql:
                sql.execute("BEGIN IMMEDIATE")
                yield
                if self._log:
                    self._log.stamp()
        except BaseException:
            self._writes, self._epoch = self._writes + 1, self._epoch + 1
            self.rollbacks += sql.total_changes != changes
            raise
        if self._log:
            self._log.copy()

    def _claim_file(self, path: Path) -> None:
        with ExitStack() as claim:
            claim.enter_context(sole_writer(path))
            if self._log is None or _file_id(path) != self._file:
                self._begin_log(path)
            if self.format_version == 1:
                try:
                    with self._committing():
                        format1.migrate(self._sql)
                except BaseException:
                    self._end_log()
                    raise
                self.format_version = FORMAT_VERSION
            self._claim.push(claim.pop_all())
            self._claimed, self._epoch = True, self._epoch + 1

    def _begin_log(self, path: Path) -> None:
        if not path.exists():
            with replacing(path, LOGS, private=True) as draft, closing(sqlite3.connect(draft)) as copy:
                copy.execute("PRAGMA journal_mode = OFF")
                copy.execute("PRAGMA synchronous = OFF")
                self._sql.backup(copy)
        self._connect("mode=rw")
        sql = self._sql
        if sql.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
            # The switch changes only the file's header. A journal for it could be left behind by a kill.
            sql.execute("PRAGMA main.journal_mode = OFF")
            if sql.execute("PRAGMA main.journal_mode = WAL").fetchone()[0] != "wal":
                raise InputError(f"SQLite cannot keep a log beside {path}. Move the file to a local disk.")
        self._logging.callback(_leave_log, sql, path, self._file)
        self._log = self._logging.enter_context(closing(Log(path, sql, durable=self._sync)))

    def _end_log(self) -> None:
        self._log = None
        self._logging.close()

    def _connect(self, mode: str) -> None:
        assert self.path
        with self._explained(), ExitStack() as opened:
            self._end_log()
            file = _file_id(self.path)
            if logged := beside(self.path, "wal").exists():
                _require_own_log(self.path)
            sql = opened.enter_context(closing(_connection(sqlite_uri(self.path.resolve(), mode))))
            if not self._checked:
                sql.execute("PRAGMA writable_schema = ON")  # With this, SQLite reads a file that lacks its last pages.
            if sql.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise _foreign(self.path)
            sql.execute("PRAGMA secure_delete = ON")
            sql.execute("PRAGMA temp_store = MEMORY")
            with sql:
                sql.execute("BEGIN")
                require_version(self.path, version := _format_version(sql))
                found = {name for (name,) in sql.execute("SELECT name FROM sqlite_master")}
                if version < 1 or (missing := (TABLES_OF_1 if version == 1 else set(TABLES)) - found):
                    raise DamageError(f"it lacks the table {min(missing)}" if version >= 1 else "it has no version")
                # SQLite would read the missing end of a last page as zeros.
                if (
                    self._checked
                    and not logged
                    and self.path.stat().st_size % sql.execute("PRAGMA page_size").fetchone()[0]
                ):
                    raise DamageError("it was cut short")
                if version == 1:
                    format1.overlay(sql, self.path.stat().st_mtime)
            self._opened.close()
            self._opened.push(opened.pop_all())
            self._sql, self._file, self.format_version = sql, file, version
            self._writes += 1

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


def _format_version(sql: sqlite3.Connection) -> int:
    return int(sql.execute("PRAGMA main.user_version").fetchone()[0])


def _file_id(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_dev, status.st_ino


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


def _require_own_log(path: Path) -> None:
    log = beside(path, "wal")
    # A file that cannot be read alone was cut off while it took in its own log.
    with suppress(OSError, sqlite3.DatabaseError):
        if not (logged := stamps.logged_stamps(log)):
            return
        with closing(_connection(sqlite_uri(path.resolve(), "immutable=1"))) as alone:
            own = stamps.read_stamp(alone)
        # A log that has changed meanwhile has a live writer.
        if own and not stamps.belongs(path, own, log, logged) and logged == stamps.logged_stamps(log):
            raise InputError(
                f"{log} is the log of a killed run, and {path} has been replaced since. Both were left untouched. "
                f"To use {path.name} as it is, delete {log.name}."
            )


def _leave_log(sql: sqlite3.Connection, path: Path, file: object) -> None:
    if _file_id(path) != file:
        return  # The log of that name is another file's now.
    sql.execute("PRAGMA main.wal_checkpoint(TRUNCATE)")
    # While anyone else has the file open it stays in log mode, with an empty log.
    sql.execute("PRAGMA busy_timeout = 0")
    with suppress(sqlite3.OperationalError):
        sql.execute("PRAGMA main.journal_mode = OFF")
    sql.execute(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")


def _close(logging: ExitStack, claim: ExitStack, opened: ExitStack) -> None:
    with opened, claim:
        logging.close()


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
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
            return RunError(f"Another program has locked {path}. Close it, and try again.")
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return InputError(f"Could not open {path} ({error}). Check that it is a file, and its permissions.")
        case 0 | sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_CONSTRAINT | sqlite3.SQLITE_MISMATCH:
            return damaged(path, error)
    if str(error).startswith(("no such column", "no such table", "unsupported file format")):
        return damaged(path, error)
    return RunError(f"SQLite {sqlite3.sqlite_version} could not use {path}: {error}. The file was left untouched.")

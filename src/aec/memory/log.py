"""SQLite's write-ahead log, run so that the file alone is up to date and a power cut does no harm, with few syncs.

Each commit is copied into the file at once, with no sync. A power cut may then leave any mix of old and new pages
there. That is harmless while the part of the log that is on the disk has every page that was overwritten, since SQLite
reads a page from the log first. So the log is synced only when a commit is its first to change one of the file's pages.

SQLite starts a log again once all of it has been copied. A last small commit, which is not copied, prevents that:
whoever ends the log must copy that commit, and so syncs the file first. See sqlite.org/wal.html and walformat.html.
"""

import os
import sqlite3
from contextlib import suppress
from itertools import count
from pathlib import Path
from secrets import token_hex
from time import monotonic

from aec.core.errors import RunError
from aec.core.files import beside, sqlite_uri
from aec.memory import stamps

MOST_FRAMES = 2000
SYNCED_AFTER_SECONDS = 1.0
"""A commit that comes this long after the last sync waits for the disk. So a power cut costs little."""


class Log:
    """It is the writer's, whose connection `sql` is in log mode. With `durable`, every commit waits for the disk."""

    def __init__(self, path: Path, sql: sqlite3.Connection, *, durable: bool) -> None:
        self._path, self._log, self._sql, self._durable = path, beside(path, "wal"), sql, durable
        self._run, self._serials = token_hex(4), count(1)
        self._salt: bytes | None = None
        self._frames, self._file_pages, self._synced_at = 0, 0, 0.0
        self._new = True
        """The file is synced once for each log, so that an older copy of it cannot pass for it after a power cut."""
        self._logged: set[int] = set()
        sql.execute("PRAGMA main.synchronous = NORMAL")
        sql.execute("PRAGMA wal_autocheckpoint = 0")
        self._copier = sqlite3.connect(
            sqlite_uri(path.resolve(), "mode=rw"), 0, isolation_level=None, check_same_thread=False, uri=True
        )

    def stamp(self) -> None:
        stamps.stamp(self._sql, self._run, next(self._serials))

    def copy(self) -> None:
        """Follow a commit. It stands even if a reader or a full disk holds it in the log: a later one moves it on."""
        try:
            pages = self._sync_if_needed()
        except OSError as error:
            raise RunError(f"Could not write {self._log} to the disk ({error.strerror}). Is it full?") from error
        with suppress(sqlite3.OperationalError):
            if self._frames + len(pages) > MOST_FRAMES and not self._checkpoint("TRUNCATE", sync=True)[0]:
                return
            with self._sql:
                # Begun before the copy, this transaction adds to the log and cannot start it again.
                self._sql.execute("BEGIN IMMEDIATE")
                _, frames, copied = self._checkpoint("PASSIVE", sync=self._new)
                if frames > 0:
                    # A power cut can leave frames after the log's true end.
                    self._logged.update(pages[: frames - self._frames])
                    self._frames = frames
                if frames == copied > 0:
                    self._new = False
                    stamps.mark_copied(self._sql)

    def close(self) -> None:
        self._copier.close()

    def _sync_if_needed(self) -> list[int]:
        """It returns the pages that have been logged since the last copy."""
        with self._log.open("r+b") as log:
            size, salt = stamps.read_header(log)
            if salt != self._salt:
                self._salt, self._new, self._frames, self._logged = salt, True, 0, set()
                self._file_pages = self._path.stat().st_size // (size or 1)
            pages = [frame.page for frame in stamps.read_frames(log, self._frames)]
            unguarded = any(page <= self._file_pages and page not in self._logged for page in pages)
            if self._durable or unguarded or monotonic() - self._synced_at > SYNCED_AFTER_SECONDS:
                os.fsync(log.fileno())
                self._synced_at = monotonic()
        return pages

    def _checkpoint(self, mode: str, *, sync: bool) -> tuple[int, int, int]:
        """Whether it was held up, the frames in the log, and how many of them are in the file."""
        self._copier.execute(f"PRAGMA synchronous = {'NORMAL' if sync else 'OFF'}")
        busy, frames, copied = self._copier.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
        return busy, frames, copied

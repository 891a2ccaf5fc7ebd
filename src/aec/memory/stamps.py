"""Telling whether a write-ahead log belongs to the file beside it. SQLite would replay it over any file of that name.

Each transaction stores the stamp that it found and a new one: its run's name and a serial number. Once it has been
copied into the file, the log says so by giving the new stamp twice.
"""

import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

UNSTAMPED = "0" * 16
_RUN = slice(8)
_STAMPS = re.compile(rb"aec-stamps ([0-9a-f]{16}) ([0-9a-f]{16})\Z")
_LOG_HEADER, _FRAME_HEADER = 32, 24  # See sqlite.org/fileformat2.html#walformat.


class Frame(NamedTuple):
    """A page in the log. The last frame of a transaction `commits` it."""

    page: int
    commits: bool
    content: bytes


def first_stamps() -> str:
    return f"aec-stamps {UNSTAMPED} {UNSTAMPED}"


def stamp(sql: sqlite3.Connection, run: str, serial: int) -> None:
    sql.execute("UPDATE stamp SET stamps = 'aec-stamps ' || substr(stamps, -16) || ?", (f" {run}{serial:08x}",))


def mark_copied(sql: sqlite3.Connection) -> None:
    sql.execute("UPDATE stamp SET stamps = 'aec-stamps ' || substr(stamps, -16) || substr(stamps, -17)")


def read_stamp(sql: sqlite3.Connection) -> str | None:
    """None if the file is only partly written."""
    if sql.execute("PRAGMA user_version").fetchone()[0] == 1:
        return UNSTAMPED
    found = _STAMPS.search(sql.execute("SELECT max(CAST(stamps AS BLOB)) FROM stamp").fetchone()[0] or b"")
    return found[2].decode() if found else None


def read_header(log: BinaryIO) -> tuple[int, bytes]:
    """The size of a page, and the salt, which changes whenever the log starts again."""
    log.seek(0)
    header = log.read(_LOG_HEADER)
    return int.from_bytes(header[8:12]), header[16:24]


def read_frames(log: BinaryIO, skipped: int = 0) -> Iterator[Frame]:
    size, salt = read_header(log)
    log.seek(_LOG_HEADER + skipped * (_FRAME_HEADER + size))
    while 0 < size <= 2**16 and (header := log.read(_FRAME_HEADER))[8:16] == salt:
        yield Frame(int.from_bytes(header[:4]), any(header[4:8]), log.read(size))


def logged_stamps(log: Path) -> list[tuple[str, str]]:
    """The pair of each commit in the log. Format 1 has none."""
    with log.open("rb") as file:
        pairs = [pair for pair, _ in _commits(file)]
        return pairs or [(UNSTAMPED, UNSTAMPED)] * any(frame.commits for frame in read_frames(file))


def belongs(path: Path, own: str, log: Path, pairs: list[tuple[str, str]]) -> bool:
    """Whether the log, which has these `pairs`, was written for the file whose stamp is `own`."""
    copied = max((at for at, (found, new) in enumerate(pairs) if found == new), default=0)
    if any(own in pair for pair in pairs[copied:]):
        return True
    run = [new for _, new in pairs if new[_RUN] == own[_RUN]]
    if own not in run:
        # After a power cut, the file can be ahead of its log.
        return bool(run) and own > max(run)
    # It can also be behind, like a copy made during the run. But that is whole, and came after the log's last write.
    status = path.stat()
    return max(status.st_mtime_ns, status.st_ctime_ns) <= log.stat().st_mtime_ns or not _is_whole(path, own, log)


def _is_whole(path: Path, own: str, log: Path) -> bool:
    """Whether the file has each page as the commit with its stamp left it."""
    pages: dict[int, bytes] = {}
    with log.open("rb") as frames, path.open("rb") as file:
        for (_, new), changed in _commits(frames):
            pages |= changed
            if new == own:
                break
        for number, content in pages.items():
            file.seek((number - 1) * len(content))
            if file.read(len(content)) != content:
                return False
    return True


def _commits(log: BinaryIO) -> Iterator[tuple[tuple[str, str], dict[int, bytes]]]:
    """The stamps of each commit that has them, and the pages that it changed."""
    pair, changed = None, {}
    for frame in read_frames(log):
        changed[frame.page] = frame.content
        # The table's one row ends its page.
        if found := _STAMPS.search(frame.content[-len(first_stamps()) :]):
            pair = found[1].decode(), found[2].decode()
        if frame.commits and pair:
            yield pair, changed
            pair, changed = None, {}

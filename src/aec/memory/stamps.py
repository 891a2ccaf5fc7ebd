"""Telling whether a write-ahead log belongs to the file beside it. SQLite would replay it over any file of that name.

Each transaction stores the stamp that it found and a new one. So a file's stamp is always among those in its own log.
"""

import re
import sqlite3
from pathlib import Path
from secrets import token_hex

UNSTAMPED = "0" * 16
_STAMPS = re.compile(rb"aec-stamps ([0-9a-f]{16}) ([0-9a-f]{16})")
_LOG_HEADER, _FRAME_HEADER = 32, 24  # See sqlite.org/fileformat2.html#walformat.


def first_stamps() -> str:
    return f"aec-stamps {UNSTAMPED} {UNSTAMPED}"


def stamp(sql: sqlite3.Connection) -> None:
    sql.execute("UPDATE stamp SET stamps = 'aec-stamps ' || substr(stamps, -16) || ' ' || ?", (token_hex(8),))


def read_stamp(sql: sqlite3.Connection) -> str:
    if sql.execute("PRAGMA user_version").fetchone()[0] == 1:
        return UNSTAMPED
    return str(sql.execute("SELECT max(substr(stamps, -16)) FROM stamp").fetchone()[0])


def logged_stamps(log: Path) -> set[str]:
    """The stamps of the files that this log may go with. It is empty if the log holds no commit."""
    stamps: set[str] = set()
    committed = False
    with log.open("rb") as file:
        header = file.read(_LOG_HEADER)
        size, salt = int.from_bytes(header[8:12]), header[16:24]
        # Frames with another salt are left from before the log last began again.
        while 0 < size <= 2**16 and (frame := file.read(_FRAME_HEADER + size))[8:16] == salt:
            committed = committed or any(frame[4:8])
            stamps.update(one.decode() for pair in _STAMPS.findall(frame) for one in pair)
    return (stamps or {UNSTAMPED}) if committed else set()

"""Format 1, which kept totals for each entry, and of an episode only its ending and its abstract steps.

Its entries become a base. Such a file is read through temporary tables in format 2, and migrating makes them its own.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from aec.memory import stamps
from aec.memory.checksums import DamageError, checksum
from aec.memory.records import Base, Cover, Entry, Episode, Identity, run_and_serial
from aec.memory.schema import FORMAT_VERSION, SINCE_2
from aec.memory.tables import EpisodeTable, add_base, write_header

_ENTRIES = """SELECT topic, key, action, count, returns, mean_return, best_return, worst_return, outcomes, written
    FROM entries JOIN states ON states.id = state ORDER BY entries.id"""
_STEPS = "SELECT episode, key, action, reward, next_key, return FROM main.steps ORDER BY id"


def episode_ids(fingerprints: Sequence[str], has_entries: bool) -> list[str]:
    """Ids that are the same in every copy. A fingerprint covers an episode and all that came before it."""
    # With no evidence in their fingerprints, separate runs that begin alike would pass for the same.
    suffix = "" if has_entries else f"{checksum(fingerprints):08x}"
    met: Counter[str] = Counter()
    ids = []
    for fingerprint in fingerprints:
        met[fingerprint] += 1
        ids.append(f"{fingerprint}{suffix}-{met[fingerprint]}")
    return ids


def base_of(ids: Iterable[str], entries: Sequence[Entry], time: float) -> Base:
    return Base(time, {run: Cover(serial) for run, serial in map(run_and_serial, ids)}, entries)


def overlay(sql: sqlite3.Connection, time: float) -> None:
    """Hide the old tables behind new ones in RAM. The episodes are taken to be from `time`."""
    for name, columns in SINCE_2.items():
        sql.execute(f"CREATE TEMP TABLE {name} {columns}")
    header = sql.execute("SELECT * FROM main.header").fetchone()
    if header is None:
        raise DamageError("it has no header")
    identity, dim, total, last, _ = header
    # Every reader of one state of the file must see one revision, which migrating keeps.
    removals = sql.execute("SELECT max(id) FROM removals").fetchone()
    write_header(sql, msgspec.json.decode(identity, type=Identity), dim, last, checksum(header, removals))
    sql.execute("UPDATE header SET entries = ?", (total,))
    sql.execute("INSERT INTO stamp VALUES (?)", (stamps.first_stamps(),))
    rows = sql.execute("SELECT * FROM main.episodes ORDER BY id").fetchall()
    ids, table = episode_ids([row[-1] for row in rows], bool(total)), EpisodeTable()
    steps = sql.execute(_STEPS)
    step = steps.fetchone()
    for id, (number, frames, success, truncated, _) in zip(ids, rows, strict=True):
        own = []
        while step and step[0] == number:
            own.append(step[1:])
            step = steps.fetchone()
        table.write(sql, Episode(number, id, "", time, frames, success, truncated, steps=own))
    if step:
        raise DamageError("a step refers to an episode that is missing")
    add_base(sql, base_of(ids, list(_entries(sql)), time))


def migrate(sql: sqlite3.Connection) -> None:
    """Inside a transaction, make the overlay the file's own. Entries and vectors stay where they are."""
    for name in ("steps", "episodes", "header"):
        sql.execute(f"DROP TABLE main.{name}")
    for name, columns in SINCE_2.items():
        sql.execute(f"CREATE TABLE main.{name} {columns}")
        sql.execute(f"INSERT INTO main.{name} SELECT * FROM temp.{name}")
        sql.execute(f"DROP TABLE temp.{name}")
    states = sql.execute("SELECT * FROM states")
    sql.executemany("INSERT INTO state_checksums VALUES (?, ?)", ((row[0], checksum(*row)) for row in states))
    for name, content in sql.execute("SELECT * FROM attachments").fetchall():
        sql.execute("INSERT INTO attachment_checksums VALUES (?, ?)", (name, checksum(name, content)))
    sql.execute(f"PRAGMA main.user_version = {FORMAT_VERSION}")


def _entries(sql: sqlite3.Connection) -> Iterator[Entry]:
    decode = msgspec.json.Decoder(dict[str, int]).decode
    for row in sql.execute(_ENTRIES):
        fields: list[Any] = [0, *row[:-2], decode(row[-2]), row[-1]]
        yield Entry(*fields)

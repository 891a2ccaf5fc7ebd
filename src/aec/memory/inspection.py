"""Looking into a memory: its totals, its soundness, and its entries as sentences."""

import sqlite3
from collections import deque
from typing import Any

import numpy as np
from msgspec import structs

from aec.memory.batches import digest
from aec.memory.checksums import verify
from aec.memory.database import damaged
from aec.memory.distilled import READINGS
from aec.memory.folding import fold
from aec.memory.records import BATCH, Entry
from aec.memory.schema import TABLES
from aec.memory.store import Store

SHOWN_OUTCOMES = 3
SHOWN_CHARACTERS = 240


def stats(store: Store) -> dict[str, Any]:
    with store.database.reading():
        header = store.header()
        [(successes, truncated)] = store.rows("SELECT total(success), total(truncated) FROM episodes")
        topics = "SELECT topic, count(*) FROM states JOIN entries ON state = states.id WHERE topic > '' GROUP BY topic"
        return {
            "entries": header.entries,
            "episodes": header.episodes,
            "frames": header.frames,
            "format_version": store.database.format_version,
            **{name: value or None for name, value in structs.asdict(header.identity).items()},
            "options": header.identity.options,
            "dim": header.dim,
            "topics": dict(store.rows(topics)),
            "successes": int(successes),
            "truncated": int(truncated),
            "steps": sum(len(episode.steps) for episode in store.episodes("world != ?", BATCH, recorded=False)),
            "distilled": store.attachment(READINGS) is not None,
            "bytes": store.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0],
        }


def check(store: Store) -> None:
    """Read every page and row, and raise InputError at the first that is wrong. Cached data is rebuilt if need be."""
    with store.database.reading() as sql:
        store.require_sound("integrity_check")
        if store.database.format_version > 1:
            _check_rows(store, sql)
        if orphans := store.rows("PRAGMA foreign_key_check"):
            raise damaged(store.path, f"row {orphans[0][1]} of its {orphans[0][0]} refers to one that is missing")
        store.table.clear()
        deque(store.episodes(), maxlen=0)
        header, totals = store.header(), fold(store)
        if not header.entries == len(totals) == store.rows("SELECT count(*) FROM entries")[0][0]:
            raise damaged(store.path, "its number of entries does not match its contents")
        for entry, vector in store.everything():
            if not totals.agrees(entry):
                raise damaged(store.path, f"entry {entry.id} is not the sum of its episodes")
            if len(vector) != 4 * (header.dim or 0) or not np.isfinite(np.frombuffer(vector, "<f4")).all():
                raise damaged(store.path, f"the vector of entry {entry.id} is not {header.dim} finite numbers")
            if not entry.topic and digest(vector) != entry.key:
                raise damaged(store.path, f"the vector of entry {entry.id} has changed")


def _check_rows(store: Store, sql: sqlite3.Connection) -> None:
    defined = dict(store.rows("SELECT name, sql FROM sqlite_master"))
    for name, columns in TABLES.items():
        if defined[name] != f"CREATE TABLE {name} {columns}":
            raise damaged(store.path, f"the definition of its table {name} has changed")
    for row in sql.execute("SELECT states.*, checksum FROM states LEFT JOIN state_checksums ON state = id"):
        verify(f"state {row[0]}", *row)
    for row in sql.execute("SELECT * FROM payloads"):
        verify(f"the payload of entry {row[0]}", *row)
    for (name,) in store.rows("SELECT name FROM attachments"):
        store.attachment(name)


def sentence(entry: Entry) -> str:
    """Such as "at a shut door: push -> it opens (4 of 5 times); return 0.72 on average, from 0 to 0.9"."""
    ranked = sorted(entry.outcomes.items(), key=lambda pair: -pair[1])
    total = sum(entry.outcomes.values())
    outcomes = [f"{_brief(outcome)} ({times:,} of {_times(total)})" for outcome, times in ranked[:SHOWN_OUTCOMES]]
    if rest := ranked[SHOWN_OUTCOMES:]:
        outcomes.append(f"something else ({_times(sum(times for _, times in rest))})")
    findings = [" or ".join(outcomes)] if outcomes else []
    if entry.returns:
        spread = f" on average, from {entry.worst_return:.3g} to {entry.best_return:.3g}"
        varied = entry.best_return > entry.worst_return
        findings.append(f"return {entry.mean_return:.3g}{spread if varied else ''} ({_times(entry.returns)})")
    state = _brief(entry.key) if entry.topic else f"vector {entry.key[:8]}"
    return f"{state}: {_brief(str(entry.action))} -> {'; '.join(findings) or f'seen {_times(entry.count)}'}"


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= SHOWN_CHARACTERS else f"{line[:SHOWN_CHARACTERS]}..."


def _times(count: int) -> str:
    return "1 time" if count == 1 else f"{count:,} times"

"""Looking into a memory: its totals, its soundness, and its entries as sentences."""

from typing import Any

import numpy as np
from msgspec import structs

from aec.memory.batches import digest
from aec.memory.database import damaged
from aec.memory.distilled import READINGS
from aec.memory.records import Entry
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
            "format_version": store.rows("PRAGMA user_version")[0][0],
            **{name: value or None for name, value in structs.asdict(header.identity).items()},
            "options": header.identity.options,
            "dim": header.dim,
            "topics": dict(store.rows(topics)),
            "successes": int(successes),
            "truncated": int(truncated),
            "steps": store.rows("SELECT count(*) FROM steps")[0][0],
            "distilled": store.attachment(READINGS) is not None,
            "bytes": store.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0],
        }


def check(store: Store) -> None:
    """Read every page, total and vector, and raise InputError at the first that is wrong."""
    with store.database.reading():
        store.require_sound("integrity_check")
        if orphans := store.rows("PRAGMA foreign_key_check"):
            raise damaged(store.path, f"row {orphans[0][1]} of its {orphans[0][0]} refers to one that is missing")
        header = store.header()
        [found] = store.rows("SELECT (SELECT count(*) FROM entries), count(*), total(frames) FROM episodes")
        if found != (header.entries, header.episodes, header.frames):
            raise damaged(store.path, "its totals of entries, episodes and frames do not match its contents")
        for entry, vector in store.everything():
            if len(vector) != 4 * (header.dim or 0) or not np.isfinite(np.frombuffer(vector, "<f4")).all():
                raise damaged(store.path, f"the vector of entry {entry.id} is not {header.dim} finite numbers")
            if not header.identity.agent and digest(vector) != entry.key:
                raise damaged(store.path, f"the vector of entry {entry.id} has changed")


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

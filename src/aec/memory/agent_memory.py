"""The memory as agents use it: entries under text keys, matched exactly or by a sentence encoder."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from aec.core.protocols import Encoder
from aec.memory.records import Entry, Evidence, Identity, Step
from aec.memory.store import Store


class AgentMemory:
    def __init__(
        self,
        path: Path | None,
        identity: Identity,
        encoder: Encoder,
        *,
        capacity: int | None = None,
        eviction: str | None = None,
    ) -> None:
        self._store, self._encoder = Store(path, identity, None, capacity, eviction, sync=False), encoder

    @property
    def episodes(self) -> int:
        return self._store.header().episodes

    @property
    def frames(self) -> int:
        return self._store.header().frames

    def entries(self, topic: str | None = None) -> list[Entry]:
        return list(self._store.entries() if topic is None else self._store.entries("topic = ?", topic))

    def lookup(self, topic: str, key: str) -> list[Entry]:
        return list(self._store.entries("topic = ? AND key = ?", topic, key))

    def nearest(self, topic: str, key: str, k: int = 1, action: str | None = None) -> list[tuple[Entry, float]]:
        entries = [entry for entry in self.entries(topic) if action in (None, entry.action)]
        if not entries:
            return []
        vectors = dict(self._store.rows("SELECT key, vector FROM states WHERE topic = ?", topic))
        query = self._encoder.encode([key])[0]
        scored = [(entry, float(np.frombuffer(vectors[entry.key], np.float32) @ query)) for entry in entries]
        return sorted(scored, key=lambda pair: -pair[1])[:k]

    def commit(
        self,
        *,
        frames: int,
        success: bool,
        truncated: bool,
        steps: Sequence[Step] = (),
        evidence: Iterable[Evidence] = (),
        forget: Iterable[tuple[str, str, str]] = (),
    ) -> list[Entry]:
        store = self._store
        news = [Entry.of(one.topic, one.key, one.action, one.returns, one.outcomes) for one in evidence]
        with store.database.writing() as sql:
            for name in forget:
                store.remove(sql, list(store.entries("topic = ? AND key = ? AND action = ?", *name)))
            store.add_episode(
                sql,
                news,
                lambda new: self._encoder.encode([new.key])[0].tobytes(),
                steps,
                (frames, bool(success), bool(truncated)),
            )
            return store.evict(sql)

    def flush(self) -> None:
        self._store.database.flush()

    def close(self) -> None:
        self._store.close()

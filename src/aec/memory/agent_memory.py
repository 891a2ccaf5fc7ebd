"""The memory as agents use it: entries under text keys, matched exactly or by a sentence encoder."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from aec.core.errors import InputError
from aec.core.protocols import Encoder
from aec.memory.batches import Vectors, as_actions, packed, unpacked
from aec.memory.distilled import READINGS, CarriedVectors
from aec.memory.forgetting import Capacity
from aec.memory.prediction import Prediction, Predictor, Rule
from aec.memory.records import Ending, Entry, Evidence, Identity, Step
from aec.memory.search import Searches
from aec.memory.store import Store

CACHED_KEYS = 8192
SAME_VECTOR = 0.98


class AgentMemory:
    """Threads may read at once. With no path it is kept in RAM; a new file appears at the first commit.

    `readings` is set in a distilled memory, which recalls without running the encoder.
    """

    def __init__(
        self,
        path: Path | None,
        identity: Identity,
        encoder: Encoder,
        *,
        capacity: int | None = None,
        eviction: str | None = None,
    ) -> None:
        self._capacity = Capacity(capacity, eviction)
        self._store = Store(path, identity, sync=False)
        self._store.require(identity)
        self._identity, self._encoder, self._verified = identity, encoder, False
        self.readings = self._store.attachment(READINGS)
        self._carried = CarriedVectors(self._store) if self.readings else None
        self._committed: dict[str, bytes] = {}
        self._searches = Searches(self._store, keep=False)
        self._predictor = Predictor(self._store, None if self.readings else self._encode)
        self._lookup = lru_cache(CACHED_KEYS)(self._read_state)
        self._nearest = lru_cache(CACHED_KEYS)(self._search)
        self._query = lru_cache(CACHED_KEYS)(self._vector)

    @property
    def episodes(self) -> int:
        return self._store.header().episodes

    @property
    def frames(self) -> int:
        return self._store.header().frames

    def entries(self, topic: str | None = None) -> list[Entry]:
        return self._store.entries() if topic is None else self._store.entries("topic = ?", topic)

    def lookup(self, topic: str, key: str) -> list[Entry]:
        """The entries with exactly this key, one for each action."""
        return list(self._lookup(topic, key))

    def nearest(self, topic: str, key: str, k: int = 1, action: str | None = None) -> list[tuple[Entry, float]]:
        """The k entries whose keys are most like this one, each with its cosine similarity."""
        return list(self._nearest(topic, key, k, action))

    def vector(self, topic: str, text: str) -> Vectors | None:
        """One row, of unit length. A distilled memory has none for a phrase that is new to it."""
        return self._query(topic, text)

    def predict(self, states: str | Sequence[str], actions: str | Sequence[str], **rule: Any) -> Prediction:
        """What follows an action in an abstract state, or the last few steps, oldest first. Keywords make a `Rule`."""
        states = [states] if isinstance(states, str) else states
        if not all(isinstance(state, str) for state in states):
            raise InputError("An agent's states are text: give each as `explain().abstraction` does.")
        return self._predictor.predict(states, as_actions(actions, len(states)), Rule(**rule))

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
        """Store one episode, all or nothing, and return what was evicted for it. `forget` applies first."""
        store = self._store
        news = [Entry.of(one.topic, one.key, one.action, one.returns, one.outcomes) for one in evidence]
        vectors = self._vectors(news)
        dim = next((len(vector) // 4 for vector in vectors.values()), None)
        with store.database.writing():
            header = store.require(self._identity, dim)
            if header.identity != self._identity or (dim and not header.dim):
                store.describe(self._identity, dim)
            for name in forget:
                if outdated := store.entry(*name):
                    store.remove([outdated])
            store.learn(
                Ending(frames, bool(success), bool(truncated)), [(new, vectors[new.key]) for new in news], steps
            )
            evicted = self._capacity.enforce(store)
        self._lookup.cache_clear()
        self._nearest.cache_clear()
        return evicted

    def flush(self) -> None:
        """A run has ended: the file alone holds everything, and another writer may come."""
        self._store.database.flush()

    def close(self) -> None:
        self._store.close()

    def _read_state(self, topic: str, key: str) -> list[Entry]:
        return self._store.entries("topic = ? AND key = ?", topic, key)

    def _search(self, topic: str, key: str, k: int, action: str | None) -> list[tuple[Entry, float]]:
        search = self._searches[topic, action]
        if not len(search) or (query := self._query(topic, key)) is None:
            return []
        ids, similarities = (column[0].tolist() for column in search.nearest(query, k))
        entries = self._store.by_id(ids)
        return [(entries[id], similarity) for id, similarity in zip(ids, similarities, strict=True) if id in entries]

    def _vector(self, topic: str, key: str) -> Vectors | None:
        if stored := self._store.vector(topic, key):
            return unpacked([stored])
        return self._carried.get(key) if self._carried else self._encode([key])

    def _vectors(self, news: Sequence[Entry]) -> dict[str, bytes]:
        """Vectors by key, with every entry's among them. Those that the store lacks are encoded in one batch."""
        if len(self._committed) > CACHED_KEYS:
            self._committed.clear()
        vectors = self._committed
        for new in news:
            if new.key not in vectors and (stored := self._store.vector(new.topic, new.key)):
                vectors[new.key] = stored
        if missing := list(dict.fromkeys(new.key for new in news if new.key not in vectors)):
            vectors.update(zip(missing, map(packed, self._encode(missing)), strict=True))
        return vectors

    def _encode(self, texts: Sequence[str]) -> Vectors:
        """The first batch takes a stored key along, since the weights behind an encoder's name can change."""
        known = [] if self._verified else self._store.rows("SELECT key, vector FROM states LIMIT 1")
        vectors = self._encoder.encode([*texts, *(key for key, _ in known)])
        for _, stored in known:
            if len(stored) != 4 * vectors.shape[1] or unpacked([stored])[0] @ vectors[-1] < SAME_VECTOR:
                raise InputError(
                    f"The encoder {self._identity.encoder} no longer gives the vectors that {self._store.path} holds. "
                    f"Restore it, or move on with `aec memory reindex {self._store.path} --encoder NAME`."
                )
        self._verified = True
        return vectors[: len(texts)]

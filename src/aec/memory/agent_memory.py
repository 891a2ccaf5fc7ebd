"""The memory as agents use it: entries under text keys, matched exactly or by a sentence encoder."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from aec.core.errors import InputError
from aec.core.protocols import Encoder
from aec.core.records import Recording
from aec.memory.batches import Vectors, as_actions, packed, unpacked
from aec.memory.distilled import READINGS, CarriedVectors
from aec.memory.prediction import Prediction, Predictor, Rule
from aec.memory.records import Entry, Evidence, Identity, Step
from aec.memory.retention import Capacity, retain
from aec.memory.search import Searches
from aec.memory.store import Store

CACHED_KEYS = 8192
SAME_VECTOR = 0.98

Text = TypeVar("Text")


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
        self._revision = self._stored_revision()

    @property
    def episodes(self) -> int:
        """The number of the last episode. Removing episodes never lowers it, so a run that goes on has new seeds."""
        return self._store.header().last

    @property
    def frames(self) -> int:
        return self._store.header().frames

    @property
    def revision(self) -> int:
        """It changes when anyone removes or reorders episodes or entries. What was derived from them is then void."""
        with self._store.database.lock:
            self._store.database.follow()
            if (revision := self._stored_revision()) != self._revision:
                self._store.require(self._identity)
                self._drop_found()
                self._query.cache_clear()
                self._committed.clear()
                self._searches.clear()
                self._store.table.clear()
                self._revision = revision
            return revision

    def frames_of(self, world: str) -> int:
        """The frames of that world's stored episodes. Those of format 1 have an empty name for it."""
        return int(self._store.rows("SELECT total(frames) FROM episodes WHERE world = ?", world)[0][0])

    def log(self, world: str | None = None, after: int = 0) -> Iterator[tuple[int, Recording]]:
        """That world's episodes whose numbers are above `after`, in order."""
        episodes = self._store.episodes("coalesce(?, world) = world", world, after=after)
        return ((one.number, one.recording) for one in episodes if one.recording)

    def recordings(self, numbers: Iterable[int]) -> dict[int, Recording]:
        """Those of these episodes that are still stored."""
        return {one.number: one.recording for one in self._store.numbered(numbers) if one.recording}

    def episode_id(self, number: int) -> str:
        """An episode's name in every file that has it."""
        for (id,) in self._store.rows("SELECT id FROM episodes WHERE number = ?", int(number)):
            return str(id)
        raise InputError(f"There is no episode {number}. It may have been forgotten.")

    def cached(self, name: str) -> bytes | None:
        """What `cache` stored in this revision, if it is sound."""
        return self._store.cached(name)

    def cache(self, name: str, content: bytes, revision: int | None = None) -> None:
        """Keep data that was derived at `revision`, by default the one last read. If that is past, nothing is kept."""
        with self._store.database.writing():
            if self._stored_revision() == (self._revision if revision is None else revision):
                self._store.cache(name, bytes(content))

    def entries(self, topic: str | None = None) -> list[Entry]:
        return self._store.entries() if topic is None else self._store.entries("topic = ?", topic)

    def lookup(self, topic: str, key: str) -> list[Entry]:
        """The entries with exactly this key, one for each action."""
        return list(self._lookup(topic, _valid(key)))

    def nearest(self, topic: str, key: str, k: int = 1, action: str | None = None) -> list[tuple[Entry, float]]:
        """The k entries whose keys are most like this one, each with its cosine similarity."""
        return list(self._nearest(topic, _valid(key), k, action and _valid(action)))

    def vector(self, topic: str, text: str) -> Vectors | None:
        """One row, of unit length. A distilled memory has none for a phrase that is new to it."""
        return self._query(topic, _valid(text))

    def predict(self, states: str | Sequence[str], actions: str | Sequence[str], **rule: Any) -> Prediction:
        """What follows an action in an abstract state, or the last few steps, oldest first. Keywords make a `Rule`."""
        states = [states] if isinstance(states, str) else states
        if not all(isinstance(state, str) for state in states):
            raise InputError("An agent's states are text: give each as `explain().abstraction` does.")
        return self._predictor.predict(states, as_actions(actions, len(states)), Rule(**rule))

    def commit(
        self,
        recording: Recording,
        *,
        world: str = "",
        steps: Sequence[Step] = (),
        evidence: Iterable[Evidence] = (),
        forget: Iterable[tuple[str, str, str]] = (),
    ) -> list[Entry]:
        """Store one episode, all or nothing, and return what was evicted for it. `forget` applies first."""
        store = self._store
        news = [
            Entry.of(one.topic, _valid(one.key), _valid(one.action), one.returns, _valid_outcomes(one))
            for one in evidence
        ]
        steps = [Step(_valid(one.key), _valid(one.action), one.reward, _valid(one.next_key)) for one in steps]
        outdated = [(topic, _valid(key), _valid(action)) for topic, key, action in forget]
        vectors = self._vectors(news)
        dim = next((len(vector) // 4 for vector in vectors.values()), None)
        with store.database.writing():
            header = store.require(self._identity, dim)
            if header.identity != self._identity or (dim and not header.dim):
                store.describe(self._identity, dim)
            _, evicted = store.learn(
                header.last + 1,
                [(new, vectors[new.key]) for new in news],
                self._capacity.evict,
                recording=recording,
                world=world,
                steps=steps,
                forget=outdated,
            )
            self._capacity.bound_episodes(store)
        self._drop_found()
        return evicted

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A run whose commits are stored together or not at all. Other threads wait for its end.

        If it fails, `revision` changes.
        """
        try:
            with self._store.database.writing():
                yield
        finally:
            self._drop_found()
            self.flush()

    def retain(self, max_age_seconds: float | None = None, max_bytes: int | None = None) -> int:
        """Drop the oldest episodes, with their evidence, until both limits hold, and say how many went.

        It is cheap while they hold, and leaves some room when it drops, so that `revision` seldom changes.
        """
        dropped = retain(self._store, max_age_seconds, max_bytes)
        self._drop_found()
        return dropped

    def pause(self) -> None:
        """Another writer may come. It costs no wait for the disk."""
        self._store.database.pause()

    def flush(self) -> None:
        """A run has ended: the file alone holds everything, and another writer may come."""
        self._store.database.flush()

    def close(self) -> None:
        self._store.close()

    def _drop_found(self) -> None:
        self._lookup.cache_clear()
        self._nearest.cache_clear()

    def _stored_revision(self) -> int:
        return self._store.header().revision + self._store.database.rollbacks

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
        vectors = {new.key: known for new in news if (known := self._committed.get(new.key))}
        for new in news:
            if new.key not in vectors and (stored := self._store.vector(new.topic, new.key)):
                vectors[new.key] = stored
        if missing := list(dict.fromkeys(new.key for new in news if new.key not in vectors)):
            vectors.update(zip(missing, map(packed, self._encode(missing)), strict=True))
        if len(self._committed) > CACHED_KEYS:
            self._committed.clear()
        self._committed.update(vectors)
        return vectors

    def _encode(self, texts: Sequence[str]) -> Vectors:
        """The first batch takes a stored key along, since the weights behind an encoder's name can change."""
        # It is a short one, since format 1 read further into a long key than the encoder's own limit.
        query = "SELECT key, vector FROM states WHERE length(key) < 250 LIMIT 1"
        known = [] if self._verified else self._store.rows(query)
        vectors = self._encoder.encode([*texts, *(key for key, _ in known)])
        for _, stored in known:
            if len(stored) != 4 * vectors.shape[1] or unpacked([stored])[0] @ vectors[-1] < SAME_VECTOR:
                raise InputError(
                    f"The encoder {self._identity.encoder} no longer gives the vectors that {self._store.path} holds. "
                    f"Restore it, or move on with `aec memory reindex {self._store.path} --encoder NAME`."
                )
        self._verified = True
        return vectors[: len(texts)]


def _valid(text: Text) -> Text:
    """A key as SQLite and the encoder can take it. Only recordings keep lone surrogates as they came."""
    return cast(Text, text.encode(errors="backslashreplace").decode()) if isinstance(text, str) else text


def _valid_outcomes(evidence: Evidence) -> dict[str, int]:
    return {_valid(outcome): times for outcome, times in evidence.outcomes.items()}

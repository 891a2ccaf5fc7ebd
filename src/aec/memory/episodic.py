"""The memory on its own, keyed by the user's vectors: no agent, no model and no torch."""

import os
import weakref
from collections.abc import Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike, NDArray

from aec.core.errors import InputError
from aec.core.protocols import Encoder
from aec.core.sequences import discounted
from aec.memory import batches
from aec.memory.batches import Ids, Vectors
from aec.memory.forgetting import Filter, forget
from aec.memory.prediction import Prediction, Predictor, Rule
from aec.memory.records import BATCH, Action, Entry, Identity, Step
from aec.memory.retention import Capacity
from aec.memory.search import UNSAVED_CHANGES, Searches, exact_limit
from aec.memory.store import Store

TEXT = "text"
"""The option that marks a memory of text, and the topic of its entries."""

MAX_K = 1_000_000
LEAST_WEIGHT = 1e-12
Actions = Action | Sequence[Action] | NDArray[Any]


class EpisodicMemory:
    """Returns, remembered by (vector, action) and recalled by cosine similarity. Threads may share it.

    A new file needs `dim`, or `text=True` to take text wherever it takes vectors. Without a path the memory is kept in
    RAM. `encoder` names whatever makes the vectors, and a file refuses any other; for text it is a sentence encoder.
    Beyond `capacity` entries, `eviction` says which stay: those of greatest "recency" (the default), "frequency" or
    "importance". An agent's file opens too, for all but adding.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        dim: int | None = None,
        *,
        text: bool = False,
        encoder: str | None = None,
        capacity: int | None = None,
        eviction: str | None = None,
    ) -> None:
        self.path = None if path is None else Path(path).expanduser()
        new = self.path is None or not self.path.exists()
        dim = None if dim is None else batches.as_count(dim, "dim", batches.MAX_DIM)
        self._capacity = Capacity(capacity, eviction)
        self._encoder: Encoder | None = None
        if new and text:
            self._encoder = self._open_encoder(encoder)
            encoder, width = self._encoder.name, self._encoder.encode(["width"]).shape[1]
            if dim not in (None, width):
                raise InputError(f"The encoder {encoder} gives vectors of width {width}, not {dim}. Leave dim out.")
            dim = width
        if new and dim is None:
            raise InputError(
                f"There is no memory at {path}. To start one, give the width of your vectors as dim, or text=True."
            )
        self._store = store = Store(self.path, Identity("", None, encoder or "", {TEXT: True} if text else {}), dim)
        if new:
            with store.database.writing():
                pass  # The first write makes the file.
            store.database.flush()
        stored = store.header().identity
        self.dim = store.require(structs.replace(stored, encoder=encoder or stored.encoder), dim).dim or dim or 0
        self.takes_text = bool(stored.agent or stored.options.get(TEXT))
        if text and not self.takes_text:
            raise InputError(f"{path} holds your own vectors, which text cannot be compared with. Use another file.")
        self._identity = Identity("", None, stored.encoder)
        self._searches = Searches(store, keep=not stored.agent)
        self._predictor = Predictor(store, batches.unpacked)
        self._owes_index = False
        self._save_indexes = weakref.finalize(self, self._searches.save)

    def __len__(self) -> int:
        return self._store.header().entries

    def add(self, vectors: ArrayLike, actions: Actions, returns: ArrayLike, payloads: Any = None) -> Ids:
        """Store a batch, all or nothing, and return its entries' ids. It is on disk when this returns.

        A (vector, action) that is stored already keeps its id, and gains one more return. `payloads` has a JSON value
        for each, which replaces the one before unless it is None.
        """
        rows, texts = self._rows(vectors, "vectors"), batches.as_texts(vectors, "vectors")
        taken, gains = batches.as_actions(actions, len(rows)), batches.as_numbers(returns, len(rows), "returns")
        return self._add(rows, texts, taken, gains, batches.as_payloads(payloads, len(rows)))

    def add_trajectory(self, vectors: ArrayLike, actions: Actions, rewards: ArrayLike, gamma: float = 1.0) -> Ids:
        """Store an episode's discounted returns, and its steps for `predict`. The last vector is where it ended."""
        rows = self._rows(vectors, "vectors")
        if len(rows) < 2 or np.size(rewards) == len(rows):
            raise InputError("A trajectory needs one more vector than actions and rewards: the state where it ended.")
        if not 0 <= gamma <= 1:
            raise InputError(f"gamma must be from 0 to 1, not {gamma!r}.")
        taken, gains = batches.as_actions(actions, len(rows) - 1), batches.as_numbers(rewards, len(rows) - 1, "rewards")
        returns = discounted(gains, gamma)
        states = [batches.packed(row) for row in rows]
        texts, steps = batches.as_texts(vectors, "vectors"), list(map(Step, states, taken, gains, states[1:]))
        return self._add(rows[:-1], texts, taken, returns, [None] * len(taken), steps)

    def search(self, queries: ArrayLike, k: int = 1, action: Action | None = None) -> tuple[Ids, Vectors]:
        """The ids and similarities of each query's k nearest entries, best first, of one action if it is given.

        Where there are fewer than k, the rest have the id -1 and a similarity of minus infinity.
        """
        rows = batches.unit(self._rows(queries, "queries"))
        among = None if action is None else batches.as_actions(action, 1)[0]
        return self._searches[None, among].nearest(rows, batches.as_count(k, "k", MAX_K))

    @overload
    def get(self, ids: int | np.integer[Any]) -> Entry: ...
    @overload
    def get(self, ids: Sequence[int] | Ids) -> list[Entry]: ...
    def get(self, ids: Any) -> Entry | list[Entry]:
        """The entry with this id, or the entries with these, leaving out the -1 that pads a search."""
        wanted = _as_ids(ids) if np.ndim(ids) == 0 else [id for id in _as_ids(ids) if id != -1]
        found = self._store.by_id(wanted)
        for id in wanted:
            if id not in found:
                raise InputError(f"There is no entry {id}. It may have been evicted or forgotten.")
        return found[wanted[0]] if np.ndim(ids) == 0 else [found[id] for id in wanted]

    def entries(self) -> list[Entry]:
        return self._store.entries()

    def value(self, queries: ArrayLike, actions: Actions, k: int = 5) -> NDArray[np.float64]:
        """For each (state, action), the mean return of that action's k nearest entries, weighted by similarity.

        A negative similarity has next to no weight. An action that has no entry has the value NaN.
        """
        rows = batches.unit(self._rows(queries, "queries"))
        k, values = batches.as_count(k, "k", MAX_K), np.full(len(rows), np.nan)
        asked: dict[Action, list[int]] = {}
        for position, action in enumerate(batches.as_actions(actions, len(rows))):
            asked.setdefault(action, []).append(position)
        for action, positions in asked.items():
            ids, similarities = self._searches[None, action].nearest(rows[positions], k)
            entries = self._store.by_id(np.unique(ids).tolist())
            returns = np.array([entries[id].mean_return if id in entries else np.nan for id in ids.ravel().tolist()])
            returns = returns.reshape(ids.shape)
            weights = np.where(np.isnan(returns), 0, similarities.astype(float).clip(LEAST_WEIGHT))
            with np.errstate(invalid="ignore"):
                values[positions] = np.nansum(weights * returns, axis=1) / weights.sum(axis=1)
        return values

    def predict(self, vectors: ArrayLike, actions: Actions, **rule: Any) -> Prediction:
        """What follows an action in a state, or the last few steps, oldest first. Keywords make a `Rule`."""
        if self._store.header().identity.agent:
            raise InputError("An agent's trajectories are text. Use `aec memory predict`, or the agent's `predict`.")
        states = [batches.packed(row) for row in self._rows(vectors, "vectors")]
        found = self._predictor.predict(states, batches.as_actions(actions, len(states)), Rule(**rule))
        neighbours = tuple(
            structs.replace(one, state=_array(one.state), next_state=_array(one.next_state)) for one in found.neighbours
        )
        return structs.replace(found, next_state=found.next_state and _array(found.next_state), neighbours=neighbours)

    def forget(
        self,
        ids: int | Sequence[int] | Ids | None = None,
        *,
        action: Action | None = None,
        containing: str | None = None,
        topic: str | None = None,
        before: int | None = None,
    ) -> list[Entry]:
        """Remove the entries that meet every condition given, with their steps, and return them.

        `before` chooses those last written before that episode. Each `add` is an episode, numbered from 1.
        """
        chosen_ids = None if ids is None else frozenset(_as_ids(ids))
        actions = None if action is None else frozenset(batches.as_actions(action, 1))
        return forget(self._store, Filter(chosen_ids, topic, actions, containing, before)).entries

    def flush(self) -> None:
        """Leave everything in the file itself, so that it can be copied, and let another writer in."""
        self._store.database.flush()

    def close(self) -> None:
        try:
            self.flush()
            self._index()
        finally:
            self._save_indexes()
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open_encoder(self, name: str | None) -> Encoder:
        raise InputError("This class has no sentence encoder. For text, use aec.EpisodicMemory.")

    def _rows(self, batch: Any, name: str) -> Vectors:
        if self.takes_text and (texts := batches.as_texts(batch, name)):
            self._encoder = self._encoder or self._open_encoder(self._identity.encoder)
            batch = self._encoder.encode(texts)
        return batches.as_vectors(batch, self.dim, name)

    def _add(
        self,
        rows: Vectors,
        texts: list[str] | None,
        actions: list[Action],
        returns: list[float],
        payloads: list[Any],
        steps: Sequence[Step] = (),
    ) -> Ids:
        def news() -> Iterator[tuple[Entry, bytes]]:
            for at, (vector, action, gain) in enumerate(zip(map(batches.packed, rows), actions, returns, strict=True)):
                topic, key = (TEXT, texts[at]) if texts else ("", batches.digest(vector))
                yield Entry(0, topic, key, action, 1, 1, gain, gain, gain, payload=payloads[at]), vector

        if not len(rows):
            return np.empty(0, np.int64)
        with self._store.database.writing():
            number = self._store.require(self._identity, self.dim).last + 1
            ids, _ = self._store.learn(number, news(), self._capacity.evict, world="" if steps else BATCH, steps=steps)
            self._capacity.bound_episodes(self._store)
        # A small batch is indexed by the next search; a large one now, so that no search has to wait for it.
        self._owes_index = True
        if len(rows) >= UNSAVED_CHANGES:
            self._index()
        return np.array(ids, np.int64)

    def _index(self) -> None:
        owed, self._owes_index = self._owes_index, False
        if owed and len(self) > exact_limit(self.dim):
            self._searches[None, None].refresh()


def _as_ids(ids: Any) -> list[int]:
    listed = np.asarray(list(ids) if isinstance(ids, set | frozenset) else ids).ravel().tolist()
    for position, id in enumerate(listed):
        if not isinstance(id, Integral):
            raise InputError(f"ids[{position}] is {id!r}. An id is an integer, as `add` and `search` return them.")
    return listed


def _array(vector: bytes) -> Vectors:
    return np.frombuffer(vector, "<f4")

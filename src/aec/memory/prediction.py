"""Retrieval-augmented prediction: what followed the stored trajectories that are most like this one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from aec.core.errors import InputError
from aec.memory.batches import Vectors, as_count
from aec.memory.indexes import Scan
from aec.memory.records import Action, State
from aec.memory.store import Store

K = 10
MIN_SIMILARITY = 0.9
CANDIDATES = 200
"""The most steps whose earlier steps are compared with the query's."""

FADING = 0.5
"""Each step further back counts this much as the one after it."""


class Neighbour(Struct, frozen=True):
    """A stored step. `total_return` is the sum of the rewards from there to its episode's end."""

    episode: int
    state: Any
    action: Action
    reward: float
    next_state: Any
    total_return: float
    similarity: float = 1.0


class Prediction(Struct, frozen=True):
    """With no neighbour near, it abstains: `next_state`, `reward` and `total_return` are None.

    `confidence` is the similarity of the neighbours that agree, over one more than the number of neighbours.
    """

    next_state: Any = None
    reward: float | None = None
    total_return: float | None = None
    confidence: float = 0.0
    neighbours: tuple[Neighbour, ...] = ()

    @property
    def abstained(self) -> bool:
        return self.next_state is None


class Predictor:
    """Steps are read on first use, and their states are embedded only when a query matches none exactly."""

    def __init__(self, store: Store, embed: Callable[[Sequence[Any]], Vectors] | None) -> None:
        self._store, self._embed = store, embed
        self._version: object = None
        self._reset()

    def predict(self, states: Sequence[State], actions: Sequence[Action], k: int, min_similarity: float) -> Prediction:
        """What follows the last action in the last state. Earlier pairs are the steps that led there."""
        k = as_count(k, "k", CANDIDATES)
        if not states:
            raise InputError("Give at least one state, with the action that is taken in it.")
        with self._store.database.lock:
            self._refresh()
            near = self._near(states[-1], actions[-1], k, min_similarity)
            history = list(zip(states[-2::-1], actions[-2::-1], strict=True))
            candidates = [
                (step, similarity)
                for state, similarity in near
                for step in self._taken[actions[-1]][state][: -CANDIDATES - 1 : -1]
            ]
            # The sort is stable, so among equals the newest steps count, and a change in the world shows soon.
            scored = [(self._likeness(step, similarity, history), step) for step, similarity in candidates[:CANDIDATES]]
            scored.sort(key=lambda pair: -pair[0])
            return _vote([Neighbour(*self._steps[step], likeness) for likeness, step in scored[:k]])

    def _reset(self) -> None:
        self._steps: dict[int, tuple[int, State, Action, float, State, float]] = {}
        self._taken: dict[Action, dict[State, list[int]]] = defaultdict(dict)
        self._scans: dict[Action, tuple[Scan, list[State]]] = {}

    def _refresh(self) -> None:
        if (version := self._store.database.version()) == self._version:
            return
        with self._store.database.reading() as sql:
            last = next(reversed(self._steps), 0)
            if sql.execute("SELECT count(*) FROM steps WHERE id <= ?", (last,)).fetchone()[0] != len(self._steps):
                self._reset()
                last = 0
            for row in sql.execute("SELECT * FROM steps WHERE id > ?", (last,)):
                self._steps[row[0]] = row[1:]
                self._taken[row[3]].setdefault(row[2], []).append(row[0])
        self._version = version

    def _near(self, state: State, action: Action, k: int, min_similarity: float) -> list[tuple[State, float]]:
        """The states in which this action was taken that are near this one, nearest first."""
        taken = self._taken.get(action, {})
        # An encoder barely tells "left" from "right", so the same text outranks any that is merely similar.
        if isinstance(state, str) and state in taken:
            return [(state, 1.0)]
        if not taken or self._embed is None or (isinstance(state, str) and min_similarity >= 1):
            return []
        query = self._embed([state])
        scan, known = self._scans.setdefault(action, (Scan(query.shape[1]), []))
        if len(known) < len(taken):
            new = list(taken)[len(known) :]
            scan.add(np.arange(len(known), len(taken)), self._embed(new))
            known += new
        found = zip(*(column[0].tolist() for column in scan.search(query, k)), strict=True)
        return [(known[row], similarity) for row, similarity in found if similarity >= max(min_similarity - 1e-6, 1e-6)]

    def _likeness(self, step: int, similarity: float, history: Sequence[tuple[State, Action]]) -> float:
        """A weighted mean of the similarities along both trajectories, going back for as long as they agree."""
        weights = [FADING**back for back in range(len(history) + 1)]
        total, episode = similarity, self._steps[step][0]
        for back, (state, action) in enumerate(history, 1):
            earlier = self._steps.get(step - back)
            if earlier is None or earlier[0] != episode or earlier[2] != action:
                break
            total += weights[back] * self._similarity(state, earlier[1])
        return total / sum(weights)

    def _similarity(self, one: State, other: State) -> float:
        if isinstance(one, str) or self._embed is None:
            return one == other
        first, second = self._embed([one, other])
        return max(float(first @ second), 0.0)


def _vote(neighbours: Sequence[Neighbour]) -> Prediction:
    if not neighbours:
        return Prediction()
    votes: Counter[State] = Counter()
    for neighbour in neighbours:
        votes[neighbour.next_state] += neighbour.similarity
    [(winner, support)] = votes.most_common(1)
    reward = sum(one.reward * one.similarity for one in neighbours) / votes.total()
    total_return = sum(one.total_return * one.similarity for one in neighbours) / votes.total()
    return Prediction(winner, reward, total_return, support / (len(neighbours) + 1), tuple(neighbours))

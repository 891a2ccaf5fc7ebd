"""Retrieval-augmented prediction: what followed the stored trajectories that are most like this one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from aec.core.errors import InputError
from aec.memory.analogy import carried
from aec.memory.batches import Vectors, as_count
from aec.memory.indexes import Scan
from aec.memory.records import Action, State
from aec.memory.store import Store

CANDIDATES = 200
"""The most steps whose earlier steps are compared with the query's."""

FADING = 0.5
"""Each step further back counts this much as the one after it."""

SHARPNESS = 8
"""A trajectory's likeness is raised to this power, so that a few close ones outweigh many loose ones."""
ROUNDING = 1e-6
"""How far below 1 a vector's similarity to itself may fall."""


class Rule(Struct, frozen=True):
    """The `k` nearest steps vote, of those whose state has `min_similarity`. Below `min_confidence` it abstains."""

    k: int = 30
    min_similarity: float = 0.9
    min_confidence: float = 0.6

    def __post_init__(self) -> None:
        as_count(self.k, "k", CANDIDATES)
        if not (0 < self.min_similarity <= 1 and 0 <= self.min_confidence <= 1):
            raise InputError("min_similarity must be above 0, min_confidence at least 0, and both at most 1.")


class Neighbour(Struct, frozen=True):
    """A stored step. `total_return` is the sum of the rewards from there to its episode's end.

    `similarity` is that of its state to the query's, and `weight` also counts the steps that led to each.
    """

    episode: int
    state: Any
    action: Action
    reward: float
    next_state: Any
    total_return: float
    similarity: float = 1.0
    weight: float = 1.0


class Prediction(Struct, frozen=True):
    """When it abstains, `next_state`, `reward` and `total_return` are None.

    With a of n neighbours agreeing, by weight, `confidence` is (a + 1) / (n + 2) times their mean similarity.
    Analogies from other text are less often right, and get (a + 0.5) / (n + 2).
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
    """Steps are read on first use, and text is embedded only when a query matches no stored state exactly."""

    def __init__(self, store: Store, embed: Callable[[Sequence[Any]], Vectors] | None) -> None:
        self._store, self._embed = store, embed
        self._version: object = None
        self._revision: object = None
        self._reset()

    def predict(self, states: Sequence[State], actions: Sequence[Action], rule: Rule) -> Prediction:
        """What follows the last action in the last state. Earlier pairs are the steps that led there."""
        if not states:
            raise InputError("Give at least one state, with the action that is taken in it.")
        (state, action), *history = reversed(list(zip(states, actions, strict=True)))
        with self._store.database.lock:
            self._refresh()
            candidates = [
                Neighbour(*self._steps[step], similarity, self._weight(step, similarity, history))
                for step, similarity in self._candidates(state, action, rule)
            ]
        # The sort is stable, so among equals the newest steps count, and a change in the world shows soon.
        neighbours = tuple(sorted(candidates, key=lambda one: -one.weight)[: rule.k])
        return self._vote(state, neighbours, rule) if neighbours else Prediction()

    def _reset(self) -> None:
        self._last = 0
        self._steps: dict[int, tuple[int, Any, Action, float, Any, float]] = {}
        self._taken: dict[Action, dict[State, list[int]]] = defaultdict(dict)
        self._scans: dict[Action, tuple[Scan, list[State]]] = {}

    def _refresh(self) -> None:
        if (version := self._store.database.version()) == self._version:
            return
        with self._store.database.reading():
            if (revision := (self._store.header().revision, self._store.database.rollbacks)) != self._revision:
                self._reset()
                self._revision = revision
            for episode in self._store.episodes(after=self._last, recorded=False):
                for step in episode.steps:
                    self._taken[step[1]].setdefault(step[0], []).append(len(self._steps))
                    self._steps[len(self._steps)] = (episode.number, *step)
                self._last = episode.number
        self._version = version

    def _candidates(self, state: State, action: Action, rule: Rule) -> list[tuple[int, float]]:
        """Steps that took this action, each with its state's similarity: the nearest first, and then the newest."""
        taken, text = self._taken.get(action, {}), isinstance(state, str)
        # An encoder barely tells "left" from "right", so the same text rules out any that is merely similar.
        if text and state in taken:
            return [(step, 1.0) for step in reversed(taken[state][-CANDIDATES:])]
        if not taken or self._embed is None or (text and rule.min_similarity == 1):
            return []
        query = self._embed([state])
        scan, known = self._scans.setdefault(action, (Scan(query.shape[1]), []))
        if len(known) < len(taken):
            new = list(taken)[len(known) :]
            scan.add(np.arange(len(known), len(taken)), self._embed(new))
            known += new
        rows, similarities = scan.search(query, CANDIDATES)
        near = [
            (taken[known[row]], similarity)
            for row, similarity in zip(rows[0], similarities[0].tolist(), strict=True)
            if similarity >= rule.min_similarity - ROUNDING
        ]
        if not isinstance(state, str):
            return [(step, similarity) for steps, similarity in near for step in steps[: -rule.k - 1 : -1]][:CANDIDATES]
        # Similar text is only an analogy. Each has one vote, and none if its change cannot be carried over.
        return [(steps[-1], similarity) for steps, similarity in near if self._carries(steps[-1], state)]

    def _carries(self, step: int, state: str) -> bool:
        _, before, _, _, after, _ = self._steps[step]
        return carried(before, after, state) is not None

    def _weight(self, step: int, similarity: float, history: Sequence[tuple[State, Action]]) -> float:
        """A fading mean of the similarities along both trajectories, going back while their actions agree."""
        total, episode = similarity, self._steps[step][0]
        for back, (state, action) in enumerate(history, 1):
            earlier = self._steps.get(step - back)
            if earlier is None or earlier[0] != episode or earlier[2] != action:
                break
            total += FADING**back * max(self._likeness([state, earlier[1]])[0, 1].item(), 0)
        return (total / sum(FADING**back for back in range(len(history) + 1))) ** SHARPNESS

    def _likeness(self, states: Sequence[State]) -> Vectors:
        """Each state's similarity to each. Texts are alike only if they are equal."""
        if isinstance(states[0], str) or self._embed is None:
            return np.array([[one == other for other in states] for one in states], np.float32)
        vectors = self._embed(states)
        return vectors @ vectors.T

    def _vote(self, state: State, neighbours: tuple[Neighbour, ...], rule: Rule) -> Prediction:
        proposals: list[Any] = [
            carried(one.state, one.next_state, state) if isinstance(state, str) else one.next_state
            for one in neighbours
        ]
        weights = np.array([one.weight for one in neighbours])
        weights /= weights.sum()
        agreeing = self._likeness(proposals) >= rule.min_similarity - ROUNDING
        support, voters = agreeing @ weights, 1 / (weights @ weights)
        similarity = weights @ [one.similarity for one in neighbours]
        prior = 0.5 if isinstance(state, str) and state != neighbours[0].state else 1
        confidence = round(float(similarity * (support.max() * voters + prior) / (voters + 2)), 6)
        if confidence < rule.min_confidence:
            return Prediction(confidence=confidence, neighbours=neighbours)
        reward, total_return = (weights @ [(one.reward, one.total_return) for one in neighbours]).tolist()
        return Prediction(proposals[support.round(9).argmax()], reward, total_return, confidence, neighbours)

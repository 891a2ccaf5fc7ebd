"""Outcome counts: those that the memory holds, with one episode's changes on top."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Generic

from aec.agents.spatial.topics import K, Topic, V
from aec.agents.spatial.tuning import CHANGE_RUN, PATIENCE, SETTLED
from aec.core.records import Recalled
from aec.memory import AgentMemory, Evidence

Rows = dict[Any, Counter[Any]]
_NO_COUNTS = Counter[Any]()
RUN = " run"
"""Ends the name of the topic that holds the contradictions met in a row, so that those outlast the process too."""


def load(memory: AgentMemory, topic: Topic[Any, Any], name: str) -> Rows:
    rows = {}
    for entry in memory.entries(name):
        with suppress(KeyError):  # Users may add entries of their own.
            counts = {topic.read_outcome(phrase): times for phrase, times in entry.outcomes.items()}
            rows[topic.read(entry.key, str(entry.action))] = Counter(counts)
    return rows


class Table(Generic[K, V]):
    """The counts stored under `name`. A counter is replaced and never changed, since other episodes may share it."""

    def __init__(self, memory: AgentMemory, topic: Topic[K, V], name: str, stored: Mapping[str, Rows]) -> None:
        self._memory, self._topic, self._name, self._stored = memory, topic, name, stored
        self.rows: dict[K, Counter[V]] = dict(stored.get(name, ()))
        self.runs: dict[K, Counter[V]] = dict(stored.get(name + RUN, ()))
        self._said: dict[tuple[K, float], tuple[Counter[V], Recalled]] = {}
        self.outdated = False
        """Whether this episode has shown that an entry no longer holds."""

    def __getitem__(self, key: K) -> Counter[V]:
        return self.rows.get(key) or _NO_COUNTS

    def add(self, key: K, outcome: V) -> None:
        self.rows[key] = counts = self[key].copy()
        counts[outcome] += 1

    def weigh(
        self, key: K, outcome: V, *, uneventful: bool, alike: tuple[V, ...] = (), patience: int = PATIENCE
    ) -> None:
        """Add an outcome. If it shows the entry to be out of date, keep only the recent evidence.

        An `uneventful` outcome may be a lost action, so it takes a longer run of those, `patience`, to convince.
        It does not contradict the outcomes in `alike`.
        """
        run = self.runs.pop(key, None)
        before = self[key] - run if run else self[key]
        self.add(key, outcome)
        expected = next((usual for usual, times in before.items() if 2 * times > before.total()), outcome)
        if expected != outcome and expected not in alike and before[expected] >= SETTLED:
            run = Counter([outcome]) + (run or Counter())
            if run.total() >= patience or (not uneventful and run[outcome] >= CHANGE_RUN):
                self.rows[key], self.outdated = run, True
            else:
                self.runs[key] = run

    def forget(self, *keys: K) -> None:
        for key in keys:
            self.rows.pop(key, None)
            self.runs.pop(key, None)

    def nearest(self, key: K, least: float, k: int = 1) -> list[tuple[K, float]]:
        """The stored keys most like this one under the sentence encoder, down to the cosine `least`."""
        near = self._memory.nearest(self._name, self._topic.write(key)[0], k)
        return [(self._topic.read(entry.key, str(entry.action)), cosine) for entry, cosine in near if cosine >= least]

    def recalled(self, key: K, value: float, similarity: float) -> Recalled:
        counts, write = self[key], self._topic.write_outcome
        said, earlier = self._said.get((key, value), (None, None))
        if earlier and said is counts and earlier.similarity == similarity:
            return earlier
        evidence = "; ".join(f"{write(outcome)} ({n} of {counts.total()})" for outcome, n in counts.most_common())
        evidence = evidence or "never tried here; inferred from similar cases"
        self._said[key, value] = counts, (recalled := Recalled(*self._topic.write(key), value, evidence, similarity))
        return recalled

    def named_rows(self) -> dict[str, Rows]:
        return {self._name: self.rows, self._name + RUN: self.runs}

    def changes(self) -> Iterator[tuple[Evidence, bool]]:
        """What this episode adds to each entry, and whether the stored counts must be forgotten first."""
        for name, rows in self.named_rows().items():
            stored = self._stored.get(name, {})
            for key in stored | rows:
                if (old := stored.get(key)) != (new := rows.get(key)):
                    old, new = old or Counter(), new or Counter()
                    replaced = not old <= new
                    added = {self._topic.write_outcome(one): n for one, n in (new if replaced else new - old).items()}
                    yield Evidence(name, *self._topic.write(key), outcomes=added), replaced

"""Everything that the spatial agent keeps between episodes.

One action name may mean different things in different environments, so motions and effects are kept in numbered sets of
dynamics. What verbs ask for and what blocks the way do not depend on the actions, and are common to all.
"""

from collections import Counter
from collections.abc import Sequence
from threading import RLock
from typing import Any

from aec.agents.spatial import topics
from aec.agents.spatial.costs import Costs
from aec.agents.spatial.counts import RUN, Rows, Table, load
from aec.agents.spatial.effects import Effects
from aec.agents.spatial.goals import Goals
from aec.agents.spatial.motion_model import MotionModel
from aec.agents.spatial.options import SpatialOptions
from aec.agents.spatial.things import Things
from aec.agents.spatial.topics import EFFECT, GOAL, MOTION, K, Topic, V
from aec.core.records import Recording
from aec.memory import AgentMemory, Evidence, Step

DYNAMICS = range(1, 17)
"""The numbers that sets of dynamics can have. Beyond them, a new set replaces the one with the least evidence."""


def _name(topic: Topic[Any, Any], dynamics: int) -> str:
    return f"{topic.name} {dynamics}" if dynamics > 1 and topic in (MOTION, EFFECT) else topic.name


class Snapshot:
    """What the memory held at one time. `dynamics` are the sets in use, the latest first. Nothing changes it."""

    def __init__(self, rows: dict[str, Rows], dynamics: list[int], states: frozenset[str]) -> None:
        self.rows, self.dynamics, self.states = rows, dynamics or [DYNAMICS[0]], states
        self.known: dict[int, Knowledge] = {}

    @property
    def spare(self) -> int:
        return min(DYNAMICS, key=lambda n: sum(map(Counter.total, self.rows.get(_name(MOTION, n), {}).values())))


class Knowledge:
    """A snapshot under one set of dynamics, with what one episode has added. A `new` set starts with no counts."""

    def __init__(self, grid: "GridMemory", snapshot: Snapshot, dynamics: int, *, new: bool = False) -> None:
        self.options, self.dynamics = grid.options, dynamics
        self.tables: list[Table[Any, Any]] = []

        def table(topic: Topic[K, V]) -> Table[K, V]:
            self.tables.append(made := Table(grid.memory, topic, _name(topic, dynamics), snapshot.rows))
            if new and topic in (MOTION, EFFECT):
                made.forget(*made.rows)
            return made

        others = [snapshot.rows.get(_name(EFFECT, other), {}) for other in snapshot.dynamics if other != dynamics]
        self.motion_model = MotionModel(table(MOTION), table(topics.SIGHT), table(topics.LISTING))
        self.things = Things(table(topics.PASSAGE), table(topics.PLACEMENT), snapshot.states, grid.options)
        self.effects = Effects(table(EFFECT), others, self.things, grid.options)
        self.goals = Goals(table(GOAL), table(topics.WORD), grid.options)
        self.costs = Costs(table(topics.REWARD), table(topics.HAZARD), table(topics.ENDING), grid.options)
        self.roles, self.movers, self.map_results = table(topics.ROLE), table(topics.MOVER), table(topics.MAP_RESULT)

    @property
    def outdated(self) -> bool:
        """Whether an action has been shown not to do what this set of dynamics says."""
        return self.motion_model.motions.outdated or self.effects.table.outdated


class GridMemory:
    """What the grid episodes of one agent share. They hold `lock` while they use it."""

    def __init__(self, memory: AgentMemory, options: SpatialOptions) -> None:
        self.memory, self.options, self.lock = memory, options, RLock()
        self._snapshot: Snapshot | None = None
        self._revision = 0

    def snapshot(self) -> Snapshot:
        if (revision := self.memory.revision) != self._revision or self._snapshot is None:
            self._snapshot, self._revision = self._load(), revision
        return self._snapshot

    def known(self, snapshot: Snapshot, dynamics: int) -> Knowledge:
        """Knowledge to read and never to add to."""
        if dynamics not in snapshot.known:
            snapshot.known[dynamics] = Knowledge(self, snapshot, dynamics)
        return snapshot.known[dynamics]

    def commit(self, recording: Recording, learned: Knowledge, steps: Sequence[Step], extra: list[Evidence]) -> None:
        """Store an episode whose knowledge began from the present snapshot."""
        old, changes = self.snapshot(), [change for table in learned.tables for change in table.changes()]
        evidence = [one for one, _ in changes if one.outcomes]
        forget = [(one.topic, one.key, one.action) for one, replaced in changes if replaced]
        self._snapshot = None
        evicted = self.memory.commit(recording, world="grid", steps=steps, evidence=evidence + extra, forget=forget)
        if not evicted:
            rows = old.rows | {name: rows for table in learned.tables for name, rows in table.named_rows().items()}
            moved = any(one.topic == _name(MOTION, learned.dynamics) for one in evidence)
            dynamics = list(dict.fromkeys([learned.dynamics] * moved + old.dynamics))
            self._snapshot = Snapshot(rows, dynamics, learned.things.states)

    def _load(self) -> Snapshot:
        written = {n: [entry.written for entry in self.memory.entries(_name(MOTION, n))] for n in DYNAMICS}
        dynamics = sorted(filter(written.get, DYNAMICS), key=lambda number: -max(written[number]))
        names = {_name(topic, n) + run: topic for topic in topics.ALL for n in (1, *dynamics) for run in ("", RUN)}
        rows = {name: load(self.memory, topic, name) for name, topic in names.items()}
        effects = [counts for name, topic in names.items() if topic is EFFECT for counts in rows[name].values()]
        states = frozenset(word for counts in effects for event in counts for word in event.gained + event.lost)
        if not self.options.recall:
            rows = {name: rows[name] for name, topic in names.items() if topic not in topics.OUTCOMES}
        return Snapshot(rows, dynamics, states)

"""One episode's map, mission and evidence. All of it follows from a snapshot of the memory and the steps so far."""

from collections.abc import Sequence

from msgspec import Struct

from aec.agents.spatial.dynamics import Belief
from aec.agents.spatial.knowledge import GridMemory, Knowledge
from aec.agents.spatial.motion_model import Controls
from aec.agents.spatial.operators import Operators
from aec.agents.spatial.planner import Planner
from aec.agents.spatial.progress import Progress
from aec.agents.spatial.tracker import NO_EFFECT, Tracker, is_won
from aec.agents.spatial.tuning import PATIENCE, SURE
from aec.agents.spatial.vocabulary import MapResult
from aec.core.protocols import Start
from aec.core.records import Percept, Recording, Transition
from aec.language.facts import Mission, Reader
from aec.memory import Evidence, Step
from aec.world.grid.view import View


class _Step(Struct, frozen=True):
    """A transition as it was read. It has a mission only where that changed."""

    transition: Transition
    view: View
    mission: Mission | None


def task_of(opening: Percept) -> tuple[str, str]:
    return f"told to {opening.mission}", ", ".join(sorted(opening.actions))


class GridEpisode:
    """When another set of dynamics turns out to hold, the episode is worked through again under that one."""

    def __init__(self, grid: GridMemory, reader: Reader, start: Start) -> None:
        self._grid, self._reader, self._start = grid, reader, start
        self._first = View(reader.scene(start.percept.text)), reader.mission(start.percept.mission)
        self._begin()

    def controls(self) -> Controls:
        """The actions to plan with: those listed now, and those that are listed only where they apply."""
        controls = self.knowledge.motion_model.controls(self._actions())
        self.planner.moves, self.planner.operators.actions = controls.moves, controls.in_place
        return controls

    def refused(self, action: str) -> bool:
        """An action that is not listed here does nothing here. False if the map cannot account for that."""
        self._history.append(action)
        return self.tracker.refused(action)

    def update(self, transition: Transition) -> None:
        percept = transition.percept
        changed = percept.mission != self.percept.mission and not transition.done
        mission = self._reader.mission(percept.mission) if changed else None
        self._take(_Step(transition, View(self._reader.scene(percept.text)), mission))

    def commit(self, recording: Recording, steps: Sequence[Step], extra: Sequence[Evidence] = ()) -> None:
        """If other episodes were stored in the meantime, this one is counted as if it had come after them."""
        if self._grid.snapshot() is not self._snapshot:
            history = self._history
            self._begin()
            for step in history:
                self._take(step)
        self.tracker.survey()
        if self.tracker.physics.headless:
            self.knowledge.map_results.add(task_of(self._start.percept), self._map_result(recording))
        self._grid.commit(recording, self.knowledge, steps, list(extra))

    def _map_result(self, recording: Recording) -> MapResult:
        """How well the map served. Mispredicted steps count against it only in an episode that failed."""
        steps, tracker = recording.transitions, self.tracker
        won = any(map(is_won, steps)) or sum(step.reward for step in steps) > 0
        votes = sum(self.knowledge.motion_model.motions[action].total() for action in self._actions())
        mispredicted = tracker.predicted_share < SURE and votes > PATIENCE * PATIENCE
        # Where steps cost, unreported walls are worth remembering from one episode to the next, which no map does.
        costly = tracker.bumped and any(step.reward < 0 for step in steps)
        poor = tracker.unexplained or costly or ((mispredicted or tracker.bumped) and not won)
        return "unexplained" if poor else "won" if won else "failed"

    def _actions(self) -> tuple[str, ...]:
        actions, intermittent = self.percept.actions, self.knowledge.motion_model.intermittent
        return tuple(dict.fromkeys(actions + intermittent)) if intermittent else actions

    def _begin(self) -> None:
        self._snapshot = snapshot = self._grid.snapshot()
        self._history: list[_Step | str] = []
        several = len(snapshot.dynamics) > 1
        self.belief = Belief([self._grid.known(snapshot, n) for n in snapshot.dynamics]) if several else None
        self._replay(snapshot.dynamics[0])

    def _take(self, step: _Step | str) -> None:
        self._history.append(step)
        if self.belief and isinstance(step, _Step):
            physics = self.tracker.physics
            self.belief.update(self.tracker.view, step.transition.action, step.view, physics.reach, physics.moving)
        if self.belief and self.belief.leader.dynamics != self.knowledge.dynamics:
            self._replay(self.belief.leader.dynamics)
        else:
            self._apply(step)
        if self._start.learning and self.knowledge.outdated and not self._is_new:
            self.belief = None
            self._replay(self._snapshot.spare, new=True)

    def _replay(self, dynamics: int, *, new: bool = False) -> None:
        grid, snapshot, learning = self._grid, self._snapshot, self._start.learning
        self.knowledge = Knowledge(grid, snapshot, dynamics, new=new) if learning else grid.known(snapshot, dynamics)
        self.percept, self.effect, self._is_new = self._start.percept, NO_EFFECT, new
        self.tracker = Tracker(self.knowledge, self.percept.mission, self._first[0], self._actions(), learning=learning)
        self.graph = self.tracker.graph
        self.planner = Planner(self.graph, Operators(self.knowledge, self.tracker), self.knowledge)
        self._set_mission(self._first[1])
        for step in self._history:
            self._apply(step)

    def _apply(self, step: _Step | str) -> None:
        if isinstance(step, str):
            self.tracker.refused(step)
            return
        transition, view, mission = step.transition, step.view, step.mission
        earlier, self.percept = self.percept, transition.percept
        if self._start.learning and earlier.actions != self.percept.actions and not transition.done:
            self.knowledge.motion_model.relisted(earlier.actions, self.percept.actions)
        self.effect = self.tracker.track(transition, view, self._actions())
        if self.progress.update(self.effect, transition):
            self.graph.version += 1
        if mission is not None:
            self._set_mission(mission)

    def _set_mission(self, mission: Mission) -> None:
        self.progress = Progress(
            self.percept.mission, mission, self.graph, self.knowledge, learning=self._start.learning
        )

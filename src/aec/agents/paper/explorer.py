"""The explorer of `aec-small`. It is not told what the target is, so reaching one is left to the memory."""

from collections.abc import Hashable, Iterable
from random import Random

from aec.agents.spatial.episode import GridEpisode
from aec.agents.spatial.tuning import RANDOM_STEP
from aec.world.grid.board import Poses
from aec.world.grid.frontier import Frontier
from aec.world.grid.item import Item, thing_of


class FrontierExplorer:
    """Walks to where something unseen comes into view, or else to a pose that it has not had with what it now holds."""

    def __init__(self, episode: GridEpisode, rng: Random, *, curious: bool) -> None:
        self._episode, self._rng, self._curious = episode, rng, curious
        self._visited: Poses = [0] * 4
        self._held: Item | None = None
        self._left: set[Hashable] = set()
        self.note_pose()

    def note_pose(self) -> None:
        if self._episode.graph.held is not self._held:
            self._held, self._visited = self._episode.graph.held, [0] * 4
        cell, heading = self._episode.graph.pose
        self._visited[heading] |= 1 << cell

    def choose(self, off_limits: Iterable[Item]) -> str:
        """`off_limits` are things that it may not open to get through."""
        actions, graph, planner = self._episode.percept.actions, self._episode.graph, self._episode.planner
        controls = self._episode.knowledge.motion_model.controls(actions)
        if self._curious and (untried := self._untried(controls.in_place)):
            return self._rng.choice(untried)
        state = (graph.pose, graph.held, graph.closed)
        if self._episode.knowledge.options.working_memory and controls.moves:
            if state in self._left and self._rng.random() < RANDOM_STEP:
                # It has been brought back here, so its route leads in a circle.
                return self._rng.choice(controls.moves)[0]
            self._left.add(state)
            planner.moves, planner.operators.actions = controls.moves, controls.in_place
            barred = frozenset(off_limits)
            for poses in (Frontier(graph).viewpoints(), [graph.walkable] * 4):
                goals = [cells & ~visited for cells, visited in zip(poses, self._visited, strict=True)]
                plan = planner.reach(goals, "explore", barred, subgoals=False)
                if plan and (action := plan.route.actions[0] if plan.route.actions else plan.action):
                    return action
            self._visited = [0] * 4
        return self._rng.choice(actions)

    def _untried(self, actions: tuple[str, ...]) -> list[str]:
        faced, held = self._episode.graph.faced, thing_of(self._episode.graph.held)
        attempts = self._episode.tracker.attempts
        return [action for action in actions if not attempts[faced.thing, held, action]] if faced else []

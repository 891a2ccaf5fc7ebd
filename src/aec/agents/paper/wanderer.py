"""The explorer of `aec-small`. It is not told what the target is, so reaching one is left to the memory."""

from collections.abc import Hashable, Iterable
from random import Random

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.planner import Planner
from aec.agents.spatial.recipes import Recipes
from aec.agents.spatial.tracker import Tracker
from aec.world.grid.board import Poses
from aec.world.grid.frontier import Frontier
from aec.world.grid.item import Item

BREAKING_OUT = 0.5
"""The chance of a random move from a state that it has left before."""


class Wanderer:
    """Walks to where something unseen comes into view, or else to a pose that it has not had with what it now holds."""

    def __init__(self, knowledge: Knowledge, tracker: Tracker, rng: Random, *, curious: bool, mapping: bool) -> None:
        self._body, self._tracker, self._graph, self._rng = knowledge.body, tracker, tracker.graph, rng
        self._curious, self._mapping = curious, mapping
        self._planner = Planner(tracker.graph, Recipes(knowledge, tracker))
        self._visited: Poses = [0] * 4
        self._held: Item | None = None
        self._left: set[Hashable] = set()
        self.note_pose()

    def note_pose(self) -> None:
        if self._graph.held is not self._held:
            self._held, self._visited = self._graph.held, [0] * 4
        cell, heading = self._graph.pose
        self._visited[heading] |= 1 << cell

    def choose(self, actions: tuple[str, ...], off_limits: Iterable[Item]) -> str:
        """`off_limits` are things that it may not open to get through."""
        controls, graph = self._body.controls(actions), self._graph
        if self._curious and (untried := self._untried(controls.in_place)):
            return self._rng.choice(untried)
        state = (graph.pose, graph.held, graph.closed)
        if self._mapping and controls.moves:
            if state in self._left and self._rng.random() < BREAKING_OUT:
                # It has been brought back here, so its route leads in a circle.
                return self._rng.choice(controls.moves)[0]
            self._left.add(state)
            self._planner.moves, self._planner.recipes.actions = controls.moves, controls.in_place
            barred = frozenset(off_limits)
            for poses in (Frontier(graph).lookouts(), [graph.walkable] * 4):
                goals = [cells & ~visited for cells, visited in zip(poses, self._visited, strict=True)]
                plan = self._planner.reach(goals, "explore", barred, errands=False)
                if plan and (action := plan.route.actions[0] if plan.route.actions else plan.action):
                    return action
            self._visited = [0] * 4
        return self._rng.choice(actions)

    def _untried(self, actions: tuple[str, ...]) -> list[str]:
        faced, held = self._graph.faced, self._graph.held.thing if self._graph.held else None
        attempts = self._tracker.attempts
        return [action for action in actions if not attempts[faced.thing, held, action]] if faced else []

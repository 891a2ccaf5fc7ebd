"""Exact values, for states that recur: counted transitions, with values backed up through them."""

from collections.abc import Sequence
from hashlib import blake2b
from math import log

from msgspec import Struct

from aec.agents.general import tuning
from aec.core.records import Percept

MOST_STATES = 20_000
MOST_OUTCOMES = 64
BACKUPS = 8
"""States whose values are brought up to date at each step."""
END = 0


def digest(*parts: object) -> int:
    """The same in every process."""
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=7).digest()) or 1


def state_of(percept: Percept) -> int:
    return digest(percept.mission, percept.text, sorted(percept.actions))


class Edge(Struct, array_like=True):
    """An action in a state: its tries, the sum of their rewards, and how often each state followed."""

    tries: int = 0
    reward: float = 0.0
    episode: int = 0
    outcomes: dict[int, int] = {}
    by_history: dict[int, dict[int, int]] = {}


class Node(Struct, array_like=True):
    """`guess` is the relational estimate of the best action not tried here. `hope` is optimistic about those."""

    actions: int = 1
    episode: int = 0
    edges: dict[str, Edge] = {}
    guess: float | None = None
    value: float = 0.0
    hope: float = 0.0
    sources: set[int] = set()
    aliasing: float = 0.0


class Table(Struct):
    """With `by_history`, a state is all that led to it, since the text alone has been seen to hide something."""

    by_history: bool = False
    nodes: dict[int, Node] = {}
    recurrence: float = 0.5
    repeats: int = 0
    variations: int = 0
    lowest: float = 0.0
    highest: float = 0.0
    stale: dict[int, None] = {}

    def recurs(self, *, has_places: bool) -> bool:
        """Among places a good policy retraces its steps in each game, so there the states must also be few."""
        return self.recurrence > tuning.RECURRENCE and not (has_places and len(self.nodes) * BACKUPS > self.repeats)

    @property
    def chance(self) -> float:
        """From 0 to 1: how far one try can be doubted, by how often another episode's has turned out otherwise."""
        return min(1.0, (4 * self.variations + 1) / (self.repeats + 1))

    def knows(self, state: int, *, has_places: bool) -> bool:
        """A state that has come again by chance is trusted only where outcomes have been seen to repeat."""
        trusted = self.recurs(has_places=has_places) or (self.chance < tuning.SHORTFALL and not has_places)
        return trusted and state in self.nodes and bool(self.nodes[state].edges)

    def ends(self, state: int, action: str) -> bool:
        edge = self.nodes[state].edges.get(action)
        return edge is not None and edge.outcomes.keys() == {END}

    def values(self, state: int, actions: Sequence[str], *, hopeful: bool = False) -> list[tuple[float, int]]:
        """Each action's value, and its tries."""
        edges = self.nodes[state].edges if state in self.nodes else {}
        found = [edges.get(action) for action in actions]
        return [(self._values(edge)[hopeful], edge.tries) if edge else (self._best_case * hopeful, 0) for edge in found]

    def expect(self, state: int, guess: float) -> None:
        if state in self.nodes:
            self.nodes[state].guess = guess

    def enter(self, state: int, actions: int, episode: int) -> None:
        """`episode` is the one that is under way."""
        node = self._node(state)
        node.episode, node.actions = node.episode or episode, actions
        self.recurrence += ((node.episode != episode) - self.recurrence) / tuning.NEIGHBOURS

    def add(self, state: int, history: int, action: str, reward: float, after: int, episode: int) -> bool:
        """Count a step from the state just entered. True if it shows that the text hides part of the state."""
        node = self.nodes[state]
        if after != END:
            self._node(after).sources.add(state)
        edge = node.edges.setdefault(action, Edge())
        if edge.tries and edge.episode != episode:
            self.repeats += 1
            self.variations += after not in edge.outcomes or abs(reward * edge.tries - edge.reward) > 1e-6
        if not self.by_history:
            node.aliasing = max(0.0, node.aliasing + _evidence_of_aliasing(edge, history, digest(after, reward)))
        edge.tries, edge.reward, edge.episode = edge.tries + 1, edge.reward + reward, episode
        if after in edge.outcomes or len(edge.outcomes) < MOST_OUTCOMES:
            edge.outcomes[after] = edge.outcomes.get(after, 0) + 1
        self.lowest, self.highest = min(self.lowest, reward), max(self.highest, reward)
        return node.aliasing > tuning.SIGNIFICANCE

    def back_up(self, state: int) -> None:
        """Update a state's value, and then those of some states that lead to one that has changed."""
        self._update(state)
        for _ in range(BACKUPS):
            if self.stale:
                self._update(next(iter(self.stale)))

    def _node(self, state: int) -> Node:
        """It becomes the last to be evicted."""
        node = self.nodes[state] = self.nodes.pop(state) if state in self.nodes else Node(hope=self._best_case)
        if len(self.nodes) > MOST_STATES:
            del self.nodes[next(iter(self.nodes))]
        return node

    @property
    def _best_case(self) -> float:
        return self.highest + (self.highest - self.lowest or 1)

    def _update(self, state: int) -> None:
        self.stale.pop(state, None)
        if (node := self.nodes.get(state)) is None:
            return
        values, hopes = zip(*map(self._values, node.edges.values()), strict=True) if node.edges else ((), ())
        if len(values) < node.actions:
            values, hopes = (*values, *([] if node.guess is None else [node.guess])), (*hopes, self._best_case)
        value, hope = max(values, default=0.0), max(hopes, default=0.0)
        if abs(value - node.value) + abs(hope - node.hope) > 1e-5 * self._best_case:
            self.stale.update(dict.fromkeys(sorted(node.sources)))
        node.value, node.hope = value, hope

    def _values(self, edge: Edge) -> tuple[float, float]:
        """The expected return, and the same with one imagined try that went as well as can be."""
        value = hope = 0.0
        for after, times in edge.outcomes.items():
            if node := self.nodes.get(after):
                value, hope = value + times * node.value, hope + times * node.hope
        reward, weight = edge.reward / edge.tries, tuning.EXACT_DISCOUNT / sum(edge.outcomes.values())
        doubt = self.chance / (edge.tries + self.chance)
        return reward + weight * value, (1 - doubt) * (reward + weight * hope) + doubt * self._best_case


def _evidence_of_aliasing(edge: Edge, history: int, outcome: int) -> float:
    """The log-odds by which the way here foretold this outcome better than the state alone."""
    overall = edge.by_history.setdefault(END, {})
    if len(overall) >= MOST_OUTCOMES or (history not in edge.by_history and len(edge.by_history) > MOST_OUTCOMES):
        return 0.0
    own = edge.by_history.setdefault(history, {})
    usual = (overall.get(outcome, 0) + 1 / 2) / (sum(overall.values()) + 1)
    foretold = (own.get(outcome, 0) + 2 * usual) / (sum(own.values()) + 2)
    overall[outcome], own[outcome] = overall.get(outcome, 0) + 1, own.get(outcome, 0) + 1
    return log(foretold / usual) if len(overall) > 1 else 0.0

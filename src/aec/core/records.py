"""What passes between an environment, the loop and an agent."""

from typing import Literal

from msgspec import Struct

Source = Literal["recall", "explore", "policy", "random", "fallback"]
"""Where an action came from. `fallback` stands in for a choice that failed, and is always counted."""


class Percept(Struct, frozen=True):
    """All that an agent sees at one step."""

    mission: str
    text: str
    actions: tuple[str, ...]


class Decision(Struct, frozen=True):
    action: str
    source: Source


class Transition(Struct, frozen=True):
    """An action and what followed it. `success` is true only on the last step of an episode that succeeded."""

    action: str
    percept: Percept
    reward: float
    terminated: bool
    truncated: bool
    success: bool = False

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated


class Recalled(Struct, frozen=True):
    """A memory entry that bore on a decision. `evidence` is a sentence, such as "it was taken 4 times in 5"."""

    key: str
    action: str
    value: float
    evidence: str
    similarity: float = 1.0


class GraphView(Struct, frozen=True):
    """A World-Graph as people read it: places with their contents, links between them, and a drawing if it has one."""

    here: str = ""
    places: dict[str, tuple[str, ...]] = {}
    links: tuple[tuple[str, str, str], ...] = ()
    drawing: str = ""


class Explanation(Struct, frozen=True):
    """Why an agent chose its last action. Agents leave out the parts that they do not have."""

    abstraction: str = ""
    graph: GraphView = GraphView()
    critical: bool = False
    recalled: tuple[Recalled, ...] = ()
    intent: str = ""


class Recording(Struct, frozen=True):
    """A whole episode, which an agent can learn from as if it had played it."""

    first: Percept
    transitions: tuple[Transition, ...]


class EpisodeResult(Struct, frozen=True):
    seed: int
    steps: int
    total_reward: float
    success: bool
    truncated: bool
    recalls: int
    fallbacks: int

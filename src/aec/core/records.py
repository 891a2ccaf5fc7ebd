"""What passes between an environment, the loop and an agent."""

import json
from typing import Any, Literal

from msgspec import Struct

Source = Literal["recall", "plan", "prior", "explore", "teacher", "policy", "random", "fallback"]
"""Where an action came from.

`recall`: remembered outcomes chose it. `plan`: it is a move along a route on the World-Graph. `prior`: it is a best
guess where memory does not decide. `explore`: it is an experiment or a search. `teacher`: someone else chose it, live
or in a demonstration. `policy`: a baseline's network or prompt chose it. `fallback` stands in for a choice that failed.
"""


class Tool(Struct, frozen=True, cache_hash=True):
    """`schema` is the JSON Schema of its arguments, as JSON text."""

    name: str
    description: str = ""
    schema: str = "{}"
    read_only: bool = False


class Call(Struct, frozen=True):
    """A tool call. As an action it is `str(call)`, which is the same text for equal calls."""

    name: str
    arguments: dict[str, Any] = {}

    def __str__(self) -> str:
        return json.dumps({"arguments": self.arguments, "name": self.name}, sort_keys=True, ensure_ascii=False)

    @classmethod
    def parse(cls, action: str) -> "Call":
        return cls(**json.loads(action))


class Percept(Struct, frozen=True):
    """All that an agent sees at one step. With `tools`, no `actions` are listed, and an action is a `Call`."""

    mission: str
    text: str
    actions: tuple[str, ...]
    tools: tuple[Tool, ...] = ()


class Decision(Struct, frozen=True):
    action: str
    source: Source


class Transition(Struct, frozen=True):
    """An action and what followed it. `success` is true only on the last step of an episode that succeeded.

    `failure` is true only where the episode was said not to have succeeded. One that merely paid nothing has neither.
    """

    action: str
    percept: Percept
    reward: float
    terminated: bool
    truncated: bool
    success: bool = False
    source: Source = "teacher"
    failure: bool = False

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


class Example(Struct, frozen=True):
    """A stored episode. `aec memory episodes FILE ID` prints it."""

    id: str
    recording: Recording

    @property
    def mission(self) -> str:
        return self.recording.first.mission

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(step.action for step in self.recording.transitions)

    @property
    def success(self) -> bool:
        return self.recording.transitions[-1].success

    def __repr__(self) -> str:
        return f"Example(id={self.id!r}, mission={self.mission!r}, actions={self.actions!r}, success={self.success})"


class Advice(Struct, frozen=True):
    """`confidence` is the chance that `action` is right. The action is None where memory can make no call at all."""

    action: Any
    confidence: float
    sure: bool
    reason: str
    examples: tuple[Example, ...] = ()


class EpisodeResult(Struct, frozen=True):
    """`sources` counts its steps by where each action came from."""

    seed: int
    steps: int
    total_reward: float
    success: bool
    truncated: bool
    recalls: int
    fallbacks: int
    sources: dict[str, int] = {}

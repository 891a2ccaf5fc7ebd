"""The control: a uniform choice among the listed actions, or a random valid call."""

from dataclasses import dataclass

from msgspec import structs

from aec.agents.base import Remembering
from aec.agents.parts import Parts
from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, Recording, Transition
from aec.core.tools import random_call
from aec.memory import AgentMemory


@dataclass(frozen=True)
class Options:
    """The random policy has none."""


class RandomEpisode:
    def __init__(self, start: Start, memory: AgentMemory) -> None:
        self._start, self._percept, self._memory = start, start.percept, memory
        self._transitions: list[Transition] = []
        self._chosen: str | None = None

    def act(self) -> Decision:
        rng, tools = self._start.rng, self._percept.tools
        self._chosen = random_call(tools, rng) if tools else rng.choice(self._percept.actions)
        return Decision(self._chosen, "random")

    def observe(self, transition: Transition) -> None:
        own = transition.action == self._chosen
        self._transitions.append(structs.replace(transition, source="random") if own else transition)
        self._percept, self._chosen = transition.percept, None

    def explain(self) -> Explanation:
        return Explanation(intent="choose at random")

    def finish(self) -> None:
        self._memory.commit(Recording(self._start.percept, tuple(self._transitions)))


class RandomPolicy(Remembering):
    def begin(self, start: Start) -> RandomEpisode:
        return RandomEpisode(start, self.memory)


def build(parts: Parts, options: Options) -> RandomPolicy:
    return RandomPolicy(parts)

"""The control: a uniform choice among the listed actions."""

from dataclasses import dataclass

from aec.agents.base import Remembering
from aec.agents.parts import Parts
from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, Transition
from aec.memory import AgentMemory


@dataclass(frozen=True)
class Options:
    """The random policy has none."""


class RandomEpisode:
    def __init__(self, start: Start, memory: AgentMemory) -> None:
        self._rng, self._actions, self._memory = start.rng, start.percept.actions, memory
        self._frames, self._success, self._truncated = 0, False, False

    def act(self) -> Decision:
        return Decision(self._rng.choice(self._actions), "random")

    def observe(self, transition: Transition) -> None:
        self._actions, self._success, self._truncated = (
            transition.percept.actions,
            transition.success,
            not transition.terminated,
        )
        self._frames += 1

    def explain(self) -> Explanation:
        return Explanation(intent="choose at random")

    def finish(self) -> None:
        self._memory.commit(frames=self._frames, success=self._success, truncated=self._truncated)


class RandomPolicy(Remembering):
    def begin(self, start: Start) -> RandomEpisode:
        return RandomEpisode(start, self.memory)


def build(parts: Parts, options: Options) -> RandomPolicy:
    return RandomPolicy(parts)

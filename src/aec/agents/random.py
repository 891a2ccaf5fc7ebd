"""The control: a uniform choice among the listed actions, or a random valid call."""

from dataclasses import dataclass

from aec.agents.base import Remembering
from aec.agents.parts import Parts
from aec.agents.recorder import Recorder
from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, Transition
from aec.core.tools import random_call
from aec.memory import AgentMemory


@dataclass(frozen=True)
class Options:
    """The random policy has none."""


class RandomEpisode:
    def __init__(self, start: Start, memory: AgentMemory) -> None:
        self._rng, self._recorder, self._memory = start.rng, Recorder(start.percept), memory

    def act(self) -> Decision:
        rng, percept = self._rng, self._recorder.percept
        action = random_call(percept.tools, rng) if percept.tools else rng.choice(percept.actions)
        return self._recorder.decided(Decision(action, "random"))

    def observe(self, transition: Transition) -> None:
        self._recorder.observe(transition)

    def explain(self) -> Explanation:
        return Explanation(intent="choose at random")

    def finish(self) -> None:
        self._memory.commit(self._recorder.recording())


class RandomPolicy(Remembering):
    plays_tools = True

    def begin(self, start: Start) -> RandomEpisode:
        return RandomEpisode(start, self.memory)


def build(parts: Parts, options: Options) -> RandomPolicy:
    return RandomPolicy(parts)

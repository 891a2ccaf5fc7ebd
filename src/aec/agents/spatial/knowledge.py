"""Everything that the spatial agent keeps between episodes."""

from collections.abc import Sequence

from aec.agents.spatial.body import MOTION, SIGHT, Body
from aec.agents.spatial.effects import EFFECT, Effects
from aec.agents.spatial.goals import GOAL, WORD, Goals
from aec.agents.spatial.ledger import Ledger
from aec.agents.spatial.things import PASSAGE, PLACEMENT, Things
from aec.memory import AgentMemory, Evidence, Step

MAP_TOPICS = (MOTION, SIGHT, PASSAGE, PLACEMENT)
OUTCOME_TOPICS = (EFFECT, GOAL, WORD)


class Knowledge:
    """With `outcomes` off, it starts with no memory of effects or of reward."""

    def __init__(self, memory: AgentMemory, *, abstract: bool = True, outcomes: bool = True) -> None:
        self.ledger = Ledger(memory, MAP_TOPICS + OUTCOME_TOPICS)
        self.body = Body(self.ledger)
        self.things = Things(self.ledger, abstract=abstract)
        self.effects = Effects(self.ledger, self.things)
        if not outcomes:
            states = self.things.states
            for topic in OUTCOME_TOPICS:
                self.ledger.topics[topic].clear()
            self.effects.reload()
            self.things.reload(states)
        self.goals = Goals(self.ledger)

    def world_changed(self, action: str | None) -> None:
        """Let go of what a change may have outdated, so that it is tried again. What verbs ask for still holds."""
        self.body.doubt_stillness()
        self.effects.doubt(action)

    def commit(
        self, frames: int, steps: Sequence[Step], *, success: bool, truncated: bool, extra: Sequence[Evidence] = ()
    ) -> None:
        if self.ledger.commit(frames, steps, success=success, truncated=truncated, extra=extra):
            self.body.reload()
            self.effects.reload()
            self.goals.reload()

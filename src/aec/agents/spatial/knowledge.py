"""Everything that the spatial agent keeps between episodes."""

from collections.abc import Sequence

from aec.agents.spatial.body import LISTING, MOTION, SIGHT, Body
from aec.agents.spatial.effects import EFFECT, Effects
from aec.agents.spatial.goals import GOAL, WORD, Goals
from aec.agents.spatial.ledger import Ledger
from aec.agents.spatial.things import PASSAGE, PLACEMENT, Things
from aec.agents.spatial.vocabulary import Event
from aec.language.facts import Thing
from aec.memory import AgentMemory, Evidence, Step
from aec.world.grid.view import Motion

MAP_TOPICS = (MOTION, SIGHT, LISTING, PASSAGE, PLACEMENT)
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

    def moved(self, action: str, motion: Motion | None) -> bool:
        """Count what an action did to the pose. True if that shows a change, which casts doubt on the other actions."""
        suspected = self.body.on_trial(action)
        if not self.body.vote(action, motion):
            return False
        self.effects.doubt(action)
        if not suspected:
            self._suspect_everything()
        return True

    def handled(self, faced: Thing | None, held: Thing | None, action: str, event: Event) -> None:
        """Count what an action did to the thing in front. One outdated entry is a hint; a second condemns it."""
        suspected = (EFFECT, str(self.effects.situation(faced, held)), action) in self.ledger.suspects
        if self.effects.record(faced, held, action, event):
            self.effects.doubt(action if suspected else None)
            if not suspected:
                self._suspect_everything()
            # What has just been seen is the one thing that surely holds, and may have cost an episode to find out.
            if not self.effects.outcomes(faced, held, action):
                self.effects.record(faced, held, action, event)

    def commit(
        self, frames: int, steps: Sequence[Step], *, success: bool, truncated: bool, extra: Sequence[Evidence] = ()
    ) -> None:
        if self.ledger.commit(frames, steps, success=success, truncated=truncated, extra=extra):
            self.body.reload()
            self.effects.reload()
            self.goals.reload()

    def _suspect_everything(self) -> None:
        """What verbs ask for and what blocks the way do not depend on the actions, so they stand."""
        self.body.retry_all()
        self.ledger.suspects = {(EFFECT, *entry) for entry in self.ledger.topics[EFFECT]}

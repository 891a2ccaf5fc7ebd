"""The record of an episode, for the agents that do not go through the shared step."""

from msgspec import structs

from aec.core.records import Decision, Percept, Recording, Transition


class Recorder:
    def __init__(self, first: Percept) -> None:
        self._first = self.percept = first
        self._transitions: list[Transition] = []
        self._decision: Decision | None = None

    def decided(self, decision: Decision) -> Decision:
        self._decision = decision
        return decision

    def observe(self, transition: Transition) -> None:
        if self._decision and self._decision.action == transition.action:
            transition = structs.replace(transition, source=self._decision.source)
        self._transitions.append(transition)
        self.percept, self._decision = transition.percept, None

    def recording(self) -> Recording:
        return Recording(self._first, tuple(self._transitions))

"""Section 3 of the paper: augment, recognise, then recall or explore, and write at the episode's end."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol

from aec.agents.base import Remembering
from aec.agents.paper.options import PaperOptions
from aec.agents.paper.table import EpisodicTable, Visit
from aec.agents.parts import Parts
from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, GraphView, Recalled, Transition
from aec.memory import Evidence, Step


class Roles(Protocol):
    """The paper's four roles, for one episode. None stands for an answer that could not be had."""

    def augment(self) -> str | None:
        """Equation 4: the abstraction of the current state."""

    def is_critical(self, key: str) -> bool | None:
        """Equation 12."""

    def explore(self) -> str | None:
        """An action for a state that is not critical."""

    def observe(self, transition: Transition) -> None:
        """Move on to the next state, and keep the World-Graph of Equation 10."""

    def graph(self) -> GraphView: ...

    def commit(
        self, frames: int, steps: Sequence[Step], evidence: list[Evidence], *, success: bool, truncated: bool
    ) -> None:
        """Store the ended episode, in one transaction with whatever the roles themselves learned."""


class PaperPolicy(Remembering):
    def __init__(self, parts: Parts, options: PaperOptions, cast: Callable[[Start], Roles]) -> None:
        super().__init__(parts)
        self.options, self._cast = options, cast
        self.table = EpisodicTable(self.memory, options)
        self.calls_per_frame = 0

    def begin(self, start: Start) -> "PaperEpisode":
        return PaperEpisode(self, start, self._cast(start))


class PaperEpisode:
    def __init__(self, policy: PaperPolicy, start: Start, roles: Roles) -> None:
        self._table, self._options = policy.table, policy.options
        self._roles, self._rng, self._percept = roles, start.rng, start.percept
        self._epsilon = policy.options.epsilon(policy.memory.frames) if start.learning else 0.0
        self._visits: list[Visit] = []
        self._success = self._terminated = self._acted = self._critical = False
        self._key: str | None = None
        self._recalled: Recalled | None = None
        self._intent = ""

    def act(self) -> Decision:
        self._key, self._acted = self._augment(), True
        self._critical, self._recalled = False, None
        if self._key is None:
            return self._fall_back("the augmenter")
        if self._rng.random() < self._epsilon:
            return self._at_random("try a random action, as training sometimes does")
        critical = self._recognise(self._key)
        if critical is None:
            return self._fall_back("the recogniser")
        self._critical = critical
        return self._exploit(self._key) if critical else self._explore()

    def observe(self, transition: Transition) -> None:
        key = self._key if self._acted else self._augment()
        self._visits.append(Visit(key, transition.action, transition.reward))
        self._roles.observe(transition)
        self._percept, self._acted = transition.percept, False
        self._success, self._terminated = transition.success, transition.terminated

    def explain(self) -> Explanation:
        recalled = (self._recalled,) if self._recalled else ()
        return Explanation(self._key or "", self._roles.graph(), self._critical, recalled, self._intent)

    def finish(self) -> None:
        ending = Visit("success" if self._success else "failure", "", 0.0) if self._terminated else Visit(None, "", 0.0)
        steps = [
            Step(visit.key, visit.action, visit.reward, after.key)
            for visit, after in pairwise([*self._visits, ending])
            if visit.key is not None and after.key is not None
        ]
        evidence = self._table.evidence(self._visits)
        self._roles.commit(len(self._visits), steps, evidence, success=self._success, truncated=not self._terminated)

    def _augment(self) -> str | None:
        return self._roles.augment() if self._options.augment else f"{self._percept.mission}\n{self._percept.text}"

    def _recognise(self, key: str) -> bool | None:
        match self._options.recogniser:
            case "default":
                return self._roles.is_critical(key)
            case "threshold":
                return self._table.gap(key, self._percept.actions) > self._options.critical_gap
            case fixed:
                return fixed == "always"

    def _exploit(self, key: str) -> Decision:
        """Equation 13."""
        self._recalled = self._table.recall(key, self._percept.actions)
        if self._recalled is None:
            return self._at_random("choose at random, as no entry matches")
        self._intent = "take the action with the highest return"
        return Decision(self._recalled.action, "recall")

    def _explore(self) -> Decision:
        action = self._roles.explore()
        if action is None:
            return self._fall_back("the explorer")
        self._intent = "the state is not critical"
        return Decision(action, "explore")

    def _at_random(self, intent: str) -> Decision:
        self._intent = intent
        return Decision(self._rng.choice(self._percept.actions), "random")

    def _fall_back(self, role: str) -> Decision:
        return Decision(self._at_random(f"choose at random, as {role} gave no usable answer").action, "fallback")

"""The paper's agent as parts of the shared step: a table of returns, and ε-greedy training."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from threading import Lock

from aec.agents.paper.options import PaperOptions
from aec.agents.paper.table import EpisodicTable, Visit
from aec.agents.parts import Parts
from aec.agents.step import Choice, ControlledEpisode, Estimate, Option, Roles, State
from aec.agents.stepping import SteppingPolicy
from aec.core.protocols import Start
from aec.core.records import GraphView, Recording, Transition
from aec.memory import Evidence, Step


class PaperPolicy(SteppingPolicy):
    def __init__(self, parts: Parts, options: PaperOptions, make_roles: Callable[["PaperPolicy", Start], "PaperRoles"]):
        super().__init__(parts, options)
        self.options, self._make_roles = options, make_roles
        self.table = EpisodicTable(self.memory, options)
        self.calls_per_frame = 0
        self.lock: AbstractContextManager[object] = nullcontext()
        self.committing = Lock()

    def roles(self, start: Start) -> Roles:
        with self.lock:
            own = self._make_roles(self, start)
        return self.with_own_parts(Roles(own, self.table, own, own, own.commit, self.lock))

    def begin(self, start: Start) -> ControlledEpisode:
        return ControlledEpisode(start, self.roles(start))


class PaperRoles(ABC):
    """One episode's world, recogniser and explorer. None stands for an answer that could not be had."""

    def __init__(self, policy: PaperPolicy, start: Start) -> None:
        self.policy, self.options, self.rng, self.percept = policy, policy.options, start.rng, start.percept
        self._epsilon = policy.options.epsilon(policy.memory.frames)
        self._visits: list[Visit] = []
        self._state: State | None = None
        self._critical: bool | None = None

    @abstractmethod
    def abstract(self) -> str | None:
        """Equation 4."""

    @abstractmethod
    def recognise(self, key: str) -> bool | None:
        """Equation 12."""

    @abstractmethod
    def choose(self) -> str | None:
        """An action for a state that is not critical."""

    @abstractmethod
    def track(self, key: str | None, transition: Transition) -> None:
        """Move on from the state with this key, and keep the World-Graph of Equation 10."""

    @abstractmethod
    def graph(self) -> GraphView: ...

    @abstractmethod
    def store(self, recording: Recording, steps: Sequence[Step], evidence: list[Evidence]) -> None: ...

    def augment(self) -> State:
        if self._state is None:
            key = self.abstract() if self.options.augment else f"{self.percept.mission}\n{self.percept.text}"
            intent = "take the action with the highest return"
            self._state = State(self.percept, key, [Option(action, intent) for action in self.percept.actions])
        return self._state

    def is_critical(self, state: State, estimates: Sequence[Estimate]) -> bool | None:
        key = state.abstraction or ""
        if self.options.recogniser == "threshold":
            self._critical = self.policy.table.gap(key, state.percept.actions) > self.options.critical_gap
        elif self.options.recogniser in ("always", "never"):
            self._critical = self.options.recogniser == "always"
        else:
            self._critical = self.recognise(key)
        return self._critical

    def experiment(self, state: State, estimates: Sequence[Estimate], critical: bool) -> Choice | None:
        return self._at_random("as training sometimes does") if self.rng.random() < self._epsilon else None

    def explore(self, state: State, estimates: Sequence[Estimate]) -> Choice | None:
        if self._critical:
            return self._at_random("as no entry matches")
        return Choice(Option(action, "the state is not critical"), "explore") if (action := self.choose()) else None

    def update(self, transition: Transition) -> None:
        key = self.augment().abstraction
        self._visits.append(Visit(key, transition.action, transition.reward))
        self.percept, self._state, self._critical = transition.percept, None, None
        self.track(key, transition)

    def commit(self, recording: Recording) -> None:
        ends = ["success" if last.success else "failure" for last in recording.transitions[-1:] if last.terminated]
        steps = [
            Step(visit.key, visit.action, visit.reward, after.key)
            for visit, after in pairwise([*self._visits, *(Visit(end, "", 0.0) for end in ends)])
            if visit.key is not None and after.key is not None
        ]
        with self.policy.committing:
            self.store(recording, steps, self.policy.table.evidence(self._visits))

    def _at_random(self, reason: str) -> Choice:
        return Choice(Option(self.rng.choice(self.percept.actions), f"choose at random, {reason}"), "random")

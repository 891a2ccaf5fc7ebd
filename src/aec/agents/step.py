"""The one step of `aec-plus`, `aec-small` and `aec`, and the protocols of its parts."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct, structs

from aec.agents.general.tuning import AUDITS
from aec.core.errors import RunError
from aec.core.options import Option as Option
from aec.core.options import State as State
from aec.core.protocols import Start
from aec.core.records import (
    Advice,
    Call,
    Decision,
    Example,
    Explanation,
    GraphView,
    Recalled,
    Recording,
    Source,
    Transition,
)
from aec.core.tools import random_call

EXAMPLES = 3


class Estimate(Struct, frozen=True):
    """An option's expected return, the chance that it is the right one, and the memories behind both."""

    option: Option
    value: float
    confidence: float = 0.0
    recalled: tuple[Recalled, ...] = ()


class Choice(Struct, frozen=True):
    option: Option
    source: Source


class World(Protocol):
    """An episode's working memory. It offers and describes options, and never scores them."""

    def augment(self) -> State:
        """The present state, with its options."""

    def update(self, transition: Transition) -> None:
        """Move on by a step, and keep the World-Graph. In a recording it comes with no `augment` before it."""

    def graph(self) -> GraphView: ...


class ValueRule(Protocol):
    def estimate(self, state: State) -> Sequence[Estimate]:
        """What memory says of the options, the best first. It leaves out those that it knows nothing of."""


class Recogniser(Protocol):
    def is_critical(self, state: State, estimates: Sequence[Estimate]) -> bool | None:
        """Whether memory should act here. None stands for an answer that could not be had."""


class Explorer(Protocol):
    def experiment(self, state: State, estimates: Sequence[Estimate], critical: bool) -> Choice | None:
        """In training: something to try whatever memory says, or None."""

    def explore(self, state: State, estimates: Sequence[Estimate]) -> Choice | None:
        """What to do where memory does not act. None stands for an answer that could not be had."""


class Reasons(Protocol):
    """What stands behind the present estimates. It is worked out only when someone asks."""

    def recalled(self) -> Sequence[Recalled]:
        """The best option with the facts that decided it, and then its rivals."""

    def examples(self, count: int) -> Sequence[Example]: ...


Teach = Callable[[Start, Sequence[Transition], Callable[[int], Sequence[Example]]], str | None]


@dataclass
class Roles:
    """The parts that play one episode. `commit` stores it, with all that they learned from it.

    `lock` is held while they work, so parts that share state between episodes need none of their own.
    """

    world: World
    values: ValueRule
    recogniser: Recogniser
    explorer: Explorer
    commit: Callable[[Recording], None]
    lock: AbstractContextManager[object] = field(default_factory=nullcontext)
    reasons: Reasons | None = None
    teacher: Teach | None = None
    cautious: bool = False
    """Where the teacher gives no valid answer, a command is taken only if memory has grounds for it."""
    abandon: Callable[[], None] = lambda: None
    """Called in place of `commit`, if other parts take the episode over."""


class Assessment(Struct, frozen=True):
    state: State
    estimates: Sequence[Estimate]
    critical: bool | None


class ControlledEpisode:
    """Section 3 of the paper: augment, recognise, then recall or explore, and write at the episode's end."""

    def __init__(self, start: Start, roles: Roles) -> None:
        self.start, self.roles = start, roles
        self.transitions: list[Transition] = []
        self._assessment: Assessment | None = None
        self._choice: Choice | None = None

    def assess(self) -> Assessment:
        if self._assessment is None:
            roles = self.roles
            with roles.lock:
                state = roles.world.augment()
                if state.abstraction is None:
                    self._assessment = Assessment(state, (), None)
                else:
                    estimates = roles.values.estimate(state)
                    self._assessment = Assessment(state, estimates, roles.recogniser.is_critical(state, estimates))
        return self._assessment

    def act(self) -> Decision:
        state, estimates, critical = structs.astuple(self.assess())
        roles, start, choice = self.roles, self.start, None
        recall = Choice(estimates[0].option, "recall") if critical and estimates else None
        if roles.teacher:
            if recall is None or (start.learning and start.rng.random() < AUDITS):
                action = roles.teacher(start, self.transitions, self._examples)
                choice = None if action is None else Choice(Option(action, "do as the teacher says"), "teacher")
        elif critical is not None:
            with roles.lock:
                choice = roles.explorer.experiment(state, estimates, critical) if start.learning else None
                choice = choice or recall or roles.explorer.explore(state, estimates)
        self._choice = choice = choice or recall or self._fallback(state, estimates)
        return Decision(choice.option.action, choice.source)

    def advise(self) -> Advice:
        _, estimates, critical = structs.astuple(self.assess())
        if not estimates:
            return Advice(self._guess(), 0.0, False, "Memory has nothing on this.", self._examples(EXAMPLES))
        best, recalled = estimates[0], self._recalled()
        reason = best.option.intent or best.option.action
        if recalled and self.roles.reasons:
            reason += f", because {recalled[0].key}. It is worth {recalled[0].value:.3g}; {recalled[0].evidence}."
            reason += "".join(f" The runner-up is {one.action}, worth {one.value:.3g}." for one in recalled[1:2])
        else:
            reason += f" has a value of {best.value:.3g}"
            reason += f": {recalled[0].key}; {recalled[0].evidence}." if recalled else "."
        return Advice(best.option.action, best.confidence, bool(critical), reason, self._examples(EXAMPLES))

    def observe(self, transition: Transition) -> None:
        if self._choice and self._choice.option.action == transition.action:
            transition = structs.replace(transition, source=self._choice.source)
        self._assessment = self._choice = None
        self.transitions.append(transition)
        with self.roles.lock:
            self.roles.world.update(transition)

    def explain(self) -> Explanation:
        state, _, critical = structs.astuple(self.assess())
        with self.roles.lock:
            graph = self.roles.world.graph()
        intent = self._choice.option.intent if self._choice else ""
        return Explanation(state.abstraction or "", graph, bool(critical), self._recalled(), intent)

    def finish(self) -> None:
        with self.roles.lock:
            self.roles.commit(Recording(self.start.percept, tuple(self.transitions)))

    def abandon(self) -> None:
        with self.roles.lock:
            self.roles.abandon()

    def _recalled(self) -> tuple[Recalled, ...]:
        estimates = self.assess().estimates
        with self.roles.lock:
            reasons = self.roles.reasons
            return tuple(reasons.recalled() if reasons else (one for each in estimates for one in each.recalled))

    def _examples(self, count: int) -> tuple[Example, ...]:
        with self.roles.lock:
            return tuple(self.roles.reasons.examples(count)) if self.roles.reasons else ()

    def _guess(self) -> str | None:
        state = self.assess().state
        return next(iter([option.action for option in state.options] or state.percept.actions), None)

    def _fallback(self, state: State, estimates: Sequence[Estimate]) -> Choice:
        """No usable answer was had. Where a teacher failed, memory's best guess stands in, if it can do no harm."""
        percept, rng = state.percept, self.start.rng
        read_only = [tool for tool in percept.tools if tool.read_only]
        guesses = [one.option.action for one in estimates] if self.roles.teacher else []
        if percept.tools:
            guesses = [guess for guess in guesses if Call.parse(guess).name in {tool.name for tool in read_only}]
            if not read_only:
                raise RunError(
                    "The teacher gave no valid call, and no tool is read-only, so none can be tried instead."
                )
        elif self.roles.teacher and self.roles.cautious and not (estimates and estimates[0].confidence > 1 / 2):
            raise RunError(
                "The teacher gave no valid command, and memory has no grounds for one. Finished episodes are kept. "
                "If any command may be tried, say so with --set experiment=true."
            )
        action = guesses[0] if guesses else random_call(read_only, rng) if read_only else rng.choice(percept.actions)
        return Choice(Option(action, "stand in for an answer that could not be used"), "fallback")

"""The one step of `aec-plus`, `aec-small` and `aec`, and the protocols of its parts."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct, structs

from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, GraphView, Percept, Recalled, Recording, Source, Transition


class Option(Struct, frozen=True):
    """Something that could be done. `action` is its first step, and `intent` says in words what all of it is."""

    action: str
    intent: str = ""


class State(Struct, frozen=True):
    """What a world makes of the present. `abstraction` is None if it could not be had. Worlds may add fields."""

    percept: Percept
    abstraction: str | None
    options: Sequence[Option]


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
        explorer, choice = self.roles.explorer, None
        with self.roles.lock:
            if critical is not None and self.start.learning:
                choice = explorer.experiment(state, estimates, critical)
            if critical is not None and choice is None:
                recalls = critical and estimates
                choice = Choice(estimates[0].option, "recall") if recalls else explorer.explore(state, estimates)
        if choice is None:
            intent = "choose at random, as the model gave no usable answer"
            choice = Choice(Option(self.start.rng.choice(state.percept.actions), intent), "fallback")
        self._choice = choice
        return Decision(choice.option.action, choice.source)

    def observe(self, transition: Transition) -> None:
        if self._choice and self._choice.option.action == transition.action:
            transition = structs.replace(transition, source=self._choice.source)
        self._assessment = self._choice = None
        self.transitions.append(transition)
        with self.roles.lock:
            self.roles.world.update(transition)

    def explain(self) -> Explanation:
        state, estimates, critical = structs.astuple(self.assess())
        recalled = tuple(one for estimate in estimates for one in estimate.recalled)
        with self.roles.lock:
            graph = self.roles.world.graph()
        intent = self._choice.option.intent if self._choice else ""
        return Explanation(state.abstraction or "", graph, bool(critical), recalled, intent)

    def finish(self) -> None:
        with self.roles.lock:
            self.roles.commit(Recording(self.start.percept, tuple(self.transitions)))

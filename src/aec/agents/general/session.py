"""One episode of the general learner: its world, and the trajectory that it leaves."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, islice, zip_longest
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from aec.agents.general import calls
from aec.agents.general.rows import Floats, compact, row_of
from aec.agents.general.table import digest, state_of
from aec.agents.general.task import Task
from aec.agents.general.trajectory import Kind, TaughtChoice, Trajectory, Visit
from aec.agents.general.tuning import FEW
from aec.agents.general.values import Valuation, value_options
from aec.agents.general.worlds import PlaceDetector
from aec.agents.step import Choice
from aec.core.records import GraphView, Percept, Transition
from aec.memory import Step
from aec.world.commands import CommandWorld
from aec.world.features import Candidate, Contrast, Effect, Situation
from aec.world.meaning import Associator
from aec.world.numbers import Numbers
from aec.world.places.world import PlaceWorld
from aec.world.relations import OTHER
from aec.world.text.tokens import is_familiar, words
from aec.world.tools.page_commands import PageCommands
from aec.world.tools.page_tools import PageTools
from aec.world.tools.world import ToolWorld

if TYPE_CHECKING:
    from aec.agents.general.learner import Learner

MOST_ALTERNATIVES = 16
MOST_CONTRASTED = 64
ADJACENT = "1 before", "1 after"


class Session:
    """It is the step's `World`. With `learning` it changes its task as it goes. With `tracing` it keeps visits."""

    _situation: Situation | None
    _valuation: Valuation | None
    _chances: Floats | None

    def __init__(self, learner: "Learner", task: Task, opening: Percept, rng: Random, *, learning: bool, tracing: bool):
        self.task, self.rng, self.learning, self._tracing = task, rng, learning, tracing
        self.uses: Callable[[str], bool] = learner.options.uses_prior
        self._learner, self.opening, self._transitions = learner, opening, list[Transition]()
        self._detector = PlaceDetector(learner.worlds, opening)
        self._cases = learner.cases.begin(opening) if learner.cases and not opening.tools else None
        self.earlier_share = learner.cases.count / (learner.cases.count + task.learned.frames) if learner.cases else 0
        self.trajectory = Trajectory(task.learned.frames + task.learned.episodes + len(task.running) + 1)
        self.trajectory.mission = frozenset(islice(words(opening.mission), MOST_CONTRASTED))
        self._begin()

    def augment(self) -> Situation:
        return self.situation()

    def situation(self) -> Situation:
        if self._situation is None:
            self._situation, self._chances = self._augment(), None
            if isinstance(self.world, ToolWorld):
                self._situation, self._chances = calls.propose(self, self.world, self._situation)
        return self._situation

    def valuation(self) -> Valuation:
        if self._valuation is None:
            self._valuation = value_options(self, self.situation())
        return self._valuation

    def update(self, transition: Transition) -> None:
        self._advance(transition, learning=self.learning)
        self._transitions.append(transition)
        if self._cases:
            self._cases.update(transition)
        if not transition.done and self._detector.has_found_places(transition):
            # What has happened so far is read again, as moves between places.
            self._begin()
            for earlier in self._transitions:
                self._advance(earlier, learning=False)
        if self.learning and not transition.done and len(self._transitions) > self.task.learned.fit.length:
            self._learner.refit_if_due(self.task, 1 / 2 * self.task.learned.fit.length / len(self._transitions))

    def graph(self) -> GraphView:
        return self.world.graph()

    def cells(self, options: Sequence[Candidate]) -> list[str]:
        return self._progress.cells([(option.role, option.description.keys[-1].word) for option in options])

    def pairings(self, option: Candidate) -> tuple[str, ...]:
        memo = option.description.memo
        if (pairings := memo.get("pairings")) is None:
            first = [one for one in option.description.features if one.slot == 1]
            rest = f"{option.form} {option.description.keys[-1].word * (len(option.names) > 1)}"
            read = (f"{rest}: {one.word}" for one in first if one.source in ADJACENT and one.word)
            done = (f"{option.role}: after {one.source}" for one in first if one.kind == "last done")
            pairings = memo["pairings"] = tuple(dict.fromkeys(chain(read, done)))
        return pairings

    def cases(self, cells: Sequence[str]) -> list[str]:
        return self._progress.cases(cells)

    def novelty(self) -> int:
        return self._novelty

    def noise(self, count: int) -> Floats:
        """To break ties."""
        return np.frombuffer(self.rng.randbytes(2 * count), np.uint16) / 2**16

    def earlier_cases(self) -> dict[str, float]:
        return self._cases.scores() if self._cases else {}

    def chances(self, state: Situation) -> Floats | None:
        """That a teacher would take each option, if there has been one."""
        ranker = self.task.learned.fit.ranker
        if isinstance(self.world, ToolWorld) or ranker is None:
            return self._chances
        return calls.ranked(self, ranker, state)

    def may_try(self) -> list[int]:
        """The options that may be taken just to see what they do."""
        free = self._learner.options.experiment or not isinstance(self.world, ToolWorld)
        return [at for at, option in enumerate(self.situation().options) if free or option.harmless]

    def may_call(self, option: Candidate) -> bool:
        """Without the user's word, a tool that changes things needs a precedent: its call, and a request like this."""
        precedent = option.form in self.task.learned.taken and self._is_familiar
        return option.harmless or self._learner.options.experiment or precedent

    @cached_property
    def _is_familiar(self) -> bool:
        return is_familiar(self.opening.mission, self.task.learned.words)

    @property
    def is_taught(self) -> bool:
        return self.task.learned.taught

    @property
    def page_world(self) -> PageTools | PageCommands | None:
        return self.world if isinstance(self.world, PageTools | PageCommands) and self.world.page else None

    @property
    def experiments(self) -> bool:
        return self.learning and not self.trajectory.taught

    def fallback(self) -> Choice:
        return calls.fallback(self.world.transcript.percept, self.rng, free=self._learner.options.experiment)

    @property
    def summary(self) -> frozenset[str]:
        return self.trajectory.mission.union(self._done)

    def mark(self, option: Candidate) -> str:
        """What the summary of an episode has if it took such an option."""
        return option.form if self.trajectory.has_places else option.action if OTHER in option.role else option.role

    def _begin(self) -> None:
        self.world = self._learner.worlds.make(self.opening, self._detector.location)
        self._numbers = Numbers(self.opening, self.uses) if type(self.world) in (CommandWorld, PlaceWorld) else None
        plain = type(self.world) is CommandWorld and self.uses("meaning")
        self.associator = Associator(self._learner.worlds.meaning, self.task.learned.associations) if plain else None
        if isinstance(self.world, PlaceWorld) and not self._tracing and not self._learner.offers_all:
            self.world.futile = self.task.learned.fit.futile
        self.steps: list[Step] = []
        trajectory = self.trajectory
        trajectory.has_places, trajectory.visits, trajectory.wording = isinstance(self.world, PlaceWorld), [], set()
        self._progress = self.task.learned.fit.progress(trajectory)
        self._history, self._novelty, self._done = 0, 0, set[str]()
        self._arrive(self.opening)

    def _augment(self) -> Situation:
        state = self.world.augment()
        state = self.associator.describe(state) if self.associator else state
        # Numbers that no tree tests matter only to a later fit.
        wanted = self._tracing or self.task.learned.fit.tests_numbers
        return self._numbers.describe(state) if self._numbers and wanted else state

    def _arrive(self, percept: Percept) -> None:
        self._situation = self._valuation = None
        state = state_of(percept)
        self.states = self.trajectory.last_states = state, digest(state, self._history)
        wording = self.world.wording() - self.trajectory.wording
        self.trajectory.wording |= wording
        self._words = frozenset(chain.from_iterable(wording))
        self._progress.read(self._words)
        self._novelty += self.task.learned.fit.novelty(wording)

    def _advance(self, transition: Transition, *, learning: bool) -> None:
        world, trajectory = self.world, self.trajectory
        state = self.situation() if learning else self._situation or self._augment()
        taken, before = world.match(state, transition.action), world.abstraction()
        cell, visit = self.cells([taken])[0], self._visit(state, taken, transition) if self._tracing else None
        if visit and learning and state.options:
            visit.forecast = self.valuation().forecast
        if self.associator:
            self.associator.update(state, taken, transition)
        effect = world.update(transition)
        if self._numbers:
            self._numbers.update(taken, transition.percept)
        self._progress.add(_kind(taken), effect)
        self._done |= {taken.form, taken.role, self.mark(taken)}
        self._history = (self._history + digest(self.states[0], transition.action, self._history % 7)) % 2**56
        trajectory.terminated, trajectory.success = transition.terminated, transition.success
        trajectory.failure = transition.failure
        self._arrive(transition.percept)
        if visit:
            visit.effect = effect
            trajectory.visits.append(visit)
            ending = "success" if transition.success else "failure" if transition.done else world.abstraction()
            self.steps.append(Step(before, taken.form, transition.reward, ending))
        if learning:
            self.task.step(trajectory, [cell, *(self.pairings(taken) if state.has_places else ())], taken.form)

    def _visit(self, state: Situation, taken: Candidate, transition: Transition) -> Visit:
        alternatives = _varied(
            [option for option in state.options if option.action != taken.action and not option.distance]
        )
        if state.has_places:
            alternatives = Random(self.states[1]).sample(alternatives, min(len(alternatives), FEW))
        options, names = [taken, *alternatives], self.task.names
        return Visit(
            context=compact(state.context, names),
            # Elsewhere than among places, trees are fitted only to what was taken, so its alternatives need no names.
            options=[
                compact(one.description, names) if one is taken or state.has_places else row_of(one.description)
                for one in options
            ],
            kinds=[_kind(taken, self.pairings(taken) if state.has_places else ()), *map(_kind, alternatives)],
            actions=[option.action for option in options],
            words=self._words,
            endings=set() if state.has_places else {_kind(option).ending for option in state.options},
            source=transition.source,
            reward=transition.reward,
            states=self.states,
            listed=len(state.percept.actions) or MOST_CONTRASTED,
            effect=Effect(),
            choices=[self._taught_choice(one) for one in self._contrasts(state, taken, transition)],
            forecast=None,
        )

    def _contrasts(self, state: Situation, taken: Candidate, transition: Transition) -> Sequence[Contrast]:
        """A teacher's choices are imitated. So are the arguments of a call that was tried, if its episode is won."""
        if transition.source == "teacher":
            return self.world.contrasts(state, taken)
        if (page := self.page_world) and self.uses("practice"):
            self.trajectory.on_page = True
            return page.practised(state, taken)
        return self.world.among_arguments() if isinstance(self.world, ToolWorld) and not self.is_taught else []

    def _taught_choice(self, contrast: Contrast) -> TaughtChoice:
        options, chosen, names = contrast.options, contrast.chosen, self.task.names
        others = [option for at, option in enumerate(options) if at not in chosen]
        if len(others) > MOST_CONTRASTED:
            others = Random(len(self.steps)).sample(others, MOST_CONTRASTED)
        rows = [compact(option, names) for option in (*(options[at] for at in chosen), *others)]
        return TaughtChoice(compact(contrast.context, names), rows, tuple(range(len(chosen))))


def _kind(option: Candidate, pairings: tuple[str, ...] = ()) -> Kind:
    return Kind(option.role, option.description.keys[-1].word, option.form, option.harmless, pairings)


def _varied(options: Sequence[Candidate]) -> list[Candidate]:
    """Some options of each role."""
    by_role = defaultdict(list)
    for option in options:
        by_role[option.role].append(option)
    most = max(MOST_ALTERNATIVES, min(len(by_role), MOST_CONTRASTED))
    return list(islice(filter(None, chain.from_iterable(zip_longest(*by_role.values()))), most))

"""The general learner's lasting state. It is the one place where an episode changes what episodes share."""

import sys
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from random import Random
from threading import RLock, Thread

import msgspec

from aec.agents.general import reasons, tuning
from aec.agents.general.explorer import CuriousExplorer
from aec.agents.general.fit import Fit
from aec.agents.general.options import GeneralOptions
from aec.agents.general.session import Session
from aec.agents.general.task import MOST_KEYS, Learned, Task
from aec.agents.general.trajectory import Trajectory
from aec.agents.general.tuning import FEW
from aec.agents.general.values import Gate, LearnedValues
from aec.agents.general.worlds import TOPIC, WorldKnowledge, Worlds
from aec.agents.parts import Parts
from aec.agents.step import Roles
from aec.agents.stepping import Always
from aec.core.errors import InputError
from aec.core.protocols import Start
from aec.core.records import Percept, Recording
from aec.core.terminal import printable
from aec.memory import Evidence
from aec.migration import open_cases
from aec.world.notes import Notes
from aec.world.shortlist import shortlist
from aec.world.text.commands import BARE, Parser
from aec.world.text.tokens import words

WORLD = "text"
CACHE = "learner 7"
"""Raise the number when a change to the code alters what is derived, so that it is derived again."""
MOST_TASKS = 64
MOST_UNSAVED = 200
"""The frames that opening a memory may have to go through again, after a run that ended in good order."""


class Snapshot(msgspec.Struct):
    """What was derived from the episodes up to the number `last`."""

    options: tuple[bool, str | None, str | None, str]
    last: int = 0
    knowledge: WorldKnowledge = msgspec.field(default_factory=WorldKnowledge)
    tasks: list[Learned] = []


class Learner:
    """With `in_background` set, fits run in a thread of their own, and episodes go on with the last one meanwhile."""

    def __init__(self, parts: Parts, options: GeneralOptions, *, offers_all: bool = False) -> None:
        self.offers_all = offers_all
        """Whether options that have proved futile are still described, as another value rule needs."""
        self.memory, self.options, self.lock = parts.memory, options, RLock()
        self.worlds = Worlds(parts, options)
        self.in_background = False
        self._revision: int | None = None
        self._fitting: Thread | None = None
        self._unsaved = 0
        self.cases = open_cases(self.memory.entries("commands"))
        if self.cases and (self.cases.adventure or not options.augment or options.augmenter):
            how = "in a world of rooms or screens" if self.cases.adventure else "with augment=false or an augmenter"
            if (owed := self.memory.frames_of("") - self.memory.frames_of(WORLD)) > 0:
                notice = (
                    f"{parts.path} was trained {how} in format 1, which kept no episodes, so it plays worse than it "
                    f"did. To restore it, train it on the same task: `aec train --frames {owed}`."
                )
                print(printable(notice), file=sys.stderr)

    def roles(self, start: Start) -> Roles:
        if start.percept.tools and (self.options.augmenter or self.options.graph or not self.options.augment):
            raise InputError("augmenter, graph and augment=false are for listed commands, and this task has tools.")
        with self.lock:
            self._catch_up()
            session = self._session(start.percept, start.rng, learning=start.learning)

        def commit(recording: Recording) -> None:
            self._commit(session, recording)

        def abandon() -> None:
            session.task.running.pop(session.trajectory, None)

        gate = Always() if self.options.recogniser == "always" else Gate()
        explorer = CuriousExplorer(session, self.worlds.explorer and self.worlds.explorer())
        why = reasons.Reasons(session, self.memory)
        return Roles(session, LearnedValues(session), gate, explorer, commit, self.lock, why, abandon=abandon)

    def tasks(self) -> list[Task]:
        with self.lock:
            self._catch_up()
            return self._tasks

    def knows(self, percept: Percept) -> bool:
        """Whether these actions have won before."""
        with self.lock:
            won = [task.learned.forms for task in self.tasks() if task.learned.successes >= FEW]
            return bool(won) and any(map(_keys(percept)[0].issubset, won))

    def refit_if_due(self, task: Task, share: float = tuning.GROWTH, sweeps: int = 1) -> None:
        if not task.due(max(share, tuning.GROWTH / 10)) or (self._fitting and self._fitting.is_alive()):
            return
        work = task.prepare(sweeps)

        def fit() -> None:
            fitted: Fit = work()
            with self.lock:
                task.learned.fit = fitted
                self._unsaved += MOST_UNSAVED

        if self.in_background:
            self._fitting = Thread(target=fit, daemon=True)
            self._fitting.start()
        else:
            fit()

    def settle(self) -> None:
        """A run has ended: fit what is new."""
        if self._fitting:
            self._fitting.join()
        with self.lock:
            for task in self._tasks if self._unsaved else ():
                if not self.in_background:
                    self.refit_if_due(task, 0, sweeps=2)
            self.save()

    def save(self) -> None:
        with self.lock:
            if self._unsaved < MOST_UNSAVED or not self.memory.episodes or self._revision is None:
                return
            # An episode that is running may never be stored, and then nothing could forget what it left here.
            if not any(task.running for task in self._tasks):
                self._unsaved = 0
                # Half an emoji in an action cannot be encoded. All this is then derived again on opening.
                with suppress(UnicodeEncodeError):
                    self.memory.cache(CACHE, zlib.compress(msgspec.msgpack.encode(self._snapshot), 1), self._revision)

    def _catch_up(self) -> None:
        """Take in the episodes that the cache has not seen, or that another writer has stored or removed."""
        if (revision := self.memory.revision) != self._revision:
            if self._revision is not None:
                self.cases = open_cases(self.memory.entries("commands"))
            options = self.options.augment, self.options.augmenter, self.options.graph, self.options.without
            self._revision, self._snapshot = revision, Snapshot(options)
            with suppress(msgspec.DecodeError, zlib.error):
                cached = msgspec.msgpack.decode(zlib.decompress(self.memory.cached(CACHE) or b""), type=Snapshot)
                self._snapshot = cached if cached.options[:3] == options[:3] else self._snapshot
            self.worlds.knowledge = self._snapshot.knowledge
            self._tasks = [self._task(learned) for learned in self._snapshot.tasks]
        if (last := self.memory.episodes) > self._snapshot.last:
            behind = last - self._snapshot.last > self._snapshot.last
            unsaved, background, self.in_background = self._unsaved, self.in_background, False
            for number, recording in self.memory.log(WORLD, self._snapshot.last):
                session = self._replay(recording, None)
                self._absorb(session, number)
                self.refit_if_due(session.task, *((1 / 2, 2) if behind else ()))
            for task in self._tasks if behind else ():
                self.refit_if_due(task, 0, sweeps=FEW)
            # Reading leaves the file as it was. The next run that writes saves this.
            self._snapshot.last, self._unsaved, self.in_background = last, unsaved, background

    def _commit(self, session: Session, recording: Recording) -> None:
        self._catch_up()
        outcome = "in an episode that succeeded" if session.trajectory.success else "in one that did not"
        total = sum(transition.reward for transition in recording.transitions)
        forms = dict.fromkeys(step.action for step in session.steps)
        evidence = [Evidence(TOPIC, "any state", str(form), (total,), {outcome: 1}) for form in forms]
        self.memory.commit(recording, world=WORLD, steps=session.steps, evidence=evidence)
        # After a forgetting, the episode's task is gone, and the episode is taken in from the file.
        if session.task in self._tasks:
            self._absorb(session, self.memory.episodes)
            self._unsaved += len(recording.transitions)
            self.refit_if_due(session.task)

    def _absorb(self, session: Session, number: int) -> None:
        learned, (forms, said) = session.task.learned, _keys(session.opening)
        for known, new in ((learned.forms, forms), (learned.words, said)):
            known.update(new if len(known) < MOST_KEYS else ())
        self.worlds.learn(session.world)
        if session.associator and session.associator.learn():
            session.task.describe_again()
        session.task.finish(session.trajectory, number, session.summary)
        self._snapshot.last = number

    def _session(self, opening: Percept, rng: Random, *, learning: bool) -> Session:
        """An episode belongs to the task that has most of its forms, or some of them and most of its mission."""
        forms, said = _keys(opening)

        def overlap(task: Task) -> float:
            shared = len(forms & task.learned.forms) / len(forms)
            return shared + (shared > 0) * len(said & task.learned.words) / max(len(said), 1)

        task = max(self._tasks if self.options.recall or learning else (), key=overlap, default=None)
        if task is None or (overlap(task) <= 1 / 2 and len(self._tasks) < MOST_TASKS):
            task = self._task(Learned(set(forms), set(said)))
            if learning:
                self._tasks.append(task)
                self._snapshot.tasks.append(task.learned)
        return Session(self, task, opening, rng, learning=learning, tracing=learning)

    def _task(self, learned: Learned) -> Task:
        return Task(learned, self._load, discoveries=self.options.uses_prior("discovery"))

    def _load(self, task: Task, numbers: Iterable[int]) -> dict[int, Trajectory]:
        return {number: self._replay(one, task).trajectory for number, one in self.memory.recordings(numbers).items()}

    def _replay(self, recording: Recording, known_to: Task | None) -> Session:
        """Go through a stored episode. A task that knows it already only wants its trajectory again."""
        if known_to:
            session = Session(self, known_to, recording.first, Random(0), learning=False, tracing=True)
        else:
            session = self._session(recording.first, Random(0), learning=True)
        for transition in recording.transitions:
            session.update(transition)
        return session


@lru_cache(16)
def _keys(opening: Percept) -> tuple[frozenset[str], frozenset[str]]:
    """The forms of an opening's actions, and the words of its mission."""
    actions = shortlist(opening.actions, Notes(), "", ())
    commands = Parser(actions).listed(actions, opening.text)
    forms = {command.form for command in commands} | {tool.name for tool in opening.tools}
    forms.update(command.text for command in commands if command.form == BARE)
    return frozenset(forms), frozenset(words(opening.mission))

"""Parts that users may supply, and the control that remembers raw text."""

from collections.abc import Callable, Iterable, Sequence, Set
from importlib import import_module
from random import Random
from typing import Any, Protocol

from aec.agents.commands.cues import clause, digest
from aec.agents.commands.roles import Aspect
from aec.core.errors import InputError
from aec.core.records import Percept
from aec.world.prose.graph import Place
from aec.world.prose.words import Command, sentences, words
from aec.world.prose.world import ProseWorld


class OwnAugmenter(Protocol):
    def facts(self, history: Sequence[Percept], command: str) -> Iterable[str]:
        """What matters about a command now, as short phrases. `history` ends with the present percept."""


class OwnGraph(Protocol):
    def place(self, percept: Percept) -> str | None:
        """The name of the place or screen that this percept shows, or None if it is the same as before."""


class OwnExplorer(Protocol):
    def choose(self, percept: Percept, commands: Sequence[str], rng: Random) -> str | None:
        """Which of `commands` to try when memory has no answer, or None to leave it to the built-in explorer."""


def load(option: str, target: str | None, method: str) -> Callable[[], Any] | None:
    """The class that "module:name" names. Nothing is called unless it has the protocol's method."""
    if target is None:
        return None
    module, _, name = target.partition(":")
    try:
        found = getattr(import_module(module), name)
    except Exception as error:
        raise InputError(
            f"Cannot load {option}={target} ({type(error).__name__}: {error}). "
            "Write module:Class, for a module that is installed or in the working folder."
        ) from error
    if not isinstance(found, type) or not callable(getattr(found, method, None)):
        raise InputError(f"{option}={target} must be a class with a method `{method}`.")
    return found


class OwnFacts:
    """Describes commands by a user's augmenter. A fact is owed to the step after which it first held."""

    game = ""

    def __init__(self, world: ProseWorld, augmenter: OwnAugmenter) -> None:
        self._world, self._augmenter = world, augmenter
        self._history = [world.percept]
        self._since: dict[str, int] = {}

    def refresh(self) -> None:
        self._history.append(self._world.percept)

    def describe(self, command: Command, place: Place) -> tuple[str, list[Aspect]]:
        given = self._augmenter.facts(self._history, command.text)
        facts = [clause("a fact", words(fact)) for fact in (sorted(given) if isinstance(given, Set) else given)]
        return command.form, [Aspect({fact: self._since.setdefault(fact, len(self._history) - 2) for fact in facts})]


class RawText:
    """The control: a command's situation is the exact mission and text, so nothing carries to another."""

    game = ""

    def __init__(self, world: ProseWorld) -> None:
        self._world = world

    def refresh(self) -> None:
        pass

    def describe(self, command: Command, place: Place) -> tuple[str, list[Aspect]]:
        raw = digest(self._world.percept.mission, list(place.view), command.text)
        return command.form, [Aspect({clause("the exact text", [raw]): -1})]


class OwnPlaces:
    """Follows the agent by a user's graph."""

    def __init__(self, graph: OwnGraph, opening: Percept) -> None:
        self._graph = graph
        self.start = self.place = graph.place(opening)
        self.frames: list[str] = []
        self._text = opening.text

    def follow(self, percept: Percept) -> None:
        place = self._graph.place(percept) or self.place
        if place != self.place:
            self.place, self._text = place, percept.text

    def scene(self, description: Iterable[str]) -> Iterable[str]:
        return description

    def reply(self, text: str) -> tuple[str, ...]:
        on_arrival = set(sentences(self._text))
        return tuple(sentence for sentence in sentences(text) if sentence not in on_arrival)

"""Which world an episode is in, and the parts of one that users may supply."""

from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from random import Random
from typing import Any, Protocol

from msgspec import Struct, field, structs

from aec.agents.general.options import GeneralOptions
from aec.agents.general.table import digest
from aec.agents.parts import Parts
from aec.core.loading import load_class
from aec.core.records import Percept, Transition
from aec.world import relations
from aec.world.commands import CommandWorld
from aec.world.features import Candidate, Description, Effect, Feature, Situation
from aec.world.meaning import Meaning
from aec.world.places.contents import ContentsReader
from aec.world.places.destination_world import DestinationWorld
from aec.world.places.destinations import Destinations
from aec.world.places.headings import HeadingReader, Location, Locator
from aec.world.places.knowledge import PlaceKnowledge
from aec.world.places.world import PlaceWorld, Readers
from aec.world.shortlist import MOST_DESCRIBED
from aec.world.text.commands import Command
from aec.world.text.lines import Line, sentences
from aec.world.text.tokens import is_familiar
from aec.world.tools.listing import handle_key
from aec.world.tools.page_commands import PageCommands, page_key
from aec.world.tools.page_tools import PageTools
from aec.world.tools.world import Constants, Sources, ToolWorld

TOPIC = "forms"


class WorldKnowledge(Struct):
    """What worlds have learned from episodes about what to offer."""

    places: PlaceKnowledge = field(default_factory=PlaceKnowledge)
    sources: Sources = {}
    constants: Constants = {}
    proven: dict[str, None] = {}


class Worlds:
    def __init__(self, parts: Parts, options: GeneralOptions) -> None:
        self.knowledge, self._parts, self._options = WorldKnowledge(), parts, options
        self._augmenter = load_class("augmenter", options.augmenter, "facts")
        self._graph = load_class("graph", options.graph, "place")
        self.explorer = load_class("explorer", options.explorer, "choose")
        self._headings = HeadingReader(parts.prose_reader)
        model = parts.prose_reader if options.uses_prior("sense") else None
        self.meaning = Meaning(lru_cache(65536)(self._likeness), model)
        self._readers = Readers(ContentsReader(parts.prose_reader), self.meaning)

    def locations(self, opening: Percept, frames: Sequence[str] = ()) -> list[Location]:
        """The ways to tell where the agent is, the surest first. `frames` have just been found to name places."""
        if opening.tools or self._page_key(opening):
            return []
        if self._graph:
            return [OwnPlaces(self._graph(), opening)]
        if len(opening.actions) > MOST_DESCRIBED:
            return []
        places = self.knowledge.places
        known = [*frames, *places.frames]
        headings = Locator(self._headings, opening, known)
        if not self._options.uses_prior("destinations"):
            return [headings]
        moves = known if is_familiar(opening.mission, places.mission_words) else frames
        return [Destinations(opening, moves), headings]

    def make(self, opening: Percept, location: Location | None) -> CommandWorld | ToolWorld:
        if opening.tools:
            if key := self._page_key(opening):
                return PageTools(opening, self.knowledge.sources, self.knowledge.constants, key)
            return ToolWorld(opening, self.knowledge.sources, self.knowledge.constants)
        if self._augmenter or not self._options.augment:
            return FactWorld(opening, self._augmenter() if self._augmenter else RawText())
        if key := self._page_key(opening):
            return PageCommands(opening, key)
        if isinstance(location, Destinations) and self._options.working_memory:
            return DestinationWorld(opening, location, self._readers, self.knowledge.places)
        if location and self._options.working_memory:
            return PlaceWorld(opening, location, self._readers, self.knowledge.places)
        return CommandWorld(opening, self.knowledge.proven)

    def learn(self, world: CommandWorld | ToolWorld) -> None:
        history = world.transcript.history
        if isinstance(world, PlaceWorld):
            self.knowledge.places.learn(world)
        elif isinstance(world, ToolWorld):
            world.add_sources()
        elif world.is_shortlisted and sum(one.reward for one in history) > 0:
            proven = [*self.knowledge.proven, *(past.action for past in history)]
            self.knowledge.proven = dict.fromkeys([*dict.fromkeys(proven[::-1])][:MOST_DESCRIBED][::-1])

    def _page_key(self, opening: Percept) -> str | None:
        if self._graph or not self._options.uses_prior("elements"):
            return None
        return handle_key(opening.text) if opening.tools else page_key(opening)

    def _likeness(self, one: str, other: str) -> float:
        if not self._options.uses_prior("meaning"):
            return 0.0
        first, second = (self._parts.memory.vector(TOPIC, name) for name in (one, other))
        return 0.0 if first is None or second is None else round(float(first[0] @ second[0]), 2)


class PlaceDetector:
    """Places may show only when the agent first moves. `location` is then as it would have been at the opening."""

    def __init__(self, worlds: Worlds, opening: Percept) -> None:
        self._worlds, self._opening = worlds, opening
        self._following = worlds.locations(opening)
        self.location = self._pop_found()

    def has_found_places(self, transition: Transition) -> bool:
        for location in self._following:
            location.follow(transition)
        if found := self._pop_found():
            self.location = _first_found(self._worlds.locations(self._opening, found.frames))
        return bool(found)

    def _pop_found(self) -> Location | None:
        """A surer way may yet find places, so those before it are still followed."""
        if found := _first_found(self._following):
            del self._following[self._following.index(found) :]
        return found


def _first_found(locations: Iterable[Location]) -> Location | None:
    return next((one for one in locations if one.place), None)


class OwnExplorer(Protocol):
    def choose(self, percept: Percept, commands: Sequence[str], rng: Random) -> str | None:
        """Which of `commands` to try when memory has no answer, or None to leave it to the built-in explorer."""


class OwnAugmenter(Protocol):
    def facts(self, history: Sequence[Percept], command: str) -> Iterable[str]:
        """What matters about a command now, as short phrases. `history` ends with the present percept."""


class RawText:
    """The control: a command's situation is the exact mission and text, so nothing carries to another."""

    def facts(self, history: Sequence[Percept], command: str) -> Iterable[str]:
        return [f"x{digest(history[-1].mission, history[-1].text, command)}"]


class FactWorld(CommandWorld):
    """Describes commands by an augmenter's facts alone."""

    def __init__(self, opening: Percept, augmenter: OwnAugmenter) -> None:
        super().__init__(opening)
        self._augmenter, self._history = augmenter, [opening]

    def augment(self) -> Situation:
        return structs.replace(super().augment(), context=Description({}))

    def describe(self, command: Command, shown: Container[str]) -> Candidate:
        option = super().describe(command, shown)
        features = dict.fromkeys(option.description.keys, 1.0)
        for fact in sorted(self._augmenter.facts(self._history, command.text)):
            features |= {Feature("fact", 0, "", fact): 1} | relations.said("says", "of it", Line(fact))
        return structs.replace(option, description=Description(features, option.description.keys), role=command.form)

    def update(self, transition: Transition) -> Effect:
        self._history.append(transition.percept)
        return super().update(transition)


class OwnPlaces:
    """Follows the agent by a user's graph, whose `place(percept)` is a name, or None for the same place as before."""

    def __init__(self, graph: Any, opening: Percept) -> None:
        self._graph, self._text = graph, opening.text
        self.place: str | None = graph.place(opening)
        self.frames: list[str] = []

    def follow(self, transition: Transition) -> None:
        place = self._graph.place(transition.percept) or self.place
        if place != self.place:
            self.place, self._text = place, transition.percept.text

    def scene(self, description: Iterable[str]) -> Iterable[str]:
        return description

    def reply(self, text: str) -> tuple[str, ...]:
        return tuple(sentence for sentence in sentences(text) if sentence not in sentences(self._text))

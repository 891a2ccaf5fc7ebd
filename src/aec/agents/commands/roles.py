"""The augmenter: describes a command by how its words relate to the mission, the text and what was done."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, islice
from typing import Protocol

from aec.agents.commands.cues import GAME, IT, PLACE, TRIED, Cues, clause, cues_of, digest, join, numbers, subject
from aec.world.prose.graph import Place
from aec.world.prose.notes import ASKED, NOTED, Line
from aec.world.prose.words import SLOTS, Command, Words, find, proper, sentences, words
from aec.world.prose.world import ProseWorld

VERB = "its verb"
AS_INSTRUCTED = clause("one line names", [VERB, "and", SLOTS[0]])
RELATIONS = ("in the mission", "in a reply", "one line names")
MATCHES = clause(f"{SLOTS[0]} matches", ["another", "thing"])
REACH = 5
"""How many words on each side of a name describe it."""
MOST_MENTIONS = 4
MOST_LINES = 20
MOST_DEEDS = 6
MOST_NUMBERS = 3
MOST_COLUMNS = 4

Clause = tuple[str, int]
"""A clause of a situation, with the step that made it true."""


class Aspect:
    """Some clauses of a situation, each with the step that made it true.

    `relations` are the ways in which the mission and the replies point to the command.
    """

    def __init__(self, origins: dict[str, int]) -> None:
        self.origins = origins
        self.text, self.cues, self.relations, self.names_it = _rendered(tuple(origins))


@lru_cache(8192)
def _rendered(clauses: tuple[str, ...]) -> tuple[str, Cues, frozenset[str], bool]:
    relations = frozenset(label for label in map(subject, clauses) if label.endswith(RELATIONS))
    return join(clauses), cues_of(clauses), relations, any(label.startswith(SLOTS) for label in relations)


class Describer(Protocol):
    game: str
    """In a world of places, a clause that all of this game's situations hold and no other's do. It may be empty."""

    def describe(self, command: Command, place: Place) -> tuple[str, list[Aspect]]:
        """The form to remember a command under, and its situation."""

    def refresh(self) -> None:
        """The world has moved on by a step."""


class Roles:
    """In a world of places, what is known of a name is kept until there is news of it."""

    def __init__(self, world: ProseWorld) -> None:
        self._world = world
        self._things: defaultdict[str, dict[tuple[str, Words], Aspect]] = defaultdict(dict)
        self._verbs: dict[str, Aspect] = {}
        self._contexts: dict[str, Aspect] = {}
        self._mission, self._has_places = world.percept.mission, world.has_places
        self._lines = self._latest_lines()
        self.game = clause(GAME, [digest(world.percept.mission, world.percept.text)])

    def refresh(self) -> None:
        world = self._world
        self._contexts.clear()
        self._lines = self._latest_lines()
        if not self._has_places or self._mission != world.percept.mission:
            self._mission, self._has_places = world.percept.mission, world.has_places
            self._things.clear()
            self._verbs.clear()
        for verb in world.news & self._verbs.keys():
            del self._verbs[verb]
        for place, aspects in self._things.items():
            news = world.news | world.local_news if place == world.graph.here.name else world.news
            for key in [key for key in aspects if key[1][0] in news]:
                del aspects[key]

    def describe(self, command: Command, place: Place) -> tuple[str, list[Aspect]]:
        world = self._world
        aspects = []
        for key in zip(SLOTS, command.names, strict=False):
            # A held thing is wherever the agent is.
            where = world.graph.here if key[1] in world.held else place
            known = self._things[where.name]
            if key not in known:
                known[key] = Aspect(dict(self._thing(*key, where)))
            aspects.append(known[key])
        if command.verb not in self._verbs:
            self._verbs[command.verb] = Aspect(dict(self._mentions(VERB, (command.verb,), None)))
        if place.name not in self._contexts:
            self._contexts[place.name] = Aspect(dict(self._context(place)))
        if whole := dict(self._whole(command, place)):
            aspects.append(Aspect(whole))
        return command.form, [*aspects, self._verbs[command.verb], self._contexts[place.name]]

    def _whole(self, command: Command, place: Place) -> Iterator[Clause]:
        if tries := self._world.tried(command, place):
            yield clause(TRIED, [str(min(tries, 9))]), -1
        if command.text in place.exits:
            yield clause("leads to", ["known", "place"]), -1
        if command.names:
            for line in self._world.notes.naming(command.names[0]):
                if command.names[0] not in line.asked_about:
                    if command.verb in line.words:
                        yield AS_INSTRUCTED, line.step
                    if len(command.names) > 1 and find(command.names[1], line.words) >= 0:
                        yield clause("one line names", [SLOTS[0], "and", SLOTS[1]]), line.step

    def _thing(self, slot: str, name: Words, place: Place) -> Iterator[Clause]:
        world = self._world
        yield clause(f"{slot} is", name), -1
        yield from self._mentions(slot, name, place)
        if len(name) > 1 and not world.has_places:
            yield from self._parts(slot, name)
        if kind := place.scenery.kinds.get(name):
            yield clause(f"{slot} is read as", [kind]), -1
        if world.has_places and world.names.has_match(name):
            yield clause(f"{slot} matches", ["another", "thing"]), -1
        if deeds := world.done_to(name, place):
            for deed in deeds[-MOST_DEEDS:]:
                yield clause(f"done to {slot}", [deed.command.verb, _result(deed.reward)]), deed.step
            yield clause(f"last done to {slot}", [deeds[-1].command.verb, _result(deeds[-1].reward)]), deeds[-1].step
            if not world.has_places:
                answers = [line for asked, line in world.notes.answers(name[-1]) if asked == name]
                yield from self._said_of(slot, name, answers)
                if figures := next((line for line in answers if numbers(line.words)), None):
                    yield from self._ranks(f"{slot}'s answer", figures)

    def _parts(self, slot: str, name: Words) -> Iterator[Clause]:
        """The words of a name, one by one: "parcel 12" may be plain "12" in a reply, or part of another name."""
        world = self._world
        numbered = len(name) == 2 and name[-1].isdigit() and world.names.has_match(name)
        parts = [word for word in name if word[0].isalnum()][-1 if numbered else -3 :]
        for at, word in enumerate(parts):
            label = f"{slot}'s {'last' if word == parts[-1] else f'word {at + 1}'}"
            yield from self._mentions(label, (word,), None, name)
            if world.names.links(word):
                answers = [line for asked, line in world.notes.answers(word) if asked != name]
                yield from self._said_of(label, (word,), answers)

    def _said_of(self, label: str, name: Words, answers: Sequence[Line]) -> Iterator[Clause]:
        """The latest of some answers, which are given newest first."""
        for line in reversed(answers[:MOST_MENTIONS]):
            yield clause(f"said of {label}", self._masked(line.words, name)), line.step

    def _mentions(self, label: str, name: Words, place: Place | None, whole: Words = ()) -> Iterator[Clause]:
        """Where a name occurs, with the words around it. A part of a `whole` name counts only where that does not."""
        world = self._world
        for around in _in_mission(name, self._mission, whole):
            yield clause(f"{label} in the mission", self._masked(around)), -1
        if lines := world.notes.naming(name):
            lines = [line for line in lines if not (whole and find(whole, line.words) >= 0)]
            lines = [line for line in lines if (whole or name) not in line.asked_about and name != (line.verb,)]
        for line in lines[-MOST_MENTIONS:]:
            yield clause(self._label(f"{label} in a reply", line), self._masked(_around(name, line.words))), line.step
        if lines and not world.has_places and label != VERB:
            yield from self._record(label, name, lines[-1])
        if place and world.has_places:
            yield from self._in_view(label, name, place)

    def _in_view(self, label: str, name: Words, place: Place) -> Iterator[Clause]:
        lines = [(line, step) for line, step in place.worded_view if name[-1] in line]
        views = [(around, step) for line, step in lines if (around := _around(name, line))]
        exit = place.scenery.exits.get(name)
        visited = exit.beyond if exit and exit.beyond in map(words, self._world.graph.places) else ()
        for around, step in views[:2]:
            if visited and (at := find(visited, around)) >= 0:
                around = (*around[:at], "‹visited›", *around[at + len(visited) :])
            yield clause(f"{label} in view", around), step

    def _context(self, place: Place) -> Iterator[Clause]:
        yield from _mission_clauses(self._mission)
        if self._world.has_places:
            yield from self._surroundings(place)
        else:
            yield from self._replies()
            yield from self._history(place)

    def _surroundings(self, place: Place) -> Iterator[Clause]:
        world = self._world
        yield self.game, -1
        yield clause(PLACE, words(place.name)), place.found
        if world.held:
            yield clause("things held", [str(len(world.held))]), -1
        # A long description is left out, but for what has changed in the only place that there is.
        view = list(place.view.items())
        if len(view) > MOST_MENTIONS:
            view = [(text, step) for text, step in view if step > place.found and len(world.graph.places) == 1]
        for sentence, step in view[-MOST_MENTIONS:] if not world.held else ():
            yield clause("in view", words(sentence)), step
        for line in [line for line in self._lines if line.remark][-2:]:
            yield clause("a reply", line.words), line.step

    def _replies(self) -> Iterator[Clause]:
        """What was said, and how the numbers in it compare."""
        for line in self._lines:
            yield clause(self._label("a reply", line), self._masked(line.words)), line.step
        read = [(*number, line.step) for line in self._lines[-MOST_NUMBERS:] for number in numbers(line.words)]
        asked = [(*number, -1) for number in numbers(words(self._mission))]
        for (first, a, _), (second, b, step) in combinations([*asked[-2:], *read[-MOST_NUMBERS:]], 2):
            if first != second and step >= 0:
                yield clause("numbers", [f"{second}{'<' if b < a else '>' if b > a else '='}{first}"]), step

    def _history(self, place: Place) -> Iterator[Clause]:
        """What was done. A closing command may need all that the replies called for, once each, and nothing else."""
        world = self._world
        for deed in world.deeds[-MOST_LINES:]:
            yield clause(f"done, {deed.by_role}", [_result(deed.reward)]), deed.step
            if deed.command.names and ASKED not in deed.by_role and NOTED not in deed.by_role:
                yield clause("done unprompted", [deed.command.verb]), deed.step
            if world.tried(deed.command, place) > 1:
                yield clause("done again", [deed.command.verb]), -1
        for label, deed in zip(["just did", "did before that"], world.deeds[:-3:-1], strict=False):
            yield clause(f"{label}, {deed.by_role}", words(deed.command.text)), deed.step
        forms = {deed.command.form: deed for deed in world.deeds[-MOST_LINES:]}
        for form, deed in forms.items():
            alike = [command for command in place.commands if command.form == form]
            if len(alike) > 1 and all(world.tried(command, place) for command in alike):
                yield clause("done to all", [deed.command.verb]), deed.step
        if uses := [world.done_to(name, place) for name in place.present if self._told_of(name)]:
            step = max(deeds[0].step for deeds in uses) if all(uses) else -1
            yield clause("names in replies", ["all" if all(uses) else "some", "used"]), step

    def _told_of(self, name: Words) -> bool:
        return any(line.step >= 0 and name not in line.asked_about for line in self._world.notes.naming(name))

    def _record(self, label: str, name: Words, line: Line) -> Iterator[Clause]:
        """What a name's line says beyond the name's reach."""
        at = find(name, line.words)
        if far := (*line.words[: max(at - REACH, 0)], *line.words[at + len(name) + REACH :]):
            yield clause(f"{label} is on a line with", self._masked(far)), line.step
        yield from self._ranks(label, line)

    def _ranks(self, label: str, line: Line) -> Iterator[Clause]:
        """Whether each of a line's numbers is the lowest or the highest among the lines like it."""
        if not (own := numbers(line.words)):
            return
        alike = [numbers(other.words) for other in self._lines if other.verb == line.verb]
        alike = [found for found in alike if len(found) == len(own)]
        for back in range(1, 1 + min(len(own), MOST_COLUMNS)) if len(alike) > 1 else ():
            value, column = own[-back][1], [found[-back][1] for found in alike]
            rank = "lowest" if value <= min(column) else "highest" if value >= max(column) else "between"
            which = "the number" if back == 1 else f"number {len(own) + 1 - back}"
            yield clause(f"{label} has {which} that is", [rank]), line.step

    def _latest_lines(self) -> list[Line]:
        lines = list(islice(reversed(self._world.notes.lines.values()), 10 * MOST_LINES))[::-1]
        if len(lines) > MOST_LINES:
            view = self._world.graph.here.view
            lines = sorted(lines, key=lambda line: (line.sentence in view, bool(line.subject)))[-MOST_LINES:]
        return lines

    def _label(self, head: str, line: Line) -> str:
        if self._world.has_places:
            return head
        shown = "still shown" if line.sentence in self._world.graph.here.view else ""
        return ", ".join(filter(None, [head, line.source, line.subject, shown]))

    def _masked(self, among: Words, name: Words = ()) -> Words:
        asked = proper(self._mission)
        return tuple(IT if word in name else ASKED if word in asked else word for word in among)


def names_are_pointed_to(aspects: Sequence[Aspect]) -> bool:
    """Whether the mission or a reply has one of a command's names."""
    return any(aspect.names_it for aspect in aspects[: len(SLOTS)])


@lru_cache(1024)
def _mission_clauses(mission: str) -> list[Clause]:
    return [(clause("the mission", words(line)[: 4 * MOST_LINES]), -1) for line in sentences(mission)[:MOST_LINES]]


@lru_cache(8192)
def _in_mission(name: Words, mission: str, whole: Words) -> list[Words]:
    lines = [line for line in map(words, sentences(mission)[:MOST_LINES]) if not (whole and find(whole, line) >= 0)]
    return [around for line in lines if (around := _around(name, line))]


@lru_cache(65536)
def _around(name: Words, among: Words) -> Words:
    at = find(name, among)
    return () if at < 0 else (*among[max(at - REACH, 0) : at], IT, *among[at + len(name) :][:REACH])


def _result(reward: float) -> str:
    return "paid" if reward > 0 else "cost" if reward < 0 else "unpaid"

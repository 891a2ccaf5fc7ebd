"""The working memory of one episode: where the agent is, what it has read and done, and what it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Protocol

from msgspec import Struct

from aec.core.records import Percept, Transition
from aec.world.prose.graph import Place, PlaceGraph
from aec.world.prose.names import Names
from aec.world.prose.notes import Notes
from aec.world.prose.scenery import CONTAINER, DOOR, SceneryReader
from aec.world.prose.transcript import Transcript, without_echoes
from aec.world.prose.words import Command, Words, parse, program_of, sentences, words


class Whereabouts(Protocol):
    """Names the agent's place in one episode. Both names are None while the world seems to have no places."""

    @property
    def start(self) -> str | None: ...

    @property
    def place(self) -> str | None: ...

    @property
    def frames(self) -> list[str]:
        """The forms of the sentences that named the places, which are worth remembering."""

    def follow(self, percept: Percept) -> None: ...

    def reply(self, text: str) -> tuple[str, ...]:
        """The sentences that answer the last command, and do not describe the place."""

    def scene(self, description: Iterable[str]) -> Iterable[str]:
        """A place's description without the sentence that names it."""


class Deed(Struct, frozen=True):
    """In a world without places, `answer` has the reply's words that do not just echo the command or the mission."""

    step: int
    command: Command
    reward: float
    by_role: str
    answer: Words


class Grip(Struct, frozen=True):
    """The step at which a thing came to be held, and the forms of command that this offered."""

    step: int
    uses: frozenset[str]


class Change(Struct, frozen=True):
    """What a step brought. `told` counts the new sentences of a step that changed nothing else.

    It is a `record` if the return is higher than it has been, which winning back a penalty is not.
    """

    new_place: bool = False
    new_things: bool = False
    told: int = 0
    idle: bool = False
    record: bool = False


class ProseWorld:
    """Steps are numbered from 0, and -1 stands for the opening."""

    def __init__(
        self, opening: Percept, whereabouts: Whereabouts, reader: SceneryReader, ways_back: Mapping[str, str]
    ) -> None:
        self.percept, self.whereabouts, self._reader = opening, whereabouts, reader
        self._program = "" if whereabouts.place else program_of(opening.actions)
        self.graph, self.notes = PlaceGraph(ways_back), Notes()
        self.deeds: list[Deed] = []
        self.tries: Counter[tuple[str, str]] = Counter()
        self.held: dict[Words, Grip] = {}
        self.gripped: dict[Words, int] = {}
        """The latest step at which each thing came to be held, though it may have been let go since."""
        self.let_go: defaultdict[Words, set[int]] = defaultdict(set)
        self._total = self._highest = 0.0
        self.progress = -1
        """The last step that paid or changed what is held, after which other places may offer something new."""
        self.fixed_commands = True
        self.names = Names()
        self.news: set[str] = set()
        """The words of all that the last step may have changed, wherever it is."""
        self.local_news: set[str] = set()
        """The words of the sentences that it changed in the present place."""
        self._done_to: dict[tuple[str, Words], list[Deed]] = {}
        self._listed: dict[tuple[str, str], tuple[int, int]] = {}
        self._seen: set[str] = set()
        self._transcript = Transcript(opening.text)
        if whereabouts.place:
            self.graph.name_start(whereabouts.place)
        else:
            self.notes.add(sentences(opening.text), -1, None, opening.mission)
        self._look(-1, ())

    @property
    def has_places(self) -> bool:
        return bool(self.graph.here.name)

    def parse(self, text: str) -> Command:
        return parse(text, self._program)

    def done_to(self, name: Words, place: Place) -> list[Deed]:
        return self._done_to.get(self._scope(name, place), [])

    def tried(self, command: Command, place: Place) -> int:
        return self.tries[self._command_scope(command, place)]

    def barred(self, place: Place) -> bool:
        """Whether a place has an exit that no command takes, or a door or container named like something held."""
        scenery, listed = place.scenery, {name for command in place.commands for name in command.names}
        stems = {name[:-1] for name in self.held if len(name) > 1}
        return any(exit.door and way not in listed for way, exit in scenery.exits.items()) or any(
            kind in (DOOR, CONTAINER) and name[:-1] in stems for name, kind in scenery.kinds.items()
        )

    def by_role(self, command: Command) -> str:
        return self.notes.by_role(command, self.percept.mission)

    def listed_by(self, command: Command) -> tuple[int, int]:
        """The steps that first and last made this command available.

        Away from places, a second try at the step that listed it, as with another host or screen, replaces the first.
        """
        first, last = self._listed.get(self._command_scope(command, self.graph.here), (-1, -1))
        retried = not self.has_places and first >= 0 and self.deeds[first].command.form == self.deeds[last].command.form
        return last if retried else first, last

    def update(self, transition: Transition) -> Change:
        before, after, origin = self.percept, transition.percept, self.graph.here
        command, step = self.parse(transition.action), len(self.deeds)
        reply = [] if self.has_places else self._transcript.reply(command, after.text)
        answer = without_echoes(reply, command.text, after.mission)
        record = self._note(Deed(step, command, transition.reward, self.by_role(command), answer))
        self.percept = after
        if transition.done:
            return Change()

        moved, relisted = self._move(command, step), after.actions != before.actions
        self.fixed_commands &= not relisted
        if not moved:
            origin.exits.pop(command.text, None)
            if relisted:
                self._grip(command, before.actions, step)
        unseen = [sentence for sentence in sentences(after.text) if sentence not in self._seen]
        told = [] if moved or relisted else unseen
        if not self.has_places:
            self.notes.add(reply, step, command, after.mission)
        elif told:
            self.notes.add(told, step, command, after.mission)
            self.news.update(*map(words, told))
        things = self._look(step, self.whereabouts.reply(after.text) if self.has_places else ())
        return Change(
            new_place=self.graph.here.found == step,
            new_things=bool(things) and not moved,
            # A second answer may differ in nothing but its clock.
            told=len(told[:1] if self.tried(command, origin) > 1 else told),
            idle=not unseen and transition.reward <= 0,
            record=record,
        )

    def _note(self, deed: Deed) -> bool:
        """Keep a deed, and say whether it has raised the return to a record."""
        command, here = deed.command, self.graph.here
        self.deeds.append(deed)
        self.news = {word for name in command.names for word in name}
        self.tries[self._command_scope(command, here)] += 1
        for name in command.names:
            self._done_to.setdefault(self._scope(name, here), []).append(deed)
        if deed.reward > 0:
            self.progress, here.paid = deed.step, True
        self._total += deed.reward
        self._highest, record = max(self._highest, self._total), self._total > self._highest + 1e-9
        return record

    def _move(self, command: Command, step: int) -> bool:
        whereabouts, graph = self.whereabouts, self.graph
        whereabouts.follow(self.percept)
        if whereabouts.place is None:
            return False
        if not self.has_places:
            graph.name_start(whereabouts.start or "the start")
            self.notes = Notes()
        if whereabouts.place == graph.here.name:
            return False
        graph.arrive(whereabouts.place, command.text, self.percept.actions, step)
        if graph.here.found == step:
            self.news.update(*graph.ways_to(graph.here))
        return True

    def _grip(self, command: Command, before: tuple[str, ...], step: int) -> None:
        """A thing is held from when acting on it offers several new uses of it, until none of those is listed."""
        if not command.names or not self.has_places:
            return
        name, place = command.names[0], self.graph.here
        uses = {use.text: use.form for use in map(self.parse, self.percept.actions) if use.names[:1] == (name,)}
        if name in self.held:
            if self.held[name].uses.isdisjoint(uses.values()):
                del self.held[name]
                self.let_go[name].add(step)
                self._done_to[place.name, name] = self._done_to.pop(("", name), [])
        elif len(gained := uses.keys() - set(before)) > 1 and command.text not in uses:
            self._done_to["", name] = self._done_to.pop((place.name, name), [])
            self.held[name] = Grip(step, frozenset(uses[text] for text in gained))
            if name not in self.gripped:
                self.progress = step
            self.gripped[name] = step

    def _look(self, step: int, reply: tuple[str, ...]) -> list[Words]:
        """Record the place as it now is, and return the things that are new to the episode."""
        here, shown = self.graph.here, sentences(self.percept.text)
        self._seen.update(shown)
        earlier = here.view
        answered = set(reply)
        if view := [sentence for sentence in shown if sentence not in answered]:
            here.view = {sentence: earlier.get(sentence, step) for sentence in view}
        things = self._list(step)
        self.local_news = set().union(*map(words, here.view.keys() ^ earlier.keys()))
        if self.has_places and (self.local_news or not here.scenery.kinds):
            here.worded_view = [(words(sentence), since) for sentence, since in here.view.items()]
            here.scenery = self._reader.read(self.whereabouts.scene(here.view), self.names.listed)
        here.present = {name for command in here.commands for name in command.names}.union(here.scenery.kinds)
        here.present -= self.held.keys()
        here.exits = {exit: to for exit, to in here.exits.items() if exit in self.percept.actions}
        self.news |= self.names.add_stems([*things, *here.scenery.kinds])
        return things

    def _list(self, step: int) -> list[Words]:
        """Record the commands on offer, and return the names in them that are new to the episode."""
        here = self.graph.here
        before = {command.text for command in here.commands}
        here.commands = tuple(map(self.parse, self.percept.actions))
        new = [command for command in here.commands if command.text not in before]
        for command in new:
            scope = self._command_scope(command, here)
            self._listed[scope] = self._listed.get(scope, (step,))[0], step
        return self.names.add_listed(name for command in new for name in command.names)

    def _scope(self, name: Words, place: Place) -> tuple[str, Words]:
        """A name means the same thing everywhere if the thing is held, and otherwise only within a place."""
        return "" if name in self.held else place.name, name

    def _command_scope(self, command: Command, place: Place) -> tuple[str, str]:
        return "" if command.names and command.names[0] in self.held else place.name, command.text

"""A world of commands in which the text names places. Options include what could be done in the other places."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass

from msgspec import Struct, structs

from aec.core.records import GraphView, Percept, Transition
from aec.world import relations
from aec.world.commands import CommandWorld
from aec.world.features import Candidate, Description, Effect, Feature, Features, Situation
from aec.world.notes import Reply
from aec.world.places.graph import Place, PlaceGraph
from aec.world.places.headings import Whereabouts
from aec.world.places.scenery import CONTAINER, DOOR, WAY, SceneryReader
from aec.world.relations import Deed
from aec.world.text.commands import Command, Name
from aec.world.text.lines import lines, sentences
from aec.world.text.tokens import Words, find, words
from aec.world.transcript import pending

WINDOW = 8
"""How many words on each side of a name in view describe it."""


class Geography(Struct):
    """What episodes have shown of such worlds: forms of heading, ways back, and what held things are used on."""

    frames: list[str] = []
    round_trips: dict[str, dict[str, int]] = {}
    uses: dict[str, list[str]] = {}
    """For each two-name form that has mattered, its second names."""

    def ways_back(self) -> dict[str, str]:
        """For each move, the command that has undone it most of the time."""
        trips = self.round_trips.items()
        return {out: back for out, backs in trips for back, n in backs.items() if 2 * n > sum(backs.values())}

    def learn(self, world: "PlaceWorld") -> None:
        self.frames += [frame for frame in world.whereabouts.frames if frame not in self.frames]
        for out, back in world.map.round_trips:
            backs = self.round_trips.setdefault(out, {})
            backs[back] = backs.get(back, 0) + 1
        for deed in world.transcript.deeds:
            if len(deed.names) == 2 and deed.effective:
                seconds = self.uses.setdefault(deed.form, [])
                if deed.reward > 0 and (second := " ".join(deed.names[1])) not in seconds:
                    seconds.append(second)


@dataclass
class Readers:
    scenery: SceneryReader
    likeness: Callable[[str, str], float]


class PlaceWorld(CommandWorld):
    def __init__(self, opening: Percept, whereabouts: Whereabouts, readers: Readers, geography: Geography) -> None:
        self.whereabouts, self._readers, self._uses = whereabouts, readers, geography.uses
        self.map = PlaceGraph(whereabouts.place or "", geography.ways_back())
        self.held: dict[Words, Deed] = {}
        self._portable: dict[Words, Name] = {}
        self._listed_at: dict[tuple[str, str], int] = {}
        self._known: set[Words] = set()
        self._stems: Counter[Words] = Counter()
        self._described: defaultdict[str, dict[Command, Candidate]] = defaultdict(dict)
        self._named: defaultdict[Words, dict[tuple[str, int], tuple[Features, str]]] = defaultdict(dict)
        self._errands: dict[str, list[Command]] = {}
        self._sentences: set[str] = set()
        super().__init__(opening)

    def augment(self) -> Situation:
        here = self.map.here
        options = [self._describe(command, here) for command in here.commands]
        untried = [option.role for option in options if not option.repeats]
        context = (
            self.transcript.mission() | pending(untried) | {Feature("amount", 0, "held", "things"): len(self.held)}
        )
        for name, (distance, first) in self.map.routes().items():
            place = self.map.places[name]
            if name not in self._errands:
                self._errands[name] = list(dict.fromkeys(self._expected(place)))
            for command in self._errands[name]:
                option = self._describe(command, place)
                intent = f"go to {name} and {command.text}"
                options.append(structs.replace(option, action=first, intent=intent, distance=distance))
        percept, abstraction = self.transcript.percept, f"{self.abstraction()}, in {here.name}"
        return Situation(percept, abstraction, options=options, context=Description(context), has_places=True)

    def describe(self, command: Command, shown: Container[str]) -> Candidate:
        return self._describe(command, self.map.here)

    def revisits(self) -> list[tuple[str, int, str]]:
        """The places that were left before the last gain, each with its distance and first move."""
        routes, places = self.map.routes(), self.map.places
        gain = max((deed.step for deed in self.transcript.deeds if deed.reward > 0), default=-1)
        gain = max([gain, *(deed.step for deed in self.held.values())])
        return [(name, *route) for name, route in routes.items() if places[name].left < gain]

    def update(self, transition: Transition) -> Effect:
        command, after, origin = self.parse(transition.action), transition.percept, self.map.here
        needs, undoes = self._needs(command, origin), self._undone(command)
        relisted = after.actions != self.transcript.percept.actions
        if not transition.done:
            self.whereabouts.follow(after)
        moved = self.whereabouts.place != origin.name
        reply = self.whereabouts.reply(after.text)
        changed = relisted or moved or set(sentences(after.text)).difference(reply) != set(origin.sentences)
        deed, brief_role = self._deed(command, transition.reward, origin.name, effective=changed)
        self.tries[self._scope(command, origin), command.text].append(deed)
        self.transcript.record(deed, after)
        if transition.done:
            return Effect(needs, undoes)
        before, news = self.offer.commands, {word for name in deed.names for word in name}
        self._list(after)
        if moved:
            self.map.arrive(self.whereabouts.place or "", command.text, after.actions, deed.step)
            self._errands.pop(origin.name, None)
            self._described.pop(origin.name, None)
            news.update(*self.map.ways_to(self.map.here))
        else:
            origin.exits.pop(command.text, None)
        told = [line for text in reply if not changed and text not in self._sentences for line in lines(text)]
        if told:
            # Lines are read in their own layout, which says what they are listed under.
            told = [line for line in lines(after.text) if any(line.text in text for text in reply)]
            self.transcript.note(command.text, Reply(told, deed.step, deed.form, brief_role, deed.names))
            news.update(*(line.words for line in told))
        gained = self._hold(command, deed, before, moved=moved)
        things = self._look(deed.step, reply, news)
        new_place = self.map.here.found == deed.step
        if gained or transition.reward > 0 or (things and not moved):
            self.progress = deed.step
            self._described.clear()
            self._errands.clear()
        return Effect(needs, undoes, new_place, bool(things) and not moved and not gained)

    def graph(self) -> GraphView:
        return self.map.view(self.held)

    def _open(self) -> None:
        self._look(-1, (), set())

    def _describe(self, command: Command, place: Place) -> Candidate:
        known = self._described[place.name]
        if command not in known:
            names = [self._thing(slot, name, place) for slot, name in enumerate(command.names, 1)]
            option = self._candidate(command, names, self.tries.get((self._scope(command, place), command.text), ()))
            features = option.description.features
            features[Feature("place", 0, "", place.name)] = 1
            if (beyond := place.exits.get(command.text)) is not None:
                features[Feature("exit", 0, "", "a known place")] = features[Feature("exit", 0, "", beyond)] = 1
                features |= relations.in_mission(self.notes, 0, words(beyond) or (beyond,))
                option = structs.replace(option, role=f"{option.role} again")
            if len(command.names) == 2 and command.names[0].words in self._portable:
                features[Feature("meaning")] = self._readers.likeness(*option.names)
            known[command] = option
        return known[command]

    def _thing(self, slot: int, name: Name, place: Place) -> tuple[Features, str]:
        thing = name.words
        place = self.map.here if thing in self.held else place
        known = self._named[thing]
        if (place.name, slot) not in known:
            features = self._identity(slot, name, thing) | self._in_view(slot, thing, place)
            for note in self.notes.naming(thing):
                if not relations.echoes(note.reply, thing):
                    features |= relations.on_line(self.notes, slot, thing, note, find(thing, note.line.words))
            features |= relations.history(slot, self._done_to(thing, place), thing)
            exit = place.scenery.exits.get(thing)
            kinds = {
                "held": thing in self.held,
                place.scenery.kinds.get(thing, "unread"): True,
                "named like another": self._stems[thing[:-1]] > 1,
                "a way to a known place": any(thing in self._names_of(move) for move in place.exits)
                or bool(exit and exit.beyond in map(words, self.map.places)),
            }
            features |= {Feature("kind", slot, "", kind): 1 for kind, holds in kinds.items() if holds}
            known[place.name, slot] = features, relations.brief(relations.origin(self.notes, thing))
        return known[place.name, slot]

    def _in_view(self, slot: int, thing: Words, place: Place) -> Features:
        features: Features = {}
        for line in place.lines:
            if thing[-1] in line.words and (at := find(thing, line.words)) >= 0:
                around = line.words[max(at - WINDOW, 0) : at + len(thing) + WINDOW]
                features |= {Feature("line", slot, "in view", word): 1 for word in around if word not in thing}
                features[Feature("near", slot, "in view just before", " ".join(line.words[:at][-1:]))] = 1
        return features

    def _expected(self, place: Place) -> Iterator[Command]:
        """What was listed there and is untried, and what may be listed now that the agent holds more."""
        for command in place.commands:
            in_hand = any(name.words in self._portable and name.words in self.held for name in command.names)
            tries = self.tries.get((place.name, command.text), ())
            if command.text not in place.exits and not in_hand and not any(d.step > self.progress for d in tries):
                yield command
        present = {name.words: name.text for command in place.commands for name in command.names}
        present |= {name: " ".join(name) for name in place.scenery.kinds if name not in present}
        listed = {(command.form, command.names[-1].words) for command in place.commands if len(command.names) == 2}
        for held, deed in self.held.items():
            text = self._portable[held].text
            for other, spelt in present.items():
                for form, seconds in self._uses.items() if other not in self.held else ():
                    paid = " ".join(other) in seconds and (deed.step > place.left or (form, other) in listed)
                    if paid and form != deed.form:
                        yield self.parse(form.replace("‹1›", text).replace("‹2›", spelt))
                    elif len(held) > 1 and held[:-1] == other[:-1] and deed.step > place.left:
                        yield self.parse(form.replace("‹1›", spelt).replace("‹2›", text))

    def _needs(self, command: Command, place: Place) -> frozenset[int]:
        """The steps that listed a command, put its things in hand or in their state, and told of them."""
        needs = {self._listed_at.get((self._scope(command, place), command.text), -1)}
        for name in (name.words for name in command.names):
            deeds = [deed for deed in self._done_to(name, place) if deed.effective]
            firsts = [deed for deed in deeds if deed.names[0] == name and deed.action != command.text]
            needs.update(deed.step for deed in firsts[:1])
            needs.update(note.reply.step for note in self.notes.naming(name) if not relations.echoes(note.reply, name))
        return frozenset(needs - {-1})

    def _undone(self, command: Command) -> int | None:
        """The step that let go of a thing which this command takes up again."""
        thing = command.names[0].words if command.names else ()
        if thing in self._portable and thing not in self.held:
            return next((deed.step for deed in reversed(self.transcript.done_to[thing]) if deed.effective), None)
        return None

    def _hold(self, command: Command, deed: Deed, before: Iterable[Command], *, moved: bool) -> bool:
        """A thing is held from when acting on it swaps that command for new uses. True if it is the first time."""
        listed = {name.words for one in self.offer.commands for name in one.names}
        verbs = {(one.verb, one.names[0].words) for one in self.offer.commands if one.names}
        for thing, taking in list(self.held.items()):
            if thing not in listed or (self.parse(taking.action).verb, thing) in verbs:
                del self.held[thing]
                self._errands.clear()
        if moved or not command.names or (command.verb, thing := deed.names[0]) in verbs or thing in self.held:
            return False
        uses = [one for one in set(self.offer.commands).difference(before) if command.names[0] in one.names]
        fixed = self.map.here.scenery.kinds.get(thing) in (DOOR, CONTAINER, WAY) and len(uses) < 3
        if (
            not uses
            or fixed
            or any(self.parse(old.action).verb == use.verb for use in uses for old in self._took(thing))
        ):
            return False
        first = thing not in self._portable
        self.held[thing], self._portable[thing] = deed, command.names[0]
        self._errands.clear()
        return first

    def _took(self, thing: Words) -> list[Deed]:
        """The deed that first put a thing in hand. If that is on offer again, the thing has been let go."""
        deeds = self.transcript.done_to[thing] if thing in self._portable else ()
        return [deed for deed in deeds if deed.effective and deed.names[0] == thing][:1]

    def _look(self, step: int, reply: Iterable[str], news: set[str]) -> list[Words]:
        """Record the place as it now is, and return the things that are new to the episode."""
        here, shown = self.map.here, sentences(self.transcript.percept.text)
        self._sentences.update(shown)
        view = [sentence for sentence in shown if sentence not in reply] or here.sentences
        here.commands = self.offer.commands
        for command in here.commands:
            self._listed_at.setdefault((self._scope(command, here), command.text), step)
        things = list(dict.fromkeys(n.words for c in here.commands for n in c.names if n.words not in self._known))
        self._known.update(things)
        if view != here.sentences:
            news.update(*map(words, set(view).symmetric_difference(here.sentences)))
            here.sentences, here.lines = view, [line for sentence in view for line in lines(sentence)]
            here.scenery = self._readers.scenery.read(self.whereabouts.scene(view), self._known)
        here.exits = {exit: to for exit, to in here.exits.items() if exit in self._actions}
        self._stems.update(thing[:-1] for thing in things if len(thing) > 1)
        news.update(thing[0] for thing in things)
        for thing in [thing for thing in self._named if thing[0] in news]:
            del self._named[thing]
        for known in self._described.values():
            for command in [one for one in known if not one.names or any(n.words[0] in news for n in one.names)]:
                del known[command]
        return things

    def _done_to(self, thing: Words, place: Place) -> list[Deed]:
        """A name means the same thing everywhere if the thing can be carried, and otherwise only within a place."""
        deeds = self.transcript.done_to.get(thing, [])
        return deeds if thing in self._portable else [deed for deed in deeds if deed.place == place.name]

    def _scope(self, command: Command, place: Place) -> str:
        return "" if command.names and command.names[0].words in self.held else place.name

    def _names_of(self, action: str) -> list[Words]:
        return [name.words for name in self.parse(action).names]

    def _known_as(self, command: Command, slot: int) -> Words:
        return command.names[slot - 1].words

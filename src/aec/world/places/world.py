"""A world of commands in which the text names places. Options include what could be done in the other places."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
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
from aec.world.text.lines import Line, lines, sentences
from aec.world.text.tokens import Words, find, words

MOST_PRECEDENTS = 20
WINDOW = 8
"""How many words on each side of a name in view describe it."""


class Geography(Struct):
    """What episodes have shown of such worlds: forms of heading, ways back, and what held things are used on."""

    frames: list[str] = []
    round_trips: dict[str, dict[str, int]] = {}
    uses: dict[str, dict[str, list[str]]] = {}
    """For each two-name form that has paid, its second names, each with the latest first names that it paid for."""
    fittings: list[str] = []
    """The forms in which a held thing has worked on one that is named like it."""

    prerequisites: dict[str, list[str]] = {}
    """For each form, what was in hand in every episode in which it came to be listed."""
    paid: set[str] = set()
    """The forms that have been rewarded."""

    def ways_back(self) -> dict[str, str]:
        """For each move, the command that has undone it most of the time."""
        trips = self.round_trips.items()
        return {out: back for out, backs in trips for back, n in backs.items() if 2 * n > sum(backs.values())}

    def learn(self, world: "PlaceWorld") -> None:
        self.frames += [frame for frame in world.whereabouts.frames if frame not in self.frames]
        for out, back in world.map.round_trips:
            backs = self.round_trips.setdefault(out, {})
            backs[back] = backs.get(back, 0) + 1
        self.paid.update(deed.form for deed in world.transcript.deeds if deed.reward > 0)
        for form, held in world.unlocked.items():
            self.prerequisites[form] = [thing for thing in self.prerequisites.get(form, held) if thing in held]
        for deed, slot in world.uses:
            first, second = map(" ".join, deed.names)
            if slot == 1 and deed.reward > 0:
                firsts = self.uses.setdefault(deed.form, {}).setdefault(second, [])
                firsts[:] = [*(one for one in firsts if one != first), first][-MOST_PRECEDENTS:]
            if slot == 2 and _alike(*deed.names) and deed.form not in self.fittings:
                self.fittings.append(deed.form)


@dataclass
class Readers:
    scenery: SceneryReader
    likeness: Callable[[str, str], float]


class PlaceWorld(CommandWorld):
    def __init__(self, opening: Percept, whereabouts: Whereabouts, readers: Readers, geography: Geography) -> None:
        self.whereabouts, self._readers, self._geography = whereabouts, readers, geography
        self.map = PlaceGraph(whereabouts.place or "", geography.ways_back())
        self.held: dict[Words, Deed] = {}
        self.uses: list[tuple[Deed, int]] = []
        """The deeds in which a held thing worked on one that is not, each with the held thing's slot."""
        self.unlocked: dict[str, list[str]] = {}
        """For each form that has come to be listed, what was in hand then."""
        self._portable: dict[Words, Name] = {}
        self._listed_at: dict[tuple[str, str], int] = {}
        self._known: set[Words] = set()
        self._stems: Counter[Words] = Counter()
        self._described: defaultdict[str, dict[Command, Candidate]] = defaultdict(dict)
        self._named: defaultdict[Words, dict[tuple[str, int], tuple[Features, str]]] = defaultdict(dict)
        self._errands: dict[str, list[Command]] = {}
        self._sentences: set[str] = set()
        self._states = {(self.map.here.name, frozenset(opening.actions), frozenset(sentences(opening.text)))}
        self._cancelled: set[int] = set()
        """The steps that were undone, and those that undid them."""
        super().__init__(opening)
        self.unlocked = {command.form: [] for command in self.offer.commands}

    def augment(self) -> Situation:
        here = self.map.here
        options = [self._describe(command, here) for command in self._offered()]
        # Nothing in the context depends on where the agent is, or it would walk to and fro between two errands.
        told = {Feature("did", 0, reply.role): 1.0 for reply in self.notes.replies.values()}
        context = self.transcript.mission() | told
        for thing in self.held:
            role = relations.brief(relations.origin(self.notes, self._common_name(thing)))
            context |= {Feature("holding", 0, role, form): 1 for form in ("", *self._treatments(thing))}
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

    def revisits(self) -> list[tuple[str, str]]:
        """The places that may offer more now, the nearest first, each with the first move to it.

        They were left before the last reward, or have something shut and were left before the last thing was taken.
        """
        paid = max((deed.step for deed in self.transcript.deeds if deed.reward > 0), default=-1)
        taken = max((deed.step for deed in self.held.values()), default=-1)
        routes, places = self.map.routes(), self.map.places
        barred = [name for name in routes if places[name].left < taken and self._is_barred(places[name])]
        return [(name, routes[name][1]) for name in barred or [name for name in routes if places[name].left < paid]]

    def _offered(self) -> Iterable[Command]:
        return self.map.here.commands

    def _treatments(self, thing: Words) -> set[str]:
        """The forms in which a held thing has been acted on."""
        deeds = self.transcript.done_to[thing]
        return {deed.form for deed in deeds if deed.names[0] == thing and deed.step not in self._cancelled}

    def _common_name(self, thing: Words) -> Words:
        """The mission may ask for any "mug", where the commands have "mug 2"."""
        return thing[:-1] if len(thing) > 1 and thing[-1].isdigit() and not self.notes.asking(thing) else thing

    def _is_fixed(self, thing: Words) -> bool:
        return False

    def _is_barred(self, place: Place) -> bool:
        """Whether it has a door or a container that shows nothing, and that just one command names."""
        uses = Counter(one.names[0].words for one in place.commands if one.names)
        kinds, contents = place.scenery.kinds, place.scenery.contents
        return any(
            uses[name] == 1 and name not in contents for name, kind in kinds.items() if kind in (DOOR, CONTAINER)
        )

    def update(self, transition: Transition) -> Effect:
        command, after, origin = self.parse(transition.action), transition.percept, self.map.here
        needs, earlier = self._needs(command, origin), self._last_changes(command, origin)
        relisted = set(after.actions) != set(self.transcript.percept.actions)
        if not transition.done:
            self.whereabouts.follow(after)
        moved = self.whereabouts.place != origin.name
        reply = self.whereabouts.reply(after.text)
        view = frozenset(sentences(after.text)).difference(reply) or frozenset(origin.sentences)
        changed = relisted or moved or view != set(origin.sentences)
        deed, brief_role = self._deed(command, transition.reward, origin.name, effective=changed)
        self.tries[self._scope(command, origin), command.text].append(deed)
        self.transcript.record(deed, after)
        if changed and len(deed.names) == 2 and (deed.names[0] in self.held) != (deed.names[1] in self.held):
            self.uses.append((deed, 1 + (deed.names[1] in self.held)))
        if transition.done:
            return Effect(needs | self._on_asked_things() if transition.success else needs)
        before, news = self.offer.commands, {word for name in deed.names for word in name}
        self._list(after)
        if moved:
            self.map.arrive(self.whereabouts.place or "", command.text, after.actions, deed.step)
            self._errands.pop(origin.name, None)
            self._described.pop(origin.name, None)
            news.update(*self.map.ways_to(self.map.here))
        else:
            origin.exits.pop(command.text, None)
        if told := [] if changed else self._news_in(after.text, reply):
            self.transcript.note(command.text, Reply(told, deed.step, deed.form, brief_role, deed.names))
            news.update(*(line.words for line in told))
        state = self.map.here.name, frozenset(after.actions), view
        returned = changed and not moved and state in self._states
        undoes = max(earlier, default=None) if returned else None
        self._states.add(state)
        self._cancelled.update([deed.step, *sorted(earlier)[-1:]] * returned)
        gained = self._hold(command, deed, before, moved=moved)
        if undoes is None and not gained and deed.names and self.held.get(deed.names[0]) is deed:
            # The thing is back in hand, so letting it go was needless.
            undoes = next(iter(earlier), None)
            self._cancelled.update(() if undoes is None else [undoes])
        things = self._look(deed.step, reply, news)
        new_place = self.map.here.found == deed.step
        if changed and not moved:
            self._errands.clear()
        if gained or transition.reward > 0 or (things and not moved):
            # To be back in an earlier state is no progress, even if it refunds a penalty.
            if undoes is None and not returned and (transition.reward or not gained):
                self.progress = deed.step
            self._described.clear()
            self._errands.clear()
        forms = {one.form for one in self.offer.commands} - self.unlocked.keys()
        self.unlocked |= {form: list(map(" ".join, self.held)) for form in sorted(forms)}
        return Effect(
            needs,
            False,
            undoes,
            new_place,
            bool(things) and not moved,
            frozenset(() if moved else forms),
        )

    def graph(self) -> GraphView:
        return self.map.view(self.held)

    def _in_vain(self, deed: Deed) -> bool:
        """Steps are valued apart here, so no later return would tell against repeating a penalty."""
        return deed.reward <= 0

    def _open(self) -> None:
        self._look(-1, (), set())

    def _describe(self, command: Command, place: Place) -> Candidate:
        known = self._described[place.name]
        if command not in known:
            names = [self._thing(slot, name, place) for slot, name in enumerate(command.names, 1)]
            tries = self.tries.get((self._scope(command, place), command.text), ())
            option = self._candidate(command, names, tries)
            if command.form in self._geography.paid and not option.repeats and not any(one.effective for one in tries):
                # Its tries may have come too early, and there has been progress since.
                option = structs.replace(self._candidate(command, names, ()), repeats=1) if tries else option
            if self._would_undo(command):
                option = structs.replace(option, role=f"{option.role} back", repeats=option.repeats + 1)
            option = structs.replace(option, role=option.role + self._stage(command))
            ending = " ".join(self._common_name(command.names[-1].words)) if command.names else ""
            keys = Feature("form", 0, option.role), Feature("ending", 0, command.form, ending)
            features = option.description.features | dict.fromkeys(keys, 1.0) | self._setting(place)
            option = structs.replace(option, description=Description(features, keys))
            if (beyond := place.exits.get(command.text)) is not None:
                features[Feature("exit", 0, "", "a known place")] = features[Feature("exit", 0, "", beyond)] = 1
                features |= relations.in_mission(self.notes, 0, words(beyond) or (beyond,))
                option = structs.replace(option, role=f"{option.role} again")
            if len(command.names) == 2 and command.names[0].words in self._portable:
                features |= self._meaning(command.form, *(" ".join(name.words) for name in command.names))
            known[command] = option
        return known[command]

    def _whole(self, command: Command) -> Features:
        names = tuple(Name(name.text, self._common_name(name.words)) for name in command.names)
        return super()._whole(structs.replace(command, names=names))

    def _stage(self, command: Command) -> str:
        """What else sets an option's kind."""
        return ""

    def _setting(self, place: Place) -> Features:
        return {Feature("place", 0, "", place.name): 1}

    def _would_undo(self, command: Command) -> bool:
        """Whether it takes back a thing that was let go at no cost."""
        thing = command.names[0].words if command.names else ()
        took = self._took(thing) if thing not in self.held else []
        if not took or self.parse(took[0].action).verb != command.verb:
            return False
        return next(deed for deed in reversed(self.transcript.done_to[thing]) if deed.effective).reward >= 0

    def _meaning(self, form: str, thing: str, target: str) -> Features:
        """By the encoder: like things go to like places. A thing is no precedent for itself."""
        likeness, precedents = self._readers.likeness, self._geography.uses.get(form, {})
        if not precedents:
            return {}
        nearest = {
            to: max((likeness(thing, one) for one in ones if one != thing), default=0)
            for to, ones in precedents.items()
        }
        own = nearest.get(target, 0)
        return {
            Feature("meaning", 0, "‹2›"): likeness(thing, target),
            Feature("meaning", 0, "what went there, less the best elsewhere"): own - max(nearest.values()),
        }

    def _thing(self, slot: int, name: Name, place: Place) -> tuple[Features, str]:
        thing = name.words
        place = self.map.here if thing in self.held else place
        known = self._named[thing]
        if (place.name, slot) not in known:
            features = self._identity(slot, name, self._common_name(thing)) | self._in_view(slot, thing, place)
            for note in self.notes.naming(thing):
                if not relations.echoes(note.reply, thing):
                    features |= relations.on_line(self.notes, slot, thing, note, find(thing, note.line.words))
                    features |= relations.about(slot, "in a reply", note.line, thing)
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
            role = relations.brief(relations.origin(self.notes, self._common_name(thing)))
            alike = slot == 1 and role == relations.OTHER and kinds["named like another"]
            known[place.name, slot] = features, "‹named like another›" if alike else role
        return known[place.name, slot]

    def _in_view(self, slot: int, thing: Words, place: Place) -> Features:
        features: Features = {}
        for line in place.lines:
            if thing[-1] in line.words and (at := find(thing, line.words)) >= 0:
                around = line.words[max(at - WINDOW, 0) : at + len(thing) + WINDOW]
                features |= {Feature("line", slot, "in view", word): 1 for word in around if word not in thing}
                features[Feature("near", slot, "in view just before", " ".join(line.words[:at][-1:]))] = 1
        return features

    def _left_undone(self, place: Place, commands: Iterable[Command]) -> Iterator[Command]:
        for command in commands:
            # A thing that can be carried may have left, and a door may have been handled from its other side.
            things = [
                n.words
                for n in command.names
                if n.words in self._portable or (len(n.words) > 1 and place.scenery.kinds.get(n.words) == DOOR)
            ]
            deeds = (deed for thing in things for deed in self.transcript.done_to.get(thing, ()))
            stale = any(deed.step > place.left and deed.effective for deed in deeds)
            if command.text not in place.exits and not stale and self.held.keys().isdisjoint(things):
                yield command

    def _expected(self, place: Place) -> Iterator[Command]:
        """What was listed there, and what may be listed now that the agent holds more."""
        yield from self._left_undone(place, place.commands)
        present = {name.words: name.text for command in place.commands for name in command.names}
        present |= {name: " ".join(name) for name in place.scenery.kinds if name not in present}
        for held, deed in self.held.items():
            text = self._portable[held].text
            for other, spelt in present.items():
                for form, seconds in self._geography.uses.items() if other not in self._portable else ():
                    if " ".join(other) in seconds:
                        command = self.parse(form.replace("‹1›", text).replace("‹2›", spelt))
                        if command in place.commands or (
                            deed.step > place.left and not self.tries.get(("", command.text))
                        ):
                            yield command
                if _alike(held, other) and deed.step > place.left and other not in self._portable:
                    for form in self._geography.fittings:
                        yield self.parse(form.replace("‹1›", spelt).replace("‹2›", text))

    def _needs(self, command: Command, place: Place) -> frozenset[int]:
        """The steps that listed a command, put its things in hand or in their state, and told of them."""
        needs = {
            self._listed_at.get((self._scope(command, place), command.text), -1),
            *self._last_changes(command, place),
        }
        for name in (name.words for name in command.names):
            needs.update(note.reply.step for note in self.notes.naming(name) if not relations.echoes(note.reply, name))
            needs.update([self.held[name].step] if name in self.held else ())
        required = self._geography.prerequisites.get(command.form, ())
        needs.update(deed.step for thing, deed in self.held.items() if " ".join(thing) in required)
        return frozenset(needs - self._cancelled - {-1})

    def _on_asked_things(self) -> set[int]:
        """A win may rest on anything that was done to what the mission names, though no command showed it."""
        deeds = [deed for deed in self.transcript.deeds[:-1] if deed.step not in self._cancelled]
        firsts = {deed.action: deed for deed in reversed(deeds) if len(deed.names) + deed.effective > 1}
        movable = (deed for deed in firsts.values() if not self._is_fixed(deed.names[0]))
        return {deed.step for deed in movable if self.notes.asking(self._common_name(deed.names[0]))}

    def _news_in(self, text: str, reply: Sequence[str]) -> list[Line]:
        """The lines of a reply that say more than the view. They are read in its layout, for their headings."""
        if self._sentences.issuperset(reply):
            return []
        shown = {"", *(word for line in self.map.here.lines for word in line.words)}
        answered = (line for line in lines(text) if any(line.text in sentence for sentence in reply))
        return [line for line in answered if not shown.issuperset((line.path, *line.words))]

    def _last_changes(self, command: Command, place: Place) -> list[int]:
        """For each of a command's names, the last step that changed it for good. To share a tool is no change."""
        changes = (
            [d.step for d in self._done_to(name.words, place) if d.effective and (not at or d.names[0] == name.words)]
            for at, name in enumerate(command.names)
        )
        return [kept[-1] for steps in changes if (kept := [step for step in steps if step not in self._cancelled])]

    def _hold(self, command: Command, deed: Deed, before: Iterable[Command], *, moved: bool) -> bool:
        """A thing is held from when acting on it swaps that command for new uses. True if it is the first time."""
        listed = {name.words for one in self.offer.commands for name in one.names}
        verbs = {(one.verb, one.names[0].words) for one in self.offer.commands if one.names}
        for thing, taking in list(self.held.items()):
            if (thing not in listed and thing in deed.names) or (self.parse(taking.action).verb, thing) in verbs:
                del self.held[thing]
                self._errands.clear()
        if moved or not command.names or (command.verb, thing := deed.names[0]) in verbs or thing in self.held:
            return False
        uses = [one for one in set(self.offer.commands).difference(before) if one.names[:1] == command.names[:1]]
        fixed = self.map.here.scenery.kinds.get(thing) in (DOOR, CONTAINER, WAY) and len(uses) < 2
        if (
            not uses
            or fixed
            or self._is_fixed(thing)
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
        self._stems.update(thing[:-1] for thing in things if len(thing) > 1 and not thing[-1].isdigit())
        news.update(thing[0] for thing in things)
        for thing in [thing for thing in self._named if thing[0] in news]:
            del self._named[thing]
        for known in self._described.values():
            for command in [one for one in known if not one.names or any(n.words[0] in news for n in one.names)]:
                del known[command]
        return things

    def _fresh_since(self, command: Command) -> int:
        deeds = (deed for name in command.names for deed in self.transcript.done_to.get(name.words, ()))
        return max(
            [
                self.progress,
                *(
                    deed.step
                    for deed in deeds
                    if deed.effective and deed.action != command.text and deed.step not in self._cancelled
                ),
            ]
        )

    def _done_to(self, thing: Words, place: Place) -> list[Deed]:
        """A name means the same thing everywhere if the thing can be carried, and otherwise only within a place."""
        deeds = self.transcript.done_to.get(thing, [])
        return deeds if thing in self._portable else [deed for deed in deeds if deed.place == place.name]

    def _scope(self, command: Command, place: Place) -> str:
        return "" if command.names and command.names[0].words in self.held else place.name

    def _names_of(self, action: str) -> list[Words]:
        return [name.words for name in self.parse(action).names]

    def _known_as(self, command: Command, slot: int) -> Words:
        return self._common_name(command.names[slot - 1].words)


def _alike(one: Words, other: Words) -> bool:
    """As "brass key" and "brass door" are."""
    return len(one) > 1 and one[:-1] == other[:-1] and one != other

"""A world of commands in which the text names places. Options include what could be done in the other places."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from msgspec import structs

from aec.core.records import GraphView, Percept, Transition
from aec.world import relations
from aec.world.commands import CommandWorld
from aec.world.features import Candidate, Description, Effect, Feature, Features, Situation
from aec.world.meaning import Meaning, Pair
from aec.world.notes import Reply
from aec.world.places import remote
from aec.world.places.contents import ContentsReader
from aec.world.places.dependencies import Dependencies
from aec.world.places.graph import Place, PlaceGraph
from aec.world.places.headings import Location
from aec.world.places.inventory import Inventory
from aec.world.places.knowledge import PlaceKnowledge
from aec.world.places.names import common_name, is_asked_for
from aec.world.relations import PastAction
from aec.world.text.commands import Command, Name
from aec.world.text.lines import Line, lines, sentences
from aec.world.text.tokens import Words, find, words

WINDOW = 8
"""How many words on each side of a name in view describe it."""
PATIENCE = 8
"""After so many steps with no news, a search has stalled."""
NAMED_ALIKE = "‹named like another›"
_UNTOLD = relations.OTHER, NAMED_ALIKE


@dataclass
class Readers:
    contents: ContentsReader
    meaning: Meaning


class PlaceWorld(CommandWorld):
    """`fixed` are the names that are known never to be carried."""

    def __init__(
        self,
        opening: Percept,
        location: Location,
        readers: Readers,
        knowledge: PlaceKnowledge,
        fixed: set[Words] | None = None,
    ) -> None:
        self.location, self._readers, self.knowledge, self._fixed = location, readers, knowledge, fixed or set()
        self.map = PlaceGraph(location.place or "", knowledge.ways_back())
        self._known: set[Words] = set()
        self._stems: Counter[Words] = Counter()
        self._described: defaultdict[str, dict[Command, Candidate]] = defaultdict(dict)
        self._named: defaultdict[str, dict[tuple[Words, int], tuple[Description, str]]] = defaultdict(dict)
        self._remote: dict[str, list[Command]] = {}
        self._meanings: dict[tuple[str, str], dict[str, Features]] = {}
        self._sentences: set[str] = set()
        self.futile: Container[str] = ()
        """The forms that the learner has found never to help, which are not worth describing."""
        self._last_news = 0
        self._ending: Transition | None = None
        super().__init__(opening)
        self.unlocked: dict[str, list[str]] = {command.form: [] for command in self.offer.commands}
        """For each form that has come to be listed, what was in hand then."""

    def augment(self) -> Situation:
        here = self.map.here
        # A search that has stalled may need what never helped before.
        futile = self.futile if len(self.transcript.history) - self._last_news <= PATIENCE else ()
        listed = [one for one in self._offered() if one.form not in futile] or self._offered()
        options = [self._describe(command, here) for command in listed]
        # Nothing in the context depends on where the agent is, or it would walk to and fro between two options.
        context = {Feature("did", 0, reply.role): 1.0 for reply in self.notes.replies.values()}
        for thing in self.inventory.held:
            role = relations.shortened(relations.origin(self.notes, common_name(self.notes, thing)))
            context |= {Feature("holding", 0, role, form): 1 for form in ("", *self.dependencies.treatments(thing))}
        for name, (distance, first) in self.map.routes().items():
            place = self.map.places[name]
            if name not in self._remote:
                self._remote[name] = list(dict.fromkeys(self._expected(place)))
            for command in (one for one in self._remote[name] if one.form not in futile):
                option = self._describe(command, place)
                intent = f"go to {name} and {command.text}"
                options.append(structs.replace(option, action=first, intent=intent, distance=distance))
        percept, abstraction = self.transcript.percept, f"{self.abstraction()}, in {here.name}"
        return Situation(
            percept, abstraction, options=options, context=self.transcript.asks.extended(context), has_places=True
        )

    def describe(self, command: Command, shown: Container[str]) -> Candidate:
        return self._describe(command, self.map.here)

    def update(self, transition: Transition) -> Effect:
        command, after, origin = self.parse(transition.action), transition.percept, self.map.here
        needs, earlier = self._needs(command, origin), self.dependencies.last_changes(command, origin)
        relisted = set(after.actions) != set(self.transcript.percept.actions)
        if not transition.done:
            self.location.follow(transition)
        moved = self.location.place != origin.name
        reply = self.location.reply(after.text)
        view = frozenset(sentences(after.text)).difference(reply) or frozenset(origin.sentences)
        changed = relisted or moved or view != set(origin.sentences)
        past, short_role = self._past_action(command, transition.reward, origin.name, effective=changed)
        self.tries[self._scope(command, origin), command.text].append(past)
        self.transcript.record(past, after)
        self.inventory.note_use(past)
        if transition.done:
            self._ending = transition
            return Effect(needs | self.dependencies.needs_of_a_win() if transition.success else needs)
        before = self.offer.commands
        # Any other name means something else in another place.
        news = {word for name in past.names for word in name if name in self.inventory.portable or name in self._fixed}
        self._renew({word for name in past.names for word in name}, [origin.name])
        self._list(after)
        if moved:
            self.map.arrive(self.location.place or "", command.text, after.actions, past.step)
            self._remote.pop(origin.name, None)
            self._described.pop(origin.name, None)
            news.update(*self.map.ways_to(self.map.here))
        else:
            origin.exits.pop(command.text, None)
        if told := [] if changed else self._news_in(after.text, reply):
            self.transcript.note(command.text, Reply(told, past.step, past.form, short_role, past.names))
            news.update(*(line.words for line in told))
        recurred = self.dependencies.has_recurred((self.map.here.name, frozenset(after.actions), view))
        returned, held = recurred and changed and not moved, self.inventory.held.copy()
        self.inventory.release(past, self.offer.commands)
        gained = not moved and self.inventory.take(past, before, self.offer.commands, origin)
        undoes = self._undone(past, earlier, returned=returned, gained=gained)
        news.update(thing[0] for thing in held.keys() ^ self.inventory.held.keys())
        things = self._look(past.step, reply, news)
        if gained or transition.reward > 0 or (things and not moved):
            # To be back in an earlier state is no progress, even if it refunds a penalty.
            if undoes is None and not returned and (transition.reward or not gained):
                self.progress = past.step
            self._last_news = past.step
            tried = {text for _, text in self.tries}
            for known in self._described.values():
                for stale in [one for one in known if one.text in tried]:
                    del known[stale]
            self._remote.clear()
        elif (changed and not moved) or held != self.inventory.held:
            self._remote.clear()
        forms = {one.form for one in self.offer.commands} - self.unlocked.keys()
        self.unlocked |= {form: list(map(" ".join, self.inventory.held)) for form in sorted(forms)}
        new_place = self.map.here.found == past.step
        self._last_news = past.step if new_place else self._last_news
        return Effect(needs, False, undoes, new_place, bool(things) and not moved, frozenset(() if moved else forms))

    def graph(self) -> GraphView:
        if ending := self._ending:  # Only a viewer needs to know what the last step changed.
            self._ending = None
            self.update(structs.replace(ending, terminated=False, truncated=False))
        return self.map.view(self.inventory.held)

    def _open(self) -> None:
        opening = self.transcript.percept
        self.inventory = Inventory(self.transcript, self.parse, self._fixed)
        state = self.map.here.name, frozenset(opening.actions), frozenset(sentences(opening.text))
        self.dependencies = Dependencies(self.transcript, self.inventory, state)
        self._look(-1, (), set())

    def _offered(self) -> Iterable[Command]:
        return self.map.here.commands

    def _expected(self, place: Place) -> Iterable[Command]:
        return chain(remote.still_listed(self, place, place.commands), remote.with_things_in_hand(self, place))

    def _needs(self, command: Command, place: Place) -> frozenset[int]:
        required = self.knowledge.prerequisites.get(command.form, ())
        return self.dependencies.needs(command, self._scope(command, place), place, required)

    def _undone(self, past: PastAction, earlier: Sequence[int], *, returned: bool, gained: bool) -> int | None:
        """The step that this one undid, by returning to an earlier state or by taking back what was let go."""
        retaken = not gained and bool(past.names) and self.inventory.held.get(past.names[0]) is past
        undone = sorted(earlier)[-1:] if returned else earlier[:1] if retaken else []
        self.dependencies.cancelled.update(undone, [past.step] * returned)
        return undone[0] if undone else None

    def _was_unrewarded(self, past: PastAction) -> bool:
        """Steps are valued apart here, so no later return would tell against repeating a penalty."""
        return past.reward <= 0

    def _describe(self, command: Command, place: Place) -> Candidate:
        known = self._described[place.name]
        if command not in known:
            names = [self._thing(slot, name, place) for slot, name in enumerate(command.names, 1)]
            tries = self.tries.get((self._scope(command, place), command.text), ())
            option = self._candidate(command, names, tries)
            if command.form in self.knowledge.paid and not option.repeats and not any(one.effective for one in tries):
                # Its tries may have come too early, and there has been progress since.
                option = structs.replace(self._candidate(command, names, ()), repeats=1) if tries else option
            if self.inventory.takes_back(command):
                option = structs.replace(option, role=f"{option.role} back", repeats=option.repeats + 1)
            penalised = " after a penalty" * any(one.reward < 0 and one.effective for one in tries)
            role = option.role + penalised + self._stage(command)
            ending = " ".join(common_name(self.notes, command.names[-1].words)) if command.names else ""
            keys = Feature("form", 0, role), Feature("ending", 0, command.form, ending)
            features = dict.fromkeys(keys, 1.0) | self._setting(place)
            if (beyond := place.exits.get(command.text)) is not None:
                features[Feature("exit", 0, "", "a known place")] = features[Feature("exit", 0, "", beyond)] = 1
                features |= relations.in_mission(self.notes, 0, words(beyond) or (beyond,))
                role += " again"
            # Where a text tells of a thing, a likeness would only blur what it says.
            if len(names) == 2 and command.names[0].words in self.inventory.portable and names[0][1] in _UNTOLD:
                features |= self._meaning(command.form, *(" ".join(name.words) for name in command.names))
            known[command] = structs.replace(
                option, role=role, description=Description(features, keys, [option.description])
            )
        return known[command]

    def _whole(self, verb: str, names: tuple[Words, ...]) -> tuple[tuple[Description, ...], str]:
        return super()._whole(verb, tuple([common_name(self.notes, name) for name in names]))

    def _stage(self, command: Command) -> str:
        """What else sets an option's kind."""
        return ""

    def _setting(self, place: Place) -> Features:
        return {Feature("place", 0, "", place.name): 1}

    def _meaning(self, form: str, thing: str, target: str) -> Features:
        found = self._meanings.get((form, thing), {})
        if target not in found and (known := self.knowledge.uses.get(form)):
            listed = (" ".join(one.names[1].words) for one in self.offer.commands if one.form == form)
            targets = dict.fromkeys([*known, *found, target, *listed])
            # Common sense has a choice to make only where there are several places, and the mission names nothing.
            ask = len(known) > 1 and not any(is_asked_for(self.notes, name) for name in self._known)
            pairs = [Pair(thing, to, known.get(to, ())) for to in targets]
            found = dict(zip(targets, self._readers.meaning.compare(pairs, form=form * ask), strict=True))
            self._meanings[form, thing] = found
        return found.get(target, {})

    def _thing(self, slot: int, name: Name, place: Place) -> tuple[Description, str]:
        thing = name.words
        place = self.map.here if thing in self.inventory.held else place
        known = self._named[place.name]
        if (thing, slot) not in known:
            seen = [_in_view(slot, thing, line) for line in place.lines if thing[-1] in line.words]
            parts = [self._identity(slot, name, common_name(self.notes, thing)), *seen]
            features: Features = {}
            for note in self.notes.naming(thing):
                if not relations.was_asked(note.reply, thing):
                    features |= relations.on_line(self.notes, slot, thing, note, find(thing, note.line.words))
                    features |= relations.about(slot, "in a reply", note.line, thing)
            features |= relations.earlier_uses(slot, self._done_to(thing, place), thing)
            exit = place.contents.exits.get(thing)
            kinds = {
                "held": thing in self.inventory.held,
                place.contents.kinds.get(thing, "unread"): True,
                "named like another": self._stems[thing[:-1]] > 1,
                "a way to a known place": any(
                    one.words == thing for move in place.exits for one in self.parse(move).names
                )
                or bool(exit and exit.beyond in map(words, self.map.places)),
            }
            features |= {Feature("kind", slot, "", kind): 1 for kind, holds in kinds.items() if holds}
            role = relations.shortened(relations.origin(self.notes, common_name(self.notes, thing)))
            alike = slot == 1 and role == relations.OTHER and kinds["named like another"]
            known[thing, slot] = Description(features, (), parts), NAMED_ALIKE if alike else role
        return known[thing, slot]

    def _news_in(self, text: str, reply: Sequence[str]) -> list[Line]:
        """The lines of a reply that say more than the view. They are read in its layout, for their headings."""
        if self._sentences.issuperset(reply):
            return []
        shown = {"", *(word for line in self.map.here.lines for word in line.words)}
        answered = (line for line in lines(text) if any(line.text in sentence for sentence in reply))
        return [line for line in answered if not shown.issuperset((line.path, *line.words))]

    def _look(self, step: int, reply: Iterable[str], news: set[str]) -> list[Words]:
        """Record the place as it now is, and return the things that are new to the episode."""
        here, shown = self.map.here, sentences(self.transcript.percept.text)
        self._sentences.update(shown)
        view = [sentence for sentence in shown if sentence not in reply] or here.sentences
        here.commands = self.offer.commands
        for command in here.commands:
            self.dependencies.listed_at.setdefault((self._scope(command, here), command.text), step)
        things = list(dict.fromkeys(n.words for c in here.commands for n in c.names if n.words not in self._known))
        self._known.update(things)
        if view != here.sentences:
            changes = set[str]().union(*map(words, set(view).symmetric_difference(here.sentences)))
            self._renew(changes, [here.name])
            news.update(changes.intersection(thing[0] for thing in self.inventory.held))
            here.sentences, here.lines = view, [line for sentence in view for line in lines(sentence)]
            here.contents = self._readers.contents.read(self.location.scene(view), self._known)
        here.exits = {exit: to for exit, to in here.exits.items() if exit in self._actions}
        self._stems.update(thing[:-1] for thing in things if len(thing) > 1 and not thing[-1].isdigit())
        news.update(thing[0] for thing in things)
        self._renew(news, [*self._described, *self._named])
        return things

    def _renew(self, news: Collection[str], places: Iterable[str]) -> None:
        """In these places, what has a name that begins with one of these words is to be described again."""
        for place in set(places):
            named, described = self._named[place], self._described[place]
            for key in [key for key in named if key[0][0] in news]:
                del named[key]
            for command in [one for one in described if not one.names or any(n.words[0] in news for n in one.names)]:
                del described[command]

    def _fresh_since(self, command: Command) -> int:
        return max(self.progress, self.dependencies.last_other_change(command))

    def _done_to(self, thing: Words, place: Place) -> list[PastAction]:
        return self.inventory.done_to(thing, place)

    def _scope(self, command: Command, place: Place) -> str:
        return "" if self.inventory.holds_first_name(command) else place.name

    def _known_as(self, command: Command, slot: int) -> Words:
        return common_name(self.notes, command.names[slot - 1].words)


@lru_cache(16384)
def _in_view(slot: int, thing: Words, line: Line) -> Description:
    if (at := find(thing, line.words)) < 0:
        return Description({})
    around = line.words[max(at - WINDOW, 0) : at + len(thing) + WINDOW]
    features: Features = {Feature("line", slot, "in view", word): 1 for word in around if word not in thing}
    return Description(features | {Feature("near", slot, "in view just before", " ".join(line.words[:at][-1:])): 1})

"""A world whose places are all one move away, since commands name them."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from aec.core.records import GraphView, Percept, Transition
from aec.world.features import Candidate, Description, Effect, Feature, Features
from aec.world.places import remote
from aec.world.places.destinations import Destinations
from aec.world.places.graph import Place
from aec.world.places.knowledge import PlaceKnowledge
from aec.world.places.names import is_asked_for
from aec.world.places.world import PlaceWorld, Readers
from aec.world.relations import PastAction
from aec.world.text.commands import Command, Name
from aec.world.text.lines import Line
from aec.world.text.tokens import Words, find

_NOWHERE = Place("", -1)


class DestinationWorld(PlaceWorld):
    """A place is worth a second visit with something else in hand, or if the mission names just that one."""

    location: Destinations

    def __init__(self, opening: Percept, location: Destinations, readers: Readers, knowledge: PlaceKnowledge) -> None:
        self._visited: dict[str, set[str]] = {}
        self._seen_at: dict[str, list[Command]] = {}
        self._leads_to: dict[str, str] = {}
        self._hand = Place("", -1)
        """Stands for wherever the agent is, and is named by what it holds."""
        self._needs_a_hand: set[str] = set()
        """The forms that have not been listed since something was picked up."""
        super().__init__(opening, location, readers, knowledge, location.names)

    def update(self, transition: Transition) -> Effect:
        held, before = len(self.inventory.held), {one.form for one in self.offer.commands}
        known, unlocked = len(self._known), set(self.unlocked)
        effect = super().update(transition)
        here = self.map.here
        if len(self.inventory.held) > held or not self.inventory.held:
            self._needs_a_hand = before if self.inventory.held else set()
        self._needs_a_hand -= {one.form for one in self.offer.commands}
        # What there is to take is remembered, though it is not listed while the hand is full.
        kept = [one for one in self._seen_at.get(here.name, ()) if one.form in self._needs_a_hand]
        self._seen_at[here.name] = [*kept, *here.commands]
        if transition.action in self.location.moves:
            # What can be done with the things in hand is listed anew on each arrival.
            uses = (("", one.text) for one in here.commands if self.inventory.holds_first_name(one))
            self.dependencies.listed_at |= dict.fromkeys(uses, len(self.transcript.history) - 1)
        self._note_visit([move.text for move in self.location.here])
        # A place is only worth what it holds.
        forms = frozenset(self.unlocked) - unlocked
        return structs.replace(effect, new_place=False, new_things=len(self._known) > known, new_forms=forms)

    def graph(self) -> GraphView:
        """Each place with the things that its commands named, and the moves that were made."""
        elsewhere = self.inventory.fixed | self.inventory.held.keys()
        things = {
            place: [name.text for one in commands if one.verb for name in one.names if name.words not in elsewhere]
            for place, commands in self._seen_at.items()
        }
        places = {place: tuple(dict.fromkeys(things.get(place, ()))) for place in self.map.places}
        return GraphView(self.map.here.name, places, tuple((a, move, b) for (a, b), move in self.map.taken.items()))

    def _note_visit(self, moves: list[str]) -> None:
        here, held, before = self.map.here, self.inventory.held, self._hand.name
        self._leads_to |= dict.fromkeys(moves, here.name)
        here.exits = {move: place for move, place in self._leads_to.items() if place != here.name}
        done = (f"{' '.join(thing)}: {form}" for thing in held for form in self.dependencies.treatments(thing))
        if (now := ", ".join(sorted(done))) != before:
            self._hand = Place(now, -1)
            self._remote.clear()
            self._described.clear()
        for hand in (before, now):
            self._visited.setdefault(hand, set()).update(moves)

    def _offered(self) -> Iterable[Command]:
        visited = self._visited.get(self._hand.name, ())
        commands = [one for one in self.map.here.commands if one not in self.location.here] or self.map.here.commands
        offered = [one for one in commands if one.text not in visited or self.notes.asking(one.names[-1].words)]
        return offered or commands

    def _expected(self, place: Place) -> Iterator[Command]:
        """What can be done with the things in hand is found by a new visit."""
        listed = self.transcript.percept.actions
        for command in remote.still_listed(self, place, self._seen_at.get(place.name, ())):
            if command.form not in (*self.location.frames, *self._needs_a_hand) and command.text not in listed:
                yield command

    def _describe(self, command: Command, place: Place) -> Candidate:
        fresh = command.text in self.location.moves and command.text not in self._visited.get(self._hand.name, ())
        new = fresh and command not in self._described[self._hand.name]
        option = super()._describe(command, self._hand if fresh else place)
        if new:
            visited = (self.location.moves[move] for move in self._visited.get(self._hand.name, ()))
            if alike := sum(one.names[-1].words[:-1] == command.names[-1].words[:-1] != () for one in visited):
                option.description.own[Feature("tried alike")] = alike
        return option

    def _news_in(self, text: str, reply: Sequence[str]) -> list[Line]:
        """To be told where one is, or what one holds, is no news."""
        present = [*self.inventory.held, *(move.names[-1].words for move in self.location.here)]
        return [line for line in super()._news_in(text, reply) if all(find(one, line.words) < 0 for one in present)]

    def _needs(self, command: Command, place: Place) -> frozenset[int]:
        """No move makes another possible."""
        needs, history, moves = super()._needs(command, place), self.transcript.history, self.location.moves
        return frozenset(at for at in needs if command.text not in moves or history[at].action not in moves)

    def _stage(self, command: Command) -> str:
        """A move means something else with a thing in hand, and again once that thing has been worked on."""
        held = self.inventory.held
        if not held or not (command.form in self.location.frames or self.inventory.holds_first_name(command)):
            return ""
        thing = next(reversed(held))
        worked = [past for past in self.transcript.done_to[thing] if len(past.names) > 1 and not past.effective]
        stage = f", holding {'what the mission names' if is_asked_for(self.notes, thing) else 'something'}"
        return f'{stage}, after "{self.parse(worked[-1].action).verb}"' if worked else stage

    def _setting(self, place: Place) -> Features:
        return {}

    def _thing(self, slot: int, name: Name, place: Place) -> tuple[Description, str]:
        """How a destination looks on a visit is chance, so it is described by its name and its uses."""
        return super()._thing(slot, name, _NOWHERE if name.words in self.inventory.fixed else place)

    def _done_to(self, thing: Words, place: Place) -> list[PastAction]:
        if place is _NOWHERE:
            return [past for past in self.transcript.done_to.get(thing, ()) if len(past.names) > 1]
        return super()._done_to(thing, place)

    def _scope(self, command: Command, place: Place) -> str:
        """What was in vain may work with something else in hand."""
        scope = super()._scope(command, place)
        return scope and f"{scope}, with {self._hand.name}"

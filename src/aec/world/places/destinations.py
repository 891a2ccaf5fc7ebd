"""Places that commands name, as "go to shelf 2" does. The list of commands shows them, whatever the prose."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from aec.core.records import Percept, Transition
from aec.world.features import Candidate, Effect, Feature, Features
from aec.world.places.graph import Place
from aec.world.places.world import Geography, PlaceWorld, Readers
from aec.world.relations import Deed
from aec.world.text.commands import Command, Name, Parser
from aec.world.text.lines import Line, sentences
from aec.world.text.tokens import Words, find

START = "the start"
FEWEST = 5
"""Fewer moves may be directions, which come and go in the same way by chance."""
_NOWHERE = Place("", -1)


class Destinations:
    """The agent is where the move leads that is not listed. `known` has the forms that have been found to be moves.

    A form is one if using it lists its last use again, while something that was picked up comes along.
    """

    def __init__(self, opening: Percept, known: Sequence[str]) -> None:
        self._parse, self._before, self._moved = Parser(opening.actions), opening, False
        self._opening = self._parse.listed(opening.actions, opening.text)
        self._forms = [
            form for form, times in Counter(one.form for one in self._opening if one.verb).items() if times >= FEWEST
        ]
        self.frames = [form for form in self._forms if form in known][:1]
        self.place = START if self.frames else None
        self.moves = {one.text: one for one in self._opening if one.form in self.frames}
        self.names = {move.names[-1].words for move in self.moves.values()}
        self.here: list[Command] = []
        """The moves that lead to this place. Things that stand together each have one."""

    def follow(self, percept: Percept) -> None:
        listed = set(percept.actions)
        for move in map(self._parse, (action for action in percept.actions if action not in self.moves)):
            if move.form in self.frames:
                self.moves[move.text] = move
                self.names.add(move.names[-1].words)
        self.here = [move for text, move in self.moves.items() if text not in listed] or self.here
        place = ", ".join(move.names[-1].text for move in self.here) or START
        self.place, self._moved = place, place != self.place

    def reply(self, text: str) -> tuple[str, ...]:
        return () if self._moved else sentences(text)

    def scene(self, description: Iterable[str]) -> Iterable[str]:
        return ()

    def notice(self, transition: Transition) -> None:
        """Look for a form of move, while none is known."""
        before, self._before, form = self._before, transition.percept, self._parse(transition.action).form
        if form not in self._forms:
            return
        opening, now = [one.text for one in self._opening], transition.percept.actions
        own = {one.text for one in self._opening if one.form == form}
        left = own.difference(before.actions)
        if transition.action in now or not left.issubset(now) or 2 * len(own.difference(now)) > len(own):
            self._forms.remove(form)
        elif left and self._names(before.actions) & self._names(now) - self._names(opening):
            self.frames, self.place = [form], START

    def _names(self, actions: Iterable[str]) -> set[Words]:
        return {name.words for action in actions for name in self._parse(action).names}


class DestinationWorld(PlaceWorld):
    """Every place is one move away. It is worth a second visit only with something else in hand."""

    whereabouts: Destinations

    def __init__(self, opening: Percept, whereabouts: Destinations, readers: Readers, geography: Geography) -> None:
        self._visited: dict[str, set[str]] = {}
        self._seen_at: dict[str, list[Command]] = {}
        self._leads_to: dict[str, str] = {}
        self._hand = Place("", -1)
        """Stands for wherever the agent is, and is named by what it holds."""
        self._needs_a_hand: set[str] = set()
        """The forms that have not been listed since something was picked up."""
        super().__init__(opening, whereabouts, readers, geography)

    def update(self, transition: Transition) -> Effect:
        hand, held, forms = self._hand.name, len(self.held), {one.form for one in self.offer.commands}
        known, unlocked = len(self._known), set(self.unlocked)
        effect = super().update(transition)
        here = self.map.here
        self._needs_a_hand = forms if len(self.held) > held else self._needs_a_hand if self.held else set()
        self._needs_a_hand -= {one.form for one in self.offer.commands}
        # What there is to take is remembered, though it is not listed while the hand is full.
        kept = [one for one in self._seen_at.get(here.name, ()) if one.form in self._needs_a_hand]
        self._seen_at[here.name] = [*kept, *here.commands]
        moves = [move.text for move in self.whereabouts.here]
        self._leads_to |= dict.fromkeys(moves, here.name)
        here.exits = {move: place for move, place in self._leads_to.items() if place != here.name}
        if transition.action in self.whereabouts.moves:
            # What can be done with the things in hand is listed anew on each arrival.
            step = len(self.transcript.deeds) - 1
            self._listed_at |= {("", one.text): step for one in here.commands if not self._scope(one, here)}
        done = (f"{' '.join(thing)}: {form}" for thing in self.held for form in self._treatments(thing))
        if (now := ", ".join(sorted(done))) != hand:
            self._hand = Place(now, -1)
            self._errands.clear()
            self._described.clear()
        for each in (hand, now):
            self._visited.setdefault(each, set()).update(moves)
        # A place is only worth what it holds.
        forms = frozenset(self.unlocked) - unlocked
        return structs.replace(effect, new_place=False, new_things=len(self._known) > known, new_forms=forms)

    def revisits(self) -> list[tuple[str, str]]:
        return []

    def _offered(self) -> Iterable[Command]:
        visited = self._visited.get(self._hand.name, ())
        return [one for one in self.map.here.commands if one.text not in visited] or self.map.here.commands

    def _expected(self, place: Place) -> Iterator[Command]:
        """What can be done with the things in hand is found by a new visit."""
        listed = self.transcript.percept.actions
        for command in self._left_undone(place, self._seen_at.get(place.name, ())):
            if command.text not in self.whereabouts.moves and command.text not in listed:
                yield from [command] * (command.form not in self._needs_a_hand)

    def _describe(self, command: Command, place: Place) -> Candidate:
        fresh = command.text in self.whereabouts.moves and command.text not in self._visited.get(self._hand.name, ())
        new = fresh and command not in self._described[self._hand.name]
        option = super()._describe(command, self._hand if fresh else place)
        if new:
            visited = (self.whereabouts.moves[move] for move in self._visited.get(self._hand.name, ()))
            if alike := sum(one.names[-1].words[:-1] == command.names[-1].words[:-1] != () for one in visited):
                option.description.features[Feature("tried alike")] = alike
        return option

    def _news_in(self, text: str, reply: Sequence[str]) -> list[Line]:
        """To be told where one is, or what one holds, is no news."""
        present = [*self.held, *(move.names[-1].words for move in self.whereabouts.here)]
        return [line for line in super()._news_in(text, reply) if all(find(one, line.words) < 0 for one in present)]

    def _needs(self, command: Command, place: Place) -> frozenset[int]:
        """No move makes another possible."""
        needs, deeds, moves = super()._needs(command, place), self.transcript.deeds, self.whereabouts.moves
        return frozenset(at for at in needs if command.text not in moves or deeds[at].action not in moves)

    def _stage(self, command: Command) -> str:
        """A move means something else with a thing in hand, and again once that thing has been worked on."""
        stage = ""
        for thing in (
            list(self.held)[-1:] if command.form in self.whereabouts.frames or self._uses_hand(command) else ()
        ):
            stage = ", with what was asked" if self.notes.asking(self._common_name(thing)) else ", with something"
            worked = [deed for deed in self.transcript.done_to[thing] if len(deed.names) > 1 and not deed.effective]
            stage += f" after {worked[-1].form}" if worked else ""
        return stage

    def _uses_hand(self, command: Command) -> bool:
        return bool(command.names) and command.names[0].words in self.held

    def _setting(self, place: Place) -> Features:
        return {}

    def _thing(self, slot: int, name: Name, place: Place) -> tuple[Features, str]:
        """How a destination looks on a visit is chance, so it is described by its name and its uses."""
        return super()._thing(slot, name, _NOWHERE if self._is_fixed(name.words) else place)

    def _done_to(self, thing: Words, place: Place) -> list[Deed]:
        if place is _NOWHERE:
            return [deed for deed in self.transcript.done_to.get(thing, ()) if len(deed.names) > 1]
        return super()._done_to(thing, place)

    def _scope(self, command: Command, place: Place) -> str:
        """What was in vain may work with something else in hand."""
        scope = super()._scope(command, place)
        return scope and f"{scope}, with {self._hand.name}"

    def _is_fixed(self, thing: Words) -> bool:
        return thing in self.whereabouts.names

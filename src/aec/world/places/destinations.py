"""Places that commands name, as "go to shelf 2" does. The list of commands shows them, whatever the prose."""

from collections import Counter
from collections.abc import Iterable, Sequence

from aec.core.records import Percept, Transition
from aec.world.text.commands import Command, Parser
from aec.world.text.lines import sentences
from aec.world.text.tokens import Words

START = "the start"
FEWEST = 5
"""Fewer moves may be directions, which come and go in the same way by chance."""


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

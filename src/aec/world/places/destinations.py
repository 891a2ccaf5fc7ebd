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
    """The agent is where the move leads that is not listed, or else its last move. `known` are forms of move.

    A form is found to be one if something that was picked up comes along, while the last place is left behind:
    the move to it is listed again, or what could be done with that thing there no longer is.
    """

    def __init__(self, opening: Percept, known: Sequence[str]) -> None:
        self._parse, self._before, self._moved = Parser(opening.actions), set(opening.actions), False
        self._opening = self._parse.listed(opening.actions, opening.text)
        self._forms = [
            form for form, times in Counter(one.form for one in self._opening if one.verb).items() if times >= FEWEST
        ]
        self._last: dict[str, Words] = {}
        self.frames = [form for form in self._forms if form in known][:1]
        self.place = START if self.frames else None
        self.moves = {one.text: one for one in self._opening if one.form in self.frames}
        self.names = {move.names[-1].words for move in self.moves.values()}
        self.here: list[Command] = []
        """The moves that lead to this place. Things that stand together each have one."""

    def follow(self, transition: Transition) -> None:
        if not self.frames:
            self._look_for_moves(transition)
            return
        listed = transition.percept.actions
        for move in map(self._parse, (action for action in listed if action not in self.moves)):
            if move.form in self.frames:
                self.moves[move.text] = move
                self.names.add(move.names[-1].words)
        unlisted = self.moves.keys() - listed or {transition.action}
        self.here = [move for text, move in self.moves.items() if text in unlisted] or self.here
        place = ", ".join(move.names[-1].text for move in self.here) or START
        self.place, self._moved = place, place != self.place

    def reply(self, text: str) -> tuple[str, ...]:
        return () if self._moved else sentences(text)

    def scene(self, description: Iterable[str]) -> Iterable[str]:
        return ()

    def _look_for_moves(self, transition: Transition) -> None:
        before, now, move = self._before, set(transition.percept.actions), self._parse(transition.action)
        self._before = now
        if move.form not in self._forms or now == before:
            return
        own = {one.text for one in self._opening if one.form == move.form}
        last, self._last[move.form] = self._last.get(move.form), move.names[-1].words
        if not own - before <= now or 2 * len(own - now) > len(own):
            self._forms.remove(move.form)
            return
        carried = self._names(before) & self._names(now) - self._names(one.text for one in self._opening)
        if move.text in now:
            gone = (self._names([action]) for action in before - now)
            has_left = last != self._last[move.form] and any(last in names and names & carried for names in gone)
        else:
            has_left = bool(own - before)
        if carried and has_left:
            self.frames, self.place = [move.form], START

    def _names(self, actions: Iterable[str]) -> set[Words]:
        return {name.words for action in actions for name in self._parse(action).names}

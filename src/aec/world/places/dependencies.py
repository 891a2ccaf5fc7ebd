"""Which earlier steps a step rests on, and which steps were undone."""

from collections.abc import Container, Hashable, Sequence

from aec.world import relations
from aec.world.places.graph import Place
from aec.world.places.inventory import Inventory
from aec.world.places.names import is_asked_for
from aec.world.relations import PastAction
from aec.world.text.commands import Command
from aec.world.text.tokens import Words
from aec.world.transcript import Transcript


class Dependencies:
    def __init__(self, transcript: Transcript, inventory: Inventory, start: Hashable) -> None:
        self._transcript, self._inventory, self._states = transcript, inventory, {start}
        self.listed_at: dict[tuple[str, str], int] = {}
        """The step that listed each command, by its scope and its text."""
        self.cancelled: set[int] = set()
        """The steps that were undone, and those that undid them."""

    def needs(self, command: Command, scope: str, place: Place, required: Container[str]) -> frozenset[int]:
        """The steps that listed a command, put its things and the `required` in hand or in order, and told of them."""
        notes, held = self._transcript.notes, self._inventory.held
        needs = {self.listed_at.get((scope, command.text), -1), *self.last_changes(command, place)}
        for name in (name.words for name in command.names):
            needs.update(note.reply.step for note in notes.naming(name) if not relations.was_asked(note.reply, name))
            needs.update([held[name].step] if name in held else ())
        needs.update(past.step for thing, past in held.items() if " ".join(thing) in required)
        return frozenset(needs - self.cancelled - {-1})

    def needs_of_a_win(self) -> set[int]:
        """A win may rest on anything that was done to what the mission names, though no command showed it."""
        history = [past for past in self._transcript.history[:-1] if past.step not in self.cancelled]
        last = self._transcript.history[-1]
        if len(last.names) > 1 and not is_asked_for(self._transcript.notes, last.names[0]):
            # The mission singles out no thing, so the win may rest on all that went the same way.
            return {past.step for past in history if (past.form, past.names[1:]) == (last.form, last.names[1:])}
        firsts = {past.action: past for past in reversed(history) if len(past.names) + past.effective > 1}
        movable = (past for past in firsts.values() if past.names[0] not in self._inventory.fixed)
        return {past.step for past in movable if is_asked_for(self._transcript.notes, past.names[0])}

    def last_changes(self, command: Command, place: Place) -> list[int]:
        """For each of a command's names, the last step that changed it for good. To share a tool is no change."""
        found: list[int] = []
        for at, name in enumerate(name.words for name in command.names):
            history = self._standing(self._inventory.done_to(name, place))
            found += [past.step for past in history if past.effective and (not at or past.names[0] == name)][-1:]
        return found

    def last_other_change(self, command: Command) -> int:
        """The last step that changed one of a command's things by some other command."""
        history = [past for name in command.names for past in self._transcript.done_to.get(name.words, ())]
        return max((d.step for d in self._standing(history) if d.effective and d.action != command.text), default=-1)

    def treatments(self, thing: Words) -> set[str]:
        """The forms in which a thing has been acted on."""
        return {past.form for past in self._standing(self._transcript.done_to[thing]) if past.names[0] == thing}

    def has_recurred(self, state: Hashable) -> bool:
        known = state in self._states
        self._states.add(state)
        return known

    def _standing(self, history: Sequence[PastAction]) -> list[PastAction]:
        return [past for past in history if past.step not in self.cancelled]

"""Which earlier steps a step rests on, and which steps were undone."""

from collections.abc import Container, Hashable, Sequence

from aec.world import relations
from aec.world.places.graph import Place
from aec.world.places.inventory import Inventory
from aec.world.places.names import is_asked_for
from aec.world.relations import Deed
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
            needs.update(note.reply.step for note in notes.naming(name) if not relations.echoes(note.reply, name))
            needs.update([held[name].step] if name in held else ())
        needs.update(deed.step for thing, deed in held.items() if " ".join(thing) in required)
        return frozenset(needs - self.cancelled - {-1})

    def needs_of_a_win(self) -> set[int]:
        """A win may rest on anything that was done to what the mission names, though no command showed it."""
        deeds = [deed for deed in self._transcript.deeds[:-1] if deed.step not in self.cancelled]
        last = self._transcript.deeds[-1]
        if len(last.names) > 1 and not is_asked_for(self._transcript.notes, last.names[0]):
            # The mission singles out no thing, so the win may rest on all that went the same way.
            return {deed.step for deed in deeds if (deed.form, deed.names[1:]) == (last.form, last.names[1:])}
        firsts = {deed.action: deed for deed in reversed(deeds) if len(deed.names) + deed.effective > 1}
        movable = (deed for deed in firsts.values() if deed.names[0] not in self._inventory.fixed)
        return {deed.step for deed in movable if is_asked_for(self._transcript.notes, deed.names[0])}

    def last_changes(self, command: Command, place: Place) -> list[int]:
        """For each of a command's names, the last step that changed it for good. To share a tool is no change."""
        found: list[int] = []
        for at, name in enumerate(name.words for name in command.names):
            deeds = self._standing(self._inventory.done_to(name, place))
            found += [deed.step for deed in deeds if deed.effective and (not at or deed.names[0] == name)][-1:]
        return found

    def last_other_change(self, command: Command) -> int:
        """The last step that changed one of a command's things by some other command."""
        deeds = [deed for name in command.names for deed in self._transcript.done_to.get(name.words, ())]
        return max((d.step for d in self._standing(deeds) if d.effective and d.action != command.text), default=-1)

    def treatments(self, thing: Words) -> set[str]:
        """The forms in which a thing has been acted on."""
        return {deed.form for deed in self._standing(self._transcript.done_to[thing]) if deed.names[0] == thing}

    def has_recurred(self, state: Hashable) -> bool:
        known = state in self._states
        self._states.add(state)
        return known

    def _standing(self, deeds: Sequence[Deed]) -> list[Deed]:
        return [deed for deed in deeds if deed.step not in self.cancelled]

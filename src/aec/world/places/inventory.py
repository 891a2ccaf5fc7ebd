"""What the agent holds, as the lists of commands show it."""

from collections.abc import Iterable, Sequence

from aec.world.places.contents import CONTAINER, DOOR, WAY
from aec.world.places.graph import Place
from aec.world.relations import PastAction
from aec.world.text.commands import Command, Name, Parser
from aec.world.text.tokens import Words
from aec.world.transcript import Transcript


class Inventory:
    """`held` has the step that took each thing, and `portable` all that have ever been held. The `fixed` never are."""

    def __init__(self, transcript: Transcript, parse: Parser, fixed: set[Words]) -> None:
        self._transcript, self._parse, self.fixed = transcript, parse, fixed
        self.held: dict[Words, PastAction] = {}
        self.portable: dict[Words, Name] = {}
        self.uses: list[tuple[PastAction, int]] = []
        """The steps in which a held thing worked on one that is not, each with the held thing's slot."""

    def holds_first_name(self, command: Command) -> bool:
        return bool(command.names) and command.names[0].words in self.held

    def done_to(self, thing: Words, place: Place) -> list[PastAction]:
        """A name means the same thing everywhere if the thing can be carried, and otherwise only within a place."""
        history = self._transcript.done_to.get(thing, [])
        return history if thing in self.portable else [past for past in history if past.place == place.name]

    def note_use(self, past: PastAction) -> None:
        if past.effective and len(past.names) == 2 and (past.names[0] in self.held) != (past.names[1] in self.held):
            self.uses.append((past, 1 + (past.names[1] in self.held)))

    def release(self, past: PastAction, listed: Sequence[Command]) -> None:
        """A thing has been let go if it can be taken again, or if no command names it.

        Where commands name the places, some have no use for a thing, so there only acting on it can lose it.
        """
        names, verbs = {name.words for one in listed for name in one.names}, _verbs(listed)
        for thing, taking in list(self.held.items()):
            gone = thing not in names and (thing in past.names or not self.fixed)
            if gone or (self._parse(taking.action).verb, thing) in verbs:
                del self.held[thing]

    def take(self, past: PastAction, before: Iterable[Command], listed: Sequence[Command], place: Place) -> bool:
        """A thing is held from when acting on it swaps that command for new uses. True if it is the first time."""
        command = self._parse(past.action)
        if (
            not command.names
            or (command.verb, thing := past.names[0]) in _verbs(listed)
            or self.held.keys() & past.names
        ):
            return False
        uses = [one for one in set(listed).difference(before) if one.names[:1] == command.names[:1]]
        fixed = thing in self.fixed or (place.contents.kinds.get(thing) in (DOOR, CONTAINER, WAY) and len(uses) < 2)
        if not uses or fixed or any(self._taking_verb(thing) == use.verb for use in uses):
            return False
        first = thing not in self.portable
        self.held[thing], self.portable[thing] = past, command.names[0]
        return first

    def takes_back(self, command: Command) -> bool:
        """Whether it would take a thing that was let go at no cost."""
        thing = command.names[0].words if command.names else ()
        if thing in self.held or self._taking_verb(thing) != command.verb:
            return False
        return next(past for past in reversed(self._transcript.done_to[thing]) if past.effective).reward >= 0

    def _taking_verb(self, thing: Words) -> str | None:
        history = self._transcript.done_to[thing] if thing in self.portable else ()
        return next((self._parse(one.action).verb for one in history if one.effective and one.names[0] == thing), None)


def _verbs(listed: Iterable[Command]) -> set[tuple[str, Words]]:
    return {(one.verb, one.names[0].words) for one in listed if one.names}

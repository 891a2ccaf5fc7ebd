"""What could be done in the other places."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from aec.world.places.contents import DOOR
from aec.world.places.graph import Place
from aec.world.places.names import alike
from aec.world.text.commands import Command

if TYPE_CHECKING:
    from aec.world.places.world import PlaceWorld


def still_listed(world: "PlaceWorld", place: Place, commands: Iterable[Command]) -> Iterator[Command]:
    """A thing that can be carried may have left, and a door may have been handled from its other side."""
    inventory = world.inventory
    for command in commands:
        things = [
            n.words
            for n in command.names
            if n.words in inventory.portable or (len(n.words) > 1 and place.contents.kinds.get(n.words) == DOOR)
        ]
        history = (past for thing in things for past in world.transcript.done_to.get(thing, ()))
        stale = any(past.step > place.left and past.effective for past in history)
        if command.text not in place.exits and not stale and inventory.held.keys().isdisjoint(things):
            yield command


def with_things_in_hand(world: "PlaceWorld", place: Place) -> Iterator[Command]:
    """What earlier episodes suggest may be listed there, now that the agent holds more."""
    knowledge, inventory = world.knowledge, world.inventory
    present = {name.words: name.text for command in place.commands for name in command.names}
    present |= {name: " ".join(name) for name in place.contents.kinds if name not in present}
    fixtures = {name: spelt for name, spelt in present.items() if name not in inventory.portable}
    for held, past in inventory.held.items():
        text, is_new = inventory.portable[held].text, past.step > place.left
        for other, spelt in fixtures.items():
            for form in (form for form, seconds in knowledge.uses.items() if " ".join(other) in seconds):
                command = world.parse(form.replace("‹1›", text).replace("‹2›", spelt))
                if command in place.commands or (is_new and not world.tries.get(("", command.text))):
                    yield command
            for form in knowledge.key_forms if is_new and alike(held, other) else ():
                yield world.parse(form.replace("‹1›", spelt).replace("‹2›", text))

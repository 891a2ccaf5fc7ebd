"""The World-Graph that a model builds: rooms with their things, and (room, door, room) triplets."""

from typing import Annotated

from msgspec import Meta, Struct

from aec.core.records import GraphView
from aec.language.chat.replies import Phrase


class Door(Struct, frozen=True):
    door: Phrase
    leads_to: Phrase


class RoomUpdate(Struct, frozen=True):
    """What one step adds."""

    current_room: Phrase
    things: Annotated[tuple[Phrase, ...], Meta(extra_json_schema={"maxItems": 16})]
    doors: Annotated[tuple[Door, ...], Meta(extra_json_schema={"maxItems": 6})]

    def __post_init__(self) -> None:
        if not self.current_room.strip():
            raise ValueError("current_room is blank")


class Rooms:
    """Equation 10. The paper asks the model to copy the old graph into the new; merging here means none is lost."""

    def __init__(self) -> None:
        self._here = ""
        self._things: dict[str, set[str]] = {}
        self._triplets: set[tuple[str, str, str]] = set()

    def add(self, update: RoomUpdate) -> None:
        self._here = update.current_room
        self._things.setdefault(self._here, set()).update(update.things)
        self._triplets.update((self._here, door.door, door.leads_to) for door in update.doors)

    def view(self) -> GraphView:
        places = {room: tuple(sorted(things)) for room, things in self._things.items()}
        return GraphView(self._here, places, tuple(sorted(self._triplets)))

    def __str__(self) -> str:
        view = self.view()
        rooms = [f"{room} [{', '.join(things)}]" for room, things in view.places.items()]
        return "\n".join([f"Current room: {view.here}", *rooms, *map(", ".join, view.links)]) if rooms else "(empty)"

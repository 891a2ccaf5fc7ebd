"""The World-Graph of one episode: places, the exits between them, and what each holds."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from aec.core.records import GraphView
from aec.world.prose.words import Command, Words, parse


@dataclass
class Place:
    """A place as it was last seen. `view` has the sentences that describe it, each with the step that brought it."""

    name: str
    found: int
    commands: tuple[Command, ...] = ()
    view: dict[str, int] = field(default_factory=dict)
    exits: dict[str, str] = field(default_factory=dict)
    left: int = -1
    paid: bool = False


class PlaceGraph:
    """`ways_back` has the command that usually undoes a move. Such an exit is assumed until it is taken."""

    def __init__(self, ways_back: Mapping[str, str]) -> None:
        self.here = Place("", -1)
        self.places = {"": self.here}
        self.contents: dict[Words, list[Words]] = {}
        self.round_trips: list[tuple[str, str]] = []
        self.move_forms = {parse(move).form for move in ways_back}
        self._ways_back = ways_back
        self._taken: dict[tuple[str, str], str] = {}

    def name_start(self, name: str) -> None:
        self.here.name = name
        self.places = {name: self.here}

    def arrive(self, name: str, exit: str, actions: tuple[str, ...], step: int) -> None:
        origin, new = self.here, name not in self.places
        self.here = self.places.setdefault(name, Place(name, step))
        self.move_forms.add(parse(exit).form)
        origin.exits[exit], origin.left = name, step
        if (origin.name, name) not in self._taken and (there := self._taken.get((name, origin.name))):
            self.round_trips += [(there, exit), (exit, there)]
        self._taken[origin.name, name] = exit
        if (back := self._ways_back.get(exit)) in actions and (new or origin.name not in self.here.exits.values()):
            self.here.exits.setdefault(back, origin.name)

    def routes(self) -> dict[str, tuple[int, str]]:
        """For each other place that can be reached: how many moves away it is, and the first of them."""
        routes = {self.here.name: (0, "")}
        queue = deque([self.here])
        while queue:
            place = queue.popleft()
            distance, first = routes[place.name]
            for exit, name in place.exits.items():
                if name not in routes:
                    routes[name] = distance + 1, first or exit
                    queue.append(self.places[name])
        del routes[self.here.name]
        return routes

    def view(self) -> GraphView:
        places = {name or "here": self._things(place) for name, place in self.places.items()}
        links = tuple((name, exit, to) for name, place in self.places.items() for exit, to in place.exits.items())
        return GraphView(self.here.name or "here", places, links)

    def _things(self, place: Place) -> tuple[str, ...]:
        names = dict.fromkeys(name for command in place.commands for name in command.names)
        return tuple(
            " ".join(name)
            + (f" (showed {', '.join(map(' '.join, self.contents[name]))})" if name in self.contents else "")
            for name in names
        )

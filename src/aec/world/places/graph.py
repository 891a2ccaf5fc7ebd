"""The World-Graph of one episode: places, the exits between them, and what each holds."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from aec.core.records import GraphView
from aec.world.places.contents import WAY, PlaceContents
from aec.world.text.commands import Command
from aec.world.text.lines import Line
from aec.world.text.tokens import Words, words


@dataclass
class Place:
    """A place as it was last seen. `found` and `left` are steps."""

    name: str
    found: int
    commands: Sequence[Command] = ()
    sentences: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    contents: PlaceContents = field(default_factory=PlaceContents)
    exits: dict[str, str] = field(default_factory=dict)
    """The commands that are known to lead from here, and where to."""
    left: int = -1


class PlaceGraph:
    """`ways_back` has the command that usually undoes a move. Such an exit is assumed until it is taken."""

    def __init__(self, start: str, ways_back: Mapping[str, str]) -> None:
        self.here = Place(start, -1)
        self.places = {start: self.here}
        self.round_trips: list[tuple[str, str]] = []
        self._ways_back = ways_back
        self.taken: dict[tuple[str, str], str] = {}

    def arrive(self, name: str, exit: str, actions: tuple[str, ...], step: int) -> None:
        origin, new = self.here, name not in self.places
        self.here = self.places.setdefault(name, Place(name, step))
        origin.exits[exit], origin.left = name, step
        if (origin.name, name) not in self.taken and (there := self.taken.get((name, origin.name))):
            self.round_trips += [(there, exit), (exit, there)]
        self.taken[origin.name, name] = exit
        if (back := self._ways_back.get(exit)) in actions and (new or origin.name not in self.here.exits.values()):
            self.here.exits.setdefault(back, origin.name)

    def ways_to(self, place: Place) -> list[Words]:
        """The directions in which, from one place or another, the text has said that this one lies."""
        name = words(place.name)
        return [
            way for other in self.places.values() for way, exit in other.contents.exits.items() if exit.beyond == name
        ]

    def routes(self) -> dict[str, tuple[int, str]]:
        """For each other place that can be reached: how many moves away it is, and the first of them."""
        routes = {self.here.name: (0, "")}
        queue = deque([self.here])
        while queue:
            place = queue.popleft()
            distance, first = routes[place.name]
            for exit, name in place.exits.items():
                if name not in routes:
                    routes[name] = distance + 1, first if distance else exit
                    queue.append(self.places[name])
        del routes[self.here.name]
        return routes

    def view(self, held: Collection[Words]) -> GraphView:
        places = {name or "here": _listing(place, held) for name, place in self.places.items()}
        links = tuple((name, exit, to) for name, place in self.places.items() for exit, to in place.exits.items())
        return GraphView(self.here.name or "here", places, links)


def _listing(place: Place, held: Collection[Words]) -> tuple[str, ...]:
    """A place's exits, containers and things, as the model read them, less what the agent carries."""
    contents, spell = place.contents, " ".join
    told = {exit.door for exit in contents.exits.values()}.union(held, *contents.inside.values())
    inside = {name: [spell(one) for one in things if one not in held] for name, things in contents.inside.items()}
    lines = [
        f"{spell(name)} (with {', '.join(inside[name])})" if inside.get(name) else spell(name)
        for name, kind in contents.kinds.items()
        if kind != WAY and name not in told
    ]
    for way, exit in contents.exits.items():
        through, to = f" through {spell(exit.door)}" * bool(exit.door), f" to {spell(exit.beyond)}" * bool(exit.beyond)
        lines.append(f"exit {spell(way)}{through}{to}")
    return tuple(lines)

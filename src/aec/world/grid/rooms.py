"""A map as people read it: rooms, the doors between them, and a drawing."""

from bisect import bisect

from aec.core.records import GraphView
from aec.world.grid.graph import WorldGraph

ARROWS = "^>v<"


def describe(graph: WorldGraph) -> GraphView:
    """Rooms are the rectangles between walls, named in the order in which they were found."""
    size = graph.board.size
    columns = [x for x in range(size) if graph.lines.columns >> x & 1]
    rows = [y for y in range(size) if graph.lines.rows >> y * size & 1]
    names: dict[tuple[int, int], str] = {}
    places: dict[str, list[str]] = {}

    def room(cell: int) -> str:
        key = (bisect(columns, cell % size), bisect(rows, cell // size))
        name = names.setdefault(key, f"room {len(names) + 1}")
        places.setdefault(name, [])
        return name

    room(graph.start[0])  # Named first, so that it is room 1.
    links = []
    for cell, item in graph.items.items():
        if step := 1 if cell % size in columns else size if cell // size in rows else 0:
            near, far = sorted((room(cell - step), room(cell + step)), key=list(places).index)
            links.append((near, str(item.thing), far))
        else:
            places[room(cell)].append(str(item.thing))
    in_doorway = graph.pose[0] in graph.items and graph.lines.cells >> graph.pose[0] & 1
    here = f"the {graph.items[graph.pose[0]].thing}" if in_doorway else room(graph.pose[0])
    return GraphView(here, {name: tuple(things) for name, things in places.items()}, tuple(links), _draw(graph))


def _draw(graph: WorldGraph) -> str:
    """Walls are #, floor in a line of sight is a dot, and a thing is the first letter of its kind."""
    size, all_walls = graph.board.size, graph.all_walls
    cells = [cell for cell, bit in enumerate(reversed(f"{graph.known:b}")) if bit == "1"]
    xs = [cell % size for cell in cells]

    def mark(cell: int) -> str:
        if cell == graph.pose[0]:
            return ARROWS[graph.pose[1]]
        if item := graph.items.get(cell):
            return item.thing.kind[:1].upper()
        return "#" if all_walls >> cell & 1 else "." if graph.free >> cell & 1 else " "

    return "\n".join(
        " ".join(mark(y * size + x) for x in range(min(xs), max(xs) + 1)).rstrip()
        for y in range(cells[0] // size, cells[-1] // size + 1)
    )

"""Views, and the motion that explains the difference between two of them."""

from collections import defaultdict
from collections.abc import Container
from functools import cached_property
from typing import NamedTuple

from aec.language.facts import Scene, Thing

HERE, FRONT = (0, 0), (1, 0)
SIDES = ((1, 0), (0, 1), (-1, 0), (0, -1))
"""The offset of one step towards each side, by quarter turns to the right."""

WALL = Thing("")

MAX_REACH = 30
"""Things further away than this many cells are left out of a view, and so is what the agent stands on."""


class Reach(NamedTuple):
    """How far the text reports things. A view that reaches `behind` is all round, up to `steps` steps away."""

    ahead: int
    aside: int
    behind: int = 0
    steps: int = 0
    walls: bool = True
    """Whether walls are reported. If not, empty space may be a wall, or lie behind one."""

    def covers(self, forward: int, right: int) -> bool:
        return -self.behind <= forward <= self.ahead and abs(right) <= self.aside


class Motion(NamedTuple):
    """A step in the agent's own frame, or else quarter turns to the right."""

    forward: int = 0
    right: int = 0
    turn: int = 0

    def carry(self, forward: int, right: int) -> tuple[int, int]:
        """Where a fixed thing at this offset is after the motion."""
        forward, right = forward - self.forward, right - self.right
        if not self.turn:
            return forward, right
        return ((right, -forward), (-forward, -right), (-right, forward))[self.turn - 1]

    @property
    def way(self) -> tuple[int, int] | None:
        """The offset of the cell that a step leads to."""
        return (self.forward, self.right) if self.forward or self.right else None

    def undo(self) -> "Motion":
        return Motion(-self.forward, -self.right, -self.turn % 4)


STILL = Motion()
MOTIONS = {
    Motion(forward=1): "moves one cell forward",
    Motion(forward=-1): "moves one cell back",
    Motion(right=1): "moves one cell to the right",
    Motion(right=-1): "moves one cell to the left",
    Motion(turn=1): "turns to the right",
    Motion(turn=2): "turns around",
    Motion(turn=3): "turns to the left",
}


class View:
    """A scene, with what its straight lines of sight say, and how far it reaches in each way and in any."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        hits, ahead, aside, behind = _extent(scene)
        if max(ahead, aside, behind) > MAX_REACH or HERE in scene.things or HERE in scene.walls:
            scene = _within_reach(scene)
            hits, ahead, aside, behind = _extent(scene)
        self.things, self.walls, self.held = scene.things, scene.walls, scene.held
        self.hits = hits
        """The distance to the first thing or wall towards each side, or 0 if none is reported."""
        self.ahead, self.aside, self.behind, self.radius = ahead, aside, behind, max(ahead, aside, behind)
        self.maps_walls = any(map(all, scene.walls))
        """Whether it has walls off its lines of sight, and so presumably every wall in view."""

    @cached_property
    def places(self) -> defaultdict[Thing, list[tuple[int, int]]]:
        places = defaultdict[Thing, list[tuple[int, int]]](list)
        for offset, thing in self.marks((), walls=True).items():
            places[thing].append(offset)
        return places

    def clear(self, side: int, reach: Reach) -> int:
        """How many cells towards this side are known to be empty.

        A view all round may have a landmark at any distance, and other things only from nearby.
        """
        if reach.behind and not self.wall(side):
            return int(self.hits[side] != 1)
        if hit := self.hits[side]:
            return hit - 1
        return (reach.ahead, reach.aside, 0, reach.aside)[side] if reach.walls else 0

    def marks(self, moving: Container[Thing], *, walls: bool) -> dict[tuple[int, int], Thing]:
        """What a motion can be told by: the things that keep still, and perhaps the walls."""
        things = self.things
        if moving:
            things = {offset: thing for offset, thing in things.items() if thing not in moving}
        return things | dict.fromkeys(self.walls, WALL) if walls else things

    def wall(self, side: int) -> int:
        """The distance to a wall that is the first thing towards this side, or 0."""
        distance, (forward, right) = self.hits[side], SIDES[side]
        return distance if (forward * distance, right * distance) in self.walls else 0

    @property
    def in_gap(self) -> bool:
        """Between two walls, as in a doorway, the sides say nothing about the room."""
        return (0, 1) in self.walls and (0, -1) in self.walls


class Fit(NamedTuple):
    """How well a motion explains two views. A doubt is a thing that should be in view, but might be hidden."""

    matches: int
    doubts: int
    clashes: int


def fit(before: View, after: View, motion: Motion, reach: Reach, moving: Container[Thing] = ()) -> Fit:
    """Compare two views under a motion. Standing still excuses the cells that an action may have changed."""
    matches = doubts = clashes = walls = 0
    excused = () if motion != STILL else SIDES if reach.behind else (FRONT,)
    mapped = before.maps_walls or after.maps_walls
    old_marks, new_marks = before.marks(moving, walls=mapped), after.marks(moving, walls=mapped)
    for marks, others, other, move in (
        (old_marks, new_marks, after, motion),
        (new_marks, old_marks, before, motion.undo()),
    ):
        for offset, thing in marks.items():
            forward, right = moved = move.carry(*offset)
            found = others.get(moved)
            if moved == HERE:
                clashes += thing is WALL
            elif found is WALL is thing:
                walls += 1
            elif found == thing:
                matches += other is after and (reach.behind > 0 or offset not in excused)
            elif offset in excused:
                continue
            elif found or moved in other.walls:
                clashes += 1
            elif reach.covers(forward, right):
                side = (0 if forward > 0 else 2) if forward else 1 if right > 0 else 3
                if not (forward and right) and abs(forward + right) <= other.clear(side, reach):
                    clashes += 1
                elif not reach.behind:
                    doubts += 1
                elif _is_shown(thing, moved, before, after):
                    alone = len(before.places[thing]) == len(after.places[thing]) == 1
                    clashes, doubts = clashes + alone, doubts + (not alone)
    matches += min(walls, 2)  # A long wall matches under many motions, so it is its gaps that tell them apart.
    sides: tuple[int, ...] = () if mapped else (0, 1, 2, 3) if reach.behind else (0, 1, 3)
    for side in sides:
        new_side = (side - motion.turn) % 4
        stepped = motion.forward * SIDES[side][0] + motion.right * SIDES[side][1]
        old, new = before.wall(side), after.wall(new_side)
        if old and new:
            matches += old - stepped == new
            differs = old - stepped != new
        elif old:
            differs = old - stepped <= after.clear(new_side, reach)
        else:
            differs = bool(new) and new + stepped <= before.clear(side, reach)
        clashes += differs and not (motion.way and not stepped and (before.in_gap or after.in_gap))
    return Fit(matches, doubts, clashes)


def displaced(before: View, after: View, motion: Motion, reach: Reach) -> set[Thing]:
    """The things that, under this motion, have left a cell for one beside it."""
    expected = {motion.carry(*offset): thing for offset, thing in before.things.items()}
    return {
        thing
        for (forward, right), thing in expected.items()
        if after.things.get((forward, right)) != thing and reach.covers(forward, right)
        for (ahead, aside), other in after.things.items()
        if other == thing != expected.get((ahead, aside)) and abs(ahead - forward) <= 1 >= abs(aside - right)
        if (forward, right) != HERE and (not reach.behind or _is_shown(thing, (forward, right), before, after))
    }


def _is_shown(thing: Thing, offset: tuple[int, int], before: View, after: View) -> bool:
    """Whether such things are reported from as far as this. A view all round may reach further for some than others."""
    spans = [(abs(forward), abs(right)) for forward, right in (offset, *before.places[thing], *after.places[thing])]
    return all(any(norm(span) >= norm(spans[0]) for span in spans[1:]) for norm in (max, sum))


def _extent(scene: Scene) -> tuple[list[int], int, int, int]:
    """The distance to the first thing or wall towards each side, and to the furthest ahead, aside and behind."""
    hits, ahead, aside, behind = [0, 0, 0, 0], 0, 0, 0
    # Every step runs this loop, in which calls to `max` would cost more than all the rest.
    for forward, right in (*scene.things, *scene.walls):
        across = abs(right)
        if forward > ahead:
            ahead = forward
        elif -forward > behind:
            behind = -forward
        if across > aside:
            aside = across
        if not right:
            side, distance = (0, forward) if forward > 0 else (2, -forward)
        elif not forward:
            side, distance = 1 if right > 0 else 3, across
        else:
            continue
        if not hits[side] or distance < hits[side]:
            hits[side] = distance
    return hits, ahead, aside, behind


def _within_reach(scene: Scene) -> Scene:
    def near(offset: tuple[int, int]) -> bool:
        return 0 < max(map(abs, offset)) <= MAX_REACH

    things = {offset: thing for offset, thing in scene.things.items() if near(offset)}
    return Scene(things, frozenset(filter(near, scene.walls)), scene.held)

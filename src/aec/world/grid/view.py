"""Views, and the motion that explains the difference between two of them."""

from typing import NamedTuple

from aec.language.facts import Scene

HERE, FRONT = (0, 0), (1, 0)
SIDES = ((1, 0), (0, 1), (-1, 0), (0, -1))
"""The offset of one step towards each side, by quarter turns to the right."""

MAX_REACH = 30
"""Things further away than this many cells are left out of a view, and so is what the agent stands on."""


class Reach(NamedTuple):
    """How far the text reports things."""

    ahead: int
    aside: int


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
    """A scene, with what its straight lines of sight say, and how far it reaches `ahead`, `aside` and in any way."""

    __slots__ = ("ahead", "aside", "held", "hits", "radius", "scene", "things", "walls")

    def __init__(self, scene: Scene) -> None:
        hits, ahead, aside, radius = _extent(scene)
        if radius > MAX_REACH or HERE in scene.things or HERE in scene.walls:
            scene = _within_reach(scene)
            hits, ahead, aside, radius = _extent(scene)
        self.scene, self.things, self.walls, self.held = scene, scene.things, scene.walls, scene.held
        self.hits = hits
        """The distance to the first thing or wall towards each side, or 0 if none is reported."""
        self.ahead, self.aside, self.radius = ahead, aside, radius

    def clear(self, side: int, reach: Reach) -> int:
        """How many cells towards this side are known to be empty."""
        if hit := self.hits[side]:
            return hit - 1
        return (reach.ahead, reach.aside, 0, reach.aside)[side]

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


def fit(before: View, after: View, motion: Motion, reach: Reach) -> Fit:
    """Compare two views under a motion. Standing still excuses the cell in front, which an action may have changed."""
    matches = doubts = clashes = 0
    excused = FRONT if motion == STILL else None
    for source, other, move in ((before, after, motion), (after, before, motion.undo())):
        for offset, thing in source.things.items():
            forward, right = moved = move.carry(*offset)
            found = other.things.get(moved)
            if offset == excused or moved == HERE:
                continue
            if found == thing:
                matches += source is before
            elif found or moved in other.walls:
                clashes += 1
            elif 0 <= forward <= reach.ahead and abs(right) <= reach.aside:
                side = 0 if forward else 1 if right > 0 else 3
                if not (forward and right) and forward + abs(right) <= other.clear(side, reach):
                    clashes += 1
                else:
                    doubts += 1
    if motion.turn or motion == STILL or not (before.in_gap or after.in_gap):
        sides: tuple[int, ...] = (0, 1, 3)
    else:
        sides = (0,)
    for side in sides:
        new_side = (side - motion.turn) % 4
        stepped = motion.forward * SIDES[side][0] + motion.right * SIDES[side][1]
        old, new = before.wall(side), after.wall(new_side)
        if old and new:
            matches += old - stepped == new
            clashes += old - stepped != new
        elif old:
            clashes += old - stepped <= after.clear(new_side, reach)
        elif new:
            clashes += new + stepped <= before.clear(side, reach)
    return Fit(matches, doubts, clashes)


def _extent(scene: Scene) -> tuple[list[int], int, int, int]:
    """The distance to the first thing or wall towards each side, and to the furthest ahead, aside and in any way."""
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
    return hits, ahead, aside, max(ahead, aside, behind)


def _within_reach(scene: Scene) -> Scene:
    def near(offset: tuple[int, int]) -> bool:
        return 0 < max(map(abs, offset)) <= MAX_REACH

    things = {offset: thing for offset, thing in scene.things.items() if near(offset)}
    return Scene(things, frozenset(filter(near, scene.walls)), scene.held)

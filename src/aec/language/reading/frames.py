"""Putting what an observation's sentences say, in whichever frames, into one scene around the agent."""

from collections.abc import Sequence

from aec.language.facts import Scene
from aec.language.reading.scenes import Offset, Sighting

ABSOLUTE = ("coordinates", "rows")


def compose(found: Sequence[Sighting]) -> tuple[Scene, int]:
    """The scene, and how many sightings it has no place for.

    Coordinates need the agent's own. The compass needs its heading, if other things are placed from its point of view.
    Where a heading is given, the scene is turned so that it lies forward.
    """
    about_agent = {one.role: one for one in reversed(found) if one.thing is None}
    position, heading = about_agent.get("position"), about_agent.get("heading")
    frames = {one.frame for one in found if one.thing is not None}
    things, walls, held, unplaced = {}, set(), None, 0
    for thing, offset, role, _, frame in found:
        if not thing:
            continue
        if offset is None:
            held = thing
            continue
        if frame in ABSOLUTE and position and position.offset:
            offset = (offset[0] - position.offset[0], offset[1] - position.offset[1])
        elif frame in ABSOLUTE or (frame in ("compass", "screen") and "own" in frames and not heading):
            unplaced += 1
            continue
        if heading and heading.offset and frame != "own" and (frame != "sideways" or heading.frame == "screen"):
            offset = _turned(offset, heading.offset)
        if role == "wall":
            walls.add(offset)
        else:
            things[offset] = thing
    # Bare coordinates may run either way against the compass.
    agrees = position and (position.frame == "rows" or frames.isdisjoint(("compass", "screen")))
    return Scene(
        things, frozenset(walls), held, position.offset if position and agrees and not heading else None
    ), unplaced


def _turned(offset: Offset, heading: Offset) -> Offset:
    (north, east), (along, across) = offset, heading
    return north * along + east * across, east * along - north * across

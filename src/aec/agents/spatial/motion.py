"""What took place between two views."""

from aec.agents.spatial.tuning import CLASH_COST, DOUBT_COST
from aec.agents.spatial.vocabulary import NOTHING, PLACE, REMOVE, REVEAL, TAKE, Event
from aec.world.grid.view import FRONT, MOTIONS, STILL, Fit, Motion, Reach, View, fit


def score(found: Fit) -> float:
    return found.matches - DOUBT_COST * found.doubts - CLASH_COST * found.clashes


def infer_motion(before: View, after: View, reach: Reach) -> tuple[Motion, float] | None:
    """The one motion, standing still included, that explains both views best, with its score. None if unclear."""
    fits = {motion: fit(before, after, motion, reach) for motion in (STILL, *MOTIONS)}
    (best, first), (_, second) = sorted(fits.items(), key=lambda pair: -score(pair[1]))[:2]
    if first.clashes or score(first) <= score(second) or (not first.matches and not second.clashes):
        return None
    return best, score(first)


def event_between(before: View, after: View) -> Event:
    """What happened to the thing in front, where the agent stayed in place."""
    old, new = before.things.get(FRONT), after.things.get(FRONT)
    if old == new:
        return NOTHING
    if old is None:
        return PLACE if before.held != after.held else NOTHING
    if after.held == old != before.held:
        return TAKE
    if new is None:
        return REMOVE
    if new.kind != old.kind:
        return REVEAL
    gained, lost = set(new.traits) - set(old.traits), set(old.traits) - set(new.traits)
    return Event("change", tuple(sorted(gained)), tuple(sorted(lost)))

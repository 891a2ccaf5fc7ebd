"""What took place between two views."""

from collections.abc import Mapping, Set

from aec.agents.spatial.tuning import CLASH_COST, DOUBT_COST
from aec.agents.spatial.vocabulary import NOTHING, PLACE, REMOVE, REVEAL, TAKE, Event
from aec.language.facts import Thing
from aec.world.grid.view import MOTIONS, STILL, Fit, Motion, Reach, View, displaced, fit


def score(found: Fit) -> float:
    return found.matches - DOUBT_COST * found.doubts - CLASH_COST * found.clashes


def infer_motion(
    before: View, after: View, reach: Reach, moving: Set[Thing] = frozenset()
) -> tuple[Motion, float] | None:
    """The one motion, standing still included, that explains both views best, with its score. None if unclear."""
    return _best({motion: fit(before, after, motion, reach, moving) for motion in (STILL, *MOTIONS)})


def infer_movers(before: View, after: View, reach: Reach, moving: Set[Thing]) -> set[Thing]:
    """The things that have moved of themselves, under the motion that best explains all the rest."""
    plain = infer_motion(before, after, reach, moving)
    if plain and not fit(before, after, plain[0], reach, moving).doubts:
        return displaced(before, after, plain[0], reach)
    movers = {motion: displaced(before, after, motion, reach) for motion in (STILL, *MOTIONS)}
    fits = {motion: fit(before, after, motion, reach, things | moving) for motion, things in movers.items()}
    best = _best(fits)
    return movers[best[0]] if best and fits[best[0]].matches else set()


def event_between(before: View, after: View, offset: tuple[int, int], old: Thing | None = None) -> Event:
    """What happened at an offset, where the agent stayed in place. `old` was there if the text does not say."""
    said, new = before.scene.things.get(offset), after.scene.things.get(offset)
    old = said or old
    if old and before.held != after.held and after.held and after.held.kind == old.kind and new != old:
        return TAKE
    if said == new:
        return NOTHING
    if said is None:
        return PLACE if before.held != after.held else NOTHING
    if new is None:
        return REMOVE
    if new.kind != said.kind:
        return REVEAL
    gained, lost = set(new.traits) - set(said.traits), set(said.traits) - set(new.traits)
    return Event("change", tuple(sorted(gained)), tuple(sorted(lost)))


def _best(fits: Mapping[Motion, Fit]) -> tuple[Motion, float] | None:
    (best, first), (_, second) = sorted(fits.items(), key=lambda pair: -score(pair[1]))[:2]
    if first.clashes or score(first) <= score(second) or (not first.matches and not second.clashes):
        return None
    return best, score(first)

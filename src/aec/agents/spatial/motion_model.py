"""What the agent has learned about itself: which actions move it, and how far it sees."""

from collections import Counter
from typing import NamedTuple

from aec.agents.spatial.counts import Table
from aec.agents.spatial.tuning import LIKELY, PATIENCE, RARE_SIGHTINGS, SETTLED
from aec.world.grid.routes import Moves
from aec.world.grid.view import FRONT, MOTIONS, STILL, Motion, Reach


class Controls(NamedTuple):
    """A list of actions, sorted by what they are known to do."""

    moves: Moves
    in_place: tuple[str, ...]
    unsettled: tuple[str, ...]
    turns: bool
    sidesteps: bool
    """Whether it can step some other way than forward."""


class MotionModel:
    def __init__(self, motions: Table[str, Motion | None], sights: Table[str, int], listings: Table[str, bool]) -> None:
        self.motions, self._sights, self._listings = motions, sights, listings
        self._settled = {action: _settle(votes) for action, votes in motions.rows.items()}
        self._controls: tuple[tuple[str, ...], Controls] | None = None
        self.intermittent = tuple(sorted(listings.rows))
        """The actions that are listed only where they apply."""
        self._reaches = {way: _usual(sights[way]) for way in ("ahead", "aside", "around", "by steps")}
        self.sees_walls = 2 * sights["for walls"][0] < sights["ahead"].total()
        """Whether most episodes have reported a wall."""
        later = sights["for more"]
        self.sees_all = later[0] >= SETTLED * (1 + later[1])
        """Whether views all round have as a rule shown no more things than the episode's first."""

    def reach(self, *, all_round: bool, walls: bool = True) -> Reach:
        ahead, aside, around, steps = self._reaches.values()
        return Reach(around, around, around, steps) if all_round else Reach(ahead, aside, walls=walls)

    def motion(self, action: str) -> Motion | None:
        """What the action does to the pose: STILL if nothing, and None if that is not settled yet."""
        return self._settled.get(action)

    def controls(self, actions: tuple[str, ...]) -> Controls:
        if self._controls is None or self._controls[0] != actions:
            motions = [(action, self.motion(action)) for action in actions]
            moves = tuple((action, motion) for action, motion in motions if motion and motion != STILL)
            in_place = tuple(action for action, motion in motions if motion == STILL)
            unsettled = tuple(action for action, motion in motions if motion is None)
            turns, sidesteps = any(one.turn for _, one in moves), any(one.way not in (None, FRONT) for _, one in moves)
            self._controls = actions, Controls(moves, in_place, unsettled, turns, sidesteps)
        return self._controls[1]

    def vote(self, action: str, motion: Motion | None, *, unseen_edges: bool) -> bool:
        """Count what an action seemed to do. True if that overturns what it was taken to do."""
        if unseen_edges and self.motion(action) in (None, STILL):
            # An action that has taken a step of its own may have been stopped whenever it did nothing.
            votes = self.motions[action] + Counter([motion])
            claimed = set(self._settled.values())
            if any(one and one.way and one not in claimed for one in votes):
                self.motions.forget(action)
                self.motions.rows[action] = Counter({one: votes[one] for one in votes if one != STILL})
                self._settled[action], self._controls = _settle(self.motions[action]), None
                return False
        self.motions.weigh(action, motion, uneventful=motion not in MOTIONS)
        known = self.motion(action)
        if (known is None or motion != known) and (settled := _settle(self.motions[action])) != known:
            self._settled[action], self._controls = settled, None
            return None not in (known, settled)
        return False

    def saw(self, way: str, cells: int) -> None:
        """Within an episode, the view reaches at least as far as it has been seen to."""
        self._reaches[way] = max(self._reaches[way], cells)

    def surveyed(self, way: str, cells: int) -> None:
        """Count how far an episode's views reached."""
        self._sights.add(way, cells)

    def relisted(self, before: tuple[str, ...], after: tuple[str, ...]) -> None:
        for action in sorted(set(before).symmetric_difference(after).difference(self.intermittent)):
            self._listings.add(action, True)
            self.intermittent += (action,)


def _settle(votes: Counter[Motion | None]) -> Motion | None:
    """A motion must be likely beside staying in place, and the other motions together must not be."""
    moving, best = sum(votes[motion] for motion in MOTIONS), max(MOTIONS, key=votes.__getitem__)
    if votes[best] >= max(SETTLED, (1 - LIKELY) * moving, LIKELY * (votes[best] + votes[STILL])):
        return best
    return STILL if votes[STILL] >= SETTLED * (1 + moving) or votes.total() >= PATIENCE * (1 + bool(moving)) else None


def _usual(sightings: Counter[int]) -> int:
    """The furthest sightings are left out: a landmark seen from afar does not show that all else is."""
    rare = min(sightings.total() - 1, 1 + int(sightings.total() * RARE_SIGHTINGS))
    for cells in sorted(sightings, reverse=True):
        if (rare := rare - sightings[cells]) < 0:
            return max(cells, 1)
    return 1

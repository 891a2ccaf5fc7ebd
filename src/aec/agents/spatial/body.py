"""What the agent has learned about itself: which actions move it, and how far it sees."""

from collections import Counter
from typing import NamedTuple

from aec.agents.spatial.ledger import Ledger
from aec.world.grid.routes import Moves
from aec.world.grid.view import MAX_REACH, MOTIONS, STILL, Motion, Reach

MOTION, SIGHT, LISTING = "motion", "sight", "listing"
ANYWHERE, VIEW, ACTIONS = "on open floor", "the edge of the view", "among the actions"
STAYS, UNCLEAR = "stays in place", "has an unclear effect"

VOTES = 2
"""Votes that settle what an action does."""
PATIENCE = 12
"""Tries after which an action with no clear motion is taken to have none."""
RARE_SIGHTINGS = 0.02

_BY_NAME = {name: motion for motion, name in MOTIONS.items()}


class Controls(NamedTuple):
    """A list of actions, sorted by what they are known to do."""

    moves: Moves
    in_place: tuple[str, ...]
    unsettled: tuple[str, ...]
    forward: str | None


class Body:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.reload()

    def reload(self) -> None:
        self._motions = {action: self._remembered(action) for _, action in self._ledger.topics[MOTION]}
        self._retrials: dict[str, Counter[str]] = {}
        self._listed: tuple[str, ...] = ()
        self._controls: Controls | None = None
        self.intermittent = tuple(action for _, action in self._ledger.topics[LISTING])
        self.reach = self._usual_reach()

    def motion(self, action: str) -> Motion | None:
        """What the action does to the pose: STILL if nothing, and None if that is not settled yet."""
        return self._motions.get(action)

    def controls(self, actions: tuple[str, ...]) -> Controls:
        if self._controls is None or self._listed != actions:
            motions = [(action, self.motion(action)) for action in actions]
            self._listed, self._controls = (
                actions,
                Controls(
                    tuple((action, motion) for action, motion in motions if motion and motion != STILL),
                    tuple(action for action, motion in motions if motion == STILL),
                    tuple(action for action, motion in motions if motion is None),
                    next((action for action, motion in motions if motion == Motion(forward=1)), None),
                ),
            )
        return self._controls

    def vote(self, action: str, motion: Motion | None) -> bool:
        """Count what an action seemed to do. True if the action no longer does what it used to."""
        outcome = UNCLEAR if motion is None else MOTIONS.get(motion, STAYS)
        if action in self._retrials:
            return self._retry(action, outcome)
        outdated = self._ledger.weigh(MOTION, ANYWHERE, action, outcome, uneventful=motion not in MOTIONS)
        known = self.motion(action)
        if (outdated or motion != known) and (settled := self._remembered(action)) != known:
            self._set(action, settled)
            return outdated or None not in (known, settled)
        return False

    def on_trial(self, action: str) -> bool:
        return action in self._retrials

    def retry_all(self) -> None:
        """After a change, have every action show again what it does. Those that do as before keep their evidence."""
        for action in self._motions:
            self._retrials[action] = Counter()
            self._set(action, None)

    def saw(self, reach: Reach) -> None:
        """Within an episode, the view reaches at least as far as it has been seen to."""
        self.reach = Reach(*map(max, reach, self.reach))

    def surveyed(self, furthest: Reach) -> None:
        """Count how far an episode's views reached."""
        for way, cells in zip(Reach._fields, furthest, strict=True):
            self._ledger.add(SIGHT, VIEW, f"look {way}", f"{cells} cells")
        self.reach = self._usual_reach()

    def repertoire(self, listed: tuple[str, ...]) -> tuple[str, ...]:
        """The actions to plan with: those listed now, and those that are listed only where they apply."""
        return tuple(dict.fromkeys(listed + self.intermittent)) if self.intermittent else listed

    def relisted(self, before: tuple[str, ...], after: tuple[str, ...]) -> None:
        for action in sorted(set(before).symmetric_difference(after).difference(self.intermittent)):
            self._ledger.add(LISTING, ACTIONS, action, "is listed only at times")
            self.intermittent += (action,)

    def _usual_reach(self) -> Reach:
        """The furthest sightings are left out: a landmark seen from afar does not show that all else is."""
        sights = self._ledger.topics[SIGHT]
        return Reach(*(_usual(sights.get((VIEW, f"look {way}"), Counter())) for way in Reach._fields))

    def _retry(self, action: str, outcome: str) -> bool:
        votes = self._retrials[action]
        votes[outcome] += 1
        if (settled := _settle(votes)) is None:
            return False
        changed = settled != self._remembered(action)
        if changed:
            self._ledger.forget(MOTION, ANYWHERE, action)
        for vote in self._retrials.pop(action).elements():
            self._ledger.add(MOTION, ANYWHERE, action, vote)
        self._set(action, settled)
        return changed

    def _remembered(self, action: str) -> Motion | None:
        return _settle(self._ledger.topics[MOTION].get((ANYWHERE, action), Counter()))

    def _set(self, action: str, motion: Motion | None) -> None:
        self._motions[action] = motion
        self._controls = None


def _settle(votes: Counter[str]) -> Motion | None:
    """A motion needs two thirds of the votes for any motion, and half as many as those for staying in place."""
    moving = {name: times for name, times in votes.items() if name in _BY_NAME}
    if moving:
        name = max(moving, key=moving.__getitem__)
        if moving[name] >= VOTES and 3 * moving[name] >= 2 * sum(moving.values()) and 2 * moving[name] >= votes[STAYS]:
            return _BY_NAME[name]
    return STILL if votes[STAYS] >= VOTES * (1 + sum(moving.values())) or votes.total() >= PATIENCE else None


def _usual(sightings: Counter[str]) -> int:
    rare = min(sightings.total() - 1, 1 + int(sightings.total() * RARE_SIGHTINGS))
    for cells in range(MAX_REACH, 1, -1):
        rare -= sightings[f"{cells} cells"]
        if rare < 0 < sightings.total():
            return cells
    return 1

"""Telling within an episode which set of dynamics holds, by how well each predicts the steps."""

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.motion import event_between, score
from aec.agents.spatial.tuning import LIKELY, POSSIBLE
from aec.agents.spatial.vocabulary import NOTHING, REMOVE, Event
from aec.language.facts import Thing
from aec.world.grid.view import FRONT, HERE, STILL, Motion, Reach, View, fit


class Belief:
    """The weight of each set, which is the likelihood of the episode so far. The first set leads until outweighed."""

    def __init__(self, sets: list[Knowledge]) -> None:
        self._weights = dict.fromkeys(sets, 1.0)
        self.leader = sets[0]
        self.alternatives = sets[1:]
        """The other sets that may still hold."""

    def update(self, before: View, action: str, after: View, reach: Reach, moving: set[Thing]) -> None:
        motions = {known: _motion(known, before, action) for known in self._weights}
        fits = {motion: fit(before, after, motion, reach, moving) for motion in motions.values() if motion}
        best, faced = max(map(score, fits.values()), default=0), before.things.get(FRONT)
        event = event_between(before, after, FRONT).broadly
        for known, motion in motions.items():
            if motion is None:
                chance = LIKELY
            elif fits[motion].clashes or score(fits[motion]) < best or (motion != STILL and before.held != after.held):
                chance = 0
            elif motion == STILL:
                chance = chances(known, faced, before.held, action).get(event, 0)
                in_place = known.motion_model.motion(action) == STILL
                if in_place and not known.effects.outcomes(faced, before.held, action):
                    chance = 1 if event == NOTHING else max(chance, LIKELY)  # A guess from similar cases is no test.
            else:
                chance = 1
            self._weights[known] *= max(chance, POSSIBLE)
        heaviest = max(self._weights, key=self._weights.__getitem__)
        if LIKELY * self._weights[heaviest] > self._weights[self.leader]:
            self.leader = heaviest
        self._weights = {known: weight / self._weights[self.leader] for known, weight in self._weights.items()}
        self.alternatives = [
            known for known, weight in self._weights.items() if weight >= LIKELY and known != self.leader
        ]

    def forecasts(self, faced: Thing | None, held: Thing | None, action: str) -> set[tuple[Motion | None, Event]]:
        """What the leader and its alternatives expect of an action. If they agree, there is one forecast."""
        expected = ((known, chances(known, faced, held, action)) for known in (self.leader, *self.alternatives))
        return {(known.motion_model.motion(action), max(events, key=events.__getitem__)) for known, events in expected}

    def is_harmless(self, faced: Thing, held: Thing | None, action: str) -> bool:
        """Whether the action is known not to do away with the thing, whichever set holds."""
        handling = (known for known in (self.leader, *self.alternatives) if action in known.effects.handling)
        tried = [known.effects.outcomes(faced, held, action, roughly=True) for known in handling]
        return all(outcomes and REMOVE not in {event.broadly for event in outcomes} for outcomes in tried)


def chances(known: Knowledge, faced: Thing | None, held: Thing | None, action: str) -> dict[Event, float]:
    events: dict[Event, float] = {}
    in_place = known.motion_model.motion(action) == STILL
    for chance, tried, event in known.effects.predictions(faced, held):
        if in_place and tried == action:
            events[event.broadly] = events.get(event.broadly, 0) + chance
    return events | {NOTHING: 1 - sum(events.values())}


def _motion(known: Knowledge, view: View, action: str) -> Motion | None:
    """The motion to expect from here, where something may be in the way."""
    motion = known.motion_model.motion(action)
    way = (motion and motion.way) or HERE
    blocked = way in view.walls or (way in view.things and not known.things.passable(view.things[way]))
    return STILL if blocked else motion

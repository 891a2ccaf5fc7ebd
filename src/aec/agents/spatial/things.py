"""What the agent has learned about kinds of thing: which words are states, what blocks the way, what sits in walls."""

from collections import Counter

from aec.agents.spatial.counts import Table
from aec.agents.spatial.options import SpatialOptions
from aec.agents.spatial.topics import V
from aec.agents.spatial.tuning import LIKELY, SIMILAR_THING
from aec.agents.spatial.vocabulary import Passage
from aec.language.facts import Thing


class Things:
    def __init__(
        self, walks: Table[Thing, Passage], in_wall: Table[Thing, bool], states: frozenset[str], options: SpatialOptions
    ) -> None:
        self._walks, self._placements, self._options = walks, in_wall, options
        self.restate(states)

    def restate(self, states: frozenset[str], *confused: Thing) -> None:
        """Take these words for states, and forget the looks under which several states were mixed up."""
        self._walks.forget(*confused)
        self._placements.forget(*confused)
        self.states = states
        """The words that an action has been seen to give a thing or take from it."""
        self._looks: dict[Thing, Thing] = {}
        self._nearest_knowns: dict[Thing, tuple[Thing, float]] = {}
        self._passable: dict[Thing, bool] = {}
        self._in_wall: dict[Thing, bool] = {}

    def look(self, thing: Thing) -> Thing:
        """The thing's kind and state. Its other words only tell it from its fellows, so they stay out of keys."""
        if thing not in self._looks:
            states = tuple(word for word in thing.traits if word in self.states)
            self._looks[thing] = Thing(thing.kind, states) if self._options.augment else thing
        return self._looks[thing]

    def nearest_known(self, thing: Thing) -> tuple[Thing, float]:
        """The look to recall by: the thing's own if it has been met, else the nearest that has, with its similarity."""
        if thing not in self._nearest_knowns:
            is_new = self.look(thing) not in self._placements.rows and self._options.uses("analogy")
            near = self._placements.nearest(thing, SIMILAR_THING) if is_new else []
            self._nearest_knowns[thing] = near[0] if near else (self.look(thing), 1.0)
        return self._nearest_knowns[thing]

    def passable(self, thing: Thing) -> bool:
        if thing not in self._passable:
            counts = self._evidence(self._walks, thing)
            # A lost step looks like a blocked one, so getting through need only be likely.
            self._passable[thing] = counts["passes"] > max(LIKELY * counts.total(), counts["harms"])
            self._passable[thing] |= counts["harms"] > 0 and not self._options.uses("hazards")
        return self._passable[thing]

    def is_obstacle(self, thing: Thing) -> bool:
        """Whether it has been walked into, and is no place to stand."""
        return not self.passable(thing) and bool(self.walks(thing))

    def set_in_wall(self, thing: Thing) -> bool:
        if thing not in self._in_wall:
            counts = self._evidence(self._placements, thing)
            self._in_wall[thing] = counts[True] > counts[False]
        return self._in_wall[thing]

    def walks(self, thing: Thing) -> Counter[Passage]:
        """What came of walking into things that look like this."""
        return self._walks[self.look(thing)]

    def walked(self, thing: Thing, outcome: Passage) -> None:
        if outcome in ("harms", "ends"):  # Which of the two may depend on the mission.
            self._walks.add(self.look(thing), outcome)
        else:
            self._walks.weigh(self.look(thing), outcome, uneventful=outcome == "blocks")
        if self.passable(thing) != (outcome == "passes"):
            self._passable = {}

    def found(self, look: Thing, *, in_wall: bool) -> None:
        """Called only when the episode has ended."""
        self._placements.add(look, in_wall)

    def _evidence(self, table: Table[Thing, V], thing: Thing) -> Counter[V]:
        """The counts for this look, or else for the nearest known one, or else for all kinds in the same state."""
        look = self.look(thing)
        counts = table[look] or table[self.nearest_known(thing)[0]]
        if counts or not (look.traits and self._options.augment):
            return counts
        return sum((counts for other, counts in table.rows.items() if other.traits == look.traits), Counter())

"""What the agent has learned about kinds of thing: which words are states, what blocks the way, what sits in walls."""

from collections import Counter

from aec.agents.spatial.ledger import Ledger
from aec.agents.spatial.vocabulary import name_of, thing_named
from aec.language.facts import Thing

PASSAGE, PLACEMENT = "passage", "placement"
WALK, PASSES, BLOCKS, HARMS = "walk into it", "it lets the agent through", "it blocks the way", "the episode is lost"
FIND, IN_WALL, ON_FLOOR = "find it", "it is set in a wall", "it stands on the floor"

LIKENESS = 0.8
"""How near a known kind must be, under the sentence encoder, to stand in for one that has never been met."""


class Things:
    """With `abstract` off, a thing is known only by all of its words: the ablation without the augmenter."""

    def __init__(self, ledger: Ledger, *, abstract: bool) -> None:
        self._ledger, self.abstract = ledger, abstract
        self.reload(frozenset())

    def reload(self, states: frozenset[str]) -> None:
        self.states = states
        """The words that an action has been seen to give a thing or take from it."""
        self._looks: dict[Thing, Thing] = {}
        self._stand_ins: dict[Thing, tuple[Thing, float]] = {}
        self._passable: dict[Thing, bool] = {}
        self._in_wall: dict[Thing, bool] = {}

    def look(self, thing: Thing) -> Thing:
        """The thing's kind and state. Its other words only tell it from its fellows, so they stay out of keys."""
        if thing not in self._looks:
            states = tuple(word for word in thing.traits if word in self.states)
            self._looks[thing] = Thing(thing.kind, states) if self.abstract else thing
        return self._looks[thing]

    def stand_in(self, thing: Thing) -> tuple[Thing, float]:
        """The look to recall by: the thing's own if it has been met, else the nearest that has, with its similarity."""
        if thing not in self._stand_ins:
            look, similarity = self.look(thing), 1.0
            if (name_of(look), FIND) not in self._ledger.topics[PLACEMENT]:
                for entry, nearness in self._ledger.memory.nearest(PLACEMENT, name_of(thing)):
                    if nearness >= LIKENESS:
                        look, similarity = thing_named(entry.key), nearness
            self._stand_ins[thing] = look, similarity
        return self._stand_ins[thing]

    def passable(self, thing: Thing) -> bool:
        if thing not in self._passable:
            counts = self._evidence(PASSAGE, WALK, thing)
            # A lost step looks like a blocked one, so getting through a third of the time is enough.
            self._passable[thing] = 3 * counts[PASSES] > counts.total() and counts[PASSES] > counts[HARMS]
        return self._passable[thing]

    def set_in_wall(self, thing: Thing) -> bool:
        if thing not in self._in_wall:
            counts = self._evidence(PLACEMENT, FIND, thing)
            self._in_wall[thing] = counts[IN_WALL] > counts[ON_FLOOR]
        return self._in_wall[thing]

    def walks(self, thing: Thing) -> Counter[str]:
        """What came of walking into things that look like this."""
        return self._ledger.topics[PASSAGE].get((name_of(self.look(thing)), WALK)) or Counter()

    def walked(self, thing: Thing, outcome: str) -> None:
        self._ledger.weigh(PASSAGE, name_of(self.look(thing)), WALK, outcome, uneventful=outcome == BLOCKS)
        if self.passable(thing) != (outcome == PASSES):
            self._passable = {}

    def found(self, look: Thing, *, in_wall: bool) -> None:
        if (name_of(look), FIND) not in self._ledger.topics[PLACEMENT]:
            self._stand_ins, self._passable, self._in_wall = {}, {}, {}
        self._ledger.add(PLACEMENT, name_of(look), FIND, IN_WALL if in_wall else ON_FLOOR)
        if self.set_in_wall(look) != in_wall:
            self._in_wall = {}

    def forget(self, look: Thing) -> None:
        for topic, action in ((PASSAGE, WALK), (PLACEMENT, FIND)):
            self._ledger.forget(topic, name_of(look), action)

    def _evidence(self, topic: str, action: str, thing: Thing) -> Counter[str]:
        """The counts for this look, or else for its stand-in, or else for all kinds in the same state."""
        entries = self._ledger.topics[topic]
        look = self.look(thing)
        counts = entries.get((name_of(look), action)) or entries.get((name_of(self.stand_in(thing)[0]), action))
        if counts or not (look.traits and self.abstract):
            return counts or Counter()
        return sum(
            (counts for (key, _), counts in entries.items() if thing_named(key).traits == look.traits), Counter()
        )

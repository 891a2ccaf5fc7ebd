"""How things behave in this episode: as the memory has it, unless that keeps failing."""

from collections import Counter

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.tuning import DOUBT_COST, GIVE_UP
from aec.agents.spatial.vocabulary import Situation
from aec.language.facts import Thing
from aec.world.grid.view import Reach

WALKING = ""
"""Stands for the action in an attempt to walk into a thing."""


class LearnedPhysics:
    """The `Physics` that an episode's map follows."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._body, self._things, self._effects = knowledge.body, knowledge.things, knowledge.effects
        self.set_in_wall = knowledge.things.set_in_wall
        self.straight_walls, self.slip_cost = knowledge.options.uses("straight_walls"), DOUBT_COST
        self._failures: Counter[tuple[Situation, str]] = Counter()

    @property
    def reach(self) -> Reach:
        return self._body.reach

    def passable(self, thing: Thing) -> bool:
        return self._things.passable(thing) and self.failures(thing, None, WALKING) < GIVE_UP

    def failures(self, faced: Thing | None, held: Thing | None, action: str) -> int:
        """How often in a row the action has done nothing in such a situation."""
        return self._failures.get((self._effects.situation(faced, held), action), 0) if self._failures else 0

    def note(self, faced: Thing | None, held: Thing | None, action: str, *, failed: bool) -> bool:
        """Count a failure, or end a run of them. True if that changes the count."""
        key = (self._effects.situation(faced, held), action)
        if failed:
            self._failures[key] += 1
            return True
        return self._failures.pop(key, None) is not None

    def forgive(self) -> None:
        self._failures.clear()

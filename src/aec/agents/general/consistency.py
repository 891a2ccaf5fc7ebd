"""A prior for finding first wins: keep to one relation among numbers for a whole episode."""

from random import Random

from aec.agents.general import tuning
from aec.agents.general.task import Learned
from aec.agents.general.tuning import FEW
from aec.world.features import Situation
from aec.world.numbers import ENDS, operations, orders, slot_of


class Consistency:
    """Six things have 720 orders, but only two by size. Half of the first episodes keep to a relation, then fewer."""

    def __init__(self, rng: Random, learned: Learned) -> None:
        self._rng = rng
        self._keeps: bool | None = None
        self._chance = 1 / 2 / (1 + (learned.successes / FEW**2) ** 2 + learned.episodes / tuning.NEIGHBOURS)
        self._operation, self._order = "", ("", "")

    def steer(self, state: Situation, at: int) -> int:
        """What to try in place of an option: a use of this episode's result, or the next name in its order."""
        options, rng = state.options, self._rng
        if self._keeps is None and any(map(orders, options)):
            self._keeps = rng.random() < self._chance
        if not self._keeps:
            return at
        if found := {operation: None for option in options for operation in operations(option)}:
            self._operation = self._operation if self._operation in found else rng.choice(list(found))
            fitting = [position for position, one in enumerate(options) if self._operation in operations(one)]
            return min(fitting, key=lambda position: (options[position].tries, position != at, rng.random()))
        if not (ranks := orders(options[at])):
            return at
        self._order = self._order if all(self._order) else (rng.choice(ENDS), rng.choice(ranks).word)
        fitting = [
            position
            for position, other in enumerate(options)
            if slot_of(other, ranks[0].slot) == slot_of(options[at], ranks[0].slot)
            and any((rank.source, rank.word) == self._order for rank in orders(other))
        ]
        return at if at in fitting or not fitting else rng.choice(fitting)

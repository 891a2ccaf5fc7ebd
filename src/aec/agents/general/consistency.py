"""A prior for finding a first win that needs many right steps: keep to one order for a whole episode."""

from random import Random

from aec.agents.general.tuning import FEW
from aec.world.features import Situation
from aec.world.numbers import ENDS, orders, slot_of


class Consistency:
    """Six things have 720 orders, but only two by size. The more wins there have been, the fewer episodes try one."""

    def __init__(self, rng: Random, successes: int) -> None:
        self._rng, self._successes = rng, successes
        self._order: tuple[str, str] | None = None

    def steer(self, state: Situation, at: int) -> int:
        """The rival of an option that comes next in this episode's order, or else the option itself."""
        option, rng = state.options[at], self._rng
        if not (ranks := orders(option)):
            return at
        if self._order is None:
            keeps = rng.random() < FEW / (2 * FEW + self._successes**2)
            self._order = rng.choice(ENDS) * keeps, rng.choice(ranks).word
        slot = ranks[0].slot
        fitting = [
            position
            for position, rival in enumerate(state.options)
            if slot_of(rival, slot) == slot_of(option, slot)
            and any((rank.source, rank.word) == self._order for rank in orders(rival))
        ]
        return at if at in fitting or not fitting else rng.choice(fitting)

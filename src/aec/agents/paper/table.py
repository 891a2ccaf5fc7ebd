"""The paper's episodic memory, as a view of the store.

The store keeps the highest return of every (key, action), which is H of Equation 1. The triplet of Equation 6 is the
best of one key's entries, so both of the paper's rules can read the same memory.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from aec.agents.paper.options import PaperOptions
from aec.agents.step import Estimate, State
from aec.core.records import Recalled
from aec.core.sequences import discounted
from aec.memory import AgentMemory, Entry, Evidence

TOPIC = "state"
KERNEL_DELTA = 1e-3  # As published for Neural Episodic Control.


class Visit(Struct, frozen=True):
    """One step in the episode's buffer. It has no key if the augmenter's reply could not be used."""

    key: str | None
    action: str
    reward: float


class EpisodicTable:
    def __init__(self, memory: AgentMemory, options: PaperOptions) -> None:
        self._memory, self._options = memory, options

    def estimate(self, state: State) -> list[Estimate]:
        """Equation 13. The confidence is the share of the best return that the action has earned on average."""
        if (best := self.recall(state.abstraction or "", state.percept.actions)) is None:
            return []
        entries = [entry for entry in self._memory.lookup(TOPIC, best.key) if entry.action == best.action]
        share = max((entry.mean_return / entry.best_return for entry in entries if entry.best_return > 0), default=0)
        return [Estimate(one, best.value, max(share, 0), (best,)) for one in state.options if one.action == best.action]

    def recall(self, key: str, actions: Sequence[str]) -> Recalled | None:
        """The action to take among those allowed, or None on a miss."""
        if self._options.rule == "kernel":
            return max(self.values(key, actions), key=lambda recalled: recalled.value, default=None)  # Equation 3
        entries, similarity = self._match(key)
        allowed = [entry for entry in entries if entry.action in actions]
        if not allowed:
            return None
        # Equation 7. A return must exceed the stored one to replace it, so the older entry wins a tie.
        best = max(allowed, key=lambda entry: (entry.best_return, -entry.id))
        evidence = f"its best return in {best.count} tries is {best.best_return:.3f}"
        return Recalled(best.key, str(best.action), best.best_return, evidence, similarity)

    def values(self, key: str, actions: Sequence[str]) -> list[Recalled]:
        """Equation 2, for each action that has entries, with the inverse-distance kernel of Neural Episodic Control."""
        values = []
        for action in actions if self._options.recall else ():
            if near := self._memory.nearest(TOPIC, key, self._options.neighbours, action):
                weights = [1 / (2 * max(1 - cosine, 0) + KERNEL_DELTA) for _, cosine in near]
                total = sum(weight * entry.best_return for weight, (entry, _) in zip(weights, near, strict=True))
                nearest, cosine = near[0]
                evidence = f"weighted over the best returns of {len(near)} neighbours"
                values.append(Recalled(nearest.key, action, total / sum(weights), evidence, cosine))
        return values

    def gap(self, key: str, actions: Sequence[str]) -> float:
        """Equation 11: how much the choice of action matters here."""
        values = [recalled.value for recalled in self.values(key, actions)] or [0.0]
        return max(values) - min(values)

    def best_returns(self, key: str) -> list[float]:
        """One for each action that has been tried in this very state."""
        return [entry.best_return for entry in self._memory.lookup(TOPIC, key)] if self._options.recall else []

    def evidence(self, visits: Sequence[Visit]) -> list[Evidence]:
        """What an ended episode adds: the discounted return that followed each action in each state."""
        returns: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        totals = discounted([visit.reward for visit in visits], self._options.discount)
        for visit, total in zip(visits, totals, strict=True):
            if visit.key is not None:
                returns[visit.key, visit.action].append(total)
        return [Evidence(TOPIC, key, action, tuple(found)) for (key, action), found in returns.items()]

    def _match(self, key: str) -> tuple[list[Entry], float]:
        """Equations 8 and 9 with k = 1: the entries of the nearest key, if it is near enough."""
        if not self._options.recall:
            return [], 0.0
        # The same text has the same embedding, so it is the nearest, and the encoder can rest.
        if (entries := self._memory.lookup(TOPIC, key)) or self._options.min_similarity == 1:
            return entries, 1.0
        for nearest, cosine in self._memory.nearest(TOPIC, key):
            if cosine >= self._options.min_similarity:
                return self._memory.lookup(TOPIC, nearest.key), cosine
        return [], 0.0

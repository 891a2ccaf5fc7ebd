"""Which commands tell the agent something. One whose reply is always the same does not."""

from collections import Counter, deque
from collections.abc import Sequence

from aec.world.prose.world import Deed

RECENT = 8
MOST_KEPT = 10_000
"""Commands, and words. Past this, they are mostly identifiers."""
RECURRING = 3

Fact = tuple[str, frozenset[str]]
"""A command by its roles, and the recurring words of its answer."""


class Replies:
    def __init__(self) -> None:
        self._recent: dict[str, deque[int]] = {}
        self._uses: Counter[str] = Counter()

    def note(self, deeds: Sequence[Deed]) -> None:
        """Take in an episode."""
        for deed in deeds:
            if deed.answer and (deed.by_role in self._recent or len(self._recent) < MOST_KEPT):
                self._recent.setdefault(deed.by_role, deque(maxlen=RECENT)).append(hash(deed.answer))
        said = {word for deed in deeds for word in deed.answer if word.isalpha()}
        self._uses.update(said if len(self._uses) < MOST_KEPT else said & self._uses.keys())

    def vary(self, by_role: str) -> bool:
        """A command counts as telling until it has repeated itself."""
        recent = self._recent.get(by_role, ())
        return len(recent) < 2 or len(set(recent)) > 1

    def facts(self, deeds: Sequence[Deed]) -> set[Fact]:
        return {
            (deed.by_role, frozenset(word for word in deed.answer if self._uses[word] >= RECURRING))
            for deed in deeds
            if deed.answer and self.vary(deed.by_role)
        }

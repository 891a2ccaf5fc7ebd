"""What a mission's verb asks for, and which of its words need not describe anything. Both are learned from reward."""

from typing import NamedTuple

from aec.agents.spatial.counts import Table
from aec.agents.spatial.options import SpatialOptions
from aec.agents.spatial.tuning import SETTLED, SIMILAR_VERB
from aec.agents.spatial.vocabulary import FACE, Event

MOST_NEIGHBOURS = 16


class Meaning(NamedTuple):
    """The event that has completed missions with `verb`, which is the mission's own or the nearest known one."""

    aim: Event
    chance: float
    verb: str
    similarity: float
    is_own: bool


class Goals:
    def __init__(self, aims: Table[tuple[str, Event], bool], words: Table[str, bool], options: SpatialOptions) -> None:
        self.table, self._words, self._options = aims, words, options
        self._meanings: dict[str, Meaning | None] = {}
        self.ignorable = frozenset(word for word, had in words.rows.items() if had[False] >= SETTLED * (1 + had[True]))

    def meaning(self, verb: str) -> Meaning | None:
        if verb not in self._meanings:
            found = self._best(verb)
            if found is None and self._options.uses("analogy"):
                near = self.table.nearest((verb, FACE), SIMILAR_VERB, MOST_NEIGHBOURS)
                found = next(filter(None, (self._best(other, cosine) for (other, _), cosine in near)), None)
            self._meanings[verb] = found
        return self._meanings[verb]

    def own_meaning(self, verb: str) -> Meaning | None:
        """What this very verb has been rewarded for."""
        meaning = self.meaning(verb)
        return meaning if meaning and meaning.is_own else None

    def failures(self, verb: str, aim: Event) -> int:
        rows = self.table.rows.items()
        return sum(counts[False] for (known, done), counts in rows if known == verb and done.counts_as(aim))

    def record(self, verb: str, aim: Event, *, completed: bool) -> None:
        self.table.weigh((verb, aim), completed, uneventful=not completed)
        self._meanings = {}

    def record_words(self, words: frozenset[str], lacked: frozenset[str]) -> None:
        """After a success: which of the mission's words the right thing lacked."""
        for word in sorted(words):
            if word in lacked or word in self._words.rows:
                self._words.add(word, word not in lacked)

    def _best(self, verb: str, similarity: float | None = None) -> Meaning | None:
        done = ((aim, counts) for (known, aim), counts in self.table.rows.items() if known == verb and counts[True])
        chance, aim = max(((counts[True] / (counts.total() + 1), aim) for aim, counts in done), default=(0, FACE))
        return Meaning(aim, chance, verb, similarity or 1.0, similarity is None) if chance else None

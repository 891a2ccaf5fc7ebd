"""What a mission's verb asks for, and which of its words need not describe anything. Both are learned from reward."""

from typing import NamedTuple

from aec.agents.spatial.ledger import Ledger
from aec.agents.spatial.vocabulary import Event, told_to
from aec.core.records import Recalled

GOAL, WORD = "goal", "word"
COMPLETES, FALLS_SHORT = "the mission is done", "the mission goes on"
MATCH, NEEDED, NEEDLESS = "look for it", "the right thing had this word", "the right thing lacked this word"

LIKENESS = 0.35
"""How near a known verb must be, under the sentence encoder, to suggest what a new one asks for."""
NEAR_ENTRIES = 16


class Meaning(NamedTuple):
    """The deed that has completed missions with `key`, which is the verb's own or the nearest known one."""

    deed: Event
    chance: float
    key: str
    similarity: float
    is_own: bool


class Goals:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.reload()

    def reload(self) -> None:
        self._meanings: dict[str, Meaning | None] = {}
        self._deeds: dict[str, set[str]] = {}
        for key, deed in self._ledger.topics[GOAL]:
            self._deeds.setdefault(key, set()).add(deed)
        self.needless = frozenset(
            key.partition('"')[2].rpartition('"')[0]
            for (key, _), counts in self._ledger.topics[WORD].items()
            if counts[NEEDLESS] > 1 + 2 * counts[NEEDED]
        )

    def meaning(self, verb: str) -> Meaning | None:
        if verb not in self._meanings:
            key = told_to(verb)
            found = self._best(key)
            if found is None:
                near = self._ledger.memory.nearest(GOAL, key, k=NEAR_ENTRIES)
                guesses = (self._best(entry.key, nearness) for entry, nearness in near if nearness >= LIKENESS)
                found = next(filter(None, guesses), None)
            self._meanings[verb] = found
        return self._meanings[verb]

    def recalled(self, meaning: Meaning) -> Recalled:
        return self._ledger.recalled(GOAL, meaning.key, meaning.deed.as_deed, meaning.chance, meaning.similarity)

    def record(self, verb: str, deed: Event, *, completed: bool) -> None:
        key, outcome = told_to(verb), COMPLETES if completed else FALLS_SHORT
        self._ledger.weigh(GOAL, key, deed.as_deed, outcome, uneventful=not completed)
        self._deeds.setdefault(key, set()).add(deed.as_deed)
        self._meanings = {}

    def record_words(self, words: frozenset[str], lacked: frozenset[str]) -> None:
        """After a success: which of the mission's words the right thing lacked."""
        for word in sorted(words):
            key = f'the word "{word}" in a mission'
            if word in lacked or (key, MATCH) in self._ledger.topics[WORD]:
                self._ledger.add(WORD, key, MATCH, NEEDLESS if word in lacked else NEEDED)
                if (word in lacked) != (word in self.needless):
                    self.reload()

    def _best(self, key: str, similarity: float | None = None) -> Meaning | None:
        entries = self._ledger.topics[GOAL]
        chances = [
            (counts[COMPLETES] / (counts.total() + 1), deed)
            for deed in self._deeds.get(key, ())
            if (counts := entries.get((key, deed))) and counts[COMPLETES]
        ]
        if not chances:
            return None
        chance, deed = max(chances)
        return Meaning(Event.from_deed(deed), chance, key, similarity or 1.0, similarity is None)

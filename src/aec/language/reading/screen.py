"""Choosing which text is worth a model's time, when the question is only whether its world is spatial."""

import re
from collections import Counter
from functools import cache
from itertools import chain, pairwise

from aec.language.facts import WAYS
from aec.language.reading.tags import examples
from aec.language.reading.words import form_of, sentences, split_words

LEAST_SHARE = 0.15
MOST_FALSE_ALARMS = 2

_LETTERS = re.compile(r"[^\W\d_]+")

Cue = tuple[tuple[str, str], ...]
"""A sentence's directions and units, each with the word before it."""


class Screen:
    """A sentence may give an offset if it has a number, and a word that is a direction in the examples.

    The model decides, and is soon no longer asked about a turn of phrase that has misled it.
    """

    def __init__(self) -> None:
        self._false_alarms: Counter[Cue] = Counter()

    def candidates(self, text: str) -> tuple[dict[str, Cue], int]:
        """Such sentences with their cues, and how many sentences there are. In long prose, one cue is not enough."""
        directions, numbers = _mostly_tagged(*WAYS), _mostly_tagged("count")
        parts = [sentence for line in text.splitlines() for sentence in sentences(line)]
        found = {}
        for sentence in parts:
            if directions.isdisjoint(_LETTERS.findall(sentence.lower())):
                continue
            form = form_of(split_words(sentence))
            if not numbers.isdisjoint(form):
                placing = _mostly_tagged(*WAYS, "unit")
                found[sentence] = tuple(pair for pair in pairwise(("", *form)) if pair[1] in placing)
        if len(found) < LEAST_SHARE * len(parts):
            found = {sentence: cue for sentence, cue in found.items() if len(cue) > 1}
        return found, len(parts)

    def doubts(self, cue: Cue) -> bool:
        return self._false_alarms[cue] >= MOST_FALSE_ALARMS

    def misled_by(self, cues: list[Cue]) -> None:
        self._false_alarms.update(cues)


@cache
def _mostly_tagged(*wanted: str) -> frozenset[str]:
    balance: Counter[str] = Counter()
    for (word, tag), uses in _uses().items():
        balance[word] += uses if tag in wanted else -uses
    return frozenset(+balance)


@cache
def _uses() -> Counter[tuple[str, str]]:
    return Counter(chain.from_iterable(zip(*example, strict=True) for example in examples("sentences")))

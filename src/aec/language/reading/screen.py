"""Choosing which text is worth a model's time, when the question is only whether its world is spatial."""

import re
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise

from aec.language.reading.tags import WAYS, examples
from aec.language.reading.words import form_of, sentences, split_words

LEAST_SHARE = 0.15
MOST_FALSE_ALARMS = 2

_LETTERS = re.compile(r"[^\W\d_]+")

Cue = tuple[tuple[str, str], ...]


class Screen:
    """A sentence may give an offset if it has two words that the examples use for offsets. The model decides."""

    def __init__(self) -> None:
        self._false_alarms: Counter[Cue] = Counter()

    def candidates(self, text: str) -> tuple[dict[str, Cue], int]:
        """Such sentences with their cues, unless they are a small part of the text; and how many sentences it has."""
        parts = [sentence for line in text.splitlines() for sentence in sentences(line)]
        found = {}
        for sentence in parts:
            if not _placing().isdisjoint(_LETTERS.findall(sentence.lower())):
                form = form_of(split_words(sentence))
                cue = tuple(pair for pair in pairwise(("", *form)) if pair[1] in _placing())
                if len(cue) + sum(word in _measuring() for word in form) > 1:
                    found[sentence] = cue
        return (found if len(found) >= LEAST_SHARE * len(parts) else {}), len(parts)

    def doubts(self, cue: Cue) -> bool:
        return self._false_alarms[cue] >= MOST_FALSE_ALARMS

    def misled_by(self, cues: list[Cue]) -> None:
        self._false_alarms.update(cues)


@cache
def _placing() -> frozenset[str]:
    return _mostly_tagged({*WAYS, "unit"})


@cache
def _measuring() -> frozenset[str]:
    return _mostly_tagged({"count", "near"})


def _mostly_tagged(wanted: set[str]) -> frozenset[str]:
    balance: defaultdict[str, int] = defaultdict(int)
    for words, tags in examples("sentences"):
        for word, tag in zip(words, tags, strict=True):
            balance[word] += 1 if tag in wanted else -1
    return frozenset(word for word, lead in balance.items() if lead > 0)

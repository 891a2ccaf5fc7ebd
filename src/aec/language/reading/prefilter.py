"""Choosing which text is worth a model's time, when the question is only whether its world is spatial."""

import re
from collections import Counter
from functools import cache
from itertools import chain, pairwise

from aec.language.facts import WAYS
from aec.language.reading.tags import DIRECTIONS, SCREEN, examples
from aec.language.reading.words import NUMBER, Words, form_of, sentences, split_words

LEAST_SHARE = 0.15
MOST_FALSE_ALARMS = 2
NEAR_WORDS = 4

_LETTERS = re.compile(r"[^\W\d_]+")
_COORDINATES = re.compile(
    r"(?:[(\[]|\b(?:at|x|row|col|column|cell|position)\b)[ :=]*-?\d+(?:,|,? ?[a-z]+\b)[ :=]*-?\d", re.I
)

Cue = tuple[tuple[str, str], ...]
"""A sentence's directions and units, each with the word before it."""


class Prefilter:
    """A sentence may give an offset if it has a number and a direction of the examples, or a pair of coordinates.

    The model decides, and is soon no longer asked about a turn of phrase that has misled it.
    """

    def __init__(self) -> None:
        self._false_alarms: Counter[Cue] = Counter()

    def candidates(self, text: str) -> tuple[dict[str, Cue], int]:
        """Such sentences with their cues, and how many sentences there are. In long prose, one cue is not enough."""
        parts = [sentence for line in text.splitlines() for sentence in sentences(line)]
        directions, found = _mostly_tagged(*DIRECTIONS) | {*SCREEN}, {}
        pairs = len(_COORDINATES.findall(text))
        for sentence in parts:
            if directions.isdisjoint(_LETTERS.findall(sentence.lower())) and not (
                pairs and _COORDINATES.search(sentence)
            ):
                continue
            form = form_of(split_words(sentence))
            if pairs or _counts_a_distance(form):
                placing = _mostly_tagged(*DIRECTIONS, "unit") | {*SCREEN, *[NUMBER] * bool(pairs)}
                found[sentence] = tuple(pair for pair in pairwise(("", *form)) if pair[1] in placing)
        if pairs == len(found) == 1 and not _counts_a_distance(form):
            return {}, len(parts)  # One position places nothing.
        if len(found) < LEAST_SHARE * len(parts):
            found = {sentence: cue for sentence, cue in found.items() if len(cue) > 1}
        return found, len(parts)

    def is_unreliable(self, cue: Cue) -> bool:
        return self._false_alarms[cue] >= MOST_FALSE_ALARMS

    def count_false_alarms(self, cues: list[Cue]) -> None:
        self._false_alarms.update(cues)


def _counts_a_distance(form: Words) -> bool:
    """Prose is full of compass points, "up" and "down", so beside those a number has to be close."""
    numbers, own = _mostly_tagged("count"), _mostly_tagged(*WAYS)
    fixed = _mostly_tagged(*DIRECTIONS) | {*SCREEN}
    return any(
        not numbers.isdisjoint(form if word in own else form[max(at - NEAR_WORDS, 0) : at + 3])
        for at, word in enumerate(form)
        if word in own or word in fixed
    )


@cache
def _mostly_tagged(*wanted: str) -> frozenset[str]:
    balance: Counter[str] = Counter()
    for (word, tag), uses in _uses().items():
        balance[word] += uses if tag in wanted else -uses
    return frozenset(+balance)


@cache
def _uses() -> Counter[tuple[str, str]]:
    return Counter(chain.from_iterable(zip(*example, strict=True) for example in examples("sentences")))

"""A situation as clauses that people can read, and as the cues that rules test.

A clause is "label: words". A label may have qualifiers after commas, as in "a reply, about the mission".
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, pairwise

from aec.world.prose.words import SLOTS

Cues = dict[str, float]
"""A word or a pair of words under a label has the value 1, and a number has its own."""

GAME = "the game"
"""The label of a digest of an episode's opening. It keeps a game's cases apart, and is no cue."""
IT = "‹it›"
TRIED, PLACE = "tried", "the place"
NAMED = tuple(f"{slot} is: " for slot in SLOTS)
"""How the clauses that spell a command's names begin. Each is a cue as it stands."""

_NUMBER = re.compile(r"\d{1,12}(\.\d+)?")


def clause(label: str, words: Iterable[str]) -> str:
    return f"{label}: {' '.join(words)}"


def join(clauses: Iterable[str]) -> str:
    return "; ".join(clauses)


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def subject(cue: str) -> str:
    """The label of a cue or a clause, without its qualifiers."""
    return cue.partition(":")[0].partition(",")[0]


@lru_cache(16384)
def numbers(words: tuple[str, ...]) -> list[tuple[str, float]]:
    """Each number among some words, with the word before it."""
    return [(before, float(word)) for before, word in pairwise(["", *words]) if _NUMBER.fullmatch(word)]


@lru_cache(16384)
def cues_of_clause(text: str) -> Cues:
    label, _, rest = text.partition(": ")
    if label == GAME:
        return {}
    head, *qualifiers = label.split(", ")
    words = tuple(rest.split())
    terms = dict.fromkeys([*words, *map(" ".join, pairwise(words))], 1.0)
    terms.update({f"{before} #".strip(): number for before, number in numbers(words)})
    cues = {text: 1.0} if text.startswith(NAMED) else {}
    for name in [head, *(f"{head}, {qualifier}" for qualifier in qualifiers)]:
        cues[name] = 1.0
        cues.update({f"{name}: {term}": value for term, value in terms.items()})
    return cues


def cues_of(clauses: Sequence[str]) -> Cues:
    """A number that several clauses give has its highest value, since a rule asks whether any passes a threshold."""
    cues: Cues = {}
    for text in clauses:
        cues.update(cues_of_clause(text))
    for cue, value in chain.from_iterable(map(_measures, clauses)):
        cues[cue] = max(cues[cue], value)
    return cues


@lru_cache(16384)
def _measures(text: str) -> list[tuple[str, float]]:
    return [(cue, value) for cue, value in cues_of_clause(text).items() if cue.endswith("#")]

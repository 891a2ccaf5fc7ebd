"""Telling whether two conversations had the same system prompt and tools, dates and names apart."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby

from aec.serving.episodes import INFERRED
from aec.serving.messages import Setup
from aec.world.text.tokens import has_digit

FEWEST_PROMPTS = 5
"""A word that fewer prompts have had is taken for a name."""
ANY_TOOLS = ""
_WORD = re.compile(r"[\w@'-]+(?:\.\w+)*|[.!?\n]")


def usual_words(setups: Sequence[Setup]) -> frozenset[str]:
    times = Counter(word for setup in setups for word in set(_words(setup.prompt)))
    return frozenset(word for word, count in times.items() if count >= min(FEWEST_PROMPTS, len(setups)))


@lru_cache(1024)
def signature(setup: Setup, usual: frozenset[str]) -> tuple[str, str]:
    """Of the prompt, and of the tools. A log without schemas says nothing of the tools."""
    masked = (word if word in usual else "" for word in _words(setup.prompt))
    inferred = all(tool.description == INFERRED for tool in setup.tools)
    tools = sorted((tool.name, _words(tool.description), tool.schema) for tool in setup.tools)
    return _digest([word for word, _ in groupby(masked)]), ANY_TOOLS if inferred else _digest(tools)


@lru_cache(1024)
def _words(text: str) -> tuple[str, ...]:
    """With one blank for each run of numbers, addresses and words that are capitalised inside a sentence."""
    found = _WORD.findall(text)
    masked = (
        "" if has_digit(word) or "@" in word or (word.istitle() and before not in ".!?\n") else word
        for before, word in zip([".", *found], found, strict=False)
    )
    return tuple(word for word, _ in groupby(masked))


def _digest(value: object) -> str:
    return blake2b(ascii(value).encode(), digest_size=8).hexdigest()

"""How the phrases of a page occur in a mission."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from aec.world.features import Feature, Features
from aec.world.relations import MOST_COMPARED, REACH
from aec.world.tools.spans import NUMBERS, around, quotes

LONGEST_NAME = 40
STEM = 5
"""Words that share so many first letters count as the same."""
NUMBER = re.compile(r"(?<!\w)-?\d{1,9}")

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_SPELT = NUMBERS | {word: at for at, word in enumerate(_ORDINALS, 1)}
_COUNT = re.compile(rf"({NUMBER.pattern})\w*|\b(?ai:{'|'.join(_SPELT)})\b")
_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_]+|\d+")


class Mention(NamedTuple):
    """Where the mission has a phrase, and whether letter for letter."""

    start: int
    end: int
    exact: bool


class Request:
    """A mission. Its `numbers` come with the words before and after them."""

    def __init__(self, text: str) -> None:
        self.text, self._folded, self._quoted = text, text.casefold(), quotes(text)
        self.stems = {word[:STEM] for word in split(text)}
        self.numbers = [
            (int(found[1]) if found[1] else _SPELT[found[0].lower()], self.beside(*found.span()))
            for found in _COUNT.finditer(text)
        ][:MOST_COMPARED]
        self._mention, self.affixes = lru_cache(4096)(self._find), lru_cache(4096)(self._affixes)
        self.counted = lru_cache(4096)(self._counted)

    def mentions(self, values: Iterable[str]) -> dict[str, Mention]:
        """One within another, or within a quote, does not count: "name" is not asked for by "first name"."""
        found = {value: one for value in values if (one := self._mention(value))}
        ranges = {*self._quoted, *(one[:2] for one in found.values())}
        within = {one for one in ranges if any(a <= one[0] and one[1] <= b and (a, b) != one for a, b in ranges)}
        return {value: one for value, one in found.items() if one[:2] not in within}

    def beside(self, start: int, end: int) -> tuple[str, str]:
        before, after = self.text[max(start - LONGEST_NAME, 0) : start], self.text[end : end + LONGEST_NAME]
        return "".join(split(before)[-1:]), "".join(around(after)[:1]).casefold()

    def describe(self, key: str, found: Mention) -> Features:
        # Of features that have always gone together the learner keeps the first, so the strictest come first.
        exactly = ["letter for letter"] * found.exact
        quoted = [f"in quotes {how}".strip() for how in (*exactly, "")] * (found[:2] in self._quoted)
        asked = (Feature("asked", 1, "", how) for how in (*quoted, *exactly, f"as {key}", ""))
        sides = zip(("before", "after"), self.beside(found.start, found.end), strict=True)
        return dict.fromkeys([*asked, *(Feature("asked near", 1, side, word) for side, word in sides)], 1)

    def _affixes(self, value: str) -> Features:
        """Which of the mission's quotes a value begins or ends with, without being one."""
        parts = [self.text[start:end] for start, end in self._quoted[:REACH]]
        if not any(part in value for part in parts):
            return {}
        tests = ("start", value.startswith), ("end", value.endswith)
        found = [
            [f"quote {at} at its {side}" for side, has in tests if has(part) and part != value]
            for at, part in enumerate(parts, 1)
        ]
        kinds = [*(one for own in found for one in own), *["every quote at its ends"] * all(found)]
        return {Feature("kind", 1, "", f"one with {kind}"): 1 for kind in kinds}

    def _counted(self, position: int, what: str) -> Features:
        """Whether the mission has this position as a number, and between which words."""
        found = (("", *beside) for number, beside in self.numbers if number == position)
        return {Feature("rank", 1, f"place that the mission gives {what}", word): 1 for near in found for word in near}

    def _find(self, value: str) -> Mention | None:
        """The best one: quoted if it can be, and in the same case."""
        for said in (value.strip(), value.strip(" :.")):
            if said and said.casefold() in self._folded:
                matches = re.finditer(rf"(?<![\w-]){re.escape(said)}(?!\w)", self.text, re.IGNORECASE)
                if found := [Mention(*one.span(), one[0] == value.strip()) for one in matches]:
                    return max(found, key=lambda one: (one[:2] in self._quoted, one.exact))
        return None


request = lru_cache(64)(Request)


@lru_cache(16384)
def split(text: str) -> tuple[str, ...]:
    """Words in lower case, with those of an identifier apart and numbers masked."""
    return tuple("#" if word.isdigit() else word.casefold() for word in _WORD.findall(text))


@lru_cache(16384)
def mask(value: str) -> str:
    return re.sub(r"-?\d+(\.\d+)?", "#", value[: 4 * LONGEST_NAME])

"""The stretches of prose that could be an argument."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from aec.world.features import Feature, Features
from aec.world.relations import REACH
from aec.world.text.tokens import TOKEN, has_digit, shape

LONGEST_SPAN = 6
MOST_PLAIN_WORDS = 80
"""In longer prose, only what stands out is offered."""
MOST_SPANS = 600
NUMBERS = dict(
    zip(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"],
        range(1, 13),
        strict=True,
    )
)

WHOLE = Feature("kind", 1, "", "a whole name")

_QUOTED = re.compile(r'"([^"\n]+)"|“([^”\n]+)”|`([^`\n]+)`|(?<!\w)\'([^\'\n]+)\'(?!\w)')
_ADDRESS = re.compile(r"\b[a-z]{2,10}://\S*[\w/=]")
_BREAK = re.compile(r"[.!?;:]\s|\n")


class Span(NamedTuple):
    """It `stands_out` if it is quoted, or its ends have digits, symbols or capitals."""

    text: str
    stands_out: bool
    features: Features


@lru_cache(256)
def spans(text: str) -> list[Span]:
    """Each is described by its shape and what is around it, and never by its own words."""
    marks = list(TOKEN.finditer(text))
    bounds = quotes(text)
    found, seen = [], Counter[str]()
    for start, end, stands_out in dict.fromkeys([*((*quote, True) for quote in bounds), *_bounds(text, marks)]):
        value, form = text[start:end], shape(text[start:end])[: 4 * LONGEST_SPAN]
        seen[form] += 1
        kinds = [
            f"number {seen[form]} of its shape",
            f"{value.count(' ') + 1} words",
            "quoted" * ((start, end) in bounds),
        ]
        kinds += [f"begins {form[:1]}", f"ends {form[-1:]}", "has a digit" * has_digit(value), "has @" * ("@" in value)]
        kinds += ["stands out" * stands_out, "has a comma" * ("," in value)]
        features: Features = {Feature("shape", 1, "", form): 1} | {Feature("kind", 1, "", kind): 1 for kind in kinds}
        # A span is whole if no more of the same sort of word stands beside it.
        run = re.search(r"(?<![.!?:])\s[^\W\d_a-z]\w* $", text[max(start - 40, 0) : start]) or re.match(
            r" [^\W\d_a-z]\w", text[end : end + 3]
        )
        plain = any(word.islower() and word.isalpha() for word in value.split()) or ", " in value
        if (start, end) in bounds or (
            stands_out and not plain and not (run and value[0].isupper() and not has_digit(value))
        ):
            features[WHOLE] = 1
        before, after = around(text[max(start - 80, 0) : start])[::-1], around(text[end : end + 80])
        for side, beside in (("before", before), ("after", after)):
            features[Feature("near", 1, f"a shape {side}", shape("".join(beside[:1])))] = 1
            for distance, word in enumerate([*beside, ""][:REACH], 1):
                word = "#" if has_digit(word) else word.casefold()
                features[Feature("near", 1, f"{distance} {side}", word)] = features[Feature("near", 1, side, word)] = 1
        found.append(Span(value, stands_out, features))
    return sorted(found, key=lambda span: not span.stands_out)[:MOST_SPANS]


def quotes(text: str) -> list[tuple[int, int]]:
    return [quote.span(quote.lastindex or 0) for quote in _QUOTED.finditer(text)]


def _bounds(text: str, marks: list[re.Match[str]]) -> Iterator[tuple[int, int, bool]]:
    special = [not (mark[0].isalpha() and mark[0].islower()) or mark[0] in NUMBERS for mark in marks]
    plain = len(marks) <= MOST_PLAIN_WORDS
    yield from ((*found.span(), True) for found in _ADDRESS.finditer(text))
    for first, mark in enumerate(marks[: 20 * MOST_SPANS]):
        start = mark.start()
        for last in range(first, min(first + LONGEST_SPAN, len(marks)) if plain or special[first] else first):
            end = marks[last].end()
            if _BREAK.search(text, start, end):
                break
            stands_out = special[first] and special[last] and 2 * sum(special[first : last + 1]) > last - first
            if stands_out or (plain and last - first < REACH):
                yield start, end, stands_out
        # A mark that tokens leave out may belong to a value, as in "#12" or "./a.txt".
        if lead := re.search(r"[#/.~]+$", text[max(start - 3, 0) : start]):
            yield start - len(lead[0]), mark.end(), True


def around(text: str) -> list[str]:
    return re.findall(r"\w[\w@.'-]*\w|\S", text)

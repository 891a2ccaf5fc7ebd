"""Text that lists things by a handle, as a page lists its elements: in rows, in markup or in JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from aec.world.text.records import split_data
from aec.world.text.tokens import clean, shape

MOST_ROWS = 1_000

Phrase = tuple[str, str]
"""A key and its value. A value without a key has its form in place of one, such as QUOTED."""
QUOTED, BARE, MARKED = "the text", "a word", "the number"

_PART = re.compile(
    r"""(?:(?P<key>[^\W\d][\w-]*)(?:=|:\ (?=["'])))?
        (?: "(?P<double>(?:[^"\\]|\\.)*)" | (?<!\w)'(?P<single>(?:[^'\\]|\\.)*)'(?!\w) | (?<==)(?P<plain>[^\s,;)\]>]*) )
    | >(?P<inner>[^<>"=]+)(?=<|$) | </\w+>
    | (?P<marked>(?<![^[(\#@{])[a-zA-Z]{0,3}-?\d+\b)
    | (?P<bare>[^\s"<>()[\]{}|,;:]+)""",
    re.VERBOSE,
)
_HANDLE = re.compile(r"[a-zA-Z]{0,4}[-_]?\d{1,9}")
_TAG = re.compile(r"(?=<\w)")


class Row(NamedTuple):
    """A row that only shows something has no handle."""

    phrases: tuple[Phrase, ...]
    depth: int
    handle: str = ""


@lru_cache(64)
def handle_key(text: str) -> str | None:
    """The key that most rows have, with a different number in each. There is none if the text is no such list."""
    rows, found = [row.phrases for row in _rows(text)], defaultdict[tuple[str, str], list[str]](list)
    for phrases in rows:
        for key, value in dict(reversed([one for one in phrases if _HANDLE.fullmatch(one[1])])).items():
            found[key, shape(value.lstrip("-"))].append(value)
    # A single row with a number in it is more likely prose, unless the number is set off.
    counts = {
        key: len(values)
        for (key, _), values in found.items()
        if len(set(values)) == len(values) >= max(len(rows) / 4, 2 if key in (BARE, QUOTED) else 1)
    }
    listed = (key for phrases in rows for key, _ in phrases if 2 * counts.get(key, 0) > max(counts.values()))
    return next(listed) if counts and len(rows) <= MOST_ROWS else None


@lru_cache(64)
def listing(text: str, key: str) -> tuple[Row, ...]:
    found = []
    for phrases, depth, _ in _rows(text)[:MOST_ROWS]:
        own = next((one for one in phrases if one[0] == key and _HANDLE.fullmatch(one[1])), None)
        found.append(Row(tuple(one for one in phrases if one is not own), depth, own[1] if own else ""))
    return tuple(row for row in found if row.phrases)


@lru_cache(64)
def _rows(text: str) -> list[Row]:
    text, rows = clean(text), []
    for part in split_data(text) if re.search(r"""\{\s*["']""", text) else ():
        for path, fields, _ in part if isinstance(part, list) else ():
            own = tuple((key, str(value)) for key, value in fields if not key.startswith("len("))
            rows.append(Row(own, path.count("[]")))
    if len(rows) < 2:
        lines = (_TAG.split(line) if len(_TAG.findall(line)) > 1 else [line] for line in text.split("\n"))
        rows = [Row(_phrases(line.strip()), len(line) - len(line.lstrip())) for line in chain.from_iterable(lines)]
    return [row for row in rows if row.phrases]


@lru_cache(8192)
def _phrases(line: str) -> tuple[Phrase, ...]:
    return tuple(_parts(line))


def _parts(line: str) -> Iterator[Phrase]:
    """Bare words are given one by one, and those after the first also together, as they may be an unquoted text."""
    bare = []
    for part in _PART.finditer(line):
        if (form := part.lastgroup) == "bare":
            bare += [part] * (part[0] not in "-*./")
            yield from [(BARE, part[0])] * (part[0] not in "-*./")
        elif form:
            value = part[form].strip() if form == "inner" else re.sub(r"""\\(["'\\])""", r"\1", part[form])
            yield part["key"] or (MARKED if form == "marked" else QUOTED), value
    if len(bare) > 2 and not re.search(r"""["'=|]""", rest := line[bare[1].start() : bare[-1].end()]):
        yield QUOTED, rest

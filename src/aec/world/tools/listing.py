"""Text that lists things by a handle, as a page lists its elements: in rows, in markup or in JSON."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from aec.world.text.records import split_data
from aec.world.text.tokens import clean, has_digit, shape

MOST_ROWS = 1_000
WIDEST_GAP = 10
"""Between one handle and the next, on average."""

Phrase = tuple[str, str]
"""A key and its value. A value without a key has its form in place of one, such as QUOTED."""
QUOTED, BARE, RUN, MARKED = "the text", "a word", "the words", "the number"

_PART = re.compile(
    r"""(?:(?P<key>[^\W\d][\w-]*)(?:=|:\ (?=["'])))?
        (?: "(?P<double>(?:[^"\\]|\\.)*)" | (?<!\w)'(?P<single>(?:[^'\\]|\\.)*)'(?!\w) | (?<==)(?P<plain>[^\s,;)\]>]*) )
    | >(?P<inner>[^<>"=]+)(?=<|$) | </\w+>
    | (?<![^[({])[\#@]?(?P<marked>[a-zA-Z]{0,3}-?\d+\b)
    | (?P<bare>[^\s"<>()[\]{}|,;:]*[^\s"<>()[\]{}|,;:./])""",
    re.VERBOSE,
)
_HANDLE = re.compile(r"[a-zA-Z]{0,4}[-_]??(-?\d{1,9})")
_TAG = re.compile(r"(?=<\w)")


class Row(NamedTuple):
    """A row that only shows something has no handle."""

    phrases: tuple[Phrase, ...]
    depth: int
    handle: str = ""

    @property
    def sort(self) -> str:
        """What it is, such as a button."""
        return self.phrases[0][1]


@lru_cache(64)
def handle_key(text: str) -> str | None:
    """The key under which the rows are numbered, if the text is a page.

    Its numbers are assigned in turn, unlike those that name records, and its rows are not plain prose.
    """
    rows, found = [row.phrases for row in _rows(text)], defaultdict[tuple[str, str], list[int]](list)
    for phrases in rows:
        for key, value in dict(reversed([one for one in phrases if _HANDLE.fullmatch(one[1])])).items():
            found[key, shape(value.lstrip("-"))].append(int(_HANDLE.sub(r"\1", value)))
    # A single row with a number in it is more likely prose, unless the number is set off.
    counts = {
        key: len(numbers)
        for (key, _), numbers in found.items()
        if len(set(numbers)) == len(numbers) >= max(len(rows) / 4, 2 if key in (BARE, QUOTED) else 1)
        and max(numbers) - min(numbers) < WIDEST_GAP * len(numbers)
        and 3 * sum(abs(after) < abs(before) for before, after in pairwise(numbers)) <= len(numbers)
    }
    keys, most = [key for phrases in rows for key, _ in phrases], max(counts.values(), default=0)
    own = next((key for key in keys if 2 * counts.get(key, 0) > most), None)
    return own if len(rows) <= MOST_ROWS and (own != BARE or set(keys) - {BARE, RUN, MARKED}) else None


@lru_cache(64)
def listing(text: str, key: str) -> tuple[Row, ...]:
    found = []
    for phrases, depth, _ in _rows(text)[:MOST_ROWS]:
        own = next((one for one in phrases if one[0] == key and _HANDLE.fullmatch(one[1])), None)
        rest = [one for one in phrases if one is not own]
        # The first phrase should say what the row is, which a number does not.
        at = next((at for at, (_, value) in enumerate(rest) if not has_digit(value[-1:]) or value[0].isalpha()), 0)
        found.append(Row((*rest[at:], *rest[:at]), depth, own[1] if own else ""))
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
        rows = [
            Row(_phrases(line.strip().removeprefix("- ")), len(line) - len(line.lstrip()))
            for line in chain.from_iterable(lines)
        ]
    return [row for row in rows if row.phrases]


@lru_cache(8192)
def _phrases(line: str) -> tuple[Phrase, ...]:
    """Bare words are given one by one, and those after the first also together, as they may be an unquoted text."""
    if not re.search(r"""["'=]""", line):
        if len(cells := line.strip("| ").split(" | ")) > 1:
            return tuple((f"cell {at}", cell.strip()) for at, cell in enumerate(cells, 1))
        if len(fields := re.findall(r"(?:^|, )([^\W\d]\w*): ?([^,]*)", line)) > 1:
            return tuple(fields)
    found, bare = [], []
    for part in _PART.finditer(line):
        if (form := part.lastgroup) == "bare":
            bare.append(part)
            found.append((BARE, part[0]))
        elif form:
            value = part[form].strip() if form == "inner" else re.sub(r"""\\(["'\\])""", r"\1", part[form])
            found.append((part["key"] or (MARKED if form == "marked" else QUOTED), value))
    if len(bare) > 2 and all(key in (BARE, MARKED) for key, _ in found):
        found.append((RUN, line[bare[1].start() : bare[-1].end()]))
    return tuple(found)

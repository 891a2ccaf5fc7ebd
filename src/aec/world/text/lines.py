"""Text as lines, each of which is about one thing: a sentence, an item of a list, a row or a record."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain, pairwise

from aec.world.text.records import Record, Scalar, split_data
from aec.world.text.tokens import Words, clean, has_digit, quantity, words

FEWEST_ROWS = 3
MOST_FLAGS = 6

_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!^\d\.)\s+|(?<=[。！？；])")  # noqa: RUF001
_MENU_ITEM = re.compile(r"\s+(?=[\[(]?(?:\d{1,2}|[a-zA-Z])(?:: |[)\]] ))")
_FLAG = re.compile(r"True|False|None|[a-z_ -]{1,20}|[A-Z_]{3,20}")
_SEPARATOR = re.compile(r",\s|\s\|\s|[，、]")  # noqa: RUF001


class Line:
    """`path` is where a record lies in its data, or the heading above an indented line."""

    def __init__(self, text: str, path: str = "", fields: list[tuple[str, Scalar]] | None = None) -> None:
        self.text, self.path, self.fields = text, path, fields or []
        self.parent: Line | None = None
        keyed = [(key, word) for key, value in self.fields if not key.startswith("len(") for word in words(str(value))]
        self.words: Words = tuple(word for _, word in keyed) if fields else words(text)
        self.keys = tuple([key for key, _ in keyed])
        """In a record, the field that each word is in."""
        self.has_digit = any(map(has_digit, self.words))

    @cached_property
    def terms(self) -> Words:
        """What it says: its words, each also with the one before it and with the line's first, or with its key."""
        said = self.words
        if self.fields:
            return tuple(dict.fromkeys(f"{key}: {word}" for key, word in zip(self.keys, said, strict=True)))
        pairs = map(" ".join, pairwise(said))
        return tuple(dict.fromkeys((*said, *pairs, *(f"{said[0]} … {word}" for word in said[2:]))))

    @cached_property
    def flags(self) -> Words:
        """A record's fields that may sort it into a class, such as "status: open"."""
        classes = ((key, str(value)) for key, value in self.fields if isinstance(value, bool | str) or value is None)
        return tuple(f"{key}: {value}" for key, value in classes if _FLAG.fullmatch(value))[:MOST_FLAGS]

    @cached_property
    def numbers(self) -> dict[str, float]:
        """By label, in order. A label is a key, or else a unit and the word before the number."""
        found: dict[str, float] = {}
        parts = [(key, words(str(value))) for key, value in self.fields] or [("", self.words)]
        for key, said in parts if self.has_digit or self.fields else ():
            for before, word, after in zip(("", *said), said, (*said[1:], ""), strict=False):
                if word[-1:].isalnum() and (amount := quantity(word, after)):
                    label = key or f"{'' if quantity(before) else before} # {amount[1]}".strip()
                    found[label if label not in found else f"{label} {len(found)}"] = amount[0]
        return found


@lru_cache(4096)
def sentences(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(map(_row_sentences, clean(text).split("\n")))))


@lru_cache(8192)
def _row_sentences(row: str) -> list[str]:
    """Most rows of a text were in the last one too."""
    return [*filter(None, map(str.strip, _SENTENCE_END.split(row)))]


@lru_cache(256)
def lines(text: str) -> tuple[Line, ...]:
    found: list[Line] = []
    for part in split_data(clean(text)):
        found += _prose(part) if isinstance(part, str) else _records(part)
    return tuple(line for line in found if line.words or line.fields)


def _records(records: list[Record]) -> list[Line]:
    made: list[Line] = []
    for path, fields, parent in records:
        text = clean(", ".join(f"{key}: {value}" for key, value in fields))
        own = [(clean(key), clean(value) if isinstance(value, str) else value) for key, value in fields]
        made.append(Line(text, clean(path), own))
        made[-1].parent = None if parent is None else made[parent]
    return made


def _prose(text: str) -> Iterator[Line]:
    """A sentence is parted at its commas if it lists phrases. Several with as many parts are a table's rows."""
    heading, parted = "", []
    for row in filter(str.strip, text.split("\n")):
        heading = heading if row[0] in " \t-*" else ""
        parted += [(heading, *pieces) for pieces in _pieces(row)]
        heading = " ".join(words(row)[:1]) if row.rstrip().endswith(":") else heading
    widths = Counter([len(parts) for _, _, parts in parted])
    for path, sentence, parts in parted:
        for piece in parts if widths[len(parts)] < FEWEST_ROWS else [sentence]:
            yield _line(piece, path)


@lru_cache(8192)
def _pieces(row: str) -> list[tuple[str, list[str]]]:
    items = _MENU_ITEM.split(row)
    found = [sentence for item in (items if len(items) > 2 else [row]) for sentence in sentences(item)]
    return [*map(_parted, found)]


@lru_cache(8192)
def _parted(sentence: str) -> tuple[str, list[str]]:
    parts = _SEPARATOR.split(sentence)
    return sentence, parts if len(parts) > 1 and all(len(words(part)) > 1 for part in parts) else [sentence]


_line = lru_cache(8192)(Line)

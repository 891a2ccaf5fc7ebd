"""What a place's description says is there: exits, containers and things, as the model reads them."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple, Protocol

from msgspec import Struct

from aec.world.text.commands import LINKS
from aec.world.text.tokens import ARTICLES, Words, words

HERE, WAY, DOOR, BEYOND, CONTAINER, ITEM = "here", "way", "door", "beyond", "container", "item"
STAND_IN = "object"
"""What the model reads in place of a name that a command lists, so that new things make no new sentences."""
TOKEN = re.compile(r"\w(?:[\w'-]|(?<=\d)[.,:](?=\d))*|[^\w\s]")
LONGEST_PIECE = 60
LONGEST_NAME = 5
MOST_ADJECTIVES = 3
MOST_SENTENCES = 60
SENTENCES_IN_RAM = 8192

_INDEFINITE = frozenset({"a", "an", "some"})
_PIECE_START = re.compile(rf",\s+(?=(?:{'|'.join(sorted({'and', *_INDEFINITE, *LINKS}))})\s)")


class Tagger(Protocol):
    def tags(self, words: Words) -> tuple[str, ...] | None: ...


class Mention(NamedTuple):
    kind: str
    name: Words


class Exit(Struct, frozen=True):
    """`door` and `beyond` are empty where the text does not name them."""

    door: Words
    beyond: Words


class PlaceContents(Struct, frozen=True):
    """`kinds` has every name that was read, `exits` is by direction, and `inside` is by container."""

    kinds: dict[Words, str] = {}
    exits: dict[Words, Exit] = {}
    inside: dict[Words, list[Words]] = {}

    @classmethod
    def of(cls, sentences: Iterable[tuple[Mention, ...]]) -> "PlaceContents":
        contents = cls()
        for mentions in filter(None, sentences):
            first = dict(reversed(mentions))
            for kind, name in mentions:
                # "You notice a trunk" says less than "The trunk holds a rope".
                if kind not in (HERE, BEYOND) and contents.kinds.get(name, ITEM) == ITEM:
                    contents.kinds[name] = kind
                if kind == WAY:
                    contents.exits[name] = Exit(first.get(DOOR, ()), first.get(BEYOND, ()))
                elif kind == ITEM and CONTAINER in first:
                    contents.inside.setdefault(first[CONTAINER], []).append(name)
        return contents


class ContentsReader:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._mentions = lru_cache(SENTENCES_IN_RAM)(self._read)

    def read(self, description: Iterable[str], listed: Collection[Words]) -> PlaceContents:
        """`listed` has the names in the commands that have been on offer."""
        sentences = list(description)[:MOST_SENTENCES]
        return PlaceContents.of(
            self._mentions(sentence, tuple(filter(listed.__contains__, _possible_names(sentence))))
            for sentence in sentences
        )

    def _read(self, sentence: str, listed: tuple[Words, ...]) -> tuple[Mention, ...]:
        mentions = []
        for piece in _PIECE_START.split(sentence):
            shown = list(_masked(TOKEN.findall(piece)[:LONGEST_PIECE], listed))
            tags = self._tagger.tags(tuple(word for word, _ in shown)) if shown else None
            for kind, run in groupby(zip(tags or (), shown, strict=False), lambda pair: pair[0]):
                name = words(" ".join(meant for _, (_, meant) in run))
                if name and kind in (HERE, WAY, DOOR, BEYOND, CONTAINER, ITEM):
                    mentions.append(Mention(kind, name))
        return tuple(mentions)


@lru_cache(SENTENCES_IN_RAM)
def _possible_names(sentence: str) -> tuple[Words, ...]:
    tokens = TOKEN.findall(sentence)
    return tuple(dict.fromkeys(name for at in range(len(tokens)) for _, _, name in _spans_after(tokens, at)))


def _spans_after(tokens: list[str], at: int) -> Iterator[tuple[int, int, Words]]:
    """The spans that may be the name after this article, or from this number: the earliest and longest first."""
    article = tokens[at].lower()
    if article[0].isdigit():
        for end in range(min(at + LONGEST_NAME, len(tokens)), at + 1, -1):
            if tokens[end - 1][0].isalnum() and tokens[end - 1] not in ARTICLES:
                yield at, end, words(" ".join(tokens[at:end]))
    if article not in _INDEFINITE | ARTICLES:
        return
    last = at + 1
    while (
        last < min(len(tokens), at + 1 + MOST_ADJECTIVES + LONGEST_NAME)
        and tokens[last][0].isalnum()
        and tokens[last] not in ARTICLES
    ):
        last += 1
    # After "the", one word may be a direction, which the model has to see.
    adjectives, shortest = (MOST_ADJECTIVES, 1) if article in _INDEFINITE else (0, 2)
    for start in range(at + 1, at + 2 + adjectives):
        for end in range(min(start + LONGEST_NAME, last), start + shortest - 1, -1):
            yield start, end, words(" ".join(tokens[start:end]))


def _masked(tokens: list[str], listed: Collection[Words]) -> Iterator[tuple[str, str]]:
    """Each word as the model reads it, with what it stands for. A listed name keeps only its first adjective."""
    at = 0
    while at < len(tokens):
        start, end = next(((a, b) for a, b, name in _spans_after(tokens, at) if name in listed), (0, 0))
        if end:
            yield "the" if tokens[at].lower() == "the" else "a", ""
            if start > at + 1:
                yield tokens[at + 1], ""
            yield STAND_IN, " ".join(tokens[start:end])
        else:
            yield tokens[at], tokens[at]
        at = end or at + 1

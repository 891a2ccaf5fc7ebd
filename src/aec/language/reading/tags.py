"""A reading gives each word of a text one of these tags, so it can hold no word that the text lacks."""

from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Literal

from aec.language.facts import WAYS
from aec.language.reading.words import Words

Genre = Literal["sentences", "missions", "prose"]
Tags = tuple[str, ...]
Usual = tuple[frozenset[str], ...]
"""For each word of a text, the tags that earlier readings gave it."""

ROLE = "reader"
OTHER = "other"
COMPASS = {"north": (1, 0), "south": (-1, 0), "east": (0, 1), "west": (0, -1)}
COMPASS |= {"northeast": (1, 1), "northwest": (1, -1), "southeast": (-1, 1), "southwest": (-1, -1)}
SCREEN = {"up": (1, 0), "down": (-1, 0)}
DIRECTIONS = WAYS | COMPASS | SCREEN
MEANINGS = {
    "article": "the article before a thing",
    "thing": "the head noun of a thing",
    "wall": "a noun that means a wall",
    "any": "a noun that fits anything",
    "trait": "a word that describes a thing, such as its colour or state",
    "agreeing": "a trait in a language whose adjectives agree with their noun, such as French",
    "link": "a preposition inside a trait",
    "count": "a number that gives a distance",
    "unit": "the unit of a distance",
    "near": "a word that stands for a distance of one",
    "forward": "the word that says that a thing lies ahead",
    "back": "the word that says that a thing lies behind",
    "left": "the word that says that a thing lies to the left",
    "right": "the word that says that a thing lies to the right",
    **{way: f"the word that says that a thing lies {way}" for way in (*COMPASS, *SCREEN)},
    "bearing": "a direction by clock face or in degrees, or a compass point in an instruction",
    "coordinate": "a number that gives a position",
    "row": "the word that makes a coordinate a row",
    "column": "the word that makes a coordinate a column",
    "self": "the word for the reader, or for its position, where its own coordinates are given",
    "facing": "a word that says which way the reader faces",
    "here": "a word that says that a thing is where the reader stands",
    "every": "a word that asks for all such things",
    "vague": "a word that leaves a distance open",
    "not": "a word that denies, forbids or excludes",
    "hold": "a word that says that a thing is being carried",
    "verb": "the verb of something to do",
    "particle": "a word that completes the verb, or relates its two things",
    "it": "a word that stands for a thing in place of its noun",
    "earlier": "a word that says that what follows it is done first",
    "later": "a word that says that what follows it is done afterwards",
    "garbled": "a word of a text that makes no sense at all",
    OTHER: "any other word, and every word of a text that places, holds or asks for nothing",
}
PROSE_MEANINGS = {
    "here": "a word of the name of the place or screen that the reader is in",
    "way": "a direction in which one can leave",
    "door": "a word of the name of something that may bar a way",
    "beyond": "a word of the name of another place",
    "container": "a word of the name of something that things may be in or on",
    "item": "a word of the name of any other thing that is present",
    OTHER: "any other word. Articles, and words for open or closed, are no part of a name",
}
HEADS = frozenset({"thing", "wall", "any"})
TRAITS = frozenset({"trait", "agreeing", "link"})
UNSUPPORTED = frozenset({"bearing", "vague", "not"})
"""No fact can hold what these say, and one that left it out would be false."""


class UnreadableError(Exception):
    """A text's tags do not add up to a fact."""


@cache
def examples(genre: Genre) -> list[tuple[Words, Tags]]:
    """Tagged texts that show a model what the tags mean. Their things, colours and tasks are from no benchmark."""
    marked = [[word.partition("/") for word in line.split()] for line in _source(genre).splitlines()]
    return [(tuple(word for word, _, _ in line), tuple(tag or OTHER for _, _, tag in line)) for line in marked]


@cache
def examples_digest(*genres: Genre) -> str:
    return blake2b("".join(map(_source, genres)).encode(), digest_size=4).hexdigest()


def _source(genre: Genre) -> str:
    return (Path(__file__).parent / "examples" / f"{genre}.txt").read_text("utf-8")

"""Cutting text into sentences and words, before any model sees it."""

import re
import unicodedata

NUMBER = "#"
MOST_WORDS = 500

_SENTENCE_END = re.compile(r"(?<![.!?;])[.!?;]++(?:\s+|$)")
_COLOUR_CODE = re.compile("\x1b\\[[0-9;]*m")
_WORD = re.compile(r"(?<![\w-])-\d+|\d+(?:\.0+\b)?|[^\W\d_]+(?:-[^\W\d_]+)*|[^\w\s]")
# French fuses two prepositions with their article, which would make a verb depend on the gender of its object.
_FUSED = {"au": ("à", "le"), "du": ("de", "le")}

Words = tuple[str, ...]


def sentences(line: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(line) if any(map(str.isalnum, sentence))]


def split_words(text: str) -> Words:
    """Words, numbers and punctuation marks, in lower case."""
    plain = unicodedata.normalize("NFKC", _COLOUR_CODE.sub("", text)).lower().replace("\u2019", "'")
    return tuple([part for word in _WORD.findall(plain) if word.isprintable() for part in _FUSED.get(word, (word,))])


def in_digits(word: str) -> bool:
    return word[-1].isdecimal()


def form_of(words: Words) -> Words:
    """The words with their numbers masked."""
    return tuple(NUMBER if in_digits(word) else word for word in words)

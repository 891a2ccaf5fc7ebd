"""Finding a user's text in whatever form it was stored, so that it can be erased."""

import json
import re
from unicodedata import normalize

from aec.core.errors import InputError

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_TOKEN = re.compile(r"[^\W_]+|[^\w\s.,;:!?\"'`()\[\]{}=#|@-]")
_POSSESSIVE = re.compile(r"'s\b")
_ARTICLES = frozenset({"a", "an", "the"})


class TextMatcher:
    """It ignores case, Unicode form and the width of spaces, and sees through JSON's escapes, however deep."""

    def __init__(self, text: str) -> None:
        if not text.strip():
            raise InputError("The text to look for is blank, and would match everything. Give a word or a phrase.")
        self._folded, self._words = _folded(text), _words(text)

    def within(self, text: str) -> bool:
        while self._folded not in _folded(text):
            text, before = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text), text
            if text == before:
                return False
        return True

    def within_split(self, text: str) -> bool:
        """Also where the text was split into words, and has lost its punctuation and articles."""
        return self.within(text) or (bool(self._words.strip()) and self._words in _words(text))

    def scattered_in(self, text: str) -> bool:
        """Whether the text has all its words, in any order."""
        return bool(words := set(self._words.split())) and words.issubset(_words(text).split())

    def includes(self, text: str) -> bool:
        """Whether the text is a run of its words."""
        return bool((words := _words(text)).strip()) and words in self._words


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split())


def _words(text: str) -> str:
    tokens = _TOKEN.findall(_POSSESSIVE.sub("", _folded(text)))
    return f" {' '.join(token for token in tokens if token not in _ARTICLES)} "

"""A model's readings: kept on disk, reused across texts, and asked for only when a text holds something new."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol, TypeVar

from aec.language.reading.lexicon import Lexicon
from aec.language.reading.missions import stages
from aec.language.reading.scenes import sightings
from aec.language.reading.tags import Genre, Tags, UnreadableError, Usual
from aec.language.reading.words import MOST_WORDS, Words, form_of, in_digits

Fact = TypeVar("Fact")
Rows = dict[str, str]
"""Readings in the order that they were made. A key is a genre or "number", a colon, and the text."""


class Model(Protocol):
    """Each answer is None if the model gave no usable one."""

    def tag(self, genre: Genre, form: Words, usual: Usual) -> Tags | None: ...

    def number(self, word: str) -> int | None: ...

    def odds(self, stem: str, words: Sequence[str]) -> list[float] | None:
        """The log-odds that a sensible command goes on with each word."""


class Readings:
    """`model` is called only when a reading is missing, and `keep` stores the new row."""

    def __init__(self, rows: Rows, model: Callable[[], Model], keep: Callable[[str, str], None]) -> None:
        self.rows, self._model, self._keep = rows, model, keep
        self._lexicons: dict[Genre, Lexicon] = {}
        self._teaching: set[str] = set()
        self._unanswered: set[str] = set()
        self.recorder: Readings | None = None
        """If set, it is given what it takes to read the texts that are read here from now on, and nothing else."""

    def read(self, genre: Genre, words: Words, interpret: Callable[[Words, Tags], Fact], *, ask: bool = True) -> Fact:
        """The facts in a text. Raises UnreadableError, also if only the model could tell and it may not be asked."""
        if not 0 < len(words) <= MOST_WORDS:
            raise UnreadableError
        form = form_of(words)
        key, lexicon = f"{genre}: {' '.join(form)}", self._lexicon(genre)

        def from_lexicon() -> tuple[Fact, Tags] | None:
            with suppress(UnreadableError):
                if (key in self._teaching or key not in self.rows) and (tags := lexicon.tag(form)):
                    return (facts, tags) if (facts := interpret(words, tags)) else None
            return None

        reading = from_lexicon()
        if not reading and key not in self.rows:
            if not ask:
                raise UnreadableError
            self._ask(key, lambda: " ".join(self._model().tag(genre, form, lexicon.usual(form)) or ()))
            self._teach(genre, key)
            reading = from_lexicon()  # The familiar parts of the text keep the tags that they had.
        tags = reading[1] if reading else tuple(self.rows[key].split())
        if self.recorder is not None:
            self.recorder.note(genre, key, form, tags)
        return reading[0] if reading else interpret(words, tags)

    def note(self, genre: Genre, key: str, form: Words, tags: Tags) -> None:
        """Take over a reading that was made elsewhere, unless the lexicon gives it already."""
        if key not in self.rows and self._lexicon(genre).tag(form) != tags:
            self.rows[key] = " ".join(tags)
            self._teach(genre, key)

    def value_of(self, word: str) -> int:
        if in_digits(word):
            return int(word.partition(".")[0][:12])
        key = f"number: {word}"
        if key not in self.rows:
            self._ask(key, lambda: "" if (value := self._model().number(word)) is None else str(value))
        if self.recorder is not None:
            self.recorder.rows[key] = self.rows[key]
        if not (value := int(self.rows[key])) and word not in ("zero", "zéro"):
            raise UnreadableError  # What a model answers for a word that is no number.
        return value

    def _ask(self, key: str, question: Callable[[], str]) -> None:
        """A failure is remembered for this run only, since a server may do better in the next."""
        if key in self._unanswered or not (answer := question()):
            self._unanswered.add(key)
            raise UnreadableError
        self._keep(key, answer)
        self.rows[key] = answer

    def _lexicon(self, genre: Genre) -> Lexicon:
        if genre not in self._lexicons:
            self._lexicons[genre] = Lexicon()
            for key in self.rows:
                if key.startswith(genre):
                    self._teach(genre, key)
        return self._lexicons[genre]

    def _teach(self, genre: Genre, key: str) -> None:
        """Only a reading that states a fact says anything about other texts."""
        form, tags = tuple(key.split(" ")[1:]), tuple(self.rows[key].split())
        with suppress(UnreadableError):
            if sightings(form, tags, lambda _: 1) if genre == "sentences" else stages(form, tags):
                self._lexicons[genre].learn(form, tags)
                self._teaching.add(key)

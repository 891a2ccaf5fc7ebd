"""Reading with a chat model, such as a large one on a server, which is asked for the tags in so many words."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import msgspec
from msgspec import Struct

from aec.language.chat import Chat
from aec.language.reading.tags import MEANINGS, PROSE_MEANINGS, ROLE, Genre, Tags, Usual, examples
from aec.language.reading.words import NUMBER, Words

TOKENS_PER_WORD = 24
SUBJECTS = {
    "sentences": "a sentence that describes a scene",
    "missions": "an instruction",
    "prose": "a piece of a story",
}


class TaggedWord(Struct):
    word: str
    tag: Literal[tuple(MEANINGS)]  # type: ignore[valid-type]


class Reading(Struct):
    words: list[TaggedWord]


class TaggedProseWord(TaggedWord):
    tag: Literal[tuple(PROSE_MEANINGS)]  # type: ignore[valid-type]


class ProseReading(Reading):
    words: list[TaggedProseWord]  # type: ignore[assignment]


class Value(Struct):
    value: int


class PromptedModel:
    """It answers None where the chat has counted a failure."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def tag(self, genre: Genre, form: Words, usual: Usual) -> Tags | None:
        def check(reading: Reading) -> None:
            if tuple(tagged.word for tagged in reading.words) != form:
                raise ValueError(f"Give exactly these words, in this order: {list(form)}")

        limit = TOKENS_PER_WORD * (len(form) + 1)
        kind = ProseReading if genre == "prose" else Reading
        reading = self._chat.ask(ROLE, prompt(genre, form), kind, check=check, max_tokens=limit)
        return tuple(tagged.tag for tagged in reading.words) if reading else None

    def number(self, word: str) -> int | None:
        reply = self._chat.ask(ROLE, f'Which whole number does the word "{word}" stand for?', Value)
        return reply.value if reply else None

    def odds(self, stem: str, words: Sequence[str]) -> None:
        """A chat gives no odds. Only the embedded model is asked for them."""


def prompt(genre: Genre, form: Words) -> str:
    return f"{_instructions(genre)}\n\nText: {' '.join(form)}"


@cache
def _instructions(genre: Genre) -> str:
    """What the tags mean, and as few examples as show them all."""
    shown, met = [], set[str]()
    for words, tags in examples(genre):
        if not met.issuperset(tags):
            met.update(tags)
            reply = msgspec.json.encode(Reading(list(map(TaggedWord, words, tags)))).decode()
            shown.append(f"Text: {' '.join(words)}\n{reply}")
    meanings = PROSE_MEANINGS if genre == "prose" else MEANINGS
    legend = "\n".join(f"{tag}: {meaning}" for tag, meaning in meanings.items() if tag in met)
    task = f"Tag every word and mark of {SUBJECTS[genre]}. Spaces part the words, and {NUMBER} is a number. The tags:"
    return "\n\n".join([task, legend, *shown])

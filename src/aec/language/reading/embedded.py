"""Reading with a small model in this process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from hashlib import blake2b
from time import perf_counter

from aec.core.settings import cache_folder
from aec.core.usage import Cost, Usage
from aec.language.reading.tags import DIRECTIONS, ROLE, Genre, Tags, Usual, examples
from aec.language.reading.words import NUMBER, Words
from aec.language.runtime.decoder import NO_PREFIX, Decoder, Prefix
from aec.language.runtime.tagger import Tagger

MOST_STEPS = 100
NUMBER_PROMPT = """Numbers in words and in digits:
eleven = 11
huit = 8
nine = 9
douze = 12
zero = 0
neuf = 9
{word} ="""
SENSIBLE = """Each instruction is the usual, sensible thing to do.

Instruction: park lorry in depot
Instruction: file signed contract in archive
Instruction: sweep yard with broom
Instruction: return borrowed novel to library
"""


class EmbeddedModel:
    """`namespace` names the model, its revision and the examples, and so all that its readings depend on."""

    def __init__(self, decoder: Decoder, namespace: str, usage: Usage) -> None:
        self._decoder, self._namespace, self._usage = decoder, namespace, usage
        self._taggers: dict[Genre, Tagger] = {}

    def tag(self, genre: Genre, form: Words, usual: Usual) -> Tags:
        with self._timed():
            if genre not in self._taggers:
                name = f"{genre}-{blake2b(self._namespace.encode(), digest_size=8).hexdigest()}.safetensors"
                shown = [(_natural(words), tags) for words, tags in examples(genre)]
                self._taggers[genre] = Tagger(self._decoder, shown, cache_folder() / "taggers" / name, self._charge)
            return self._taggers[genre].tag(_natural(form), (*DIRECTIONS, "bearing"), usual)

    def number(self, word: str) -> int:
        with self._timed():
            prompt = NUMBER_PROMPT.format(word=word)
            self._charge(len(self._decoder.tokens(prompt)))
            scores = self._decoder.score(NO_PREFIX, prompt, [f" {value}\n" for value in range(MOST_STEPS + 1)])
            return scores.index(max(scores))

    def odds(self, stem: str, words: Sequence[str]) -> list[float]:
        with self._timed():
            text, decoder = f"Instruction: {stem}", self._decoder
            self._charge(len(decoder.tokens(text)))
            # A word's first token is scored by the stem's own pass, however many words there are.
            starts = [decoder.checkpoint.tokenizer.decode(decoder.tokens(f" {word}")[:1]) for word in words]
            return [round(odds, 1) for odds in decoder.score(self._sensible, text, starts)]

    @cached_property
    def _sensible(self) -> Prefix:
        self._charge(len(self._decoder.tokens(SENSIBLE)))
        return self._decoder.prefix(SENSIBLE)

    def _charge(self, tokens: int) -> None:
        self._usage.reserve()
        self._usage.add(ROLE, Cost(calls=1, prompt_tokens=tokens))

    @contextmanager
    def _timed(self) -> Iterator[None]:
        start = perf_counter()
        yield
        self._usage.add(ROLE, Cost(seconds=perf_counter() - start))


def _natural(form: Words) -> Words:
    return tuple("3" if word == NUMBER else word for word in form)

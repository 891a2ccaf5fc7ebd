"""Reading with a small model in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from time import perf_counter

from aec.core.settings import cache_folder
from aec.core.usage import Cost, Usage
from aec.language.reading.tags import DIRECTIONS, ROLE, Genre, Tags, Usual, examples
from aec.language.reading.words import NUMBER, Words
from aec.language.runtime.decoder import NO_PREFIX, Decoder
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

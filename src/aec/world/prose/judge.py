"""The two questions that a language model answers: which place a sentence names, and which ending is sensible."""

from collections.abc import Sequence
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Protocol

from aec.core.usage import Cost, Usage
from aec.language.cache import ReplyCache

if TYPE_CHECKING:
    from aec.language.chat import Chat
    from aec.language.runtime.decoder import Decoder, Prefix

NOWHERE = "none"
NOWHERE_HANDICAP = 1.0
"""The odds of a place are spread over its spellings, and those of "none" are not."""

PLACES = """Some lines of a story say where the reader is now. Copy the name of that place, or write none.

Line: You are in the chapel.
Place: chapel

Line: You light the lantern.
Place: none

Line: == Engine Room ==
Place: Engine Room

Line: A new message has arrived from the bank.
Place: none

Line: You pull the lever, uncovering the crypt.
Place: none

Line: You have reached a narrow bridge.
Place: narrow bridge

Line: Invoice 7 is in folder C.
Place: none

Line: Harbour Office
Place: Harbour Office

Line: The flag is blue.
Place: none

Line: You are on deck 4 of the ship.
Place: deck 4

Line: Welcome to the booking system.
Place: none

Line: You are standing in the old mill.
Place: old mill

"""

SENSE = """Each instruction is the usual, sensible thing to do.

Instruction: park lorry in depot
Instruction: file signed contract in archive
Instruction: sweep yard with broom
Instruction: return borrowed novel to library
"""


class Judge(Protocol):
    def place(self, sentence: str, spans: Sequence[str]) -> str | None:
        """Which of a sentence's spans names the place where the reader is, if any does."""

    def sensible(self, stem: str, endings: Sequence[str]) -> list[float]:
        """The log-odds of each ending of a command, up to a constant."""


class EmbeddedJudge:
    """Scores choices after a few examples. Each answer is cached by its sentence, so a warm run loads no model."""

    def __init__(self, model: str, usage: Usage) -> None:
        self._model, self._usage = model, usage
        self._answers = ReplyCache().texts(f"prose {model} v1")
        self._prefixes: dict[str, Prefix] = {}

    def place(self, sentence: str, spans: Sequence[str]) -> str | None:
        answer = self._answers.get(sentence)
        if answer is None:
            choices = [NOWHERE, *spans]
            odds = self._score("place", PLACES, f"Line: {sentence}\nPlace:", [f" {span}\n" for span in choices])
            odds[0] -= NOWHERE_HANDICAP
            answer = choices[odds.index(max(odds))]
            self._answers.put(sentence, answer)
        else:
            self._usage.add("place", Cost(cache_hits=1))
        return None if answer == NOWHERE else answer

    def sensible(self, stem: str, endings: Sequence[str]) -> list[float]:
        known = {ending: self._answers.get(f"{stem} > {ending}") for ending in endings}
        if new := [ending for ending, odds in known.items() if odds is None]:
            odds = self._score("common sense", SENSE, f"Instruction: {stem}", [f" {ending}" for ending in new])
            known.update(zip(new, map(str, odds), strict=True))
            self._answers.update({f"{stem} > {ending}": str(known[ending]) for ending in new})
        else:
            self._usage.add("common sense", Cost(cache_hits=1))
        return [float(known[ending] or 0) for ending in endings]

    def _score(self, role: str, examples: str, text: str, choices: Sequence[str]) -> list[float]:
        self._usage.reserve()
        began, decoder = perf_counter(), self._decoder
        tokens = len(decoder.tokens(text))
        if examples not in self._prefixes:
            self._prefixes[examples] = decoder.prefix(examples)
            tokens += self._prefixes[examples].length
        odds = decoder.score(self._prefixes[examples], text, choices)
        self._usage.add(role, Cost(calls=1, prompt_tokens=tokens, seconds=perf_counter() - began))
        return odds

    @cached_property
    def _decoder(self) -> "Decoder":
        from aec.language.runtime.decoder import open_decoder

        return open_decoder(self._model)


class ServedJudge:
    """Puts the same questions to a model on a server. The chat caches and counts them."""

    PREFERENCE = 3.0

    def __init__(self, chat: "Chat") -> None:
        self._chat = chat

    def place(self, sentence: str, spans: Sequence[str]) -> str | None:
        answer = self._chat.choose("place", f"{PLACES}Line: {sentence}\nPlace:", [NOWHERE, *spans])
        return None if answer == NOWHERE else answer

    def sensible(self, stem: str, endings: Sequence[str]) -> list[float]:
        answer = self._chat.choose("common sense", f"{SENSE}Instruction: {stem} ...\nHow does it end?", endings)
        return [self.PREFERENCE * (ending == answer) for ending in endings]

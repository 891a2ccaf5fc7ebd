"""How the baselines see text: states, tokens and digests."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from hashlib import blake2b
from zlib import crc32

from aec.core.records import Percept, Recording

VOCABULARY = 8000
HISTORY = 3

State = tuple[str, ...]
"""A text in pieces, so that states can share them."""

Describe = Callable[[Sequence[Percept], Sequence[str]], State]
"""The state after an episode's percepts so far, and the actions taken between them."""

_TOKEN = re.compile(r"\w+|\S|\n")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s")


def prompt(percepts: Sequence[Percept], actions: Sequence[str]) -> State:
    """GLAM's state: the action names, the goal, the last three observations with the actions between, and a slot."""
    recent = percepts[-HISTORY:]
    pieces = ["Actions:", _listed(recent[-1].actions), "Goal:", recent[-1].mission]
    for labels, percept, action in zip(_LABELS, recent, [*actions[len(percepts) - len(recent) :], ""], strict=False):
        pieces += labels[0], percept.text, labels[1], action
    return tuple(pieces[:-1])


def sentences(percepts: Sequence[Percept], actions: Sequence[str]) -> State:
    """The mission, and then each sentence of the latest observation."""
    return percepts[-1].mission, *_split(percepts[-1].text)


def states(recording: Recording, describe: Describe) -> list[State]:
    """The state before each step, and the one after the last."""
    percepts, actions = [recording.first], list[str]()
    found = [describe(percepts, actions)]
    for transition in recording.transitions:
        percepts.append(transition.percept)
        actions.append(transition.action)
        found.append(describe(percepts, actions))
    return found


@lru_cache(maxsize=2**16)
def tokens(text: str) -> tuple[int, ...]:
    """Words and marks, hashed, so that any environment's text works without a trained vocabulary."""
    return tuple(map(_token, _TOKEN.findall(text.lower())))


def digest(state: State) -> int:
    """A state's name in a table."""
    return int.from_bytes(blake2b(_encoded("\0".join(state)), digest_size=8).digest(), signed=True)


_LABELS = [(f"Observation {number}:", f"Action {number}:") for number in range(HISTORY)]


@lru_cache(maxsize=256)
def _listed(actions: tuple[str, ...]) -> str:
    return ", ".join(actions)


@lru_cache(maxsize=256)
def _split(text: str) -> State:
    return tuple(filter(None, map(str.strip, _SENTENCE_END.split(text)))) or ("",)


@lru_cache(maxsize=2**16)
def _token(word: str) -> int:
    # Token 0 stands for an empty text.
    return 1 + crc32(_encoded(word)) % (VOCABULARY - 1)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")

"""What a world says of its options: typed features, which only the learner scores."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from aec.core.options import Option, State

PHRASES = {
    # An option
    "form": "it is {source}",
    "ending": "it is {source} with {word}",
    "tried": "tries of it",
    "tried again": "tries of it since the last progress",
    "tried alike": "visits to places like it",
    "paid": "its last try {word}",
    "verb": "its verb is in {source}",
    "together": "one line has both {slot} and {word}",
    "alike": "{slot} shares words with {word}",
    "meaning": "likeness of {word} to {source}",
    "exit": "it leads to {word}",
    "place": "it is done in the {word}",
    "fact": "{word}",
    # One of its names or arguments
    "is": "{slot} is {word}",
    "word": "{slot} has the word {word}",
    "shape": '{slot} has the pattern "{word}"',
    "kind": "{slot} is {word}",
    "asked": "the mission names {slot} {word}",
    "asked near": 'the mission has "{word}" {source} {slot}',
    "read": "{slot} was read {source}",
    "field": "{slot} is under {word}",
    "near": '"{word}" stands {source} {slot}',
    "line": 'the line on {slot} {source} says "{word}"',
    "link": "the line on {slot} is tied to the mission {word}",
    "clue": "the mission gives the {source} that goes with {slot}",
    "clue near": 'the mission has "{word}" {source} what goes with {slot}',
    "number": "{word} of {slot} {source}",
    "rank": "{slot} has the {source} {word}",
    "limit": "for {slot}, the {source} {word}",
    "condition": "in the sentence on {slot}, the {source} {word}",
    "result": "{slot} is the {source} {word}",
    "done": "times that {slot} was used in {source} {word}",
    "last done": "{slot} was last used in {source} {word}",
    # The state
    "asks": 'the mission says "{word}"',
    "says": 'the text {source} says "{word}"',
    "amount": "{word} {source}",
    "compare": "{source} against {word}",
    "reading": "{source} {word}",
    "did": "times that {source} was done",
    "just did": "{word} action was {source}",
    "holding": "the agent holds {source} {word}",
    "pending": "unused {source}",
}
"""Each kind of feature, with its wording. The wording is for people only."""
IDENTITIES = frozenset({"is", "word", "shape", "place"})
"""The kinds that say what a name is, and not how it relates to anything."""


class Feature(Struct, frozen=True, cache_hash=True, array_like=True, gc=False):
    """`slot` is the name or argument that it is about, from 1, or 0. `source` and `word` depend on the kind."""

    kind: str
    slot: int = 0
    source: str = ""
    word: str = ""

    def phrase(self, names: Sequence[str] = (), value: float = 1) -> str:
        slot = names[self.slot - 1] if 0 < self.slot <= len(names) else f"‹{self.slot}›"
        said = " ".join(PHRASES[self.kind].format(slot=slot, source=self.source, word=self.word).split())
        if self.kind == "compare":
            return f"{self.source} is {('below', 'equal to', 'above')[round(value) - 1]} {self.word}"
        return said if value == 1 else f"{said} is {round(value, 6):g}"


Features = dict[Feature, float]
"""A feature that is absent is 0."""


class Description:
    """Its `own` features, and those of `parts` that it shares with others, such as what is known of a name.

    It never changes, so the learner may keep what it computes in `memo`, and computes that once for each part.
    For an option, `keys` are those features that all others may mean something different for, such as its form.
    """

    __slots__ = ("_whole", "keys", "memo", "own", "parts")

    def __init__(self, own: Features, keys: tuple[Feature, ...] = (), parts: Sequence["Description"] = ()) -> None:
        self.own, self.keys, self.parts = own, keys, parts
        self.memo: dict[object, Any] = {}
        self._whole = None if parts else own

    @property
    def features(self) -> Features:
        if self._whole is None:
            self._whole = self._add_to({})
        return self._whole

    def extended(self, features: Features) -> "Description":
        return Description(features, self.keys, (self,)) if features else self

    def _add_to(self, features: Features) -> Features:
        for part in self.parts:
            part._add_to(features)
        features |= self.own
        return features


class Candidate(Option, frozen=True, kw_only=True):
    """`role` is the action with each name put as where it came from. It is `distance` moves away.

    Of its `tries` in this episode, `repeats` were in vain and since the last progress.
    """

    description: Description
    form: str
    role: str
    names: tuple[str, ...] = ()
    tries: int = 0
    repeats: int = 0
    distance: int = 0
    harmless: bool = False


class Situation(State, frozen=True, kw_only=True):
    """`context` holds for every option. With `has_places`, steps come in any order, and `Effect.needs` relates them."""

    options: Sequence[Candidate]
    context: Description
    has_places: bool = False


class Contrast(Struct, frozen=True):
    """One choice within an action: the options that there were, and the positions of those that fit what was done."""

    context: Description
    options: Sequence[Description]
    chosen: tuple[int, ...]


class Effect(Struct, frozen=True):
    """What a step brought: the earlier steps that made it possible or told of it, and whether it showed something."""

    needs: frozenset[int] = frozenset()
    idle: bool = False
    """It was a repeat, which paid nothing and showed nothing new."""
    undoes: int | None = None
    new_place: bool = False
    new_things: bool = False
    new_forms: frozenset[str] = frozenset()

    def finding(self, familiar: frozenset[str]) -> float:
        """1 for a new place, and half that for new things, or forms of command that are not `familiar`."""
        return self.new_place or (self.new_things or not self.new_forms <= familiar) / 2

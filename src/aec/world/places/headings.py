"""Telling from the text which place the agent is in. The model reads each form of heading once."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Protocol

from msgspec import Struct

from aec.core.records import Percept, Transition
from aec.world.places.contents import HERE, TOKEN, Tagger
from aec.world.text.commands import LINKS
from aec.world.text.lines import sentences
from aec.world.text.tokens import words

BLANK = "‹place›"
LONGEST_HEADING = 20
LONGEST_NAME = 3
SCENE = 6
"""The fewest sentences in a description that is taken for a place though the agent has never left it."""
PATIENCE = 20
"""After this many different sentences in a row that name no place, the world is taken to have none."""


class Location(Protocol):
    """Names the agent's place in one episode. `place` is None while the world seems to have no places."""

    @property
    def place(self) -> str | None: ...

    @property
    def frames(self) -> list[str]:
        """The forms of the sentences that named the places, which are worth remembering."""

    def follow(self, transition: Transition) -> None: ...

    def reply(self, text: str) -> tuple[str, ...]:
        """The sentences that answer the last command, and do not describe the place."""

    def scene(self, description: Iterable[str]) -> Iterable[str]:
        """A place's description without the sentence that names it."""


class Heading(Struct, frozen=True):
    """The sentence that says where the agent is, and the place's name in it."""

    sentence: str
    place: str

    @property
    def frame(self) -> str:
        before, _, after = self.sentence.rpartition(self.place)
        return before + BLANK + after


class HeadingReader:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._read: dict[str, Heading | None] = {}
        self._misses = 0

    def read(self, sentence: str) -> Heading | None:
        if sentence not in self._read:
            marks = list(TOKEN.finditer(sentence))
            # Two numbers are coordinates, which name a state and not a place.
            if len(re.findall(r"\d+", sentence)) > 1:
                return None
            if self._misses >= PATIENCE or not 0 < len(marks) <= LONGEST_HEADING:
                return None
            tags = self._tagger.tags(tuple(mark[0] for mark in marks)) or ()
            named = [mark for mark, tag in zip(marks, tags, strict=False) if tag == HERE and mark[0][0].isalnum()]
            place = sentence[named[0].start() : named[-1].end()] if named else ""
            self._read[sentence] = Heading(sentence, place) if place else None
            self._misses = 0 if place else self._misses + 1
        return self._read[sentence]

    def first(self, candidates: Iterable[str]) -> Heading | None:
        return next(filter(None, map(self.read, candidates)), None)


class Locator:
    """Follows the heading through one episode. Until one is found or remembered, the world has no places.

    `known` are the forms of heading, such as "You are in the ‹place›.", that episodes have shown.
    """

    def __init__(self, reader: HeadingReader, opening: Percept, known: list[str]) -> None:
        self._reader, self._before, self._known = reader, opening, known
        self._openers, self._listed = _openers(opening.text), set(opening.actions)
        self.heading = _framed(opening.text, known)
        if not self.heading and BLANK in known:
            self.heading = reader.first(self._openers)
        self.opening = self.heading

    @property
    def place(self) -> str | None:
        return self.heading.place if self.heading else None

    @property
    def frames(self) -> list[str]:
        return list(dict.fromkeys(heading.frame for heading in (self.opening, self.heading) if heading))

    def reply(self, text: str) -> tuple[str, ...]:
        return tuple(takewhile(lambda sentence: not self.heading or sentence != self.heading.sentence, sentences(text)))

    def scene(self, description: Iterable[str]) -> Iterable[str]:
        return (sentence for sentence in description if not self.heading or sentence != self.heading.sentence)

    def follow(self, transition: Transition) -> None:
        before, percept = self._before, transition.percept
        self._before, shown = percept, sentences(percept.text)
        if self.heading:
            if self.heading.sentence not in shown:
                self.heading = self._next(self.heading, before, percept) or self.heading
            return
        # The model is asked only when the text behaves as a place's would: a long one stays, or a like one follows.
        stays = all(opener in shown for opener in self._openers[:1])
        scene = stays and len(shown) >= SCENE and set(percept.actions) != self._listed
        if (scene or _alike([opener for opener in self._openers if opener not in shown], _openers(percept.text))) and (
            start := self._reader.first(self._openers)
        ):
            if start.sentence in shown:
                self.opening = self.heading = start if scene else None
            elif (heading := self._next(start, before, percept)) and heading.frame == start.frame:
                self.opening, self.heading = start, heading

    def _next(self, old: Heading, before: Percept, after: Percept) -> Heading | None:
        if heading := _framed(after.text, [old.frame, *self._known]):
            return heading
        may_have_moved = set(after.actions) != set(before.actions) and not _acknowledges(after.text, before.actions)
        return self._reader.first(_openers(after.text)) if may_have_moved else None


def _acknowledges(text: str, actions: Iterable[str]) -> bool:
    """Whether it only repeats a command that acts on a thing, as "You lift the anvil." does."""
    said = set(words(text)) if len(sentences(text)) == 1 else set()
    return any(len(own) > 1 and own[1] not in LINKS and said.issuperset(own) for own in map(words, actions))


def _openers(text: str) -> list[str]:
    """The sentences that may be a heading: the first of each of the first two paragraphs."""
    return [opener for paragraph in text.split("\n\n", 2)[:2] for opener in sentences(paragraph)[:1]]


def _alike(these: list[str], those: list[str]) -> bool:
    """Whether two sentences begin the same way, or are both titles."""
    return any(
        this.split()[:2] == that.split()[:2] or (_is_title(this) and _is_title(that))
        for this in these
        for that in those
    )


def _is_title(sentence: str) -> bool:
    return sentence[-1] not in ".!?" and len(re.findall(r"\w+", sentence)) <= LONGEST_NAME


def _framed(text: str, frames: Iterable[str]) -> Heading | None:
    for frame in frames:
        before, _, after = frame.partition(BLANK)
        for sentence in sentences(text) if before else ():
            if sentence.startswith(before) and sentence.endswith(after):
                place = sentence[len(before) : len(sentence) - len(after)]
                if 0 < len(place.split()) <= LONGEST_NAME + 1:
                    return Heading(sentence, place)
    return None

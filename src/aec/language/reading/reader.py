"""The semantic augmenter: observations and missions in, typed facts out."""

from contextlib import suppress
from functools import lru_cache, partial
from threading import Lock

from aec.core.errors import RunError
from aec.core.usage import Cost, Usage
from aec.language.facts import Mission, Scene
from aec.language.reading.missions import stages
from aec.language.reading.readings import Readings
from aec.language.reading.scenes import Sighting, sightings
from aec.language.reading.screen import Screen
from aec.language.reading.tags import ROLE, UnreadableError
from aec.language.reading.words import sentences, split_words

TEXTS_IN_RAM = 8192
LEAST_FAILURES_TO_STOP = 8

Line = tuple[tuple[Sighting, ...], tuple[str, ...]]
"""What a line says, and its sentences that could not be read."""


class ModelReader:
    """Threads may share it. `advice` is what to tell a user whose text is mostly unreadable."""

    def __init__(self, readings: Readings, usage: Usage, advice: str) -> None:
        self._readings, self._usage, self._advice = readings, usage, advice
        self._sightings = partial(sightings, value_of=readings.value_of)
        self._line = lru_cache(TEXTS_IN_RAM)(self._read_line)
        self._mission = lru_cache(TEXTS_IN_RAM)(self._read_mission)
        self._screen = Screen()
        self._spatial_lines: set[str] = set()
        self._lock = Lock()
        self._met = self._failed = 0

    def is_spatial(self, text: str) -> bool:
        lines = text.splitlines()
        if not self._spatial_lines.isdisjoint(lines):
            return True
        candidates, total = self._screen.candidates(text)
        self._met += total
        misleading = []
        for sentence, cue in candidates.items():
            ask = not self._screen.doubts(cue)
            found = self._read_sentence(sentence, ask=ask)
            if found and any(sighting.measured for sighting in found):
                return True
            # With a single cue word, a sentence that makes no offset is just prose.
            if found is None and ask and len(cue) > 1:
                self._fail(sentence)
            else:
                misleading.append(cue)
        self._screen.misled_by(misleading)
        return False

    def scene(self, text: str) -> Scene:
        things, walls, held = {}, [], None
        lines = text.splitlines()
        self._met += len(lines)
        for line in lines:
            found, unreadable = self._line(line)
            for thing, offset, wall, _ in found:
                if offset is None:
                    held = thing
                elif wall:
                    walls.append(offset)
                else:
                    things[offset] = thing
            for sentence in unreadable:
                self._fail(sentence)
        return Scene(things, frozenset(walls), held)

    def mission(self, text: str) -> Mission:
        self._met += 1
        mission = self._mission(text)
        if not mission and text.strip():
            self._fail(text)
        return mission

    def _read_line(self, line: str) -> Line:
        readings = [(sentence, self._read_sentence(sentence)) for sentence in sentences(line)]
        found = tuple(sighting for _, reading in readings for sighting in reading or ())
        if len(self._spatial_lines) < TEXTS_IN_RAM and any(sighting.measured for sighting in found):
            self._spatial_lines.add(line)
        return found, tuple(sentence for sentence, reading in readings if reading is None)

    def _read_sentence(self, sentence: str, *, ask: bool = True) -> tuple[Sighting, ...] | None:
        with self._lock, suppress(UnreadableError):
            return self._readings.read("sentences", split_words(sentence), self._sightings, ask=ask)
        return None

    def _read_mission(self, text: str) -> Mission:
        with self._lock, suppress(UnreadableError):
            return self._readings.read("missions", split_words(text), stages)
        return ()

    def _fail(self, text: str) -> None:
        self._usage.add(ROLE, Cost(failures=1))
        self._failed += 1
        if self._failed >= LEAST_FAILURES_TO_STOP and 2 * self._failed > self._met:
            raise RunError(f"Most of the text could not be read, such as {text[:200]!r}. {self._advice}")

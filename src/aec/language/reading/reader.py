"""The semantic augmenter: observations and missions in, typed facts out."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from threading import Lock

from msgspec import Struct

from aec.core.usage import Cost, Usage
from aec.language.facts import Mission, Scene, UnreadableGridError
from aec.language.reading.frames import ABSOLUTE, compose
from aec.language.reading.missions import stages
from aec.language.reading.prefilter import Cue, Prefilter
from aec.language.reading.readings import Readings
from aec.language.reading.scenes import Offset, Sighting, sightings
from aec.language.reading.tags import ROLE, UnreadableError
from aec.language.reading.words import sentences, split_words

TEXTS_IN_RAM = 4096
LEAST_SENTENCES_TO_STOP, LEAST_MISSIONS_TO_STOP = 8, 4
RECENT_TEXTS = 1000
_NO_WALLS = frozenset[Offset]()


class _Line(Struct, frozen=True):
    """What one line of text says, how many sentences it has, and those that could not be read."""

    found: tuple[Sighting, ...]
    sentences: int
    unreadable: tuple[str, ...]
    alone: Scene | None
    """Its own scene, if all of it is from the agent's point of view, so that no other line can change it."""


class ModelReader:
    """Threads may share it. `advice` is what to tell a user whose text is mostly unreadable."""

    def __init__(self, readings: Readings, usage: Usage, advice: str) -> None:
        self.readings = readings
        self._sightings = partial(sightings, value_of=readings.value_of)
        self._scene = lru_cache(TEXTS_IN_RAM)(self._read_scene)
        self._sentence = lru_cache(TEXTS_IN_RAM)(self._read_sentence)
        self._line = lru_cache(TEXTS_IN_RAM)(self._read_line)
        self._mission = lru_cache(TEXTS_IN_RAM)(self._read_mission)
        self._prefilter = Prefilter()
        self._spatial_lines: set[str] = set()
        self._lock = Lock()
        self._sentences = _Tally(usage, "text", LEAST_SENTENCES_TO_STOP, advice)
        self._missions = _Tally(usage, "missions", LEAST_MISSIONS_TO_STOP, advice)

    def is_spatial(self, text: str) -> bool:
        if not self._spatial_lines.isdisjoint(text.splitlines()):
            return True
        candidates, total = self._prefilter.candidates(text)
        self._sentences.count(total)
        misleading: list[Cue] = []
        found: list[Sighting] = []
        for sentence, cue in candidates.items():
            ask = not self._prefilter.is_unreliable(cue)
            own = self._read_sentence(sentence, ask=ask)
            found += own or ()
            if _is_spatial(found):
                return True
            # With a single cue word, a sentence that makes no offset is just prose.
            if own is None and ask and len(cue) > 1:
                self._sentences.count(0, [sentence])
            elif not any(one.measured for one in own or ()):
                misleading.append(cue)
        self._prefilter.count_false_alarms(misleading)
        return False

    def scene(self, text: str) -> Scene:
        scene, total, unreadable = self._scene(text)
        self._sentences.count(total, unreadable)
        return scene

    def mission(self, text: str) -> Mission:
        mission = self._mission(text)
        self._missions.count(1, () if mission or not text.strip() else [text])
        return mission

    def _read_scene(self, text: str) -> tuple[Scene, int, list[str]]:
        lines = [*map(self._line, text.splitlines())]
        things, walls, held, total = {}, _NO_WALLS, None, 0
        for line in lines:
            if not (part := line.alone):
                break
            total += line.sentences
            if part.walls:
                walls |= part.walls
            things.update(part.things)
            held = part.held or held
        else:
            return Scene(things, walls, held), total, []
        scene, unplaced = compose([one for line in lines for one in line.found])
        total, unreadable = sum(line.sentences for line in lines), [one for line in lines for one in line.unreadable]
        return scene, total, unreadable + [text] * min(unplaced, total)

    def _read_line(self, line: str) -> _Line:
        found: list[Sighting] = []
        parts, unreadable = sentences(line), []
        for sentence in parts:
            own = self._sentence(sentence)
            for one in own or ():
                if one.thing or one.role != "thing":
                    found.append(one)
                elif found and found[-1].thing and found[-1].offset:
                    found.append(one._replace(thing=found[-1].thing, role=found[-1].role))
                elif one.frame in ABSOLUTE:
                    found.append(one._replace(role="position"))
                else:
                    own = None
            if own is None:
                unreadable.append(sentence)
        if len(self._spatial_lines) < TEXTS_IN_RAM and _is_spatial(found):
            self._spatial_lines.add(line)
        plain = not unreadable and all(one.thing and one.frame in ("own", "sideways") for one in found)
        return _Line(tuple(found), len(parts), tuple(unreadable), compose(found)[0] if plain else None)

    def _read_sentence(self, sentence: str, *, ask: bool = True) -> tuple[Sighting, ...] | None:
        with self._lock, suppress(UnreadableError):
            return self.readings.read("sentences", split_words(sentence), self._sightings, ask=ask)
        return None

    def _read_mission(self, text: str) -> Mission:
        with self._lock, suppress(UnreadableError):
            return self.readings.read("missions", split_words(text), stages)
        return ()


def _is_spatial(found: Sequence[Sighting]) -> bool:
    """It takes a counted offset, or a thing placed beside the agent's own coordinates."""
    placed = [one for one in found if one.thing and one.offset]
    located = any(not one.thing and one.frame in ABSOLUTE for one in found)
    return any(located or (one.measured and one.frame not in ABSOLUTE) for one in placed)


class _Tally:
    """Counts the texts of one kind that could not be read, and stops a run in which those are the rule."""

    def __init__(self, usage: Usage, kind: str, least: int, advice: str) -> None:
        self._usage, self._kind, self._least, self._advice = usage, kind, least, advice
        self._met = self._failed = 0

    def count(self, total: int, unreadable: Sequence[str] = ()) -> None:
        if self._met > RECENT_TEXTS:  # A long good start must not hide a world that cannot be read.
            self._met, self._failed = self._met // 2, self._failed // 2
        self._met += total
        if unreadable:
            self._usage.add(ROLE, Cost(failures=len(unreadable)))
            self._failed += len(unreadable)
            if self._failed >= self._least and 2 * self._failed > self._met:
                example = unreadable[0][:200]
                cause = f"Most of the {self._kind} could not be read, such as {example!r}."
                raise UnreadableGridError(f"{cause} {self._advice}")

"""Features as facts in the task's own words: a line that was read, a step that was taken, or a plain relation."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from aec.world.features import Feature
from aec.world.notes import OPENING, Note, Reply
from aec.world.places.names import common_name
from aec.world.relations import PastAction, was_asked
from aec.world.text.lines import Line, lines
from aec.world.text.tokens import Words, find, words
from aec.world.transcript import Transcript

LONGEST_QUOTE = 160
MOST_SHOWN = 200
"""The lines of the present text that are searched for a word."""
OF_MISSION = frozenset({"asks", "asked near", "clue near"})
QUOTED = OF_MISSION | {"says", "line", "near"}
NUMERIC = frozenset({"amount", "number"})

_PLACEHOLDER = re.compile(r"‹([^‹›]*)›")
_NTH_NUMBER, _NTH = re.compile(r"\bnumber ([1-3])\b"), ("first", "second", "third")
_PLAIN = {"asked": "what the mission names", "other": "something", "read": "what a reply named", "it": "it"}
_PLAIN |= {"picked": "what fits the mission", "constant": "a usual value", "named like another": "one of a like pair"}


class Fact(NamedTuple):
    """`said` has this episode's names, and `general` holds for any. Either may be followed by a `quote`.

    `general` is empty where the option's role says the same.
    """

    said: str
    general: str
    quote: str = ""

    def __str__(self) -> str:
        return f'{self.said} "{self.quote}"' if self.quote else self.said


def plain(text: str, names: Sequence[str] = ()) -> str:
    """A form or a role, with words in place of its notation."""

    def spelt(match: re.Match[str]) -> str:
        if (inner := match[1]).isdigit():
            return names[int(inner) - 1] if 0 < int(inner) <= len(names) else "something"
        first, after, rest = inner.partition(" after ")
        if after and first in _PLAIN:
            source = "the opening text" if rest == OPENING else f"the reply to {_verb(rest)}"
            return f"what {'fits the mission' if first == 'picked' else 'was read'} in {source}"
        return _PLAIN.get(inner) or re.sub(r"^picked ", "the fitting ", inner).replace("[].", " ").replace("  ", " ")

    while _PLACEHOLDER.search(text):
        text = _PLACEHOLDER.sub(spelt, text)
    return text.replace(" as told", " (as a line says)")


def quoted(text: str) -> str:
    line = " ".join(text[: 4 * LONGEST_QUOTE].split())
    return line if len(line) <= LONGEST_QUOTE else f"{line[:LONGEST_QUOTE]}…"


class Facts:
    """For one option of this `form`, with these `names`, at the present step."""

    def __init__(self, transcript: Transcript, form: str, names: Sequence[str]) -> None:
        self._transcript, self._form, self._names = transcript, form, names

    def origin(self) -> Fact | None:
        """What its role rests on: a line that tells of it whole, or else of one of its names."""
        slots = range(1, len(self._names) + 1)
        told = (self._together(Feature("together", slot)) for slot in slots)
        asked = (self.of(Feature("asked", n), 1) for n in slots if self._transcript.notes.asking(self._words(n)))
        return next(filter(None, chain(told, asked, map(self._reading, slots))), None)

    def of(self, feature: Feature, value: float) -> Fact:
        kind, name = feature.kind, self._names[feature.slot - 1] if 0 < feature.slot <= len(self._names) else ""
        if name and (kind == "asked" or (kind == "asked near" and not self._has_long_mission())):
            return Fact(f"the mission names {quoted(name)}", "")
        if fact := self._reading(feature.slot) if kind == "read" else kind == "together" and self._together(feature):
            return fact
        if kind in QUOTED | NUMERIC and (note := self._note(feature, value, words(name))):
            return self._quote(note, feature.word if kind in NUMERIC else feature.word.rpartition(": ")[0])
        if kind in ("line", "near") and name:
            return Fact(f"it has seen {quoted(name)}", "it has seen it")
        if kind in ("did", "just did", "done", "last done") and (past := self._past_action(feature, words(name))):
            return Fact(f"it has done {quoted(past.action)}", f"it has done {_verb(past.form)}")
        if (kind, feature.source) == ("did", "anything"):
            said = f"{value:g} step{'s have' if value != 1 else ' has'} been taken" if value else "nothing was done yet"
            return Fact(said, "it has taken some steps" if value else said)
        if kind == "pending" and not self._transcript.percept.tools:
            return Fact(*[f"it has yet to {plain(feature.source)}"] * 2)
        unnamed = ["it", *["the other"] * (len(self._names) - 1)] if self._names else []
        said, general = (_phrase(feature, names, value) for names in (self._names, unnamed))
        is_telling = kind != "shape" and not feature.word.isdigit()
        return Fact(said, general if kind == "compare" or (value == 1 and is_telling) else "")

    def _words(self, slot: int) -> Words:
        name = (words(self._names[slot - 1]) if 0 < slot <= len(self._names) else ()) or ("",)
        notes = self._transcript.notes
        return common if notes.asking(common := common_name(notes, name)) else name

    def _reading(self, slot: int) -> Fact | None:
        name = self._words(slot)
        told = (note for note in self._transcript.notes.naming(name) if not was_asked(note.reply, name))
        return next((self._quote(note, "") for note in told), None)

    def _together(self, feature: Feature) -> Fact | None:
        notes, name, other = self._transcript.notes, self._words(feature.slot), feature.word.strip("‹›")
        second = self._words(int(other)) if other.isdigit() else words(_verb(self._form, "")) or ("",)
        found = [*(Note(line, _MISSION) for line in notes.asking(name)), *notes.naming(name)]
        both = (note for note in found if find(second, note.line.words) >= 0 and not was_asked(note.reply, name))
        return next((self._quote(note, "") for note in both), None)

    def _has_long_mission(self) -> bool:
        """Only there do the words beside a name say more than that the mission has it."""
        notes = self._transcript.notes
        return len(notes.mission_lines) > 1 or len(notes.mission_names) > 2

    def _note(self, feature: Feature, value: float, name: Words) -> Note | None:
        notes, numeric = self._transcript.notes, feature.kind in NUMERIC
        key, _, said = feature.word.rpartition(": ")
        wanted = () if numeric else words(_PLACEHOLDER.sub("", said).replace("…", ""))
        if feature.kind in OF_MISSION or feature.source == "in the mission":
            found = [Note(line, _MISSION) for line in notes.mission_lines]
        elif numeric:
            found = [Note(line, one) for one in reversed(notes.replies.values()) for line in one.lines[:MOST_SHOWN]]
        else:
            found = [*notes.naming(name or wanted[-1:] or ("",)), *notes.naming(wanted[-1:] or ("",)), *self._shown]

        def fits(line: Line) -> bool:
            if numeric:
                return line.numbers.get(feature.word) == value
            return (
                bool(wanted or name) and set(wanted) <= set(line.words) and (not line.keys or key in (*line.keys, ""))
            )

        def aptness(note: Note) -> tuple[bool, bool, int]:
            about = bool(name) and (find(name, note.line.words) >= 0 or name in note.reply.asked)
            named = sum(find(self._words(slot + 1), note.line.words) >= 0 for slot in range(len(self._names)))
            return about, feature.source.endswith((note.reply.role, note.reply.form)), named

        best = max((note for note in found if fits(note.line)), key=aptness, default=None)
        # An argument that is a list or an object goes by its own name, which no line has.
        unread = not name or (self._transcript.percept.tools and not notes.naming(name))
        return best if best and (unread or aptness(best)[0]) else None

    @cached_property
    def _shown(self) -> list[Note]:
        return [Note(line, _TEXT) for line in lines(self._transcript.percept.text)[:MOST_SHOWN]]

    def _quote(self, note: Note, key: str) -> Fact:
        """Of a record, only the field with this key, if it has one."""
        line, reply = note
        quote = quoted(next((f"{key}: {value}" for own, value in line.fields if own == key), line.text))
        if reply.step < 0:
            said = "the mission says" if reply is _MISSION else "the text says"
            return Fact(said, said, quote)
        action = self._transcript.history[reply.step].action
        action = reply.form if self._transcript.percept.tools else quoted(action)
        return Fact(f"the reply to {action} says", f"the reply to {_verb(reply.form, action)} says", quote)

    def _past_action(self, feature: Feature, name: Words) -> PastAction | None:
        for past in reversed(self._transcript.history):
            if name in past.names if feature.slot else feature.source in (past.form, past.role, past.action):
                return past if not self._transcript.percept.tools else PastAction(0, past.form, past.form, "", (), 0)
        return None


_MISSION, _TEXT = Reply(()), Reply(())


def _phrase(feature: Feature, names: Sequence[str], value: float) -> str:
    text = plain(feature.phrase([*map(quoted, names)], value), names).replace("#", "number")
    text = re.sub(r"\blen\(([^()]*)\)", lambda match: f"the number of {match[1] or 'records'}", text)
    return _NTH_NUMBER.sub(lambda match: f"{_NTH[int(match[1]) - 1]} number", text)


def _verb(form: str, otherwise: str = "an action") -> str:
    return re.split(r"[ (]?‹|\(", form)[0] or otherwise

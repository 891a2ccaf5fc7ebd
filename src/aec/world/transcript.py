"""The working memory that worlds of commands and of tools share: what was read, and what was done."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from aec.core.records import Percept
from aec.world import relations
from aec.world.features import Description, Feature, Features
from aec.world.notes import Notes, Reply
from aec.world.relations import PastAction
from aec.world.text.lines import Line, lines
from aec.world.text.tokens import Words, has_digit

PROMPTS = ">$#% "
"""What a transcript puts before a command."""

Pair = tuple[str, str]


class Transcript:
    """Steps are numbered from 0, and -1 stands for the opening."""

    def __init__(self, opening: Percept) -> None:
        self.percept, self.notes = opening, Notes()
        self.history: list[PastAction] = []
        self.done_to: defaultdict[Words, list[PastAction]] = defaultdict(list)
        self.unread: list[Line] = []
        """The lines that `wording` has not given yet."""
        self._lines_read: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._read: tuple[int, Features] = (-1, {})
        self._set_mission(opening.mission)

    def note_opening(self) -> None:
        self.note("", Reply(lines(self.percept.text)))

    def note(self, action: str, reply: Reply, kept: Iterable[Line] = ()) -> None:
        self.notes.add(action, reply, kept)
        self.unread += reply.lines
        self._lines_read.update(line.text for line in reply.lines)

    def record(self, past: PastAction, after: Percept) -> None:
        self.history.append(past)
        self._counts.update({past.form, past.role, past.action})
        for name in set(past.names):
            self.done_to[name].append(past)
        self.percept = after
        if after.mission != self.notes.mission:
            self._set_mission(after.mission)

    def read_reply(self, past: PastAction, short_role: str, before: str) -> bool:
        """Note the reply to an action, and say whether it had a new line.

        The text may grow with each action, or show only the last reply.
        """
        text = self.percept.text
        grown = bool(before) and text.startswith(before) and text[len(before) - 1 : len(before) + 1].count("\n") > 0
        found = [
            line for line in lines(text[len(before) :] if grown else text) if line.text.lstrip(PROMPTS) != past.action
        ]
        reply = Reply(found, past.step, past.form, past.role, past.names)
        reply.short_role = short_role
        known = len(self._lines_read)
        self.note(past.action, reply, () if grown else lines(before))
        return len(self._lines_read) > known

    def abstraction(self) -> str:
        history = self.history
        return f"after {history[-1].form}{', rewarded' * (history[-1].reward > 0)}" if history else "at the start"

    def mission(self) -> Features:
        return self.asks.own

    def context(self) -> Features:
        if self._read[0] != self.notes.version:
            now = relations.all_said("says", "now", lines(self.percept.text))
            self._read = self.notes.version, self.asks.own | now | relations.read_so_far(self.notes)
        return self._read[1] | relations.done_so_far(self.history, self._counts)

    def wording(self, names: Iterable[str]) -> set[Pair]:
        """The pairs of adjacent words that were read since the last call, with numbers and these words masked."""
        found: set[Pair] = set()
        for line in self.unread:
            masked = ["#" if has_digit(word) else "@" if word in names else word for word in line.words]
            found.update(zip(line.keys, masked, strict=True) if line.keys else pairwise(("^", *masked, "$")))
        self.unread = []
        return found

    def _set_mission(self, text: str) -> None:
        self.notes.set_mission(text)
        self.unread += self.notes.mission_lines
        if (asks := self.notes.mission_memo.get(Transcript)) is None:
            asks = Description(relations.all_said("asks", "", self.notes.mission_lines))
        self.asks: Description = self.notes.mission_memo.setdefault(Transcript, asks)


def pending(roles: Sequence[str]) -> Features:
    """How many options of each role are still untried. A closing action may have to wait for them."""
    return {Feature("pending", 0, role): count for role, count in Counter(roles).items()}

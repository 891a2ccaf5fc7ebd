"""Finding a request's conversation from its messages, and telling when one has ended."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from threading import RLock
from time import monotonic, time_ns

from msgspec import structs

from aec.serving import journal
from aec.serving.messages import Conversation, Message, history_keys

MOST_TRACKED = 2_000
SHORTEST_WAIT, LONGEST_WAIT = 2.0, 1800.0
PATIENCE = 3
"""A conversation has ended once it has been silent this many times as long as the longest of the latest pauses."""


@dataclass(eq=False)
class Tracked:
    """Of its messages, `accepted` went through the upstream. Those from `stored` on are in its `file` alone."""

    conversation: Conversation
    checked: bool
    ids: list[str] = field(default_factory=lambda: [f"conv_{token_hex(12)}"])
    key: int | None = None
    busy: bool = False
    replied_at: float = 0.0
    accepted: int = 0
    stored: int = 0
    file: Path | None = None

    @property
    def awaits_tool(self) -> bool:
        return bool(self.conversation.messages[-1].calls)


class Tracker:
    """Histories that are equal so far are interchangeable. A reply never draws on anything but its own request."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, RLock()
        self._recent: dict[Tracked, None] = {}
        self._by_key: defaultdict[int | None, list[Tracked]] = defaultdict(list)
        self._by_id: dict[str, Tracked] = {}
        self._pauses = {awaits_tool: deque[float](maxlen=200) for awaits_tool in (False, True)}

    def __len__(self) -> int:
        with self._lock:
            return sum(one.file is not None for one in self._recent)

    def claim(self, conversation: Conversation) -> Tracked | None:
        """The conversation that a request goes on with. No other request gets it until it is no longer `busy`."""
        with self._lock:
            for key in reversed(history_keys(conversation.messages)):
                if free := [one for one in self._by_key.get(key, ()) if not one.busy]:
                    one = next((one for one in free if one.conversation.setup == conversation.setup), free[0])
                    one.busy = True
                    self._note_pause(one)
                    return one
        return None

    def extend(self, one: Tracked, request: Conversation, reply: Message, id: str, *, accepted: bool) -> None:
        """Only what the upstream has `accepted` is written down."""
        with self._lock:
            known = one.conversation.messages if one.key is not None else []
            messages = [*known, *request.messages[len(known) :], reply]
            self._forget(one)
            one.conversation, one.key = Conversation(request.setup, messages), history_keys(messages)[-1]
            one.replied_at, one.busy, one.ids = monotonic(), False, [one.ids[0], *one.ids[1:][-8:], id]
            self._recent[one] = None
            self._by_key[one.key].append(one)
            self._by_id |= dict.fromkeys(one.ids, one)
            if accepted:
                self._write(one, len(messages))
            if len(self._recent) > MOST_TRACKED:
                self._forget(oldest := next(iter(self._recent)))
                self._finish(oldest)

    def find(self, id: object, messages: list[Message]) -> Tracked | None:
        """By its own id or a response's, or else by its messages, which may go on beyond the last reply."""
        with self._lock:
            by_messages = (self._by_key[key] for key in reversed(history_keys(messages)) if key in self._by_key)
            return self._by_id.get(str(id)) or next((alike[-1] for alike in by_messages), None)

    def reward(self, one: Tracked, reward: float) -> Path | None:
        """End a conversation. Gives its file, which is removed once it is in the memory."""
        with self._lock:
            self._note_pause(one)
            self._forget(one)
            if one.accepted:
                self._write(one, one.accepted, reward)
            return self._finish(one)

    def finish_silent(self) -> None:
        with self._lock:
            waits = {
                awaits_tool: min(max(PATIENCE * max(pauses, default=0), SHORTEST_WAIT), LONGEST_WAIT)
                for awaits_tool, pauses in self._pauses.items()
            }
            for one in self._recent:
                if one.file and not one.busy and monotonic() - one.replied_at > waits[one.awaits_tool]:
                    self._finish(one)

    def _note_pause(self, one: Tracked) -> None:
        self._pauses[one.awaits_tool].append(monotonic() - one.replied_at)

    def _write(self, one: Tracked, until: int, reward: float | None = None) -> None:
        setup, messages = one.conversation.setup, one.conversation.messages
        entry = journal.Entry(messages[one.accepted : until], reward=reward)
        if one.file is None:
            entry = structs.replace(entry, messages=messages[:until], setup=setup, stored=one.stored)
        path = one.file or self._folder / f"{time_ns()}-{one.ids[0]}{journal.OPEN}"
        journal.append(path, entry)
        one.file, one.accepted = path, until

    def _finish(self, one: Tracked) -> Path | None:
        path, one.file, one.stored = one.file, None, one.accepted
        return path and journal.finish(path)

    def _forget(self, one: Tracked) -> None:
        if one in self._recent:
            del self._recent[one]
            self._by_key[one.key].remove(one)
            if not self._by_key[one.key]:
                del self._by_key[one.key]
            for id in one.ids:
                self._by_id.pop(id, None)

"""How evidence leaves a memory: by a user's filter, or to make room."""

from dataclasses import dataclass
from numbers import Integral
from unicodedata import normalize

from msgspec import Struct

from aec.core.errors import InputError, unknown
from aec.memory.records import Action, Entry, State
from aec.memory.store import Store

EVICTION_ORDERS = {
    "recency": "written",
    "frequency": "count, written",
    "importance": "max(abs(best_return), abs(worst_return)), count, written",
}
"""Entries go in this order. Only writing moves an entry up it, so being recalled never entrenches one."""

STEPS_PER_ENTRY = 10
"""A memory with a capacity keeps this many of its newest steps for each entry that it may hold."""


class Capacity:
    """The most entries that a writer leaves in the store, or no limit."""

    def __init__(self, limit: int | None, rule: str | None) -> None:
        if limit is not None and (not isinstance(limit, Integral) or limit < 1):
            raise InputError(f"capacity must be a whole number of at least 1, not {limit!r}.")
        if rule is not None and rule not in EVICTION_ORDERS:
            raise unknown("eviction rule", rule, EVICTION_ORDERS)
        self._limit, self._rule = limit and int(limit), rule or "recency"

    def enforce(self, store: Store) -> list[Entry]:
        """Evict what does not fit, and return it."""
        if self._limit is None:
            return []
        order = EVICTION_ORDERS[self._rule]
        store.rows(f"CREATE INDEX IF NOT EXISTS by_{self._rule} ON entries ({order})")
        store.rows("DELETE FROM steps WHERE id <= (SELECT max(id) FROM steps) - ?", self._limit * STEPS_PER_ENTRY)
        excess = max(store.header().entries - self._limit, 0)
        evicted = store.entries(f"entries.id IN (SELECT id FROM entries ORDER BY {order}, id LIMIT ?)", excess)
        store.remove(evicted)
        return evicted


@dataclass(frozen=True)
class Filter:
    """Chooses what meets every condition given. `containing` ignores case, and `before` is an episode's number."""

    ids: frozenset[int] | None = None
    topic: str | None = None
    actions: frozenset[Action] | None = None
    containing: str | None = None
    before: int | None = None

    def __post_init__(self) -> None:
        if self.containing is not None and not self.containing.strip():
            raise InputError("The text to look for is blank, and would match everything. Give a word or a phrase.")

    def matches(self, entry: Entry) -> bool:
        # Where there is no topic, the key is a vector's digest and not text.
        texts = (entry.topic, entry.key, *entry.outcomes) if entry.topic else ()
        return (
            (self.ids is None or entry.id in self.ids)
            and self.topic in (None, entry.topic)
            and self._meets(entry.action, entry.written, *texts)
        )

    def matches_step(self, episode: int, key: State, action: Action, next_key: State) -> bool:
        return self.ids is None and self.topic is None and self._meets(action, episode, key, next_key)

    def _meets(self, action: Action, episode: int, *texts: State) -> bool:
        return (
            (self.actions is None or action in self.actions)
            and (self.before is None or episode < self.before)
            and (
                self.containing is None
                or any(isinstance(one, str) and _folded(self.containing) in _folded(one) for one in (action, *texts))
            )
        )


class Selection(Struct, frozen=True):
    entries: list[Entry]
    steps: list[int]


def select(store: Store, chosen: Filter) -> Selection:
    """What forgetting would remove: the entries and steps that match, and the steps that those entries came from."""
    if chosen == Filter():
        raise InputError("Say what to forget: ids, a topic, an action, some text, or episodes before a number.")
    with store.database.reading() as sql:
        entries, origins = [], set()
        for entry, vector in store.everything(chosen.ids):
            if chosen.matches(entry):
                entries.append(entry)
                origins.add((entry.key if entry.topic else vector, entry.action))
        steps = [
            step
            for step, episode, key, action, next_key in sql.execute(
                "SELECT id, episode, key, action, next_key FROM steps"
            )
            if (key, action) in origins or chosen.matches_step(episode, key, action, next_key)
        ]
    return Selection(entries, steps)


def forget(store: Store, chosen: Filter) -> Selection:
    with store.database.lock:
        with store.database.writing() as sql:
            going = select(store, chosen)
            store.remove(going.entries)
            sql.executemany("DELETE FROM steps WHERE id = ?", zip(going.steps))
        if chosen.containing or store.header().identity.agent:
            # Deleted text would linger in free space and in the log.
            store.rows("VACUUM")
            store.database.flush()
    return going


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()

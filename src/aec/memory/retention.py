"""Keeping a memory within bounds: a capacity in entries, an age, or a size."""

from numbers import Integral
from time import time

from aec.core.errors import InputError, unknown
from aec.memory.folding import Fold, rewrite
from aec.memory.records import Base, Cover, Entry, Episode, run_and_serial
from aec.memory.store import Store

EVICTION_ORDERS = {
    "recency": "written",
    "frequency": "count, written",
    "importance": "max(abs(best_return), abs(worst_return)), count, written",
}
"""Entries go in this order. Only writing moves an entry up it, so being recalled never entrenches one."""

FRAMES_PER_ENTRY = 10
"""A memory with a capacity keeps at most this many frames of episodes for each entry that it may hold."""

KEPT_SHARE = 0.8
"""Dropping episodes reads them all, and makes agents learn again. So it goes down to this share of the limit."""

LEAST_BYTES = 2**18
_SIZES = """SELECT page_count * page_size, freelist_count * page_size
    FROM pragma_page_count, pragma_page_size, pragma_freelist_count"""


class Capacity:
    """The most entries that a writer leaves in the store, or no limit."""

    def __init__(self, limit: int | None, rule: str | None) -> None:
        if limit is not None and (not isinstance(limit, Integral) or limit < 1):
            raise InputError(f"capacity must be a whole number of at least 1, not {limit!r}.")
        if rule is not None and rule not in EVICTION_ORDERS:
            raise unknown("eviction rule", rule, EVICTION_ORDERS)
        self._limit, self._rule = limit and int(limit), rule or "recency"

    def evict(self, store: Store) -> list[Entry]:
        """Evict the entries that do not fit, and return them."""
        if self._limit is None:
            return []
        order = EVICTION_ORDERS[self._rule]
        store.rows(f"CREATE INDEX IF NOT EXISTS by_{self._rule} ON entries ({order})")
        excess = max(store.header().entries - self._limit, 0)
        evicted = store.entries(f"entries.id IN (SELECT id FROM entries ORDER BY {order}, id LIMIT ?)", excess)
        store.remove(evicted)
        return evicted

    def bound_episodes(self, store: Store) -> None:
        """Drop the oldest episodes, but never the last. The rule decides on entries, so their evidence stays."""
        if self._limit is None or (frames := store.header().stored_frames) <= self._limit * FRAMES_PER_ENTRY:
            return
        going = set()
        for number, length in store.rows("SELECT number, frames FROM episodes ORDER BY number")[:-1]:
            if frames > KEPT_SHARE * self._limit * FRAMES_PER_ENTRY:
                going.add(number)
                frames -= length
        if going:
            _summarise(store, going)


def _summarise(store: Store, going: set[int]) -> None:
    dropped: list[Episode] = []

    def change(episode: Episode) -> Episode | None:
        if episode.number not in going:
            return episode
        dropped.append(episode)
        return None

    def one_base(bases: list[Base]) -> list[Base]:
        totals, covers = Fold(), {run: cover for base in bases for run, cover in base.covers.items()}
        sources: list[Base | Episode] = [*bases, *dropped]
        for source in sources:
            totals.add(source)
        for episode in dropped:
            run, serial = run_and_serial(episode.id)
            cover = covers.get(run, Cover())
            covers[run] = Cover(max(cover.serial, serial), cover.episodes + 1, cover.frames + episode.frames)
        return [Base(min(source.time for source in sources), covers, list(totals.values()))]

    rewrite(store, change, one_base)


def retain(store: Store, max_age_seconds: float | None, max_bytes: int | None) -> int:
    """Drop the oldest episodes and bases with their evidence, and return how many episodes went."""
    if max_age_seconds is not None and not max_age_seconds > 0:
        raise InputError(f"The greatest age must be above 0 seconds, not {max_age_seconds!r}.")
    if max_bytes is not None and not max_bytes >= LEAST_BYTES:
        raise InputError(f"The greatest size must be at least {LEAST_BYTES:,} bytes, not {max_bytes!r}.")
    with store.database.lock:
        before = store.header()
        if max_age_seconds is not None and before.oldest < time() - max_age_seconds:
            _drop_until(store, time() - KEPT_SHARE * max_age_seconds)
        if max_bytes is not None and store.rows(_SIZES)[0][0] > max_bytes:
            _shrink(store, max_bytes)
        return before.episodes - store.header().episodes


def _shrink(store: Store, max_bytes: int) -> None:
    while True:
        [(size, free)] = store.rows(_SIZES)
        times = store.rows("SELECT time FROM episodes UNION ALL SELECT time FROM bases ORDER BY time")
        if size - free <= KEPT_SHARE * max_bytes or not times:
            break
        # Counting the cached data, which goes too, leaves room for it to come back.
        share = 1 - KEPT_SHARE * max_bytes / (size - free)
        _drop_until(store, times[int(len(times) * max(share, 0.05))][0])
    with store.database.writing():
        pass  # Claims the file.
    store.database.shrink()


def _drop_until(store: Store, until: float) -> None:
    with store.database.writing():
        rewrite(
            store,
            lambda episode: episode if episode.time > until else None,
            lambda bases: [base for base in bases if base.time > until],
        )

"""Keeping a memory within bounds: a capacity in entries, an age, or a size."""

from numbers import Integral
from time import time

from aec.core.errors import InputError, unknown
from aec.memory.folding import Fold, refold, rewrite
from aec.memory.records import Base, Cover, Entry, Episode, run_and_serial
from aec.memory.store import EPISODES_AT_ONCE, Store
from aec.memory.tables import Repacking, replace_bases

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
    dropped = 0
    if max_age_seconds is not None and store.header().oldest < time() - max_age_seconds:
        dropped += _drop_until(store, time() - KEPT_SHARE * max_age_seconds)
    if max_bytes is not None and store.rows(_SIZES)[0][0] > max_bytes:
        dropped += _shrink(store, max_bytes)
    return dropped


def _shrink(store: Store, max_bytes: int) -> int:
    dropped = 0
    while True:
        [(size, free)] = store.rows(_SIZES)
        times = store.rows("SELECT time FROM episodes UNION ALL SELECT time FROM bases ORDER BY time")
        if size - free <= KEPT_SHARE * max_bytes or not times:
            break
        # Counting the cached data, which goes too, leaves room for it to come back.
        share = 1 - KEPT_SHARE * max_bytes / (size - free)
        dropped += _drop_until(store, times[int(len(times) * max(share, 0.05))][0])
    with store.database.lock:
        with store.database.writing():
            pass  # Claims the file.
        store.database.shrink()
    return dropped


def _drop_until(store: Store, until: float) -> int:
    remainder = _Remainder(store, until)
    remainder.read()
    remainder.repacking.prepare()
    with store.database.writing() as sql:
        before = store.header()
        remainder.read()
        if remainder.holds():
            sql.execute("DELETE FROM episodes WHERE time <= ?", (until,))
            replace_bases(sql, remainder.bases)
            store.revise(before.last, remainder.repacking)
            refold(store, remainder.totals)
        else:
            rewrite(
                store,
                lambda episode: episode if episode.time > until else None,
                lambda bases: [base for base in bases if base.time > until],
            )
        return before.episodes - store.header().episodes


class _Remainder:
    """What is left of a memory after a time. It is read in batches, so that others can use the memory meanwhile."""

    def __init__(self, store: Store, until: float) -> None:
        self._store, self._until, self._last, self._overlaps = store, until, 0, False
        with store.database.reading() as sql:
            self._revision, self.repacking = store.header().revision, Repacking(sql)
            self.bases, self.totals = [base for base in store.bases() if base.time > until], Fold()
        for base in self.bases:
            self.totals.add(base)

    def holds(self) -> bool:
        """Not if someone has revised the memory, or if an episode that goes voids the evidence of one that stays."""
        return not self._overlaps and self._store.header().revision == self._revision

    def read(self) -> None:
        """Go on to the newest episode."""
        query = f"SELECT * FROM episodes WHERE number > ? ORDER BY number LIMIT {EPISODES_AT_ONCE}"
        while True:
            with self._store.database.reading() as sql:
                if not self.holds() or not (rows := sql.execute(query, (self._last,)).fetchall()):
                    return
                episodes = [self._store.table.read(sql, row, recorded=False) for row in rows]
            for row, episode in zip(rows, episodes, strict=True):
                self._last = episode.number
                if episode.time <= self._until:
                    self._overlaps |= any(one in self.totals for one in (*episode.forget, *episode.evicted))
                    continue
                self.repacking.keep(row)
                self.totals.drop(episode.forget)
                self.totals.add(episode)
                self.totals.drop(episode.evicted)

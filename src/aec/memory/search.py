"""Nearest-neighbour search over a store. Indexes are derived from it: they follow its changes, or are built anew."""

import os
from itertools import chain, islice

import msgspec
import numpy as np

from aec.memory.batches import CHUNK, Ids, Vectors, digest, unpacked
from aec.memory.database import damaged
from aec.memory.indexes import Graph, Scan, nothing_found
from aec.memory.records import Action
from aec.memory.saved_graphs import Position, graph_path, load_graph, save_graph
from aec.memory.store import Store

EXACT_NUMBERS = 10_000_000
"""Search is exact up to about this many numbers (25,000 vectors of width 384), which a scan reads in a millisecond."""

UNSAVED_CHANGES = 1000
"""A graph is saved again once it has this many changes. Fewer are quicker to redo than the file is to write."""

_VECTORS = """SELECT entries.id, vector FROM entries CROSS JOIN states ON states.id = state
    WHERE (:topic IS NULL OR topic = :topic) AND CASE WHEN :action IS NOT NULL THEN action = :action
        ELSE NOT EXISTS (SELECT * FROM entries AS old WHERE old.state = entries.state AND +old.id < entries.id) END"""
_NEWER = f"{_VECTORS} AND entries.id > :entry ORDER BY entries.id LIMIT {CHUNK}"
_SUCCESSORS = f"""{_VECTORS} AND :action IS NULL AND +entries.id <= :entry
    AND entries.id IN (SELECT heir FROM removals WHERE id > :removal)"""
_LAST = "SELECT (SELECT max(id) FROM entries), (SELECT max(id) FROM removals), (SELECT max(number) FROM episodes)"
_SAME_STATE = """SELECT oldest.id, entries.id FROM json_each(?) CROSS JOIN entries AS oldest ON oldest.id = value
    JOIN entries USING (state) ORDER BY entries.id"""


def exact_limit(dim: int) -> int:
    # Ranking a row costs as much as reading 16 of its numbers.
    return EXACT_NUMBERS // (dim + 16)


class Search:
    """Search among the entries of one topic and one action, or of any where that is None.

    An index holds each state once, under its oldest entry, because copies of a vector trap a graph's search.
    With `keep`, a graph is saved beside the memory. Without, it is built on one thread, so that runs repeat.
    """

    def __init__(self, store: Store, topic: str | None, action: Action | None, *, keep: bool) -> None:
        self._store, self._topic, self._action = store, topic, action
        self._path = graph_path(store.database.path, action) if keep and store.database.path else None
        # To usearch, 0 means every core. It does not heed the usual way to ask for one.
        self._threads = 0 if keep and os.environ.get("OMP_NUM_THREADS") != "1" else 1
        self._index: Scan | Graph | None = None
        self._position, self._unsaved = Position(), 0
        self._version: object = None

    def __len__(self) -> int:
        with self._store.database.lock:
            self.refresh()
            return len(self._index or ())

    def nearest(self, queries: Vectors, k: int) -> tuple[Ids, Vectors]:
        with self._store.database.lock:
            self.refresh()
            if self._index is None or not len(queries):
                return nothing_found(len(queries), k)
            ids, similarities = self._index.search(queries, k)
            if k > 1 and self._action is None:
                self._add_siblings(ids, similarities)
            return ids, similarities

    def refresh(self) -> None:
        """Take in whatever has been written since the last time, by anyone."""
        if (version := self._store.database.version()) == self._version:
            return
        try:
            while self._catch_up():
                pass
        except BaseException:
            self._index = self._version = None
            raise
        self._version = version

    def save(self) -> None:
        if self._path and isinstance(self._index, Graph) and self._unsaved >= UNSAVED_CHANGES:
            save_graph(self._path, self._index, self._position)

    def _add_siblings(self, ids: Ids, similarities: Vectors) -> None:
        """Follow each state's oldest entry with its others, pushing the farthest states out."""
        families: dict[int, list[int]] = {}
        rows = self._store.rows(_SAME_STATE, str(list(set(ids.ravel().tolist()))))
        for oldest, id in rows:
            families.setdefault(oldest, []).append(id)
        if len(rows) > len(families):
            for row, found in enumerate(ids.tolist()):
                groups = [families.get(id, [id]) for id in found]
                ids[row] = list(islice(chain.from_iterable(groups), len(found)))
                similarities[row] = similarities[row].repeat(list(map(len, groups)))[: len(found)]

    def _catch_up(self) -> bool:
        """Take in a chunk of changes, and say if there may be more. Short transactions keep no writer waiting."""
        store = self._store
        with store.database.reading() as sql:
            header = store.header()
            if (dim := header.dim) is None:
                return False
            entry, removal, episode = (number or 0 for number in store.rows(_LAST)[0])
            encoder = digest(header.identity.encoder.encode())
            if self._index is None and self._path and (saved := load_graph(self._path, dim, self._threads)):
                (self._index, self._position), self._unsaved = saved, 0
            if self._index is None or self._position.encoder != encoder or not self._follows(removal):
                self._index, self._position = Scan(dim), Position(removal=removal)
            gone = store.rows("SELECT entry FROM removals WHERE id > ?", self._position.removal)
            among = {"topic": self._topic, "action": self._action, **msgspec.structs.asdict(self._position)}
            successors = sql.execute(_SUCCESSORS, among).fetchall() if gone else []
            rows = sql.execute(_NEWER, among).fetchall()
            fingerprint = self._fingerprint(episode, removal)
        if gone:
            self._index.remove(np.array(gone).ravel())
        if successors or rows:
            ids, blobs = zip(*successors, *rows, strict=True)
            if any(len(blob) != 4 * dim for blob in blobs):
                raise damaged(store.path, f"a vector is not of width {dim}")
            self._index.add(np.array(ids), unpacked(blobs))
        if isinstance(self._index, Scan) and len(self._index) > exact_limit(dim):
            contents, self._index = self._index.contents(), Graph(dim, self._threads)
            self._index.add(*contents)
        more = len(rows) == CHUNK
        self._position = Position(rows[-1][0] if more else entry, removal, episode, fingerprint, encoder)
        self._unsaved += len(gone) + len(rows)
        return more

    def _follows(self, removal: int) -> bool:
        """Whether the store is a later state of what was indexed, with every removal since still in its log."""
        seen = self._position
        logged = removal == seen.removal or self._store.rows("SELECT 1 FROM removals WHERE id = ?", seen.removal + 1)
        return bool(logged) and self._fingerprint(seen.episode, seen.removal) == seen.fingerprint

    def _fingerprint(self, episode: int, removal: int) -> str:
        query = "SELECT (SELECT id FROM episodes WHERE number = ?), (SELECT entry FROM removals WHERE id = ?)"
        return str(self._store.rows(query, episode, removal)[0])


class Searches(dict[tuple[str | None, Action | None], Search]):
    """A store's searches by topic and action, each made on first use."""

    def __init__(self, store: Store, *, keep: bool) -> None:
        self._store, self._keep = store, keep

    def __missing__(self, among: tuple[str | None, Action | None]) -> Search:
        return self.setdefault(among, Search(self._store, *among, keep=self._keep))

    def save(self) -> None:
        """Save the graphs, and let go of them."""
        while self:
            self.popitem()[1].save()

"""Entries as a fold over the bases and the episodes. It needs no model, since an episode holds its own evidence."""

from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace

from aec.memory.records import Address, Base, Entry, Episode
from aec.memory.store import Store
from aec.memory.tables import replace_bases


class KeptEvidence:
    """The evidence of one store that no later episode has forgotten or evicted. The caller holds a transaction."""

    def __init__(self, store: Store) -> None:
        self._since: dict[Address, int] = {}
        for episode in store.episodes(recorded=False):
            self._since.update(dict.fromkeys(episode.forget, episode.number))
            self._since.update(dict.fromkeys(episode.evicted, episode.number + 1))

    def episode(self, episode: Episode) -> Episode:
        """With only that evidence, it has no need to say what it forgot."""
        return replace(episode, evidence=self._alive(episode.evidence, episode.number), forget=[], evicted=[])

    def base(self, base: Base) -> Base:
        return replace(base, evidence=self._alive(base.evidence, 0))

    def _alive(self, evidence: Iterable[Entry], number: int) -> list[Entry]:
        return [one for one in evidence if self._since.get(one.address, 0) <= number]


class Fold(dict[Address, Entry]):
    """Totals by address. They have no ids and no payloads."""

    def add(self, source: Base | Episode) -> None:
        for one in source.evidence:
            dated = replace(one, written=source.number) if isinstance(source, Episode) else one
            known = self.get(one.address)
            self[one.address] = known + dated if known else dated

    def drop(self, addresses: Iterable[Address]) -> None:
        for address in addresses:
            self.pop(address, None)

    def agrees(self, entry: Entry) -> bool:
        return self.get(entry.address) == replace(entry, id=0, payload=None)


def fold(store: Store) -> Fold:
    remaining, totals = KeptEvidence(store), Fold()
    for base in store.bases():
        totals.add(remaining.base(base))
    for episode in store.episodes(recorded=False):
        totals.add(remaining.episode(episode))
    return totals


def rewrite(
    store: Store,
    change: Callable[[Episode], Episode | None],
    change_bases: Callable[[list[Base]], list[Base]] = list,
    without: Collection[Address] = (),
) -> None:
    """Change each episode, or drop it for None, and then the bases. Both come without the evidence on `without`.

    Recordings are neither shown to `change` nor changed. The entries become the fold of what is left,
    under the ids that they had.
    """
    sql, last, remaining = store.database.sql, store.header().last, KeptEvidence(store)

    def kept(evidence: Iterable[Entry]) -> list[Entry]:
        return [one for one in evidence if one.address not in without]

    left: list[Base | Episode] = []
    for episode in store.episodes(recorded=False):
        alive = remaining.episode(episode)
        if (changed := change(replace(alive, evidence=kept(alive.evidence)))) is None:
            sql.execute("DELETE FROM episodes WHERE number = ?", (episode.number,))
            continue
        if changed != episode:
            store.add_episode(replace(changed, recording=next(store.numbered([episode.number])).recording))
        left.append(changed)
    bases = change_bases([replace(base, evidence=kept(remaining.base(base).evidence)) for base in store.bases()])
    replace_bases(sql, bases)
    store.revise(last)
    totals = Fold()
    for source in (*bases, *left):
        totals.add(source)
    refold(store, totals)


def refold(store: Store, totals: Fold) -> None:
    """Make the entries these totals, under the ids that they have."""
    entries = store.entries()
    store.remove([entry for entry in entries if entry.address not in totals])
    for entry in entries:
        if entry.address in totals and not totals.agrees(entry):
            store.update(replace(totals[entry.address], id=entry.id))

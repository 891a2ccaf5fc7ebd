"""Memories as one: the union of their episodes, each counted once however many of the files have it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import structs

from aec.core.errors import InputError
from aec.memory.contents import Head, Item, Keyed, head
from aec.memory.distilled import READINGS
from aec.memory.folding import Fold, KeptEvidence
from aec.memory.records import Base, Cover, Entry, Episode, run_and_serial
from aec.memory.store import Store


class Merger:
    """The items of several stores as those of one. `notes` has what a user should know.

    What one file has forgotten goes from the episodes that it had, in every copy of them, and from no others.
    """

    def __init__(self, stores: Sequence[Store]) -> None:
        self.notes: list[str] = []
        self._stores = stores
        self._survivors = {store: KeptEvidence(store) for store in stores}
        self._held = {store: dict(store.rows("SELECT id, number FROM episodes ORDER BY number")) for store in stores}
        bases = [(store, self._survivors[store].base(base)) for store in stores for base in store.bases()]
        self._covers = _widest([base for _, base in bases])
        self._numbers = self._number_episodes()
        self._bases = self._without_overlap([self._renumbered(*pair) for pair in bases])
        if any(store.attachment(READINGS) for store in stores):
            self.notes.append("Distilled readings were left out. Distil the merged memory to have them.")

    def items(self) -> Iterator[Item]:
        totals = Fold()
        for base in self._bases:
            totals.add(base)
            yield base
        for id, number in self._numbers.items():
            totals.add(episode := self._episode(id, number))
            yield episode
        payloads = {one.address: one.payload for store in self._stores for one in store.entries(_HAS_PAYLOAD)}
        for store in self._stores:
            for entry, vector in store.everything():
                if total := totals.pop(entry.address, None):
                    kept_id = entry.id if store is self._stores[0] else 0
                    yield Keyed(structs.replace(total, id=kept_id, payload=payloads.get(entry.address)), vector)

    def _number_episodes(self) -> dict[str, int]:
        """They come file by file, and not by the clock, so that seeded runs merge alike every time."""
        ids = [id for id in dict.fromkeys(id for held in self._held.values() for id in held) if not self._dropped(id)]
        # A base covers a run up to some episode, so a run must stay in order even where the first file lacks its start.
        runs: defaultdict[str, list[str]] = defaultdict(list)
        for id in sorted(ids, key=run_and_serial, reverse=True):
            runs[run_and_serial(id)[0]].append(id)
        first = 1 + sum(cover.episodes for cover in self._covers.values())
        return {runs[run_and_serial(id)[0]].pop(): number for number, id in enumerate(ids, first)}

    def _dropped(self, id: str) -> bool:
        run, serial = run_and_serial(id)
        cover = self._covers.get(run, Cover())
        return bool(cover.episodes) and serial <= cover.serial

    def _episode(self, id: str, number: int) -> Episode:
        episode, *copies = (
            self._survivors[store].episode(next(store.episodes("number = ?", held[id])))
            for store, held in self._held.items()
            if id in held
        )
        evidence, steps = episode.evidence, episode.steps
        for copy in copies:
            addresses, kept = {one.address for one in copy.evidence}, set(copy.steps)
            evidence, steps = [one for one in evidence if one.address in addresses], [s for s in steps if s in kept]
        return structs.replace(episode, number=number, evidence=evidence, steps=steps)

    def _renumbered(self, store: Store, base: Base) -> Base:
        numbers = {old: self._numbers.get(id, 0) for id, old in self._held[store].items()}
        evidence = [structs.replace(one, written=numbers.get(one.written, 0)) for one in base.evidence]
        return structs.replace(base, evidence=evidence)

    def _without_overlap(self, bases: Sequence[Base]) -> list[Base]:
        apart: list[Base] = []
        for base in bases:
            for other in [other for other in apart if not other.covers.keys().isdisjoint(base.covers)]:
                apart.remove(other)
                base = self._joined(other, base)
            apart.append(base)
        return apart

    def _joined(self, one: Base, other: Base) -> Base:
        """A base holds only totals, so two that share some episodes cannot be taken apart."""
        covers, theirs = _widest([one, other]), {entry.address: entry for entry in other.evidence}
        if one.covers == other.covers:
            return structs.replace(one, evidence=[entry for entry in one.evidence if entry.address in theirs])
        if covers in (one.covers, other.covers):
            return one if covers == one.covers else other
        if _FORKED not in self.notes:
            self.notes.append(_FORKED)
        evidence = [_fuller(entry, theirs.pop(entry.address, entry)) for entry in one.evidence]
        return Base(min(one.time, other.time), covers, [*evidence, *theirs.values()])


_HAS_PAYLOAD = "entries.id IN (SELECT entry FROM payloads)"
_FORKED = (
    "Some files went on from the same start in format 1 or under a capacity, which keep only totals. "
    "Where several have added to such a total, the one with the most evidence was kept."
)


def _widest(bases: Sequence[Base]) -> dict[str, Cover]:
    covers: dict[str, Cover] = {}
    for base in bases:
        covers.update({run: max(cover, covers.get(run, cover)) for run, cover in base.covers.items()})
    return covers


def _fuller(one: Entry, other: Entry) -> Entry:
    both, fuller = one + other, other if other.count > one.count else one
    return structs.replace(fuller, best_return=both.best_return, worst_return=both.worst_return)


def common_head(stores: Sequence[Store], *, mix: bool) -> Head:
    first, *others = heads = [head(store) for store in stores]
    dim = next((one.dim for one in heads if one.dim), None)
    for store, other in zip(stores[1:], others, strict=True):
        ours, theirs = first.identity, other.identity
        musts: list[tuple[str, object, object, str]] = [
            ("agent", ours.agent, theirs.agent, "Merge the memories of one agent."),
            ("encoder", ours.encoder, theirs.encoder, "Move one to the other's with `aec memory reindex`."),
            ("vector width", dim, other.dim or dim, "Such vectors cannot be compared."),
        ]
        if not mix:
            mixing = "To merge them anyway, keeping the first one's, add --mix."
            musts += [("model", ours.model, theirs.model, mixing), ("options", ours.options, theirs.options, mixing)]
        for what, one, another, fix in musts:
            if one != another:
                raise InputError(
                    f"{stores[0].path} and {store.path} differ in their {what}: "
                    f"{one or 'none'} and {another or 'none'}. {fix}"
                )
    return structs.replace(first, dim=dim, last=max(one.last for one in heads))

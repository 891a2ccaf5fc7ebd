"""Adding memories up, without counting again what one of them inherited from another."""

from collections.abc import Iterator, Sequence
from itertools import permutations, takewhile

from msgspec import structs

from aec.core.errors import InputError
from aec.memory.contents import EntryItem, EpisodeItem, Head, Item, head, items
from aec.memory.distilled import READINGS
from aec.memory.store import Store


class Merger:
    """The items of several stores as those of one. Once they have been read, `notes` has what a user should know.

    An episode is known by its fingerprint. An entry holds only totals, and the number of the last episode that added
    to them. So it can be left out whole where another store had all those episodes, but it cannot be taken apart.
    """

    def __init__(self, stores: Sequence[Store]) -> None:
        self.notes: list[str] = []
        self._histories = {store: _history(store) for store in stores}
        self._stores = self._without_copies(stores)
        # For each pair of stores with a common past: how many of the first's opening episodes the second has too.
        self._inherited = dict(self._shared_openings())
        self._forks = [store for store in self._stores if any(store in pair for pair in self._inherited)]
        self._recounted = 0
        if any(store.attachment(READINGS) for store in self._stores):
            self.notes.append("Distilled readings were left out. Distil the merged memory to have them.")

    def items(self) -> Iterator[Item]:
        numbers, episodes = self._number_episodes(), 0
        for store in self._stores:
            own = iter(numbers[store][1:])
            for item in items(store):
                if isinstance(item, EntryItem):
                    id = item.id if store is self._stores[0] else 0
                    for source, version in self._versions(store, item):
                        written = numbers[source][min(version.written, len(numbers[source]) - 1)]
                        yield structs.replace(version, id=id, written=written)
                elif isinstance(item, EpisodeItem) and next(own) > episodes:
                    episodes += 1
                    yield item
        if self._recounted:
            self.notes.append(
                "Some files went on from the same start. Where several have added to an entry since, the start's "
                f"part of it counts once for each. Such entries: {self._recounted:,}."
            )

    def _without_copies(self, stores: Sequence[Store]) -> list[Store]:
        kept: set[Store] = set()
        seen: set[str] = set()
        for store in sorted(stores, key=lambda store: -len(self._histories[store])):
            history = self._histories[store]
            if history and seen.issuperset(history):
                self.notes.append(f"{store.path} was left out: all its episodes are in the other files.")
            else:
                kept.add(store)
                seen.update(history)
        return [store for store in stores if store in kept]

    def _shared_openings(self) -> Iterator[tuple[tuple[Store, Store], int]]:
        # With no evidence in their fingerprints, separate episodes that end alike would pass for the same.
        known = {store: set(self._histories[store]) for store in self._stores if store.header().entries}
        for one, other in permutations(known, 2):
            if opening := list(takewhile(known[other].__contains__, self._histories[one])):
                yield (one, other), len(opening)

    def _number_episodes(self) -> dict[Store, list[int]]:
        """For each store, the new number of each old one. Episodes are numbered from 1, and 0 stays 0."""
        numbers, last = {}, 0
        shared: dict[str, int] = {}
        for store in self._stores:
            numbers[store] = own = [0]
            for episode in self._histories[store]:
                if store in self._forks and episode in shared:
                    own.append(shared[episode])
                else:
                    last += 1
                    own.append(last)
            if store in self._forks:
                shared = dict(zip(self._histories[store], own[1:], strict=True)) | shared
        return numbers

    def _versions(self, store: Store, item: EntryItem) -> list[tuple[Store, EntryItem]]:
        """What to add for an entry. The forks' versions of it are weighed together, where the first is met."""
        if store not in self._forks:
            return [(store, item)]
        found = {fork: entry for fork in self._forks if (entry := fork.entry(item.topic, item.key, item.action))}
        if store is not next(iter(found)):
            return []
        kept: list[Store] = []
        for fork in sorted(found, key=lambda fork: -found[fork].written):
            if all(found[fork].written > self._inherited.get((fork, other), -1) for other in kept):
                kept.append(fork)
        if any((one, other) in self._inherited for one in kept for other in kept):
            self._recounted += 1
        return [(fork, structs.replace(item, **structs.asdict(found[fork]))) for fork in kept]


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
    return structs.replace(first, dim=dim)


def _history(store: Store) -> list[str]:
    return [fingerprint for (fingerprint,) in store.rows("SELECT fingerprint FROM episodes ORDER BY id")]

"""Memories made from others: merged, moved to another encoder, or distilled."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path

from msgspec import structs

from aec.core.errors import InputError
from aec.core.files import sole_writer
from aec.core.protocols import Encoder
from aec.memory.contents import Attachment, EntryItem, Head, Item, build, head, items
from aec.memory.distilled import READINGS, VECTORS, pack_vectors
from aec.memory.store import Store

ENCODED_AT_ONCE = 256


def merge(sources: Sequence[Path], out: Path, *, mix: bool = False) -> list[str]:
    """Add up the evidence of several memories, and return what their user should know about the result.

    With `mix`, their models and options may differ, and the first one's are kept.
    """
    with sole_writer(out), ExitStack() as opened:
        stores = [opened.enter_context(closing(Store.open(source))) for source in sources]
        first = _common_head(stores, mix)
        stores, notes = _distinct(stores)
        if any(store.attachment(READINGS) for store in stores):
            notes.append("Distilled readings were left out. Distil the merged memory to have them.")

        def contents() -> Iterator[Item]:
            with opened:
                earlier = 0
                for store in stores:
                    for item in items(store):
                        if isinstance(item, EntryItem):
                            id = item.id if store is stores[0] else 0
                            yield structs.replace(item, id=id, written=earlier + item.written)
                        elif not isinstance(item, Attachment):
                            yield item
                    earlier += store.header().episodes

        build(out, first, contents())
    return notes


def reindex(source: Path, out: Path, encoder: Encoder) -> None:
    """Encode every key again. Ids, evidence and episodes stay as they are."""
    with sole_writer(out), closing(Store.open(source)) as store:
        first = head(store)
        if not first.identity.agent:
            raise InputError(f"{source} holds vectors and no text to encode. Add the new vectors to a new memory.")
        if store.attachment(READINGS):
            raise InputError(f"{source} is distilled. Reindex the memory that it was made from, and distil that.")

        def contents() -> Iterator[Item]:
            with closing(store):
                stream = items(store)
                while batch := list(islice(stream, ENCODED_AT_ONCE)):
                    keys = list(dict.fromkeys(item.key for item in batch if isinstance(item, EntryItem)))
                    vectors = dict(zip(keys, encoder.encode(keys).tolist() if keys else [], strict=True))
                    for item in batch:
                        yield structs.replace(item, vector=vectors[item.key]) if isinstance(item, EntryItem) else item

        identity = structs.replace(first.identity, encoder=encoder.name)
        build(out, structs.replace(first, identity=identity, dim=encoder.encode(["width"]).shape[1]), contents())


def distil(source: Path, out: Path, readings: bytes, texts: Sequence[str], vectors: Mapping[str, bytes]) -> None:
    """Copy a memory, with the readings of `texts` and the encoder's `vectors` that let it act without a model."""
    with sole_writer(out), closing(Store.open(source)) as store:
        carried = pack_vectors(vectors, [*texts, *(key for (key,) in store.rows("SELECT key FROM states"))])
        first = head(store)
        first.identity = structs.replace(first.identity, served=False)
        build(out, first, chain(items(store), [Attachment(READINGS, readings), Attachment(VECTORS, carried)]))


def _common_head(stores: Sequence[Store], mix: bool) -> Head:
    first, *others = heads = [head(store) for store in stores]
    dim = next((one.dim for one in heads if one.dim), None)
    for store, other in zip(stores[1:], others, strict=True):
        ours, theirs = first.identity, other.identity
        mixing = "To merge them anyway, keeping the first one's, add --mix."
        for what, one, another, fix in [
            ("agent", ours.agent, theirs.agent, "Merge the memories of one agent."),
            ("encoder", ours.encoder, theirs.encoder, "Move one to the other's with `aec memory reindex`."),
            ("vector width", dim, other.dim or dim, "Such vectors cannot be compared."),
            *([] if mix else [("model", ours.model, theirs.model, mixing)]),
            *([] if mix else [("options", ours.options, theirs.options, mixing)]),
        ]:
            if one != another:
                raise InputError(
                    f"{stores[0].path} and {store.path} differ in their {what}: "
                    f"{one or 'none'} and {another or 'none'}. {fix}"
                )
    return structs.replace(first, dim=dim)


def _distinct(stores: Sequence[Store]) -> tuple[list[Store], list[str]]:
    """Leave out each store whose episodes are all in another, so that nothing is counted twice unannounced."""
    histories = {store: {row[0] for row in store.rows("SELECT fingerprint FROM episodes")} for store in stores}
    kept: set[Store] = set()
    seen: set[str] = set()
    notes = []
    for store in sorted(stores, key=lambda store: -len(histories[store])):
        history = histories[store]
        if history and history <= seen:
            notes.append(f"{store.path} was left out: all its episodes are in the other files.")
            continue
        if shared := len(history & seen):
            notes.append(f"{store.path} shares {shared:,} episodes with the other files, and those count twice.")
        kept.add(store)
        seen |= history
    return [store for store in stores if store in kept], notes

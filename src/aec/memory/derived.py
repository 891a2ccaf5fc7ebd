"""Memories made from others: merged, moved to another encoder, or distilled."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path

from msgspec import structs

from aec.core.errors import InputError
from aec.core.files import sole_writer
from aec.core.protocols import Encoder
from aec.memory.batches import packed
from aec.memory.contents import Attachment, Cached, Item, Keyed, build, head, items
from aec.memory.distilled import READINGS, VECTORS, pack_vectors
from aec.memory.merging import Merger, common_head
from aec.memory.store import Store

ENCODED_AT_ONCE = 256


def merge(sources: Sequence[Path], out: Path, *, mix: bool = False) -> list[str]:
    """Join the episodes of several memories, and return what their user should know about the result.

    With `mix`, their models and options may differ, and the first one's are kept.
    """
    with sole_writer(out), ExitStack() as opened:
        stores = [opened.enter_context(closing(Store.open(source))) for source in sources]
        # Episodes and entries are read apart, and must not move in between.
        for store in stores:
            opened.enter_context(store.database.reading())
        first, merger = common_head(stores, mix=mix), Merger(stores)

        def contents() -> Iterator[Item]:
            with opened:  # Closed before `out`, which may be one of them, is replaced.
                yield from merger.items()

        build(out, first, contents())
    return merger.notes


def reindex(source: Path, out: Path, encoder: Encoder) -> None:
    """Encode every key again. Ids, evidence and episodes stay as they are."""
    with sole_writer(out), closing(Store.open(source)) as store:
        first = head(store)
        if not first.identity.agent and _has_bare_vectors(store):
            raise InputError(f"{source} holds vectors with no text to encode. Add the new vectors to a new memory.")
        if store.attachment(READINGS):
            raise InputError(f"{source} is distilled. Reindex the memory that it was made from, and distil that.")

        def contents() -> Iterator[Item]:
            with closing(store):
                stream = items(store)
                while batch := list(islice(stream, ENCODED_AT_ONCE)):
                    keys = list(dict.fromkeys(item.entry.key for item in batch if isinstance(item, Keyed)))
                    vectors = dict(zip(keys, map(packed, encoder.encode(keys)) if keys else [], strict=True))
                    for item in batch:
                        yield Keyed(item.entry, vectors[item.entry.key]) if isinstance(item, Keyed) else item

        identity = structs.replace(first.identity, encoder=encoder.name)
        build(out, structs.replace(first, identity=identity, dim=encoder.encode(["width"]).shape[1]), contents())


def distil(source: Path, out: Path, readings: bytes, texts: Sequence[str], vectors: Mapping[str, bytes]) -> None:
    """Copy a memory, with the readings of `texts` and the encoder's `vectors` that let it act without a model."""
    with sole_writer(out), closing(Store.open(source)) as store:
        own = (text for entry in store.entries() for text in (entry.key, str(entry.action)))
        steps = (step for one in store.episodes() if one.recording for step in one.recording.transitions)
        said = {action for step in steps for action in step.percept.actions}
        carried = pack_vectors(vectors, chain(texts, own, said))
        first = head(store)
        first.identity = structs.replace(first.identity, served=False)
        names = store.rows("SELECT name FROM cached")
        cached = [Cached(name, content) for (name,) in names if (content := store.cached(name)) is not None]
        build(out, first, chain(items(store), cached, [Attachment(READINGS, readings), Attachment(VECTORS, carried)]))


def _has_bare_vectors(store: Store) -> bool:
    bare = not store.header().identity.options or store.rows("SELECT 1 FROM states WHERE topic = '' LIMIT 1")
    return bool(bare) or any(episode.steps for episode in store.episodes(recorded=False))

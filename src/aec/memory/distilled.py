"""A distilled memory carries its model's readings, and the vectors that its encoder gave to phrases of them."""

import re
import sys
from collections.abc import Iterable, Mapping

import msgspec

from aec.core.terminal import printable
from aec.memory.batches import Vectors, unpacked
from aec.memory.database import damaged
from aec.memory.store import Store

READINGS, VECTORS = "readings", "vectors"
MOST_NOTICES = 5


def pack_vectors(vectors: Mapping[str, bytes], texts: Iterable[str]) -> bytes:
    """Keep the phrases that are made of these texts' words, so that the file tells nothing that they do not."""
    known = {word for text in texts for word in _words(text)}
    return msgspec.msgpack.encode({key: vectors[key] for key in sorted(vectors) if known.issuperset(_words(key))})


class CarriedVectors:
    """Stands in for the encoder, and says so when it is asked about a phrase that the encoder never met."""

    def __init__(self, store: Store) -> None:
        try:
            self._vectors = msgspec.msgpack.decode(store.attachment(VECTORS) or b"", type=dict[str, bytes])
        except msgspec.DecodeError as error:
            raise damaged(store.path, "its distilled vectors cannot be read") from error
        self._notices = 0

    def get(self, key: str) -> Vectors | None:
        if key in self._vectors:
            return unpacked([self._vectors[key]])
        self._notices += 1
        if self._notices <= MOST_NOTICES:
            notice = f'"{key}" is new, and a distilled memory has no encoder to find what is like it.'
            print(printable(notice), file=sys.stderr)
        return None


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())

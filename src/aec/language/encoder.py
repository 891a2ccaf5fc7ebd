"""The sentence encoder, whose vectors are kept on disk so that a warm run loads no model."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from aec.core.settings import DEFAULT_ENCODER
from aec.language.cache import Namespace, ReplyCache
from aec.language.runtime.source import Source

if TYPE_CHECKING:
    from aec.language.runtime.bert import Bert

VECTORS_IN_RAM = 4096


class SentenceEncoder:
    """A BERT-type encoder, by its Hugging Face name or its folder. Threads may share it."""

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self.name = name
        self._vector = lru_cache(VECTORS_IN_RAM)(self._fetch)
        self._lock = Lock()

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector a text."""
        return np.stack([self._vector(text) for text in texts]) if texts else np.empty((0, 0), np.float32)

    def cached(self) -> dict[str, bytes]:
        """Every text that this encoder has met, with its vector as float32 bytes."""
        return self._stored.load()

    def _fetch(self, text: str) -> NDArray[np.float32]:
        stored = self._stored.get(text)
        if stored is None:
            with self._lock:
                stored = self._model.embed(text).tobytes()
            self._stored.put(text, stored)
        return np.frombuffer(stored, np.float32)

    @cached_property
    def _stored(self) -> Namespace[bytes]:
        return ReplyCache().blobs(f"vectors {Source(self.name, '--encoder').label} v2")

    @cached_property
    def _model(self) -> "Bert":
        from aec.language.runtime.bert import Bert

        return Bert(self.name)

"""`aec.EpisodicMemory`: the memory with a sentence encoder at hand. Neither of their packages may import the other."""

from aec import memory
from aec.core.protocols import Encoder


class EpisodicMemory(memory.EpisodicMemory):
    __doc__ = memory.EpisodicMemory.__doc__

    def _open_encoder(self, name: str | None) -> Encoder:
        from aec.core.settings import DEFAULT_ENCODER
        from aec.language.encoder import SentenceEncoder

        return SentenceEncoder(name or DEFAULT_ENCODER)

"""The parts that an agent is handed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aec.core.protocols import Encoder
from aec.core.settings import DEFAULT_ENCODER, Settings
from aec.core.usage import Usage
from aec.language.facts import Reader
from aec.memory import AgentMemory, Identity

if TYPE_CHECKING:
    from aec.language.chat import Chat
    from aec.language.reading.prose import ProseReader


class Parts:
    """Each part is made on first use, so an agent pays only for what it asks for. Assign to one to replace it."""

    def __init__(self, settings: Settings, identity: Identity, path: Path | None = None) -> None:
        self.settings = settings
        self.identity = identity
        self.path = path
        self.teacher: Callable[[Any, Any], Any] | None = None
        self.usage = Usage(settings.max_model_calls)

    @cached_property
    def chat(self) -> "Chat":
        from aec.language.chat import open_chat

        return open_chat(self.settings, self.usage)

    @cached_property
    def reader(self) -> Reader:
        from aec.language.reading import open_reader

        return open_reader(self.settings, self.usage, self.memory.readings)

    @cached_property
    def prose_reader(self) -> "ProseReader":
        from aec.language.reading import open_prose_reader

        # A model on a server teaches in worlds without a grid, and the embedded one reads.
        settings = replace(self.settings, base_url=None, model=None) if self.settings.base_url else self.settings
        return open_prose_reader(settings, self.usage, self.memory.readings)

    @cached_property
    def encoder(self) -> Encoder:
        from aec.language.encoder import SentenceEncoder

        return SentenceEncoder(self.settings.encoder or DEFAULT_ENCODER)

    @cached_property
    def memory(self) -> AgentMemory:
        return AgentMemory(
            self.path, self.identity, self.encoder, capacity=self.settings.capacity, eviction=self.settings.eviction
        )

    def close(self) -> None:
        if "memory" in vars(self):
            self.memory.close()

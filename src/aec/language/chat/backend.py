"""What a source of replies must provide. Caching, checking and counting are `Chat`'s."""

from typing import Any, Protocol

from msgspec import Struct


class Request(Struct, frozen=True):
    """A prompt whose reply must be JSON that fits `schema`."""

    role: str
    prompt: str
    schema: dict[str, Any]
    max_tokens: int
    temperature: float
    seed: int


class Completion(Struct, frozen=True):
    text: str
    cut_off: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0


class PromptTooLongError(Exception):
    """The prompt does not fit the model's context, so asking again cannot help."""


class Backend(Protocol):
    @property
    def name(self) -> str:
        """The model, and where it runs. Replies are cached under this name."""

    def complete(self, request: Request) -> Completion:
        """Answer, or raise `RunError` if the model cannot be made to. Threads may call this at once."""

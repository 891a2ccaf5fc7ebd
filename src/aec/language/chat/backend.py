"""What a source of replies must provide. Caching, checking and counting are `Chat`'s."""

from typing import Any, Protocol

from msgspec import Struct

Json = dict[str, Any]


class Request(Struct, frozen=True):
    """A prompt whose reply must be JSON that fits `schema`.

    With `tools`, the prompt is the system's, `history` follows it, and the reply is a call. Both are in OpenAI's form.
    """

    role: str
    prompt: str
    schema: Json
    max_tokens: int
    temperature: float
    seed: int
    history: tuple[Json, ...] = ()
    tools: tuple[Json, ...] = ()


class Completion(Struct, frozen=True):
    """`fault` says why the text is no answer, where the backend can tell."""

    text: str
    cut_off: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    fault: str = ""


class PromptRejectedError(Exception):
    """This prompt is too long or was filtered, so asking again cannot help. Other prompts may be answered."""


def too_long(cause: str) -> PromptRejectedError:
    return PromptRejectedError(f"the prompt is too long for the model's context ({cause})")


class Backend(Protocol):
    @property
    def name(self) -> str:
        """The model, and where it runs. Replies are cached under this name."""

    def complete(self, request: Request) -> Completion:
        """Answer, or raise `RunError` if the model cannot be made to. Threads may call this at once."""

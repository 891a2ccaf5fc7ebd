"""A Hugging Face chat model in this process, on a GPU where there is one."""

from threading import Lock
from typing import TYPE_CHECKING

from aec.core.errors import InputError, needs_extra
from aec.language.chat.backend import Completion, Request
from aec.language.runtime.source import Source

if TYPE_CHECKING:
    from aec.language.chat.decoding import Decoder


class EmbeddedModel:
    """Loads torch and the weights at the first prompt that is not cached."""

    def __init__(self, model: str, device: str) -> None:
        self._model, self._device = model, device
        self._decoder: Decoder | None = None
        self._lock = Lock()
        try:
            self.name = Source(model, "--model").label
        except InputError:
            # Without the extra, no other model would do either.
            _decoder_class()
            raise

    def complete(self, request: Request) -> Completion:
        with self._lock:
            if self._decoder is None:
                self._decoder = _decoder_class()(self._model, self._device)
            return self._decoder.complete(request)


def _decoder_class() -> "type[Decoder]":
    with needs_extra("torch", "Prompting a model with no --base-url"):
        from aec.language.chat.decoding import Decoder
    return Decoder

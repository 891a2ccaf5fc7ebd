"""A language model that reads and scores text, and generates none."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from aec.core.errors import needs_extra
from aec.language.runtime.checkpoint import Checkpoint, Floats

_GENERATORS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


class Prefix(NamedTuple):
    """Text that the model has already processed: its number of tokens, and each layer's keys and values."""

    length: int = 0
    layers: Any = ()


NO_PREFIX = Prefix()


class Decoder(ABC):
    """Each input has a forward pass to itself, so a result never depends on a batch.

    It neither caches nor counts: callers do both.
    """

    def __init__(self, checkpoint: Checkpoint, depth: int, width: int) -> None:
        self.checkpoint, self.depth, self.width = checkpoint, depth, width
        # Many models read badly unless a text begins with their own token.
        sample = checkpoint.tokenizer.encode("a")
        self._start: list[int] = sample.ids[: sample.special_tokens_mask.index(0)]

    def tokens(self, text: str) -> list[int]:
        return self.checkpoint.tokenizer.encode(text, add_special_tokens=False).ids

    @abstractmethod
    def prefix(self, text: str, depth: int | None = None) -> Prefix:
        """Process a text, such as a few examples, once for all the inputs that will follow it."""

    @abstractmethod
    def states(self, prefix: Prefix, tokens: list[int], depths: Sequence[int]) -> Floats:
        """The hidden states after each of these numbers of layers, as (tokens, depths, width)."""

    @abstractmethod
    def score(self, prefix: Prefix, text: str, choices: Sequence[str]) -> list[float]:
        """The log-probability of each choice as what follows the text.

        The text must not be empty. A choice is tokenised alone, so it should begin with its space.
        """

    def _stem(self, prefix: Prefix, text: str) -> list[int]:
        return ([] if prefix.length else self._start) + self.tokens(text)


@cache
def open_decoder(name: str, device: str = "auto") -> Decoder:
    """The process's one copy of a model. One that cannot be used is refused before its weights are downloaded."""
    from aec.language.runtime.llama import Llama, is_plain_llama

    checkpoint = Checkpoint(name, "--model")
    config = checkpoint.config
    checkpoint.refuse_quantised()
    if is_plain_llama(config):
        return Llama(checkpoint)
    generates = any(kind.endswith(_GENERATORS) for kind in config.get("architectures") or ())
    if not generates or config.get("is_encoder_decoder"):
        raise checkpoint.refusal(f"reading needs a causal language model, and this is a {config.get('model_type')}")
    with needs_extra("torch", f"Reading with {name}, which is no plain Llama-type model,"):
        from aec.language.runtime.causal import TransformersDecoder
    return TransformersDecoder(checkpoint, device)

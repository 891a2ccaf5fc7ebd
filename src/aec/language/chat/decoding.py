"""Generation with transformers, in which only tokens that keep the reply inside its schema can be chosen."""

from typing import Any

import llguidance.hf
import torch
import transformers
from llguidance import LLMatcher
from transformers.cache_utils import DynamicCache, DynamicLayer

from aec.core.errors import InputError, first_line
from aec.core.sequences import shared_start
from aec.language.chat.backend import Completion, Request, too_long
from aec.language.runtime.causal import CausalModel
from aec.language.runtime.checkpoint import Checkpoint

_SLOT = "<the prompt>"


class Decoder:
    def __init__(self, name: str, device: str) -> None:
        checkpoint = Checkpoint(name, "--model")
        self._model = CausalModel(checkpoint, device)
        try:
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(checkpoint.folder)
            turn = [{"role": "user", "content": _SLOT}]
            frame = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        except (OSError, ValueError) as error:
            cause = first_line(error)
            raise InputError(f"{name} cannot chat ({cause}). Give --model an instruction-tuned model.") from error
        self._tokenizer = tokenizer
        self._before, self._after = (
            self._tokenizer.encode(part, add_special_tokens=False) for part in frame.split(_SLOT)
        )
        config = self._model.config
        self._context = getattr(config, "max_position_embeddings", None)
        self._vocabulary = llguidance.hf.from_tokenizer(self._tokenizer, n_vocab=config.vocab_size)
        self._read: dict[str, tuple[list[int], DynamicCache]] = {}

    @torch.inference_mode()
    def complete(self, request: Request) -> Completion:
        # Text from a game stays text, even where it spells one of the model's control tokens.
        text = self._tokenizer.encode(
            request.prompt, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        prompt = [*self._before, *text, *self._after]
        room = min(request.max_tokens, self._context - len(prompt)) if self._context else request.max_tokens
        if room < 1:
            raise too_long(f"it has {len(prompt):,} tokens, and the model takes {self._context:,}")
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        matcher = LLMatcher(self._vocabulary, LLMatcher.grammar_from_json_schema(request.schema, layout), log_level=0)  # type: ignore[arg-type]
        chance = torch.Generator().manual_seed(request.seed)
        cache, unread = self._resume(request.role, prompt)
        reply: list[int] = []
        while not matcher.is_stopped() and len(reply) < room:
            # Where the schema leaves no choice, the model reads the tokens in one pass and picks none.
            tokens = matcher.compute_ff_tokens()
            if not tokens:
                logits = self._model.read(unread, cache).logits[0, -1]
                tokens, unread = [_pick(logits.float().cpu(), matcher, request.temperature, chance)], []
            matcher.consume_tokens(tokens)
            reply += tokens
            unread += tokens
        if all(type(layer) is DynamicLayer for layer in cache.layers):
            self._read[request.role] = prompt, cache
        return Completion(self._vocabulary.decode_str(reply), not matcher.is_stopped(), len(prompt), len(reply))

    def _resume(self, role: str, prompt: list[int]) -> tuple[DynamicCache, list[int]]:
        """A role's prompts begin alike, so keep what the model made of the last one. Returns that, and the rest."""
        last, cache = self._read.pop(role, ([], self._model.new_cache()))
        shared = min(shared_start(last, prompt[:-1]), cache.get_seq_length())
        if last:
            cache.crop(shared - cache.get_seq_length())
        return cache, prompt[shared:]


def _pick(logits: torch.Tensor, matcher: LLMatcher, temperature: float, chance: torch.Generator) -> int:
    allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
    logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
    if not temperature:
        return int(logits.argmax())
    return int(torch.multinomial((logits / temperature).softmax(0), 1, generator=chance))

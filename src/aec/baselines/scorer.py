"""GLAM's network: a T5 model that scores actions after a prompt, with a value head."""

from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

from aec.baselines.text import State
from aec.core.errors import InputError, needs_extra
from aec.core.usage import Cost, Usage
from aec.language.runtime.checkpoint import Checkpoint

with needs_extra("baselines", "GLAM"):
    import torch
    import transformers
    from torch import Tensor, nn

MAX_PIECE_TOKENS = 256
MAX_ACTION_TOKENS = 32
MAX_ACTIONS = 256
ACTIONS_PER_PASS = 64
VALUE_WIDTH = 1024

Question = tuple[State, tuple[str, ...]]
"""A prompt, and the actions to score after it."""


class Scorer(nn.Module):
    def __init__(self, name: str, trained_layers: int, usage: Usage) -> None:
        super().__init__()
        files = Checkpoint(name, "--model")
        if files.config.get("model_type") != "t5":
            raise files.refusal(f"GLAM needs a model of the type t5, not {files.config.get('model_type')}")
        self._tokenizer, self._usage = files.tokenizer, usage
        self.model = _load(files)
        if trained_layers:
            self.model.requires_grad_(False)
            for stack in (self.model.encoder, self.model.decoder):
                stack.block[-trained_layers:].requires_grad_(True)
        self.value = nn.Sequential(
            nn.Linear(self.model.config.d_model, VALUE_WIDTH),
            nn.Sigmoid(),
            nn.Linear(VALUE_WIDTH, VALUE_WIDTH),
            nn.Sigmoid(),
            nn.Linear(VALUE_WIDTH, 1),
        )

    def forward(self, questions: Sequence[Question], *, per_token: bool) -> list[tuple[Tensor, Tensor]]:
        """For each question, the log-probability of choosing each action, and the state's value."""
        counts = [len(actions) for _, actions in questions]
        if max(counts) > MAX_ACTIONS:
            raise InputError(f"GLAM scores at most {MAX_ACTIONS} actions at a step, and got {max(counts):,}.")
        self._usage.reserve(len(questions))
        began = perf_counter()
        prompts, read = self._padded([self._tokens(state, MAX_PIECE_TOKENS) for state, _ in questions])
        answers, said = self._padded([self._tokens([a], MAX_ACTION_TOKENS) for _, listed in questions for a in listed])

        # The encoder reads each prompt once, and the decoder is made to say each of its actions.
        encoded = self.model.encoder(input_ids=prompts, attention_mask=read).last_hidden_state
        asked = torch.arange(len(questions)).repeat_interleave(torch.tensor(counts)).to(encoded.device)
        output = self.model(
            encoder_outputs=(encoded.index_select(0, asked),),
            attention_mask=read[asked],
            decoder_input_ids=self.model.prepare_decoder_input_ids_from_labels(answers),
            output_hidden_states=True,
            use_cache=False,
        )
        scores = (output.logits.log_softmax(dim=2).gather(2, answers[..., None])[..., 0] * said).sum(dim=1)
        if per_token:
            scores = scores / said.sum(dim=1)
        firsts = [states[0, 0] for states in output.decoder_hidden_states[-1].split(counts)]
        values = self.value(torch.stack(firsts))[:, 0]

        role = "update" if torch.is_grad_enabled() else "policy"
        self._usage.add(role, Cost(len(questions), prompt_tokens=int(read.sum()), seconds=perf_counter() - began))
        return [(each.log_softmax(dim=0), value) for each, value in zip(scores.split(counts), values, strict=True)]

    def _tokens(self, pieces: Sequence[str], most: int) -> list[int]:
        texts = (piece.replace("\n", ", ").encode(errors="replace").decode() for piece in pieces)
        found = [token for text in texts for token in self._tokenizer.encode(text, add_special_tokens=False).ids[:most]]
        return [*found, self.model.config.eos_token_id]

    def _padded(self, texts: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """The texts as one matrix, and a mask of their own tokens."""
        padded = nn.utils.rnn.pad_sequence([torch.tensor(text) for text in texts], batch_first=True, padding_value=-1)
        padded = padded.to(self.model.device)
        return padded.clamp(min=0), padded >= 0


def _load(files: Checkpoint) -> Any:
    """It stays in evaluation mode: with dropout, PPO's ratios would stray from 1 before any update."""
    if not files.paths:
        raise files.refusal("it has no weights")
    transformers.logging.disable_progress_bar()
    # transformers warns that Flan-T5's embeddings are not tied, which is as they should be.
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        loaded: Any = transformers.T5ForConditionalGeneration.from_pretrained(
            files.folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
        )
    finally:
        transformers.logging.set_verbosity(verbosity)
    model, report = loaded
    if report["missing_keys"]:
        raise files.refusal(f"its weights lack {min(report['missing_keys'])}")
    return model


def in_passes(questions: Sequence[Question]) -> Iterator[Sequence[Question]]:
    """The questions in groups that are small enough to go through the model together."""
    size = max(1, ACTIONS_PER_PASS // max(len(actions) for _, actions in questions))
    for first in range(0, len(questions), size):
        yield questions[first : first + size]

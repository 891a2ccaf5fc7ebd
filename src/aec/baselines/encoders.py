"""Recurrent encoders of text, for DRRN and NEC. Every output lies between -1 and 1."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from aec.baselines.text import State, tokens
from aec.core.errors import needs_extra

with needs_extra("baselines", "This baseline"):
    import torch
    from torch import Tensor, nn

MAX_TOKENS = 1024
MAX_SENTENCES = 256
MAX_SENTENCE_TOKENS = 64
HORIZONS = (16, 20, 24, 28, 32, 40, 48, 64, 96, 128, 192, 256, 512, MAX_TOKENS)

Tokens = tuple[int, ...]
Item = TypeVar("Item", bound=Hashable)


def distinct(items: Iterable[Item]) -> tuple[list[Item], list[int]]:
    """Each item once, and the place among those of every item given."""
    places: dict[Item, int] = {}
    indices = [places.setdefault(item, len(places)) for item in items]
    return list(places), indices


class Gru(nn.Module):
    """The last state of a one-layer GRU over each text. `memory` starts its update gates leaning to keep the state."""

    def __init__(self, embedding: nn.Embedding, width: int, memory: float = 0.0) -> None:
        super().__init__()
        self.embedding = embedding
        self.gru = nn.GRU(embedding.embedding_dim, width)
        with torch.no_grad():
            self.gru.get_parameter("bias_hh_l0")[width : 2 * width] += memory

    def forward(self, texts: Sequence[Tokens]) -> Tensor:
        device = self.embedding.weight.device
        unique, places = distinct(text or (0,) for text in texts)
        if len(texts) == 1 and device.type == "cpu" and not torch.is_grad_enabled():
            return self._read_one(unique[0])
        longest = max(map(len, unique))
        padded = np.array([text + (0,) * (longest - len(text)) for text in unique])
        outputs, _ = self.gru(self.embedding(torch.as_tensor(padded.T, device=device)))
        ends = [(len(unique[place]) - 1) * len(unique) + place for place in places]
        return outputs.flatten(0, 1).index_select(0, torch.as_tensor(np.array(ends), device=device))

    def _read_one(self, text: Tokens) -> Tensor:
        """The same GRU in numpy, whose calls cost less than half of torch's. Acting is little else."""
        w_input, w_hidden, b_input, b_hidden = (weight.detach().numpy() for weight in self.gru.parameters())
        width = self.gru.hidden_size
        inputs = self.embedding.weight.detach().numpy()[list(text)] @ w_input.T + b_input
        state, half = np.zeros(width, np.float32), np.full(2 * width, 0.5, np.float32)
        for to_gates, to_new in zip(inputs[:, : 2 * width], inputs[:, 2 * width :], strict=True):
            hidden = w_hidden.dot(state) + b_hidden
            gates = np.tanh((to_gates + hidden[: 2 * width]) * half) * half + half  # the sigmoid
            new = np.tanh(to_new + gates[:width] * hidden[2 * width :])
            state = new + gates[width:] * (state - new)
        return torch.from_numpy(state[None])


class PromptEncoder(nn.Module):
    """DRRN's encoder as published: one GRU over the whole prompt.

    A GRU forgets, so all but the last `horizon` tokens can be skipped. `measure_horizon` finds how many still count.
    """

    horizon: Tensor

    def __init__(self, embedding: nn.Embedding, width: int) -> None:
        super().__init__()
        self.gru = Gru(embedding, width)
        self.register_buffer("horizon", torch.tensor([MAX_TOKENS]))

    def read(self, state: State) -> Tokens:
        """All of the state that the output depends on."""
        return _last_tokens(state, int(self.horizon))

    def forward(self, readings: Sequence[Tokens]) -> Tensor:
        return self.gru(readings)

    @torch.no_grad()
    def measure_horizon(self, states: Sequence[State], tolerance: float) -> None:
        """Take the shortest horizon that moves no output on these states by more than `tolerance`."""
        texts = [_last_tokens(state, MAX_TOKENS) for state in states]
        exact, longest = self.gru(texts), max(map(len, texts))
        enough = (
            horizon
            for horizon in HORIZONS
            if horizon < longest and (self.gru([text[-horizon:] for text in texts]) - exact).abs().max() < tolerance
        )
        self.horizon.fill_(next(enough, MAX_TOKENS))


class SentencesEncoder(nn.Module):
    """A GRU reads the mission and each sentence apart. The sentences are set against the mission, and pooled."""

    def __init__(self, embedding: nn.Embedding, width: int) -> None:
        super().__init__()
        self.gru = Gru(embedding, width, memory=2.0)
        self.relate = nn.Sequential(nn.Linear(3 * width, width), nn.Tanh())
        self.norm = nn.LayerNorm(width)

    def read(self, state: State) -> tuple[Tokens, ...]:
        """All of the state that the output depends on. The rest of a long sentence, or mission, is read as another."""
        pieces = (
            piece[first : first + MAX_SENTENCE_TOKENS]
            for piece in map(tokens, state)
            for first in range(0, len(piece) or 1, MAX_SENTENCE_TOKENS)
        )
        return tuple(islice(pieces, MAX_SENTENCES))

    def forward(self, readings: Sequence[tuple[Tokens, ...]]) -> Tensor:
        # A state with fewer sentences repeats its last, which leaves the maximum as it is.
        most = max(map(len, readings))
        pieces = [piece for reading in readings for piece in reading + reading[-1:] * (most - len(reading))]
        vectors = self.norm(self.gru(pieces)).view(len(readings), most, -1)
        sentences = vectors[:, 1:]
        mission = vectors[:, :1].expand_as(sentences)
        return self.relate(torch.cat([sentences, mission, sentences * mission], dim=-1)).amax(dim=1)


def _last_tokens(state: State, count: int) -> Tokens:
    found: Tokens = ()
    for piece in reversed(state):
        found = tokens(piece) + found
        if len(found) >= count:
            break
    return found[-count:]

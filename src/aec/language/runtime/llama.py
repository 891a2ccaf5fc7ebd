"""A plain Llama-type language model on ONNX Runtime, which needs no torch."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aec.language.runtime.checkpoint import Checkpoint, Floats
from aec.language.runtime.decoder import NO_PREFIX, Decoder, Prefix
from aec.language.runtime.layer import head_shape, open_layer

EMBEDDINGS = "model.embed_tokens.weight"


def is_plain_llama(config: dict[str, Any]) -> bool:
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    return (
        config.get("model_type") == "llama"
        and config.get("hidden_act", "silu") in ("silu", "swish")
        and rope.get("rope_type", rope.get("type", "default")) == "default"
        and (config | rope).get("partial_rotary_factor", 1) == 1
        and not (config.get("attention_bias") or config.get("mlp_bias") or config.get("auto_map"))
    )


class Llama(Decoder):
    """Layers load as they are needed, and none runs beyond the deepest that is asked for."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, checkpoint.config["num_hidden_layers"], checkpoint.config["hidden_size"])
        self._layer = cache(lambda number: open_layer(checkpoint, number))

    def prefix(self, text: str, depth: int | None = None) -> Prefix:
        tokens = self._start + self.tokens(text)
        passes = self._forward(NO_PREFIX, tokens, _causal(len(tokens)), depth or self.depth)
        return Prefix(len(tokens), tuple((keys, values) for _, keys, values in passes))

    def states(self, prefix: Prefix, tokens: list[int], depths: Sequence[int]) -> Floats:
        passes = self._forward(prefix, tokens, _causal(len(tokens)), max(depths))
        return np.stack([states for depth, (states, _, _) in enumerate(passes, 1) if depth in depths], axis=1)

    def score(self, prefix: Prefix, text: str, choices: Sequence[str]) -> list[float]:
        stem, endings = self._stem(prefix, text), [self.tokens(choice) for choice in choices]
        # The choices hang from the text as a tree, in which a token sees only its ancestors, so one pass does.
        nodes: dict[tuple[int, ...], int] = {(): len(stem) - 1}
        for ending in endings:
            for length in range(1, len(ending)):
                nodes.setdefault(tuple(ending[:length]), len(stem) - 1 + len(nodes))
        branches = list(nodes)[1:]
        visible = _causal(len(stem) + len(branches))
        for branch in branches:
            visible[nodes[branch]] = visible[nodes[branch[:-1]]]
            visible[nodes[branch], nodes[branch]] = True
        *_, (states, _, _) = self._forward(prefix, stem + [branch[-1] for branch in branches], visible, self.depth)
        odds = self._log_probabilities(states[len(stem) - 1 :])
        return [
            float(sum(odds[nodes[tuple(ending[:at])] - nodes[()], token] for at, token in enumerate(ending)))
            for ending in endings
        ]

    def _forward(
        self, prefix: Prefix, tokens: list[int], visible: NDArray[np.bool_], depth: int
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Each layer's states, keys and values."""
        config = self.checkpoint.config
        _, groups, size = head_shape(self.checkpoint)
        base = (config.get("rope_parameters") or config).get("rope_theta", 10_000)
        angles = np.outer(prefix.length + visible.sum(axis=1) - 1, base ** (-np.arange(0, size, 2) / size))[None]
        shared = {
            "cos": np.cos(angles).astype(np.float32),
            "sin": np.sin(angles).astype(np.float32),
            "mask": np.pad(np.where(visible, 0, -np.inf).astype(np.float32), [(0, 0), (prefix.length, 0)]),
        }
        nothing = (np.empty((1, groups, 0, size), np.float32),) * 2
        states = self.checkpoint.rows(EMBEDDINGS, tokens)[None]
        for number in range(depth):
            past_keys, past_values = prefix.layers[number] if prefix.length else nothing
            inputs = {"x": states, "past_keys": past_keys, "past_values": past_values, **shared}
            states, keys, values = self._layer(number).run(None, inputs)
            yield states[0], keys, values

    def _log_probabilities(self, states: Floats) -> Floats:
        size = np.sqrt((states * states).mean(axis=-1, keepdims=True) + self.checkpoint.config["rms_norm_eps"])
        logits = (self._vocabulary @ (states / size * self.checkpoint["model.norm.weight"]).T).T
        logits = logits - logits.max(axis=-1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True))

    @cached_property
    def _vocabulary(self) -> Floats:
        return self.checkpoint["lm_head.weight" if "lm_head.weight" in self.checkpoint else EMBEDDINGS]


def _causal(length: int) -> NDArray[np.bool_]:
    return np.tri(length, dtype=np.bool_)

"""A BERT sentence encoder in numpy. Keys are a few words long, so this is as quick as a dedicated runtime."""

from typing import Any

import numpy as np

from aec.language.runtime.checkpoint import Checkpoint, Floats
from aec.language.runtime.pooling import ACTIVATIONS, read_pipeline

_SUPPORTED: dict[str, list[Any]] = {
    "model_type": ["bert"],
    "hidden_act": ["gelu", "gelu_new", "gelu_pytorch_tanh", "relu"],
    "position_embedding_type": ["absolute", None],
    "is_decoder": [False, None],
    "auto_map": [None],
}


class Bert:
    def __init__(self, name: str) -> None:
        self._checkpoint = checkpoint = Checkpoint(name, "--encoder")
        self._config: dict[str, Any] = {"hidden_act": "gelu", "layer_norm_eps": 1e-12} | checkpoint.config
        for key, values in _SUPPORTED.items():
            if self._config.get(key) not in values:
                raise checkpoint.refusal(f"an encoder must have the {key} {values[0]}, not {self._config.get(key)}")
        checkpoint.refuse_quantised()
        self._pipeline = pipeline = read_pipeline(checkpoint)
        self._activation = ACTIVATIONS[str(self._config["hidden_act"]).partition("_")[0]]
        self._root = "bert." if "bert.embeddings.word_embeddings.weight" in checkpoint else ""
        self._weights: dict[str, Floats] = {}
        checkpoint.tokenizer.enable_truncation(pipeline.most_tokens)
        self._prompt_tokens = len(self._tokens("")) - 1 if pipeline.prompt else 0

    def embed(self, text: str) -> Floats:
        """The text's unit vector. Texts go one at a time, so a vector never depends on its neighbours in a batch."""
        tokens = self._tokens(text)
        states = self._checkpoint.rows(f"{self._root}embeddings.word_embeddings.weight", tokens)
        states += self._weight("embeddings.position_embeddings.weight")[: len(tokens)]
        states += self._weight("embeddings.token_type_embeddings.weight")[0]
        states = self._normalise("embeddings", states)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._linear(f"{layer}.attention.output.dense", self._attend(f"{layer}.attention.self", states))
            states = self._normalise(f"{layer}.attention.output", states + attended)
            inner = self._activation(self._linear(f"{layer}.intermediate.dense", states))
            states = self._normalise(f"{layer}.output", states + self._linear(f"{layer}.output.dense", inner))
        return self._pipeline.pool(states, self._prompt_tokens)

    def _tokens(self, text: str) -> list[int]:
        text = self._pipeline.prompt + text
        return self._checkpoint.tokenizer.encode(text.lower() if self._pipeline.lower_case else text).ids

    def _attend(self, name: str, states: Floats) -> Floats:
        by_head = (len(states), self._config["num_attention_heads"], -1)
        query, key, value = (
            self._linear(f"{name}.{part}", states).reshape(by_head).swapaxes(0, 1) for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return (shares / shares.sum(axis=-1, keepdims=True) @ value).swapaxes(0, 1).reshape(states.shape)

    def _linear(self, name: str, states: Floats) -> Floats:
        return (self._weight(f"{name}.weight") @ states.T).T + self._weight(f"{name}.bias")

    def _normalise(self, name: str, states: Floats) -> Floats:
        spread = np.sqrt(states.var(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        standard = (states - states.mean(axis=-1, keepdims=True)) / spread
        return standard * self._weight(f"{name}.LayerNorm.weight") + self._weight(f"{name}.LayerNorm.bias")

    def _weight(self, key: str) -> Floats:
        if key not in self._weights:
            stored = self._root + key
            if stored not in self._checkpoint:  # The first BERT checkpoints name these differently.
                stored = stored.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
            self._weights[key] = self._checkpoint[stored]
        return self._weights[key]

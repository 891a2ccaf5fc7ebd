"""A BERT sentence encoder in numpy. Keys are a few words long, so this is as quick as a dedicated runtime."""

import json

import numpy as np

from aec.language.runtime.checkpoint import Checkpoint, Floats


class Bert:
    def __init__(self, name: str) -> None:
        self._checkpoint = checkpoint = Checkpoint(name, "--encoder")
        self._config = checkpoint.config
        if self._config.get("model_type") != "bert":
            raise checkpoint.refusal(f"an encoder must be of the type bert, not {self._config.get('model_type')}")
        self._root = "bert." if "bert.embeddings.word_embeddings.weight" in checkpoint else ""
        self._weights: dict[str, Floats] = {}
        pooling = checkpoint.folder / "1_Pooling/config.json"
        self._first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
        checkpoint.tokenizer.enable_truncation(self._config["max_position_embeddings"])

    def embed(self, text: str) -> Floats:
        """The text's unit vector. Texts go one at a time, so a vector never depends on its neighbours in a batch."""
        tokens = self._checkpoint.tokenizer.encode(text).ids
        states = self._checkpoint.rows(f"{self._root}embeddings.word_embeddings.weight", tokens)
        states += self._weight("embeddings.position_embeddings.weight")[: len(tokens)]
        states += self._weight("embeddings.token_type_embeddings.weight")[0]
        states = self._normalise("embeddings", states)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._linear(f"{layer}.attention.output.dense", self._attend(f"{layer}.attention.self", states))
            states = self._normalise(f"{layer}.attention.output", states + attended)
            inner = _gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._normalise(f"{layer}.output", states + self._linear(f"{layer}.output.dense", inner))
        pooled = states[0] if self._first_token else states.mean(axis=0)
        return (pooled / np.linalg.norm(pooled)).astype(np.float32)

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


def _gelu(values: Floats) -> Floats:
    return 0.5 * values * (1 + np.tanh(0.7978845608 * values * (1 + 0.044715 * values * values)))

"""What sentence-transformers does round a model: the prompt, the length limit, pooling and dense layers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from aec.core.settings import DEFAULT_ENCODER
from aec.language.runtime.checkpoint import Floats
from aec.language.runtime.source import Source

Layer = Callable[[Floats], Floats]

# Each takes the tokens' states and their places from 1. The order is that in which the older flags are joined.
MODES: dict[str, Callable[[Floats, Floats], Any]] = {
    "cls": lambda states, _: states[0],
    "max": lambda states, _: states.max(axis=0),
    "mean": lambda states, _: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states, _: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states, places: places @ states / places.sum(),
    "lasttoken": lambda states, _: states[-1],
}
_FLAGS = ["cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken"]


def gelu(values: Floats) -> Floats:
    return 0.5 * values * (1 + np.tanh(0.7978845608 * values * (1 + 0.044715 * values * values)))


def unit(vector: Floats) -> Floats:
    return vector / max(np.linalg.norm(vector), np.float32(1e-12))


ACTIVATIONS: dict[str, Layer] = {
    "identity": lambda values: values,
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
    "gelu": gelu,
}


@dataclass(frozen=True)
class Pipeline:
    """`width` is the number of leading components that are kept."""

    most_tokens: int
    prompt: str = ""
    lower_case: bool = False
    modes: tuple[str, ...] = ("mean",)
    pools_prompt: bool = True
    layers: tuple[Layer, ...] = ()
    width: int | None = None

    def pool(self, states: Floats, prompt_tokens: int) -> Floats:
        """A text's unit vector, from its tokens' states."""
        first = 0 if self.pools_prompt else min(prompt_tokens, len(states) - 1)
        places = np.arange(first + 1, len(states) + 1, dtype=np.float32)
        vector = np.concatenate([MODES[mode](states[first:], places) for mode in self.modes])
        for layer in self.layers:
            vector = layer(vector)
        return unit(vector[: self.width]).astype(np.float32)


def read_pipeline(source: Source) -> Pipeline:
    """Raises InputError for any step that is not known here."""
    if source.name == DEFAULT_ENCODER:  # Its revision is pinned, so the hub need not be asked.
        return Pipeline(256)
    try:
        return _read(source)
    except (KeyError, TypeError, AttributeError, SafetensorError) as error:
        raise source.refusal(f"its sentence-transformers files cannot be read ({error!r})") from error


def _read(source: Source) -> Pipeline:
    positions = source.config["max_position_embeddings"]
    most_tokens = min((source.json("tokenizer_config.json") or {}).get("model_max_length", positions), positions)
    if (modules := source.json("modules.json")) is None:
        return Pipeline(most_tokens)
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    own = all(module["type"].startswith("sentence_transformers.") for module in modules)
    if not own or kinds[:2] != ["Transformer", "Pooling"] or set(kinds[2:]) - {"Dense", "Normalize"}:
        raise source.refusal(f"its modules are {', '.join(kinds)}, not Transformer, Pooling, then Dense or Normalize")
    model = source.json("sentence_bert_config.json") or {}
    if model.get("processing_kwargs") or model.get("transformer_task", "feature-extraction") != "feature-extraction":
        raise source.refusal("its sentence_bert_config.json asks for more than the states of plain text")
    general = source.json("config_sentence_transformers.json") or {}
    pooling = source.json(f"{modules[1]['path']}/config.json")
    return Pipeline(
        min(model.get("max_seq_length") or most_tokens, positions),
        general.get("prompts", {}).get(general.get("default_prompt_name")) or "",
        bool(model.get("do_lower_case")),
        _modes(source, pooling),
        pooling.get("include_prompt", True),
        tuple(
            _dense(source, module["path"]) if kind == "Dense" else unit
            for kind, module in zip(kinds[2:], modules[2:], strict=True)
        ),
        general.get("truncate_dim"),
    )


def _modes(source: Source, config: dict[str, Any]) -> tuple[str, ...]:
    """Before sentence-transformers 5.4, each mode had a flag."""
    flagged = [mode for mode, flag in zip(MODES, _FLAGS, strict=True) if config.get(f"pooling_mode_{flag}")]
    named = config.get("pooling_mode") or flagged or "mean"
    modes = (named,) if isinstance(named, str) else tuple(named)
    if not MODES.keys() >= set(modes):
        raise source.refusal(f"its pooling, {named}, is not known")
    return modes


def _dense(source: Source, path: str) -> Layer:
    config = source.json(f"{path}/config.json")
    name = config.get("activation_function", "torch.nn.Tanh")
    activation = ACTIVATIONS.get(name.rpartition(".")[2].lower()) if name.startswith("torch.") else None
    ends = {config.get(f"module_{end}_name") or "sentence_embedding" for end in ("input", "output")}
    if not activation or config.get("use_residual") or ends != {"sentence_embedding"}:
        raise source.refusal(f"its {path} is not a plain dense layer with one of {', '.join(ACTIVATIONS)}")
    if not (file := source.file(f"{path}/model.safetensors")):
        raise source.refusal(f"it lacks {path}/model.safetensors")
    weights = {key: array.astype(np.float32) for key, array in load_file(file).items()}
    matrix, bias = weights["linear.weight"], weights.get("linear.bias", 0)
    return lambda vector: activation(matrix @ vector + bias)

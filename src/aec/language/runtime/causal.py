"""Causal language models of any type that transformers knows, such as Qwen, Gemma, Mistral and Llama 3."""

from collections.abc import Sequence
from copy import deepcopy
from inspect import signature
from typing import Any

import torch
import transformers
from transformers.cache_utils import DynamicCache
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from aec.core.errors import first_line
from aec.language.device import torch_device
from aec.language.runtime.checkpoint import Checkpoint, Floats
from aec.language.runtime.decoder import Decoder, Prefix


class CausalModel:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        kind = checkpoint.config.get("model_type")
        if kind not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
            raise checkpoint.refusal(f"transformers {transformers.__version__} has no causal model of the type {kind}")
        self.device = torch_device(device)
        # Most CPUs are slower in half precision.
        dtype = torch.float32 if self.device.type == "cpu" else "auto"
        transformers.logging.disable_progress_bar()
        if not checkpoint.paths:
            raise checkpoint.refusal("it has no weights")
        try:
            loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
                checkpoint.folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        except (OSError, ValueError, ImportError) as error:
            raise checkpoint.refusal(f"transformers cannot load it ({first_line(error)})") from error
        model, report = loaded
        if report["missing_keys"]:  # transformers would draw them at random.
            raise checkpoint.refusal(f"its weights lack {min(report['missing_keys'])}")
        self._model, self.config = model.to(self.device), model.config.get_text_config()
        # transformers is renaming this argument, and a model ignores the name that it does not know.
        self._cache_name = "cache" if "cache" in signature(model.forward).parameters else "past_key_values"

    def new_cache(self) -> DynamicCache:
        return DynamicCache(config=self._model.config)

    def read(self, tokens: list[int], cache: DynamicCache, logits: int = 1, states: bool = False) -> Any:
        """The model's output after what `cache` holds, which grows. It has the logits of the last `logits` tokens."""
        ids = torch.tensor([tokens], device=self.device)
        return self._model(
            input_ids=ids,
            logits_to_keep=logits,
            output_hidden_states=states,
            use_cache=True,
            **{self._cache_name: cache},
        )


class TransformersDecoder(Decoder):
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self._model = model = CausalModel(checkpoint, device)
        super().__init__(checkpoint, model.config.num_hidden_layers, model.config.hidden_size)

    @torch.no_grad()
    def prefix(self, text: str, depth: int | None = None) -> Prefix:
        tokens, cache = self._start + self.tokens(text), self._model.new_cache()
        self._model.read(tokens, cache)
        return Prefix(len(tokens), cache)

    @torch.no_grad()
    def states(self, prefix: Prefix, tokens: list[int], depths: Sequence[int]) -> Floats:
        layers = self._model.read(tokens, self._resumed(prefix), states=True).hidden_states
        return torch.stack([layers[depth][0] for depth in depths], dim=1).float().cpu().numpy()

    @torch.no_grad()
    def score(self, prefix: Prefix, text: str, choices: Sequence[str]) -> list[float]:
        cache = self._resumed(prefix)
        first = self._model.read(self._stem(prefix, text), cache).logits[0, -1:]
        scores = []
        for ending in map(self.tokens, choices):
            later = [self._model.read(ending[:-1], deepcopy(cache), len(ending) - 1).logits[0]] if ending[1:] else []
            odds = torch.cat([first, *later]).float().log_softmax(-1)
            scores.append(odds[range(len(ending)), ending].sum().item())
        return scores

    def _resumed(self, prefix: Prefix) -> DynamicCache:
        return deepcopy(prefix.layers) if prefix.length else self._model.new_cache()

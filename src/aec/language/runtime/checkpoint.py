"""A model's tokenizer and weights, downloaded when they are first needed."""

import json
import sys
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that weights are stored in)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from aec.language.runtime.source import Source

FILES = ["*config.json", "tokenizer.json", "chat_template.jinja", "model*.safetensors", "model.safetensors.index.json"]
Floats = NDArray[np.float32]

_LACKING = "it lacks config.json, tokenizer.json or its model.safetensors"


class Checkpoint(Source):
    def __init__(self, name: str, option: str) -> None:
        super().__init__(name, option)
        self._open = cache(lambda path, backend: safe_open(path, framework="np", backend=backend))

    @cached_property
    def folder(self) -> Path:
        """The folder with all of the model's files."""
        if not (tokenizer := self.file("tokenizer.json")):
            raise self.refusal(_LACKING)
        folder = tokenizer.parent
        if not self._local and not self._complete(folder):
            from huggingface_hub import snapshot_download

            print(f"Downloading {self.name}. This happens once.", file=sys.stderr)
            with self._hub_errors():
                snapshot_download(self._repository, revision=self._revision, allow_patterns=FILES)
        if not self._complete(folder):
            raise self.refusal(_LACKING)
        return folder

    @cached_property
    def tokenizer(self) -> Tokenizer:
        path = self.folder / "tokenizer.json"
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # The library raises nothing narrower.
            raise self.refusal(f"its tokenizer.json is damaged ({error})") from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def paths(self) -> dict[str, Path]:
        """The file that holds each tensor. Reading it checks that no file is cut short."""
        files = self._weight_files(self.folder)
        try:
            return {key: path for path in files for key in self._open(path, "pread").keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise self.refusal(f"its files in {self.folder} are damaged ({error})") from error

    def __contains__(self, key: str) -> bool:
        return key in self.paths

    def __getitem__(self, key: str) -> Floats:
        # Mapped pages would stay in memory beside the copy.
        return self._shard(key, "pread").get_tensor(key).astype(np.float32, copy=False)

    def rows(self, key: str, indices: list[int]) -> Floats:
        """Some rows of a large table, which stays on disk."""
        table = self._shard(key, "mmap").get_slice(key)
        return np.concatenate([table[index : index + 1] for index in indices]).astype(np.float32)

    def _shard(self, key: str, backend: str) -> Any:
        if key not in self:
            raise self.refusal(f"its weights lack {key}")
        shard = self._open(self.paths[key], backend)
        if shard.get_slice(key).get_dtype() not in ("F64", "F32", "F16", "BF16"):
            raise self.refusal(f"its {key} is quantised, and only the original weights can be read")
        return shard

    def _complete(self, folder: Path) -> bool:
        return all(path.is_file() for path in [folder / "config.json", *self._weight_files(folder)])

    def _weight_files(self, folder: Path) -> list[Path]:
        index = folder / "model.safetensors.index.json"
        if not index.exists():
            return [folder / "model.safetensors"]
        try:
            return [folder / name for name in sorted(set(json.loads(index.read_bytes())["weight_map"].values()))]
        except (ValueError, KeyError) as error:
            raise self.refusal(f"its {index.name} is damaged ({error})") from error

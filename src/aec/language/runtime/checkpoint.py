"""A model's published files: found in a folder or in the hub's cache, and downloaded on first use."""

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

from aec.core.errors import InputError, first_line

FILES = ["*config.json", "tokenizer.json", "chat_template.jinja", "model*.safetensors", "model.safetensors.index.json"]
Floats = NDArray[np.float32]


class Checkpoint:
    """The configuration, tokenizer and weights of the model `name`, which the user gives as `option`."""

    def __init__(self, name: str, option: str) -> None:
        self.name, self._option = name, option
        self._open = cache(lambda path, backend: safe_open(path, framework="np", backend=backend))
        local = Path(name).expanduser()
        self.folder = local if local.is_dir() else self._cached() or self._download()
        if not _complete(self.folder):
            raise self.refusal("it lacks config.json, tokenizer.json or its model.safetensors")
        try:
            self.config: dict[str, Any] = json.loads((self.folder / "config.json").read_bytes())
            self._paths = {key: path for path in _weight_files(self.folder) for key in self._open(path, "pread").keys()}  # noqa: SIM118
        except (ValueError, SafetensorError) as error:
            raise self.refusal(f"its files in {self.folder} are damaged ({error})") from error

    @cached_property
    def tokenizer(self) -> Tokenizer:
        try:
            tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        except Exception as error:  # The library raises nothing narrower.
            raise self.refusal(f"its tokenizer.json is damaged ({error})") from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def __contains__(self, key: str) -> bool:
        return key in self._paths

    def __getitem__(self, key: str) -> Floats:
        # Mapped pages would stay in memory beside the copy.
        return self._shard(key, "pread").get_tensor(key).astype(np.float32, copy=False)

    def rows(self, key: str, indices: list[int]) -> Floats:
        """Some rows of a large table, which stays on disk."""
        table = self._shard(key, "mmap").get_slice(key)
        return np.concatenate([table[index : index + 1] for index in indices]).astype(np.float32)

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"The model {self.name} cannot be had: {cause}. Give {self._option} the name of a Hugging Face model that "
            "this machine can download, or a folder with a model's config.json, tokenizer.json and model.safetensors."
        )

    def _shard(self, key: str, backend: str) -> Any:
        if key not in self:
            raise self.refusal(f"its weights lack {key}")
        return self._open(self._paths[key], backend)

    def _cached(self) -> Path | None:
        """The finished download, found without the network."""
        from huggingface_hub import try_to_load_from_cache

        try:
            config = try_to_load_from_cache(self.name, "config.json")
        except ValueError as error:
            raise self.refusal("it is neither a folder nor a valid name") from error
        return Path(config).parent if isinstance(config, str) and _complete(Path(config).parent) else None

    def _download(self) -> Path:
        from huggingface_hub import snapshot_download

        print(f"Downloading {self.name}. This happens once.", file=sys.stderr)
        try:
            return Path(str(snapshot_download(self.name, allow_patterns=FILES)))
        except Exception as error:  # The hub's client lets its HTTP library's errors through.
            raise self.refusal(f"the download failed ({first_line(error)})") from error


def _weight_files(folder: Path) -> list[Path]:
    index = folder / "model.safetensors.index.json"
    names = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    return [folder / name for name in sorted(names)]


def _complete(folder: Path) -> bool:
    return all(path.is_file() for path in [folder / "config.json", folder / "tokenizer.json", *_weight_files(folder)])

"""Where a model's files are: in a folder, or at one revision on the Hugging Face hub, fetched on first use."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from aec.core.errors import InputError, first_line
from aec.core.settings import DEFAULT_ENCODER, DEFAULT_MODEL

PINNED = {
    DEFAULT_MODEL: "a10cc1512eabd3dde888204e902eca88bddb4951",
    DEFAULT_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "google/flan-t5-small": "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
}
"""The default models' commits, so that a change on the hub changes no result."""


class Source:
    """The model `name`, which the user gives as `option`. A name on the hub may end in @ and a revision."""

    def __init__(self, name: str, option: str) -> None:
        self.name, self._option = name, option
        self._local = folder if (folder := Path(name).expanduser()).is_dir() else None
        self._repository, _, self._asked = name.partition("@")

    @property
    def label(self) -> str:
        """What names the model wherever its answers are kept. It changes when the model's files do."""
        if not self._local:
            return f"{self._repository}@{self._revision}"
        files = [*self._local.glob("*.safetensors"), *self._local.glob("*.json"), *self._local.glob("[0-9]_*/*")]
        return f"{self._local.resolve()} of {max((path.stat().st_mtime_ns for path in files), default=0)}"

    @cached_property
    def config(self) -> dict[str, Any]:
        """It comes alone, so that a model can be refused before its weights are downloaded."""
        config = self.json("config.json")
        if not isinstance(config, dict):
            raise self.refusal("it lacks config.json")
        return config

    def json(self, name: str) -> Any:
        """The contents of one of the model's files, or None if it has no such file."""
        path = self.file(name)
        try:
            return json.loads(path.read_bytes()) if path else None
        except ValueError as error:
            raise self.refusal(f"its {name} is damaged ({error})") from error

    def file(self, name: str) -> Path | None:
        if self._local:
            return self._local / name if (self._local / name).is_file() else None
        return self._fetch(name, self._revision)

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"The model {self.name} cannot be had: {cause}. Give {self._option} the name of a Hugging Face model that "
            "this machine can download, or a folder with a model's config.json, tokenizer.json and model.safetensors."
        )

    def refuse_quantised(self) -> None:
        if self.config.get("quantization_config") or self.config.get("quantization"):
            raise self.refusal("its weights are quantised, and only the original ones can be read")

    @cached_property
    def _revision(self) -> str:
        if not self._asked and self._repository in PINNED:
            return PINNED[self._repository]
        if config := self._fetch("config.json", self._asked or "main"):
            return config.parent.name
        raise self.refusal("it lacks config.json")

    def _fetch(self, name: str, revision: str) -> Path | None:
        """The hub is asked only about a file that its cache knows nothing of: another program may have skipped it."""
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        with self._hub_errors():
            if known := try_to_load_from_cache(self._repository, name, revision=revision):
                return Path(known) if isinstance(known, str) else None
            try:
                return Path(hf_hub_download(self._repository, name, revision=revision))
            except errors.RemoteEntryNotFoundError:
                return None

    @contextmanager
    def _hub_errors(self) -> Iterator[None]:
        from huggingface_hub import errors

        try:
            yield
        except errors.GatedRepoError as error:
            raise InputError(
                f"The model {self.name} is gated. Accept its terms on its Hugging Face page, "
                "then log in with `hf auth login`, or set HF_TOKEN."
            ) from error
        except errors.HFValidationError as error:
            raise self.refusal("it is neither a folder nor a valid name") from error
        except Exception as error:  # The hub's client lets its HTTP library's errors through.
            raise self.refusal(f"the download failed ({first_line(error)})") from error

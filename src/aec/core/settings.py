"""The settings that every agent shares. Each field is also an option of the command and a key of a sweep file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

from aec.core.errors import InputError, unknown, without_root

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

LONGEST_TIMEOUT = 1_000_000

T = TypeVar("T")


def setting(default: T, help: str) -> T:
    """A dataclass field with its help text."""
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Settings:
    model: str | None = setting(None, "A Hugging Face name, a local folder, or a model on the --base-url server.")
    base_url: str | None = setting(None, "An OpenAI-compatible server. Its key is read from AEC_API_KEY.")
    encoder: str | None = setting(None, "The sentence encoder: a Hugging Face name or a local folder.")
    timeout: float = setting(60.0, "Seconds to wait for the whole of a server's reply before trying again.")
    request_fields: dict[str, Any] | None = setting(
        None, "Further fields for each request to the server, as a JSON object. A null leaves a field out."
    )
    device: str = setting("auto", "Where torch models run: auto, cpu, cuda or mps.")
    max_model_calls: int | None = setting(None, "Stop a run before it makes more model calls than this.")
    parallel: int | None = setting(None, "Episodes played at once by an agent that prompts a server.")
    max_steps: int = setting(2000, "Cut off an episode that has not ended after this many steps.")
    preset: str | None = setting(None, "A baseline's settings: tuned or published.")
    capacity: int | None = setting(None, "The most entries that the memory keeps. By default none is evicted.")
    eviction: Literal["recency", "frequency", "importance"] | None = setting(None, "Which entries a full memory keeps.")

    def __post_init__(self) -> None:
        for name, least in [("max_model_calls", 0), ("parallel", 1), ("max_steps", 1), ("capacity", 1)]:
            value = getattr(self, name)
            if value is not None and value < least:
                raise InputError(f"{name} must be at least {least}, not {value}.")
        if not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise InputError(f"timeout must be above 0 and at most {LONGEST_TIMEOUT:,}, not {self.timeout}.")
        for name in ("model", "messages", "tools", "stream"):
            if name in (self.request_fields or ()):
                raise InputError(f"request_fields cannot have {name!r}, which aec decides. Take it out.")


def parse_settings(schema: type[T], values: Mapping[str, Any], what: str = "option") -> T:
    """Check users' values, which may be strings, against a dataclass of settings."""
    import msgspec

    names = [declared.name for declared in fields(schema)]  # type: ignore[arg-type]
    for name in values:
        if name not in names:
            raise unknown(what, name, names)
    try:
        return msgspec.convert(dict(values), schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Bad {what}: {without_root(error)}") from error


def cache_folder() -> Path:
    """Where replies, readings and converted models are kept. It may not exist yet."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("AEC_CACHE_DIR") or user_cache_path("aec")).expanduser()

"""A baseline on disk: one safetensors file, whose metadata says who wrote it. Nothing here needs torch."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from aec.core.errors import InputError, RunError
from aec.core.files import replacing
from aec.memory import Identity
from aec.memory.database import damaged

if TYPE_CHECKING:
    from numpy.typing import NDArray

FORMAT_VERSION = 1

Tensors = dict[str, "NDArray[Any]"]


class Header(Struct, frozen=True):
    """`options` holds every option's value, so that a file outlives a change to its preset.

    `seed` made the first weights and the fixed projections. `entries` counts stored states and replayable steps.
    """

    identity: Identity
    preset: str
    options: dict[str, Any]
    seed: int = 0
    episodes: int = 0
    frames: int = 0
    entries: int = 0


def checkpoint_identity(path: Path) -> Identity | None:
    """Who wrote this checkpoint, or None if the file is not in the safetensors format."""
    return read_header(path).identity if is_safetensors(path) else None


def checkpoint_stats(path: Path) -> dict[str, Any] | None:
    """What `aec memory stats` shows of a checkpoint, or None if the file is not in the safetensors format."""
    if not is_safetensors(path):
        return None
    header = read_header(path)
    return {
        "agent": header.identity.agent,
        "model": header.identity.model,
        "preset": header.preset,
        "entries": header.entries,
        "episodes": header.episodes,
        "frames": header.frames,
        "bytes": path.stat().st_size,
        "format_version": FORMAT_VERSION,
    }


def is_safetensors(path: Path) -> bool:
    """The format opens with the length of its header in eight little-endian bytes, and then the header's brace."""
    try:
        with path.open("rb") as file:
            return file.read(9)[4:] == b"\0\0\0\0{"
    except OSError:
        return False


def read_header(path: Path) -> Header:
    with _opened(path) as file:
        return msgspec.json.decode(file.metadata()["aec"], type=Header)


def load(path: Path) -> Tensors:
    with _opened(path) as file:
        tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        if _checksum(file.metadata()["aec"], tensors) != file.metadata().get("checksum"):
            raise damaged(path, "its checksum is wrong")
    return tensors


def save(path: Path, header: Header, tensors: Tensors) -> None:
    described = msgspec.json.encode(header).decode()
    checksum = _checksum(described, tensors)
    write_tensors(path, tensors, {"aec": described, "format_version": str(FORMAT_VERSION), "checksum": checksum})


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str]) -> None:
    """Replace the file in one move, so that a kill leaves the old one or the new one."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    try:
        with replacing(path) as draft:
            save_file(tensors, draft, metadata)
    except (SafetensorError, OSError) as error:
        raise RunError(f"Could not write to {path} ({error}): is the disk full? The last save is kept.") from error


def nest(**groups: Tensors) -> Tensors:
    """Several groups of tensors as one, each name led by its group's."""
    return {f"{group}/{name}": tensor for group, tensors in groups.items() for name, tensor in tensors.items()}


def unnest(tensors: Tensors, group: str) -> Tensors:
    return {name.removeprefix(f"{group}/"): tensor for name, tensor in tensors.items() if name.startswith(f"{group}/")}


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if "aec" not in metadata:
                raise InputError(
                    f"{path} holds tensors, but is not the checkpoint of an aec agent. It was left untouched. "
                    "Check the path, or use a new file."
                )
            if (version := msgspec.json.decode(metadata.get("format_version", ""), type=int)) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade aec to open it."
                )
            yield file
    except (SafetensorError, msgspec.DecodeError) as error:
        raise damaged(path, error) from error


def _checksum(described: str, tensors: Mapping[str, "NDArray[Any]"]) -> str:
    checksum = zlib.crc32(described.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].ravel().data, zlib.crc32(name.encode(), checksum))
    return f"{checksum:08x}"

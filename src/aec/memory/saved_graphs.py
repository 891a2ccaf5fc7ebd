"""A search's graph in a file beside its memory. It is derived data, so losing one costs only a rebuild."""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from aec.core.files import beside, replacing, sole_writer, writable
from aec.memory.batches import digest
from aec.memory.indexes import Graph
from aec.memory.records import Action

_TRAILER_BYTES, _CHECKSUM_BYTES = 1020, 4
_BLOCK_BYTES = 2**20


class Position(msgspec.Struct, frozen=True):
    """How far into a store's history an index has come. The fingerprint tells one history from another."""

    entry: int = 0
    removal: int = 0
    episode: int = 0
    fingerprint: str = ""
    encoder: str = ""


class Trailer(msgspec.Struct, frozen=True):
    """What follows usearch's bytes in a saved graph. The file ends with a checksum of both."""

    position: Position
    size: int
    breadth: float


def graph_path(memory: Path, action: Action | None) -> Path:
    return beside(memory, "index" if action is None else f"index-{digest(repr(action).encode())}")


def save_graph(path: Path, graph: Graph, position: Position) -> None:
    """A read-only folder, a full disk or a rival writer leaves it unsaved."""
    if not writable(path):
        return
    with suppress(OSError, RuntimeError), sole_writer(path), replacing(path) as draft:
        graph.save(draft)
        with draft.open("ab", buffering=0) as file:
            file.write(msgspec.json.encode(Trailer(position, len(graph), graph.breadth)).ljust(_TRAILER_BYTES))
            file.write(_checksum(draft, file.tell()))


def load_graph(path: Path, dim: int, threads: int) -> tuple[Graph, Position] | None:
    """None if the file is missing or damaged."""
    with suppress(OSError, RuntimeError, ValueError, msgspec.DecodeError), path.open("rb") as file:
        file.seek(-_TRAILER_BYTES - _CHECKSUM_BYTES, os.SEEK_END)
        trailer = msgspec.json.decode(file.read(_TRAILER_BYTES), type=Trailer)
        # usearch trusts its file, and can crash on a damaged one.
        if _checksum(path, file.tell()) == file.read():
            graph = Graph(dim, threads, trailer.breadth)
            graph.load(path)
            if len(graph) == trailer.size:
                return graph, trailer.position
    return None


def discard_graphs(path: Path) -> None:
    ours = re.compile(re.escape(beside(path, "index").name) + "(-[0-9a-f]{32})?")
    for file in path.resolve().parent.iterdir():
        if ours.fullmatch(file.name):
            file.unlink(missing_ok=True)


def _checksum(path: Path, length: int) -> bytes:
    value = 0
    with path.open("rb") as file:
        while block := file.read(min(_BLOCK_BYTES, length - file.tell())):
            value = zlib.crc32(block, value)
    return value.to_bytes(_CHECKSUM_BYTES)

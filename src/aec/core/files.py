"""Claiming and replacing files, so that no run spoils another's and none is left half written."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from aec.core.errors import InputError, RunError

WRITER_WAIT_SECONDS = 5


def beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}-{suffix}")


def writable(path: Path) -> bool:
    return os.access(path.resolve().parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def sqlite_uri(path: os.PathLike[str], query: str) -> str:
    """The whole name goes in the URI's path. SQLite refuses a URI with a host, which `as_uri` makes of a UNC path."""
    return f"file:{quote(os.fsencode(path), safe='')}?{query}"


def require_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another.")


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Be the only one who writes to `path`. The claim ends with its process, however that ends."""
    from filelock import FileLock, Timeout

    require_folder(path)
    if not writable(path):
        raise InputError(f"{path} or its folder is read-only. Use a file and a folder that you can write to.")
    lock = FileLock(beside(path, "lock"), thread_local=False)
    try:
        lock.acquire(timeout=WRITER_WAIT_SECONDS)
    except Timeout:
        raise RunError(
            f"Another run is writing to {path}. Wait for it to end, or write to another file and merge the two."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            beside(path, "lock").unlink()
        lock.release()


@contextmanager
def replacing(path: Path, companions: Iterable[str] = (), *, private: bool = False) -> Iterator[Path]:
    """A draft for the sole writer to fill. It takes the place of `path` only once it is whole.

    `companions` are the suffixes of files beside the old one, which go with it. A `private` file is for
    its owner alone from its first byte. Any other keeps the old one's permissions.
    """
    draft = beside(path, "aec-draft")
    draft.unlink(missing_ok=True)
    try:
        if private:
            draft.touch(0o600, exist_ok=False)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if path.exists() and not private:
            draft.chmod(path.stat().st_mode)
        for suffix in companions:
            beside(path, suffix).unlink(missing_ok=True)
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)

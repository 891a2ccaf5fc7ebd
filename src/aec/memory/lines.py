"""Reading JSON Lines. A fault is named with its line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from aec.core.errors import InputError, without_root

MAX_LINE = 2**28


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    try:
        file = path.open(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}. Check the path.") from error
    with file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise InputError(f"{path}, line {number}: it is longer than the limit of {MAX_LINE:,} characters.")
            if line.strip():
                yield number, line


@contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{path}, line {number}: it is not UTF-8 text. Save the file as UTF-8.") from error
    except (msgspec.DecodeError, InputError, RecursionError) as error:
        fault = without_root(error).removesuffix(".")
        raise InputError(
            f"{path}, line {number}: {fault}. Nothing was imported. Fix that line, which must be one JSON object."
        ) from error

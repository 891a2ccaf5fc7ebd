"""Readings that travel without their model."""

import sys
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from aec.core.errors import InputError
from aec.core.terminal import printable
from aec.language.reading.readings import Readings, Rows
from aec.language.reading.tags import Genre, Usual
from aec.language.reading.words import Words

FORMAT_VERSION = 1
MOST_NOTICES = 5
ADVICE = "A distilled memory has no model. Distil the original again, with an --env that has such text."


class _Export(Struct):
    version: int
    rows: Rows


def pack(rows: Rows) -> bytes:
    return msgspec.json.encode(_Export(FORMAT_VERSION, rows))


def unpack(packed: bytes) -> Rows:
    try:
        export = msgspec.json.decode(packed, type=_Export)
    except msgspec.DecodeError as error:
        raise InputError(f"The distilled readings are damaged ({error}). Distil the memory again.") from error
    if export.version > FORMAT_VERSION:
        raise InputError("The distilled readings come from a newer release of aec. Upgrade aec to use them.")
    return export.rows


def without_model(rows: Rows) -> Readings:
    absent = AbsentModel()
    return Readings(rows, lambda: absent, lambda *_: None)


class AbsentModel:
    """Reads nothing, and says so for the first few texts."""

    def __init__(self) -> None:
        self._notices = 0

    def tag(self, genre: Genre, form: Words, usual: Usual) -> None:
        self._say(" ".join(form))

    def number(self, word: str) -> None:
        self._say(word)

    def odds(self, stem: str, words: Sequence[str]) -> None:
        self._say(stem)

    def _say(self, text: str) -> None:
        self._notices += 1
        if self._notices <= MOST_NOTICES:
            print(printable(f'Cannot read "{text}". {ADVICE}'), file=sys.stderr)

"""Tables, and their forms as CSV and Markdown."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from aec.core.terminal import printable

NOT_RUN = "not run"

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")  # noqa: RUF001
_MARKUP = re.compile(r"[\\`*_<>\[\]|&]")


class Table(Struct, frozen=True):
    """`name` is its file's. The `cited` rows come from the paper, and are kept apart from what was measured.

    A `folded` table is shown when the reader asks for it.
    """

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    cited: Sequence[Sequence[str]] = ()
    note: str = ""
    folded: bool = False

    def csv(self) -> bytes:
        return as_csv([self.header, *self.rows, *self.cited])

    def markdown(self) -> str:
        rows = [self.header, ["---"] * len(self.header), *self.rows, *self.cited]
        return "".join(f"| {' | '.join(map(_plain, row))} |\n" for row in rows)


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe. The BOM tells Excel that it is UTF-8."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if _FORMULA.match(text) else text


def _plain(cell: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(cell.split())))

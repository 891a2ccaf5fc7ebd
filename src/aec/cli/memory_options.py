"""Options and questions that the `aec memory` commands share."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from aec.cli import options
from aec.cli.output import say
from aec.core.errors import InputError

file_argument = click.argument("file", type=options.FILE)
yes_option = click.option("--yes", "-y", "--force", is_flag=True, help="Remove or replace data without asking.")


def stats_of(file: Path) -> dict[str, Any]:
    from aec.memory.inspection import stats
    from aec.memory.store import Store

    with closing(Store.open(file)) as store:
        return stats(store)


def confirm(question: str, yes: bool) -> None:
    """Go on only with the user's consent. With no terminal to ask at, that takes --yes."""
    if not yes and not (sys.stdin.isatty() and click.confirm(question, err=True)):
        raise InputError("Nothing was changed. To go ahead, add --yes.")


def clear_way(out: Path, yes: bool, *, sparing: Sequence[Path] = ()) -> None:
    """If `out` exists, say what would be lost and ask. It may never be one of `sparing`."""
    if not out.exists():
        return
    if not out.is_file():
        raise InputError(f"{out} is a device or a pipe, and would be replaced by a file. Name a regular file.")
    if any(source.exists() and out.samefile(source) for source in sparing):
        raise InputError(f"{out} is the file being read. Give --out another name.")
    try:
        holding = "a memory of {entries:,} entries from {episodes:,} episodes".format(**stats_of(out))
    except InputError:
        holding = f"{out.stat().st_size:,} bytes"
    say(f"{out} exists ({holding}), and would be replaced.", err=True)
    confirm("Replace it?", yes)

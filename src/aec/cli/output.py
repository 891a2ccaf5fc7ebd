"""What the commands print."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from aec.core.terminal import printable

if TYPE_CHECKING:
    from aec.api import Result


def say(text: str = "", *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def say_json(value: Mapping[str, Any]) -> None:
    click.echo(json.dumps(value))


def say_table(rows: Sequence[Sequence[object]]) -> None:
    """Rows in aligned columns. The first is usually a heading."""
    cells = [["-" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def say_result(result: "Result", as_json: bool) -> None:
    if as_json:
        say_json(result.summary())
        return
    steps = "" if result.mean_steps is None else f" in {result.mean_steps:.1f} steps on average"
    say(f"{result.agent}: {result.frames:,} frames, {result.episodes:,} episodes, {result.seconds:.1f} s")
    say(f"Success {result.success:.3f}{steps}. Recall chose {result.recall_share:.0%} of the actions.")
    if result.teacher_calls:
        taught = sum(outcome.sources.get("teacher", 0) for outcome in result.outcomes) / max(result.frames, 1)
        say(f"The teacher was asked {result.teacher_calls:,} times, and chose {taught:.0%} of the actions.")
    say(
        f"Model calls {result.model_calls:,}, prompt tokens {result.prompt_tokens:,}, "
        f"unusable replies {result.model_failures:,}, fallback actions {result.fallbacks:,}."
    )

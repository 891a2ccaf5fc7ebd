from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from aec.cli import options
from aec.cli.output import say, say_json, say_table
from aec.serving.episodes import NEEDED, Permissions


def permission_options(command: Callable[..., Any]) -> Callable[..., Any]:
    helps = {
        "--allow": "Other tools that memory may call, when it is very sure. Repeatable.",
        "--read-only": "Tools that only read, which memory may call. Repeatable.",
    }
    share = "The least chance that a read-only call is needed, for memory to make it. Less answers more."
    command = click.option("--needed", type=float, default=NEEDED, show_default=True, help=share)(command)
    for name, text in helps.items():
        command = click.option(name, multiple=True, metavar="GLOB", help=text)(command)
    return command


@click.command("replay")
@click.argument("logs", type=options.FILE)
@permission_options
@click.option("--html", type=options.FILE, help="Write a page with the learning curve, and each miss with its reason.")
@click.option(
    "--folds", type=int, help="Predict each of so many runs of tasks from the rest, not from an empty memory."
)
@options.json_option
def command(logs: Path, html: Path | None, folds: int | None, as_json: bool, **given: Any) -> None:
    """Say what memory would have saved in LOGS: OpenAI chat logs, or OpenTelemetry's GenAI spans."""
    from msgspec import structs
    from tqdm import tqdm

    from aec.core.errors import InputError
    from aec.core.files import replace_file, require_folder
    from aec.reports.replay import replay_page, table
    from aec.serving.logs import read_logs
    from aec.serving.replay import replay
    from aec.serving.scoring import Tally, by_tool

    permissions, conversations = Permissions(**given), read_logs(logs)
    if html:
        require_folder(html)
        if html.exists() and html.samefile(logs):
            raise InputError(f"--html would overwrite {logs}. Choose another name.")
    scores = list(tqdm(replay(conversations, permissions, folds), total=len(conversations), disable=None, leave=False))
    tools = by_tool(scores)
    total = sum(tools.values(), Tally())
    if html:
        replace_file(html, replay_page(logs.name, scores))
    for glob in (*permissions.read_only, *permissions.allow):
        if not any(map(Permissions((glob,)).reads, tools)):
            say(f"No tool in {logs} matches {glob!r}.", err=True)
    if as_json:
        each = {name: structs.asdict(tally) for name, tally in tools.items()}
        say_json({"conversations": len(scores), **structs.asdict(total), "tools": each})
        return
    say_table(table(tools))
    say(
        f"\nIn {len(scores):,} conversations, memory would have answered {total.answered / total.calls:.1%} of the "
        f"model calls, and {total.needed:,} of its {total.answered:,} answers were needed."
    )
    if permissions.names_no_tool:
        say("No tool was named, so all were scored as if they only read. Name those that do: --read-only 'get_*'.")

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from aec.cli import options
from aec.cli.output import say, say_json, say_table
from aec.core.errors import RunError

if TYPE_CHECKING:
    from aec.experiments.sweep.results import Record

FOLDER = click.Path(file_okay=False, path_type=Path)

workers_option = click.option(
    "--workers", type=click.IntRange(min=1), help="Runs at once.  [default: one a core, or all that Ray can place]"
)
ray_option = click.option("--ray", metavar="ADDRESS", help='A Ray cluster\'s address, "auto", or "local" to start one.')


@click.command("sweep")
@click.argument("file", type=options.FILE)
@click.option("--out", type=FOLDER, help="The folder for results.jsonl.  [default: FILE's name, with -results]")
@workers_option
@ray_option
@click.option("--check", is_flag=True, help="Check the file and count its runs, without starting any.")
@options.json_option
def command(file: Path, out: Path | None, workers: int | None, ray: str | None, check: bool, as_json: bool) -> None:
    """Run every agent on every environment under every seed of a TOML file. Run it again to resume.

    \b
    agents = ["aec-plus", "random"]
    envs = ["GoToLocal", "UnlockLocal"]
    seeds = 3
    frames = 500
    checkpoints = [0, 100, 250]
    """
    from aec.experiments.sweep.plan import read_plan

    runs = read_plan(file)

    from aec.experiments.sweep.results import RESULTS
    from aec.experiments.sweep.runner import check_runs, sweep

    folder = out or file.with_name(f"{file.stem}-results")
    with options.stdout_reserved():
        if check:
            check_runs(runs)
        records = [] if check else sweep(runs, folder, processes=workers, ray=ray, listener=say_ended)
    if as_json:
        failed = sum(record.error is not None for record in records)
        say_json({"runs": len(runs), "failed": failed, "results": None if check else str(folder / RESULTS)})
    elif check:
        say(f"{file} is valid, and has {len(runs):,} runs.")
    else:
        _say_scores(records)
        say(f"The results are in {folder / RESULTS}. For charts, run: aec report {folder}")
    raise_failures(records)


def say_ended(record: "Record", ended: int, total: int) -> None:
    outcome = f"failed: {record.error}" if record.error else f"{record.cpu_seconds:.1f} CPU-seconds"
    say(f"[{ended}/{total}] {record.run.name}: {outcome}", err=True)


def raise_failures(records: Sequence["Record"]) -> None:
    if failed := [record for record in records if record.error]:
        raise RunError(
            f"{len(failed)} of {len(records)} runs failed, and the same command tries them again. "
            f"The first was {failed[0].run.name}: {failed[0].error}"
        )


def _say_scores(records: Sequence["Record"]) -> None:
    from aec.experiments.scores import gather

    rows: list[Sequence[object]] = [("Agent", "Trained on", "Frames", "Test", "Tested on", "Seeds", "Success", "Steps")]
    for at, score in gather(records).items():
        if at.is_final:
            steps = None if score.steps is None else f"{score.steps:.1f}"
            rows.append((at.label, at.task, f"{at.frames:,}", at.test, at.env, score.seeds, score, steps))
    say_table(rows)

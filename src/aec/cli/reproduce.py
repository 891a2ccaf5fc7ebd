from functools import partial
from pathlib import Path

import click

from aec.cli import options
from aec.cli.output import say
from aec.cli.sweep import FOLDER, raise_failures, ray_option, say_ended, workers_option
from aec.core.errors import InputError
from aec.core.names import AGENTS
from aec.envs.babyai import PAPER_TASKS
from aec.experiments import protocol

STUDIES = (*protocol.STUDIES, protocol.COPY_STUDY)
QUICK_NOTICE = "This is a quick run, not the full protocol: it has far fewer frames, seeds and test episodes."
FULL_NOTICE = "The full protocol takes days on a CPU, most of them for the glam and prompting studies. See --only."


@click.command("reproduce")
@click.option("--out", required=True, type=FOLDER, help="The folder for the results and the report.")
@click.option("--quick", is_flag=True, help="Every experiment at a small size, in minutes. Not the full protocol.")
@click.option("--seeds", type=click.IntRange(1, 100), help="Training seeds.  [default: 3, or 1 with --quick]")
@click.option("--only", multiple=True, type=click.Choice(STUDIES), help="Just this study. Repeatable.")
@click.option("--agent", "agents", multiple=True, type=click.Choice(list(AGENTS)), help="Just its runs. Repeatable.")
@click.option("--env", "envs", multiple=True, type=click.Choice(PAPER_TASKS), help="Just this task. Repeatable.")
@click.option("--base-url", help="A server, for the paper's own agent, ReAct and Tree of Thoughts at full size.")
@click.option("--model", "models", multiple=True, help="The server's model. Any more are further backbones.")
@workers_option
@ray_option
def command(
    out: Path,
    quick: bool,
    seeds: int | None,
    only: tuple[str, ...],
    agents: tuple[str, ...],
    envs: tuple[str, ...],
    base_url: str | None,
    models: tuple[str, ...],
    workers: int | None,
    ray: str | None,
) -> None:
    """Run the experiments behind the paper's tables and figures, and write the report. Run it again to resume."""
    if bool(base_url) != bool(models):
        raise InputError("--base-url and --model go together: the server, and the name of a model on it.")
    # The report's extra is imported first, so that a missing one is found before the runs and not after.
    from aec.experiments import reproduce
    from aec.experiments.sweep.runner import sweep
    from aec.reports.report import write_report

    size = protocol.QUICK if quick else protocol.FULL
    seeds = seeds or size.seeds
    server = protocol.Server(base_url, tuple(dict.fromkeys(models))) if base_url else None
    runs = protocol.plan(size, seeds, [name for name in protocol.STUDIES if name in (only or STUDIES)], server)
    runs = [run for run in runs if run.agent in (agents or AGENTS) and run.task in (envs or PAPER_TASKS)]
    everything = not (only or agents or envs)
    copying = protocol.COPY_STUDY in only or everything
    if not runs and not copying:
        raise InputError(
            "No run matches all of --only, --agent and --env. The agent aec also needs --base-url and --model."
        )
    extras = reproduce.open_extras(out, size)
    if quick or everything:
        say(QUICK_NOTICE if quick else FULL_NOTICE, err=True)
    with options.stdout_reserved():
        started = partial(reproduce.write_extras, out, extras)
        records = sweep(runs, out, processes=workers, ray=ray, started=started, listener=say_ended)
        reproduce.write_extras(out, extras := reproduce.with_neighbours(extras, records, out))
        for grown in reproduce.with_copying(extras, seeds) if copying else ():
            reproduce.write_extras(out, grown)
            latest = grown.copying[-1]
            say(f"{latest.plan.model} on copy, seed {latest.plan.seed}: {latest.seconds:.1f} CPU-seconds", err=True)
    say(f"Wrote {write_report(out)}. Open it in a browser.")
    if quick:
        say(QUICK_NOTICE)
    raise_failures(records)

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from aec.baselines.differentiable.records import Plan
from aec.cli import options
from aec.cli.output import say, say_json
from aec.core.settings import parse_settings


def plan_options(command: Callable[..., None]) -> Callable[..., None]:
    """One option for each field of `Plan`."""
    for declared in reversed(fields(Plan)):
        name, default = f"--{declared.name.replace('_', '-')}", declared.default
        shown: dict[str, Any] = {"is_flag": True} if default is False else {"show_default": True}
        command = click.option(name, default=default, help=declared.metadata["help"], **shown)(command)
    return command


@click.command("differentiable")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write to.")
@plan_options
@click.option("--device", default="auto", show_default=True, help="Where to train: auto, cpu, cuda or mps.")
@options.json_option
def command(out: Path, device: str, as_json: bool, **values: Any) -> None:
    """Train a differentiable memory, and test it on sequences up to twice as long as in training.

    Writes the result as JSON, the weights as safetensors, and a picture of the read and write weights.
    """
    plan = parse_settings(Plan, values)

    from tqdm import tqdm

    from aec.baselines.differentiable.experiment import train
    from aec.baselines.differentiable.files import require_room, write

    require_room(out, plan)
    with tqdm(total=plan.steps, desc="Learning", unit="step", disable=None) as bar:
        outcome, network = train(plan, device, bar.update)
    paths = write(out, outcome, network)
    if as_json:
        say_json(outcome.summary() | {"files": list(map(str, paths))})
        return
    say(f"{plan.model} on {plan.task}: {outcome.attempts} x {plan.steps:,} steps, {outcome.seconds:.1f} CPU-seconds")
    say(
        f"Wrong bits: {outcome.error_at_training_length:.2%} at length {plan.length}, "
        f"{outcome.error_at_double_length:.2%} at length {2 * plan.length}."
    )
    say(f"Wrote {', '.join(map(str, paths))}")

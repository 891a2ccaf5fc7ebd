from importlib import import_module

import click

from aec.cli import options
from aec.cli.output import say, say_json, say_table

BENCHMARKS = (
    "agent",
    "learner",
    "envs",
    "startup",
    "features",
    "sweep",
    "change",
    "reading",
    "memory",
    "durability",
    "server",
    "serve",
)


@click.command("bench")
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARKS))
@click.option("--large", is_flag=True, help="Use the large inputs, which take minutes.")
@options.json_option
def command(names: tuple[str, ...], large: bool, as_json: bool) -> None:
    """Run the named benchmarks, or all. Each figure is a ratio of two things measured in this run."""
    report = {}
    for name in names or BENCHMARKS:
        module = import_module(f"aec.experiments.bench.{name}")
        say(f"\n{name}: {(module.__doc__ or '').splitlines()[0]}", err=as_json)
        with options.stdout_reserved():
            ratios = module.run(large)
        report[name] = [
            {field: getattr(ratio, field) for field in (*ratio.__struct_fields__, "ratio")} for ratio in ratios
        ]
        if not as_json:
            rows = [[r.name, f"{r.ours:.4g}", f"{r.reference:.4g}", r.unit, f"{r.ratio:.3g}", r.target] for r in ratios]
            say_table([["Measure", "First", "Second", "Unit", "Ratio", "Target"], *rows])
    if as_json:
        say_json(report)

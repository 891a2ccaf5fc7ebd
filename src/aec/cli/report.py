from pathlib import Path

import click

from aec.cli.output import say


@click.command("report")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write report.html into the FOLDER of a sweep or a reproduction, with its tables as CSV and its charts as SVG."""
    from aec.reports.report import write_report

    say(f"Wrote {write_report(folder)}. Open it in a browser.")

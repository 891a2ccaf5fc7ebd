"""Refresh the paper's tables and figures, which docs/generate.py then puts in docs/results.md.

Usage: python docs/figures/update.py [FOLDER ...]

Each FOLDER is the output of `aec reproduce`. Its runs join those kept in results/, and replace any of the same name.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from aec.api import Result
from aec.experiments import protocol, reproduce
from aec.experiments.sweep.results import RESULTS, Record, read_records, write_records
from aec.reports.report import write_report

FIGURES = Path(__file__).parent
KEPT = FIGURES / "results"


def keep(folder: Path) -> None:
    kept, added = (reproduce.open_extras(each, protocol.FULL) for each in (KEPT, folder))
    neighbours = {(each.representation, each.seed): each for each in kept.neighbours + added.neighbours}
    copying = {(each.plan.model, each.plan.seed): each for each in kept.copying + added.copying}
    reproduce.write_extras(
        KEPT, structs.replace(kept, neighbours=(*neighbours.values(),), copying=(*copying.values(),))
    )
    paths = [each / RESULTS for each in (KEPT, folder) if (each / RESULTS).exists()]
    records = {record.run.key: compact(record) for path in paths for record in read_records(path) if not record.error}
    write_records(KEPT / RESULTS, records.values())


def compact(record: Record) -> Record:
    """Without single episodes, which no table needs."""

    def totals(result: Result) -> Result:
        return structs.replace(
            result, outcomes=(), seconds=round(result.seconds, 2), env_seconds=round(result.env_seconds, 2)
        )

    evaluations = tuple(structs.replace(each, result=totals(each.result)) for each in record.evaluations)
    training = record.training and totals(record.training)
    return structs.replace(record, training=training, evaluations=evaluations, traces=())


def refresh() -> None:
    with TemporaryDirectory() as scratch:
        report = write_report(shutil.copytree(KEPT, Path(scratch, "report"))).parent
        for table in FIGURES.glob("tables/*.md"):
            shutil.copy(report / "tables" / table.name, table)
        for figure in (report / "figures").iterdir():
            if (FIGURES / figure.name).exists():
                shutil.copy(figure, FIGURES)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        keep(Path(argument))
    refresh()

"""From a folder of results to its report."""

from pathlib import Path

from aec.core.errors import InputError
from aec.core.files import replace_file
from aec.experiments.reproduce import read_extras
from aec.experiments.sweep.results import RESULTS, read_records
from aec.reports import differentiable, general, paper, sources
from aec.reports.charts import Chart
from aec.reports.findings import Findings
from aec.reports.pages import render
from aec.reports.terms import terms_in

REPORT = "report.html"
MAX_EPISODES = 50


def write_report(folder: Path) -> Path:
    """Write report.html, with each table as CSV and Markdown in tables/ and each chart as SVG in figures/."""
    extras = read_extras(folder)
    if not (folder / RESULTS).is_file():
        raise InputError(f"{folder} has no {RESULTS}. Give the --out folder of `aec sweep` or `aec reproduce`.")
    findings = Findings(read_records(folder / RESULTS))
    if not findings.records and not extras:
        raise InputError(f"{folder / RESULTS} has no finished run yet. Run the sweep again to go on with it.")
    if extras:
        sections = [
            paper.not_run(findings, extras.size),
            paper.data_efficiency(findings),
            paper.generalisation(findings),
            paper.representation(findings, extras.neighbours),
            paper.retrieval(findings),
            paper.ablations(findings),
            paper.models(findings),
            differentiable.copying(extras.copying),
        ]
    else:
        sections = [general.learning(findings), general.scores(findings)]
    sections = [general.failures(findings), *sections, sources.sources(findings)]
    sections = [section for section in sections if section.items]
    closing = [general.cost(findings), general.settings(findings)]

    files = {"tables/scores.csv": general.every_score(findings)}
    for item in (item for section in sections + closing for item in section.items):
        if isinstance(item, Chart):
            files[f"figures/{item.name}.svg"] = item.drawing.svg
        else:
            files |= {f"tables/{item.name}.csv": item.csv(), f"tables/{item.name}.md": item.markdown().encode()}
    by_seed = sorted(findings.records, key=lambda record: record.run.seed)
    files[REPORT] = render(
        "report.html",
        [trace for record in by_seed for trace in record.traces][:MAX_EPISODES],
        title="Agentic Episodic Control, reproduced" if extras else f"Results of {folder.resolve().name}",
        size=extras and extras.size,
        runs=len(findings.records),
        sections=sections,
        closing=closing,
        terms=terms_in(findings.records),
    )
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        replace_file(folder / name, content)
    return folder / REPORT

"""The sections that suit any sweep."""

import json
from collections import defaultdict
from collections.abc import Sequence

from aec.experiments.scores import Score
from aec.experiments.sweep.plan import STANDARD
from aec.experiments.sweep.results import Record
from aec.reports import charts
from aec.reports.charts import Chart
from aec.reports.findings import BANDS, MAX_PANELS, SPREAD, Findings, Section, row, steps
from aec.reports.tables import Table, as_csv


def scores(findings: Findings) -> Section:
    by_test: dict[str, dict[tuple[str, int], dict[str, Score]]] = defaultdict(lambda: defaultdict(dict))
    for at, score in findings.scores.items():
        if at.is_final:
            name = at.label if at.task == at.env else f"{at.label}, trained on {at.task}"
            by_test[at.test][name, at.trained][at.env] = score
    tables = []
    for number, (test, found) in enumerate(by_test.items(), 1):
        envs = list(dict.fromkeys(env for by_env in found.values() for env in by_env))
        cells = {key: [by_env.get(env) for env in envs] for key, by_env in found.items()}
        header, suffix = ["Agent", "Frames", "Seeds", *envs], "" if test == STANDARD else f": {test}"
        successes = [row(*key, scores) for key, scores in cells.items()]
        lengths = [row(*key, scores, steps) for key, scores in cells.items()]
        tables.append(Table(f"success-{number}", f"Success{suffix}", header, successes, note=SPREAD))
        tables.append(Table(f"steps-{number}", f"Steps of a successful episode{suffix}", header, lengths))
    return Section("scores", "Scores", tables)


def learning(findings: Findings) -> Section:
    tasks = list(dict.fromkeys(at.task for at in findings.scores))
    panels = [panel for task in tasks[:MAX_PANELS] if (panel := findings.panel(task, findings.all_series)).curves]
    if not panels:
        return Section("curves", "Learning curves", [])
    note = BANDS + (f" Only the first {MAX_PANELS} tasks are drawn." if len(tasks) > MAX_PANELS else "")
    drawing = charts.curves(panels, "frames", "success", log=True)
    return Section("curves", "Learning curves", [Chart("curves", "Success by frames of training", drawing, note)])


def cost(findings: Findings) -> Section:
    groups = defaultdict(list)
    for record in findings.records:
        if not record.error:
            groups[record.run.label].append(record)
    measures = ["Training frames", "Test frames", "Model calls", "Prompt tokens"]
    measures += ["Unusable replies", "Fallback actions", "CPU seconds"]
    note = (
        "Totals over each agent's runs, evaluations included. Runs share a cache of readings and replies, so only the "
        "first to meet a text pays for it. CPU time is the worker's own, without a server's."
    )
    rows = [[label, str(len(records)), *_totals(records)] for label, records in groups.items()]
    tables = [Table("cost", "Model calls and CPU time", ["Agent", "Runs", *measures], rows, note=note)]

    def each(records: Sequence[Record]) -> list[list[str]]:
        return [[record.run.label, record.run.task, str(record.run.seed), *_totals([record])] for record in records]

    done, header = [record for records in groups.values() for record in records], ["Agent", "Task", "Seed", *measures]
    if cold := [record for record in done if record.run.cold_cache]:
        note = "Each began with an empty cache and the models downloaded, as a user's first run does."
        tables.append(Table("cost-cold", "Runs from a cold cache", header, each(cold), note=note))
    note = "" if cold else "No run is known to have begun with an empty cache. Set cold_cache = true to measure that."
    tables.append(Table("cost-runs", "Each run", header, each(done), note=note, folded=True))
    return Section("cost", "Cost", tables)


def _totals(records: Sequence[Record]) -> list[str]:
    training = [record.training for record in records if record.training]
    testing = [evaluation.result for record in records for evaluation in record.evaluations]
    results = training + testing
    totals = [
        sum(result.frames for result in training),
        sum(result.frames for result in testing),
        sum(result.model_calls for result in results),
        sum(result.prompt_tokens for result in results),
        sum(result.model_failures for result in results),
        sum(result.fallbacks for result in results),
        sum(record.cpu_seconds for record in records),
    ]
    return [f"{total:,.0f}" for total in totals]


def failures(findings: Findings) -> Section:
    rows = [[record.run.name, record.error] for record in findings.records if record.error]
    table = Table("failures", "These runs are in no table or curve", ["Run", "Error"], rows)
    return Section("failures", "Failed runs", [table] if rows else [])


def settings(findings: Findings) -> Section:
    done = [record for record in findings.records if not record.error]
    chosen = {
        (record.run.label, str(record.run.episodes), _pairs(record.run.env_args), _pairs(record.settings)): None
        for record in done
    }
    versions = sorted({pair for record in done for pair in record.versions.items()})
    tables = [
        Table("settings", "Settings", ["Agent", "Test episodes", "Environment", "Settings"], list(chosen), folded=True),
        Table("versions", "Versions", ["Package", "Version"], versions),
    ]
    return Section("settings", "Settings and versions", tables)


def _pairs(values: dict[str, object]) -> str:
    return ", ".join(f"{name}={json.dumps(value)}" for name, value in values.items() if value is not None)


def every_score(findings: Findings) -> bytes:
    """One line an evaluation, for users' own analysis."""
    fields: tuple[str, ...] = (
        "episodes",
        "success",
        "mean_steps",
        "mean_return",
        "recall_share",
        "model_calls",
        "model_failures",
    )
    fields += ("teacher_calls",)
    rows: list[Sequence[object]] = [("agent", "trained_on", "run_frames", "seed", "test", "env", "frames", *fields)]
    for record in findings.records:
        for each in record.evaluations:
            rows.append(
                [*record.run.key, each.test, each.env, each.trained, *(getattr(each.result, f) for f in fields)]
            )
    return as_csv(rows)

"""Who chose the actions, and how memory took over from a teacher."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import get_args

from aec.core.records import EpisodeResult, Source
from aec.experiments.sweep.results import Record
from aec.reports import charts
from aec.reports.charts import Chart, Panel, Samples
from aec.reports.findings import MAX_PANELS, Findings, Section, Series
from aec.reports.tables import Table

WINDOWS = 20
MOST_ROWS = 40
"""A longer table is folded."""
MEANINGS = (
    "Shares of all steps, over seeds. recall: remembered outcomes chose the action. plan: a move along a known route. "
    "prior: a best guess where memory did not decide. explore: an experiment or a search. teacher: the teacher chose. "
    "policy: a baseline's network or prompt. random: chosen by chance. fallback: it stood in for a choice that failed."
)

Episodes = Sequence[EpisodeResult]


def sources(findings: Findings) -> Section:
    items = [item for item in (_takeover(findings), _shares(findings)) if item]
    return Section("sources", "Who chose the actions", items)


def _takeover(findings: Findings) -> Chart | None:
    taught = {_group(record) for record in findings.records if record.training and record.training.teacher_calls}
    tasks: dict[str, dict[Series, list[Episodes]]] = defaultdict(lambda: defaultdict(list))
    for record in findings.records:
        if record.training and _group(record) in taught and (episodes := _whole(record.training.outcomes)):
            task, series = _group(record)
            tasks[task][series].append(episodes)
    panels = []
    for task, runs in list(tasks.items())[: MAX_PANELS // 2]:
        names = findings.names(list(runs))
        for title, measure in [("success", _success), ("the teacher's share of steps", _teachers_share)]:
            curves = {names[series]: _windows(seeds, measure) for series, seeds in runs.items()}
            panels.append(Panel(f"{task}: {title}", curves, styles=findings.styles(names)))
    if not panels:
        return None
    note = (
        "During training. Each point covers the episodes since the point before. "
        "Bands are 95% bootstrap intervals over the seeds that got so far."
    )
    drawing = charts.curves(panels, "training episodes", "", columns=2)
    return Chart("teacher", "Success, and the teacher's share, as memory takes over", drawing, note)


def _group(record: Record) -> tuple[str, Series]:
    return record.run.task, Series(record.run.label, record.run.frames)


def _whole(episodes: Episodes) -> Episodes:
    """Without a last episode that the budget may have cut off."""
    return episodes[:-1] if episodes and episodes[-1].truncated else episodes


def _windows(seeds: Sequence[Episodes], measure: Callable[[Episodes], float]) -> dict[int, Samples]:
    longest = max(map(len, seeds))
    width = math.ceil(longest / WINDOWS)
    return {
        end: [measure(episodes[end - width : end]) for episodes in seeds if len(episodes) >= end]
        for end in range(width, longest + 1, width)
    }


def _success(episodes: Episodes) -> float:
    return fmean(episode.success for episode in episodes)


def _teachers_share(episodes: Episodes) -> float:
    return sum(episode.sources.get("teacher", 0) for episode in episodes) / sum(episode.steps for episode in episodes)


def _shares(findings: Findings) -> Table | None:
    """Results of format 1 have no sources, and so no row."""
    steps: dict[tuple[str, str, int, str], Counter[str]] = defaultdict(Counter)
    for record in findings.records:
        if record.training:
            steps[*record.run.key[:3], "training"].update(record.training.sources)
    for at, score in findings.scores.items():
        for result in score.results if at.is_final else ():
            steps[at.label, at.task, at.frames, f"test: {at.test}"].update(result.sources)
    used = [source for source in get_args(Source) if any(counts[source] for counts in steps.values())]
    rows = [
        [label, task, f"{frames:,}", stage, *(f"{counts[source] / counts.total():.1%}" for source in used)]
        for (label, task, frames, stage), counts in sorted(steps.items(), key=lambda item: item[0][:3])
        if counts.total()
    ]
    header = ["Agent", "Trained on", "Frames", "Stage", *used]
    return (
        Table("sources", "Steps by source", header, rows, note=MEANINGS, folded=len(rows) > MOST_ROWS) if rows else None
    )

"""The paper's tables and figures from our runs, in the order of its research questions."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from aec.envs.babyai import PAPER_TASKS
from aec.experiments import protocol
from aec.experiments.neighbours import Agreement
from aec.experiments.protocol import ALWAYS, BACKBONE_TASKS, EMPTY, NEW_WORDS, RETRIEVAL_TASKS, TRANSFER_TASKS
from aec.experiments.scores import Score
from aec.experiments.sweep.plan import STANDARD
from aec.reports import charts, cited
from aec.reports.charts import Chart, Panel, Samples
from aec.reports.findings import BANDS, RANDOM, SPREAD, Findings, Section, Series, row, steps
from aec.reports.tables import NOT_RUN, Table

OURS = ("aec-plus", "aec-small")
BASELINES = (*(f"{agent} ({preset})" for preset, agents in protocol.BASELINES.items() for agent in agents), "glam")
LEAD = ("Agent", "Frames", "Seeds")
PRIOR = (
    "aec-plus is our extension, and aec-small the paper's rule on a small model's readings. Both assume a grid, "
    "which the paper's agent does not."
)


def data_efficiency(findings: Findings) -> Section:
    ours = findings.series(_agents(findings))
    everyone = ours + findings.series([*BASELINES, RANDOM])
    items: list[Table | Chart] = []
    for name, title, shown, columns in [
        ("headline", "The episodic agents beside the paper", ours, 5),
        ("figure-2", "Figure 2: learning curves", everyone, 3),
    ]:
        panels = [findings.panel(task, shown, cited.POINTS[task]) for task in PAPER_TASKS]
        if any(panel.curves for panel in panels):
            items.append(
                Chart(name, title, charts.curves(panels, "frames", "success", log=True, columns=columns), BANDS)
            )
    seen, lengths = _rows(findings, everyone), _rows(findings, everyone, show=steps)
    for series in ours:
        for control, frames in [(protocol.NO_RECALL, series.frames), (EMPTY, 0)]:
            scores = [findings.final(series, task, control.name) for task in PAPER_TASKS]
            seen.append(row(f"{series.label}, {control.name}", frames, scores))
            lengths.append(row(f"{series.label}, {control.name}", frames, scores, steps))
    needed = [
        [*row(*series, [findings.final(series, task) for task in cited.THRESHOLDS])[:3], *_needed(findings, series)]
        for series in everyone
        if series.label != RANDOM
    ]
    goals = [f"{task} to {level}" for task, level in cited.THRESHOLDS.items()]
    header = (*LEAD, *PAPER_TASKS)
    items += [
        Table(
            "table-1-seen", "Table 1: success with seen objects", header, seen, _cite(cited.SEEN), f"{SPREAD} {PRIOR}"
        ),
        Table("steps", "Steps of a successful episode", header, lengths),
        Table(
            "thresholds",
            "Frames needed to reach the paper's thresholds",
            (*LEAD, *goals),
            needed,
            _cite(cited.FRAMES_NEEDED),
            "The first checkpoint at which the mean over seeds is at or above the threshold.",
        ),
    ]
    return Section("data-efficiency", "RQ1: data efficiency", items)


def generalisation(findings: Findings) -> Section:
    new = _rows(findings, findings.series([*_agents(findings), *BASELINES, RANDOM]), NEW_WORDS.name)
    transfer = []
    for agent in _agents(findings):
        sources = [(protocol.RAW, f"{agent} ({protocol.RAW})", None), *((t, agent, t) for t in TRANSFER_TASKS)]
        for source, label, task in sources:
            for series in findings.series([label]):
                scores = [
                    findings.final(series, env, own if task in (None, env) else other, task)
                    for own, other in [(STANDARD, protocol.TRANSFER), (NEW_WORDS.name, protocol.TRANSFER_NEW)]
                    for env in TRANSFER_TASKS
                ]
                transfer.append(row(f"{agent}: {source}", series.frames, scores))
    targets = [f"{task}, {words}" for words in ("seen", "new") for task in TRANSFER_TASKS]
    theirs = {f"AEC: {source}": ("", "", *scores) for source, scores in cited.TRANSFER.items()}
    note = (
        "Each row is a memory and where it was learned; raw states are learned on the task tested. The paper names no "
        "object setting for its figures. Their diagonal equals its Table 1 for new objects, so they stand there."
    )
    return Section(
        "generalisation",
        "RQ2: generalisation",
        [
            Table("table-1-new", "Table 1: success with new objects", (*LEAD, *PAPER_TASKS), new, _cite(cited.NEW)),
            Table("table-2", "Table 2: transfer between tasks", (*LEAD, *targets), transfer, _cite(theirs, ""), note),
        ],
    )


def representation(findings: Findings, agreements: Sequence[Agreement]) -> Section:
    curves: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for found in agreements:
        for k, share in enumerate(found.shares, 1):
            curves[found.representation][k].append(share)
    ks = (1, 3, 5, 10)
    rows = [[name, str(len(curve[1])), *(f"{fmean(curve[k]):.2f}" for k in ks)] for name, curve in curves.items()]
    rows += [
        [name, "", *[NOT_RUN] * len(ks)]
        for name in ("aec-small's abstraction", "raw text", "drrn (published)")
        if not any(measured.startswith(name) for measured in curves)
    ]
    theirs = [["AEC's abstraction (the paper)", "", *(cited.NEIGHBOURS.get(k, "") for k in ks)]]
    note = "300 states of GoToLocal, 100 for each of three actions, labelled by the expert bot. Chance is 0.33."
    header = ("Representation", "Seeds", *(f"k = {k}" for k in ks))
    items: list[Table | Chart] = [
        Table("neighbours", "Neighbours with the same best action", header, rows, theirs, note)
    ]
    if curves:
        agents = findings.styles({series: series.label for series in findings.all_series})
        styles = {name: style for name in curves if (style := agents.get(re.split("'s |, ", name)[0]))}
        styles |= {name: style._replace(marker="x") for name, style in styles.items() if name.endswith("untrained")}
        drawing = charts.curves([Panel("", curves, floor=99 / 299, styles=styles)], "k", "same best action")
        items.insert(0, Chart("figure-3", "Figure 3: what the nearest neighbours would do", drawing))
    return Section("representation", "RQ3: the representation", items)


def retrieval(findings: Findings) -> Section:
    rows, panels = [], {}
    for series in findings.series(_agents(findings)):
        rules = protocol.RULES if series.label == "aec-small" else ()
        tests = {"selective recall": STANDARD} | {trial.name: trial.name for trial in (ALWAYS, *rules)}
        found = {name: [findings.final(series, t, test) for t in RETRIEVAL_TASKS] for name, test in tests.items()}
        for name, scores in found.items():
            rows.append(row(f"{series.label}, {name}", series.frames, scores, lambda s: f"{s} ({s.recall_share:.0%})"))
        found = {name: found[name] for name in ("selective recall", ALWAYS.name)}
        if any(found[ALWAYS.name]):
            panels[f"{series.label}: success"] = _bars(found, RETRIEVAL_TASKS)
            panels[f"{series.label}: share of actions recalled"] = _bars(
                found, RETRIEVAL_TASKS, lambda score: [result.recall_share for result in score.results]
            )
    note = "One memory, switched at test time. In brackets is the share of actions that recall chose."
    items: list[Table | Chart] = [Table("retrieval", "Selective recall", (*LEAD, *RETRIEVAL_TASKS), rows, note=note)]
    if panels:
        items.insert(0, Chart("figure-4", "Figure 4: selective recall", charts.bars(panels, "")))
    return Section("retrieval", "RQ4: when to recall", items)


def ablations(findings: Findings) -> Section:
    rows, panels = [], {}
    for agent in _agents(findings):
        found = {}
        for name in protocol.ABLATIONS:
            for series in findings.series([f"{agent} ({name})"]):
                found[name] = [findings.final(series, task) for task in PAPER_TASKS]
                rows.append(row(*series, found[name]))
        if drawn := _bars(found, PAPER_TASKS):
            panels[agent] = drawn
    rows += _rows(findings, findings.series([RANDOM]))
    items: list[Table | Chart] = [Table("ablations", "Success with a part removed", (*LEAD, *PAPER_TASKS), rows)]
    if panels:
        items.insert(0, Chart("figure-5", "Figure 5: ablations", charts.bars(panels, "success")))
    return Section("ablations", "Ablations", items)


def models(findings: Findings) -> Section:
    variants = [protocol.backbone_variant(model) for model in protocol.backbone_models(protocol.FULL)]
    backbones = [f"{agent} ({variant})" for agent in OURS for variant in variants]
    labels = list(dict.fromkeys(series.label for series in findings.all_series))
    backbones += [label for label in labels if label.startswith("aec (with ")]
    prompting = [
        label
        for agent in ("react", "tot")
        for label in [label for label in labels if label.split()[0] == agent] or [agent]
    ]
    header = (*LEAD, *BACKBONE_TASKS)
    third = _rows(findings, findings.series(backbones), tasks=BACKBONE_TASKS)
    fourth = _rows(findings, findings.series(prompting), tasks=BACKBONE_TASKS, show=_with_episodes)
    fourth += _rows(findings, findings.series([*_agents(findings), RANDOM]), tasks=BACKBONE_TASKS)
    theirs = [[f"{name} (the paper)", "", "", *scores] for name, scores in cited.PROMPTING.items()]
    note = "ReAct and Tree of Thoughts use the embedded model unless another is named. The paper's use Qwen2.5-32B."
    return Section(
        "models",
        "Backbones and prompting",
        [
            Table("table-3", "Table 3: backbones", header, third, _cite(cited.BACKBONES)),
            Table("table-4", "Table 4: ReAct and Tree of Thoughts", header, fourth, theirs, note),
        ],
    )


def not_run(findings: Findings, size: protocol.Size) -> Section:
    done = {record.run.key for record in findings.records if not record.error}
    missing: dict[tuple[str, int], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for run in protocol.plan(size, size.seeds, list(protocol.STUDIES)):
        if run.key not in done:
            missing[run.label, run.frames][run.task].append(run.seed)
    rows = [
        [label, f"{frames:,}", "; ".join(f"{task}: {len(seeds)} of {size.seeds}" for task, seeds in tasks.items())]
        for (label, frames), tasks in missing.items()
    ]
    if "aec" not in _agents(findings):
        rows.insert(
            0, ["aec", f"{size.frames:,}", "All. It is the paper's own agent, and needs a large model on a server"]
        )
    table = Table(
        "not-run", f"Runs of the {size.name} protocol with no result", ("Agent", "Frames", "Seeds missing"), rows
    )
    return Section("not-run", "What was not run", [table] if rows else [])


def _agents(findings: Findings) -> list[str]:
    """The paper's own agent needs a server, so it has rows only if it was run."""
    return [*OURS, *(["aec"] if any(record.run.agent == "aec" for record in findings.records) else [])]


def _rows(
    findings: Findings,
    shown: Sequence[Series],
    test: str = STANDARD,
    tasks: Sequence[str] = PAPER_TASKS,
    show: Callable[[Score], str] = str,
) -> list[list[str]]:
    return [row(*series, [findings.final(series, task, test) for task in tasks], show) for series in shown]


def _cite(figures: Mapping[str, Sequence[str]], seeds: str = "3") -> list[list[str]]:
    return [[f"{name} (the paper)", f"{cited.FRAMES:,}", seeds, *cells] for name, cells in figures.items()]


def _needed(findings: Findings, series: Series) -> list[str]:
    cells = []
    for task, level in cited.THRESHOLDS.items():
        curve = findings.curve(series, task)
        reached = [frames for frames, samples in curve.items() if round(fmean(samples), 9) >= level]
        cells.append(f"{min(reached):,}" if reached else "not reached" if curve else NOT_RUN)
    return cells


def _with_episodes(score: Score) -> str:
    return f"{score} of {sum(result.episodes for result in score.results)} episodes"


def _bars(
    found: Mapping[str, Sequence[Score | None]],
    tasks: Sequence[str],
    samples: Callable[[Score], Samples] = lambda score: score.successes,
) -> dict[str, dict[str, Samples]]:
    return {
        name: {task: samples(score) for task, score in zip(tasks, scores, strict=True) if score}
        for name, scores in found.items()
        if any(scores)
    }

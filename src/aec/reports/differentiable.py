"""The NTM and the DNC beside an LSTM, on sequences longer than those they were trained on."""

from collections.abc import Sequence

from aec.baselines.differentiable.picture import draw
from aec.baselines.differentiable.records import Outcome
from aec.experiments.protocol import NETWORKS
from aec.reports import charts
from aec.reports.charts import Chart, Drawing, Panel
from aec.reports.findings import Section
from aec.reports.tables import NOT_RUN, Table


def copying(outcomes: Sequence[Outcome]) -> Section:
    by_name = {model.upper(): [each for each in outcomes if each.plan.model == model] for model in NETWORKS}
    header: tuple[str, ...] = ("Network", "Parameters", "Steps", "Training length", "Starts")
    header += ("Wrong bits at that length", "At twice that length")
    rows = [[name, *_cells(seeds)] for name, seeds in by_name.items()]
    note = "One figure a seed. An unsolved start is followed by another, and the best is kept. Chance is 50%."
    items: list[Table | Chart] = [Table("copy", "The copy task", header, rows, note=note)]
    trained = {name: seeds for name, seeds in by_name.items() if seeds}
    if trained:
        errors = {
            name: {length: [each.errors[length] for each in seeds] for length in seeds[0].errors}
            for name, seeds in trained.items()
        }
        drawing = charts.curves([Panel("", errors, top=0.55)], "sequence length", "share of wrong bits")
        items.append(Chart("copy", "Errors by sequence length", drawing))
    items += [
        Chart(f"{name.lower()}-weights", f"Where the {name} writes and reads", Drawing(charts.as_svg(draw(seeds[0]))))
        for name, seeds in trained.items()
        if seeds[0].example.reads
    ]
    return Section("differentiable", "Differentiable memory", items)


def _cells(seeds: Sequence[Outcome]) -> list[str]:
    if not seeds:
        return ["", "", "", "", NOT_RUN, NOT_RUN]
    first = seeds[0]
    return [
        *(f"{count:,}" for count in (first.parameters, first.plan.steps, first.plan.length)),
        ", ".join(str(each.attempts) for each in seeds),
        ", ".join(f"{each.error_at_training_length:.1%}" for each in seeds),
        ", ".join(f"{each.error_at_double_length:.1%}" for each in seeds),
    ]

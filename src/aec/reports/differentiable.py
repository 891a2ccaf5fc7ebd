"""The NTM and the DNC beside an LSTM, on sequences longer than those they were trained on."""

from collections.abc import Sequence

from aec.baselines.differentiable.picture import draw
from aec.baselines.differentiable.records import Outcome
from aec.experiments.protocol import NETWORKS
from aec.reports import charts
from aec.reports.charts import Chart, Panel
from aec.reports.findings import Section
from aec.reports.tables import NOT_RUN, Table


def copying(outcomes: Sequence[Outcome]) -> Section:
    header = ("Network", "Parameters", "Steps", "Training length", "Wrong bits at that length", "At twice that length")
    trained = {outcome.plan.model.upper(): outcome for outcome in outcomes}
    rows = [
        [name, *(_cells(trained[name]) if name in trained else ["", "", "", NOT_RUN, NOT_RUN])]
        for name in map(str.upper, NETWORKS)
    ]
    items: list[Table | Chart] = [
        Table("copy", "The copy task", header, rows, note="One seed. Guessing gets 50% wrong.")
    ]
    if trained:
        errors = {name: {length: [share] for length, share in each.errors.items()} for name, each in trained.items()}
        svg = charts.curves([Panel("", errors, top=0.55)], "sequence length", "share of wrong bits")
        items.append(Chart("copy", "Errors by sequence length", svg))
    items += [
        Chart(f"{name.lower()}-weights", f"Where the {name} writes and reads", charts.as_svg(draw(outcome)))
        for name, outcome in trained.items()
        if outcome.example.reads
    ]
    return Section("differentiable", "Differentiable memory", items)


def _cells(outcome: Outcome) -> list[str]:
    counts = outcome.parameters, outcome.plan.steps, outcome.plan.length
    errors = outcome.error_at_training_length, outcome.error_at_double_length
    return [*(f"{count:,}" for count in counts), *(f"{error:.2%}" for error in errors)]

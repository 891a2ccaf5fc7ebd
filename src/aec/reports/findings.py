"""Looking scores up, as the rows and curves of a report need them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from aec.experiments.scores import Score, gather
from aec.experiments.sweep.plan import STANDARD
from aec.experiments.sweep.results import Record
from aec.reports.charts import Chart, Panel, Samples
from aec.reports.styles import LineStyle, styles_of
from aec.reports.tables import NOT_RUN, Table

RANDOM = "random"
MAX_PANELS = 24
SPREAD = "Success is the mean ± the standard deviation over training seeds, on episodes that training never met."
BANDS = "Frozen evaluations along the way. Bands are 95% bootstrap intervals over seeds; one seed has none."


class Section(Struct, frozen=True):
    name: str
    title: str
    items: Sequence[Table | Chart]


class Series(NamedTuple):
    """The runs that make one row or one curve. `frames` is None where there are none."""

    label: str
    frames: int | None


class Findings:
    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.scores = gather(records)
        self._final: dict[object, Score] = {at[:-1]: score for at, score in self.scores.items() if at.is_final}
        self.all_series = list(dict.fromkeys(Series(at.label, at.frames) for at in self.scores))
        # Runs with curves and no variant have the first claim to their agent's colour.
        runs = sorted((record.run for record in records), key=lambda run: (not run.checkpoints, bool(run.variant)))
        kinds = {Series(run.label, run.frames): (run.agent, run.variant) for run in runs}
        self._styles = dict(zip(kinds, styles_of(list(kinds.values())), strict=True))

    def series(self, labels: Iterable[str]) -> list[Series]:
        """Every length of run that each label has, and a placeholder for a label with none."""
        return [
            series
            for label in labels
            for series in [found for found in self.all_series if found.label == label] or [Series(label, None)]
        ]

    def final(self, series: Series, env: str, test: str = STANDARD, task: str | None = None) -> Score | None:
        """The score on `env` after training on `task`, which by default is `env` too."""
        return self._final.get((series.label, task or env, series.frames, test, env))

    def curve(self, series: Series, task: str) -> dict[int, Samples]:
        """A curriculum's curve follows its last environment."""
        return {
            at.trained: score.successes
            for at, score in self.scores.items()
            if (at.label, at.frames, at.task, at.test) == (*series, task, STANDARD)
            and (at.env == task or task.endswith(f" + {at.env}"))
        }

    def panel(self, task: str, shown: Sequence[Series], cited: dict[int, float] | None = None) -> Panel:
        names = self.names(shown)
        curves = {names[each]: curve for each in shown if each.label != RANDOM and (curve := self.curve(each, task))}
        floors = [curve[max(curve)] for series in self.series([RANDOM]) if (curve := self.curve(series, task))]
        floor = sum(floors[0]) / len(floors[0]) if floors else None
        return Panel(task, curves, floor, cited or {}, styles=self.styles(names))

    @staticmethod
    def names(shown: Sequence[Series]) -> dict[Series, str]:
        """What a legend calls each."""
        labels = [series.label for series in shown]
        return {
            series: series.label if labels.count(series.label) == 1 else f"{series.label}, {series.frames:,} frames"
            for series in shown
        }

    def styles(self, names: Mapping[Series, str]) -> dict[str, LineStyle]:
        return {name: self._styles[series] for series, name in names.items() if series in self._styles}


def row(name: str, frames: int | None, scores: Sequence[Score | None], show: Callable[[Score], str] = str) -> list[str]:
    """A name, its frames, its seeds and its cells."""
    seeds = sorted({score.seeds for score in scores if score})
    counted = " to ".join(map(str, dict.fromkeys(seeds[:1] + seeds[-1:])))
    cells = [show(score) if score else NOT_RUN for score in scores]
    return [name, "" if frames is None or not seeds else f"{frames:,}", counted, *cells]


def steps(score: Score) -> str:
    return "none solved" if score.steps is None else f"{score.steps:.1f}"

"""Charts as SVG. The same results give the same bytes."""

import io
import math
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from msgspec import Struct

from aec.core.errors import needs_extra
from aec.core.terminal import printable
from aec.reports.tables import NOT_RUN

with needs_extra("reports", "A report"):
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

PALETTE = ("#0b63c5", "#e8710a", "#1b9e77", "#c2408f", "#7b5cc4", "#8c6d31", "#17a5c4", "#c62828", "#93a800", "#5d1049")
GREY = "#6b7280"
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "aec",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
}

Samples = Sequence[float]
"""One value a seed."""


class Chart(Struct, frozen=True):
    name: str
    title: str
    svg: bytes
    note: str = ""

    @property
    def uri(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg).decode()}"


class Panel(Struct, frozen=True):
    """Curves by name, each from x to its samples. `floor` is the random policy's level."""

    title: str
    curves: Mapping[str, Mapping[int, Samples]]
    floor: float | None = None
    cited: Mapping[int, float] = {}
    top: float = 1.05


def interval(samples: Samples) -> tuple[float, float]:
    """The 95% bootstrap interval of the mean, by percentiles."""
    means = np.random.default_rng(0).choice(samples, (2000, len(samples))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return low, high


def curves(panels: Sequence[Panel], x_label: str, y_label: str, *, log: bool = False, columns: int = 3) -> bytes:
    names = list(dict.fromkeys(name for panel in panels for name in panel.curves))
    colours = dict(zip(names, cycle(PALETTE)))

    def draw(axes: Axes, panel: Panel) -> None:
        for name, curve in panel.curves.items():
            xs = sorted(curve)
            look: Any = {"color": colours[name], "linestyle": "-" if names.index(name) < len(PALETTE) else ":"}
            axes.plot(xs, [np.mean(curve[x]) for x in xs], marker="o", markersize=3, label=printable(name), **look)
            low, high = zip(*(interval(curve[x]) for x in xs), strict=True)
            axes.fill_between(xs, low, high, color=colours[name], alpha=0.18, linewidth=0)
        if panel.floor is not None:
            axes.axhline(panel.floor, color=GREY, linestyle="--", linewidth=1.2, label="random")
        if panel.cited:
            axes.plot(
                list(panel.cited), list(panel.cited.values()), "kD", markersize=5, label="the paper's AEC (cited)"
            )
        if log:
            _log_axis(axes, [x for curve in (*panel.curves.values(), panel.cited) for x in curve])
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(title=printable(panel.title), xlabel=x_label, ylim=(-0.03 * panel.top, panel.top))

    return _panels(panels, draw, y_label, columns)


def bars(panels: Mapping[str, Mapping[str, Mapping[str, Samples]]], y_label: str) -> bytes:
    """For each panel's title, each series' samples in each group. The whiskers are intervals over seeds."""
    colours = dict(zip(dict.fromkeys(name for series in panels.values() for name in series), cycle(PALETTE)))

    def draw(axes: Axes, title: str) -> None:
        series = panels[title]
        groups = list(dict.fromkeys(group for samples in series.values() for group in samples))
        width = 0.8 / len(series)
        for number, (name, samples) in enumerate(series.items()):
            places = {group: at - 0.4 + width * (number + 0.5) for at, group in enumerate(groups)}
            xs = [places[group] for group in samples]
            for group, x in places.items():
                # With no bar to see, a zero and a missing run would look alike.
                if not any(samples.get(group, ())):
                    mark = "0.00" if group in samples else NOT_RUN
                    axes.text(x, 0.02, mark, rotation=90, ha="center", va="bottom", fontsize=8, color=colours[name])
            axes.bar(
                xs, [np.mean(found) for found in samples.values()], width, color=colours[name], label=printable(name)
            )
            axes.vlines(xs, *zip(*map(interval, samples.values()), strict=True), color="black", linewidth=1)
        axes.set_xticks(range(len(groups)), groups, fontsize=8.5)
        axes.set(title=title, ylim=(0, 1.05))

    return _panels(list(panels), draw, y_label, columns=2)


def _panels(panels: Sequence[Any], draw: Callable[[Axes, Any], None], y_label: str, columns: int) -> bytes:
    columns = min(columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    with matplotlib.rc_context(STYLE):
        height = 2.6 if columns > 3 else 3.0
        figure = Figure(figsize=(11.5 if columns > 1 else 7.5, height * rows + 0.5), layout="constrained")
        handles: dict[str, Any] = {}
        for number, panel in enumerate(panels):
            axes = figure.add_subplot(rows, columns, number + 1)
            draw(axes, panel)
            axes.grid(axis="y")
            axes.set_ylabel("" if number % columns else y_label)
            axes.tick_params(labelleft=number % columns == 0)
            handles |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
        figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=4 if columns > 1 else 2)
        return as_svg(figure)


def as_svg(figure: Figure) -> bytes:
    svg = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def _log_axis(axes: Axes, xs: Sequence[int]) -> None:
    if 0 in xs:
        # Linear from nothing to the first power of ten, so that the untrained agent has a place.
        first = min((x for x in xs if x), default=1)
        axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(first)), linscale=0.45)
        axes.set_xlim(0, 1.4 * max(*xs, 1))
    else:
        axes.set_xscale("log")
        axes.set_xlim(10 ** math.floor(math.log10(min(xs))) / 1.2, 1.4 * max(xs))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / 1000:g}k" if x >= 1000 else f"{x:g}"))
    axes.xaxis.set_minor_locator(NullLocator())

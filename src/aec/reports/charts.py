"""Charts as SVG. The same results give the same bytes."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from textwrap import fill
from typing import Any

import numpy as np
from msgspec import Struct

from aec.core.errors import needs_extra
from aec.core.terminal import printable
from aec.reports.styles import LineStyle, plain_style
from aec.reports.tables import NOT_RUN

with needs_extra("reports", "A report"):
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

GREY = "#6b7280"
BAR_SHADES = ("#3b4557", "#8b95a7", "#cfd5df")
"""Bars stand for conditions, so they take no agent's colour."""
NARROW, LETTERS_PER_INCH = 3.7, 9.5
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


class Drawing(Struct, frozen=True):
    """`narrow` has the same panels in one column, for a phone."""

    svg: bytes
    narrow: bytes | None = None


class Chart(Struct, frozen=True):
    name: str
    title: str
    drawing: Drawing
    note: str = ""


class Panel(Struct, frozen=True):
    """Curves by name, each from x to its samples. `floor` is the random policy's level."""

    title: str
    curves: Mapping[str, Mapping[int, Samples]]
    floor: float | None = None
    cited: Mapping[int, float] = {}
    top: float = 1.05
    styles: Mapping[str, LineStyle] = {}


def interval(samples: Samples) -> tuple[float, float]:
    """The 95% bootstrap interval of the mean, by percentiles."""
    means = np.random.default_rng(0).choice(samples, (2000, len(samples))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return low, high


def curves(panels: Sequence[Panel], x_label: str, y_label: str, *, log: bool = False, columns: int = 3) -> Drawing:
    names = list(dict.fromkeys(name for panel in panels for name in panel.curves))

    def draw(axes: Axes, panel: Panel) -> None:
        for name, curve in panel.curves.items():
            xs = sorted(curve)
            style = panel.styles.get(name) or plain_style(names.index(name))
            axes.plot(xs, [np.mean(curve[x]) for x in xs], markersize=4, label=printable(name), **style._asdict())
            low, high = zip(*(interval(curve[x]) for x in xs), strict=True)
            axes.fill_between(xs, low, high, color=style.color, alpha=0.15, linewidth=0)
        if panel.floor is not None:
            axes.axhline(panel.floor, color=GREY, linestyle="--", linewidth=1.2, label="random")
        if panel.cited:
            axes.plot(
                list(panel.cited), list(panel.cited.values()), "kD", markersize=5, label="the paper's AEC (cited)"
            )
        if log:
            _log_axis(axes, [x for curve in (*panel.curves.values(), panel.cited) for x in curve])
        else:
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        axes.set(title=printable(panel.title), xlabel=x_label, ylim=(-0.03 * panel.top, panel.top))

    return _panels(panels, draw, y_label, columns)


def bars(panels: Mapping[str, Mapping[str, Mapping[str, Samples]]], y_label: str) -> Drawing:
    """For each panel's title, each series' samples in each group. The whiskers are intervals over seeds."""
    colours = dict(zip(dict.fromkeys(name for series in panels.values() for name in series), cycle(BAR_SHADES)))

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
                    axes.text(x, 0.02, mark, rotation=90, ha="center", va="bottom", fontsize=9)
            axes.bar(
                xs, [np.mean(found) for found in samples.values()], width, color=colours[name], label=printable(name)
            )
            axes.vlines(xs, *zip(*map(interval, samples.values()), strict=True), color="black", linewidth=1)
        axes.set_xticks(range(len(groups)), groups, fontsize=9)
        axes.set(title=title, ylim=(0, 1.05))

    return _panels(list(panels), draw, y_label, columns=2)


def _panels(panels: Sequence[Any], draw: Callable[[Axes, Any], None], y_label: str, columns: int) -> Drawing:
    def lay_out(columns: int, width: float, legend_columns: int) -> bytes:
        figure, rows = Figure(layout="constrained"), math.ceil(len(panels) / columns)
        handles: dict[str, Any] = {}
        for number, panel in enumerate(panels):
            axes = figure.add_subplot(rows, columns, number + 1)
            draw(axes, panel)
            axes.grid(axis="y")
            axes.set_title(fill(axes.get_title(), int(LETTERS_PER_INCH * width / columns)), fontsize=11)
            axes.set_ylabel("" if number % columns else y_label)
            axes.tick_params(labelleft=number % columns == 0)
            if width == NARROW and axes.containers:  # The names of groups of bars would overlap.
                for label in axes.get_xticklabels():
                    label.set(rotation=30, ha="right")
            handles |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
        labels = [fill(label, int(LETTERS_PER_INCH * width)) if width == NARROW else label for label in handles]
        # A column of panels is longer than a phone's screen, so its key comes first.
        place: Any = "outside upper center" if width == NARROW else "outside lower center"
        figure.legend(handles.values(), labels, loc=place, ncols=legend_columns, handlelength=3.2)
        legend_lines = sum(label.count("\n") + 1 for label in labels) / legend_columns
        height = 3.0 if columns <= 3 and width != NARROW else 2.6
        figure.set_size_inches(width, height * rows + 0.22 * math.ceil(legend_lines) + 0.2)
        return as_svg(figure)

    columns = min(columns, len(panels))
    with matplotlib.rc_context(STYLE):
        return Drawing(lay_out(columns, 11.5, 4) if columns > 1 else lay_out(1, 7.5, 2), lay_out(1, NARROW, 1))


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

"""How each curve is drawn, so that one agent looks the same in every chart of a report."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

from aec.core.names import AGENTS

PALETTE = (
    *("#0b63c5", "#17a5c4", "#e8710a", "#6b7280", "#5d1049", "#93a800"),
    *("#1b9e77", "#c2408f", "#7b5cc4", "#1c2330", "#8c6d31", "#c62828"),
)
PLAIN = ("#334155", "#b08900", "#d9777f")
PRESET_DASHES = {"tuned": "-.", "published": ":"}
DASHES = ("-", "--", "-.", ":")
MARKERS = "osv^PXph*<>d"


class LineStyle(NamedTuple):
    color: str
    linestyle: Any = "-"
    marker: str = "o"


def styles_of(runs: Sequence[tuple[str, str]]) -> list[LineStyle]:
    """A style for each agent and variant. An agent has its own colour in every report, and a preset its own dashes.

    An agent's further variants take the colours of agents that are absent.
    """
    numbers = {agent: number % len(PALETTE) for number, agent in enumerate(AGENTS)}
    taken = {numbers.get(agent) for agent, _ in runs}
    spare = cycle(sorted(range(len(PALETTE)), key=lambda number: number in taken))
    styles: list[LineStyle] = []
    for agent, variant in runs:
        own = _style(numbers[agent], PRESET_DASHES.get(variant, "-")) if agent in numbers else None
        if own and own not in styles:
            styles.append(own)
        else:
            styles.append(_style(next(spare), DASHES[1 + len(styles) % (len(DASHES) - 1)]))
    return styles


def plain_style(number: int) -> LineStyle:
    """For a curve that is no agent's."""
    return LineStyle(PLAIN[number % len(PLAIN)], DASHES[number % len(DASHES)], MARKERS[number % len(MARKERS)])


def _style(number: int, dashes: str) -> LineStyle:
    return LineStyle(PALETTE[number], dashes, MARKERS[number])

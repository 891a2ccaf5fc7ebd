"""The table and the page of `aec replay`."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from aec.reports.pages import render
from aec.serving.scoring import Score, Tally, by_tool

MOST_MISSES = 2_000
WIDTH, HEIGHT = 600, 200


def table(tools: Mapping[str, Tally]) -> list[list[str]]:
    rows = [*tools.items(), ("All", sum(tools.values(), Tally()))]
    return [
        ["Tool", "Model calls", "Answered", "Needed", "Tokens saved"],
        *([name, *(f"{n:,}" for n in (one.calls, one.answered, one.needed, one.tokens_saved))] for name, one in rows),
    ]


def replay_page(name: str, scores: Sequence[Score]) -> bytes:
    totals = list(accumulate(one.total for one in scores))
    shares = {
        "answered": [(at, one.answered / one.calls) for at, one in enumerate(totals, 1) if one.calls],
        "needed": [(at, one.needed / one.answered) for at, one in enumerate(totals, 1) if one.answered],
    }
    curves = {
        name: " ".join(f"{WIDTH * at / len(totals):.1f},{HEIGHT * (1 - min(share, 1)):.1f}" for at, share in points)
        for name, points in shares.items()
    }
    misses = [miss for one in scores for miss in one.misses]
    kinds = {"Answers that were not needed": True, "Calls that were left to the model": False}
    return render(
        "replay.html",
        (),
        title=f"What memory would have saved in {name}",
        rows=table(by_tool(scores)),
        curves=curves,
        conversations=len(scores),
        misses={title: [miss for miss in misses if miss.answered == kind] for title, kind in kinds.items()},
        most=MOST_MISSES,
    )

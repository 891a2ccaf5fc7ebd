"""A picture of one sequence: what went in and came out, and where the heads were."""

import numpy as np

from aec.baselines.differentiable.records import Outcome
from aec.core.errors import needs_extra

with needs_extra("reports", "The picture of a memory's weights"):
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator


def draw(outcome: Outcome) -> Figure:
    example, plan = outcome.example, outcome.plan
    waiting = np.full((len(example.inputs) - len(example.targets), len(example.targets[0])), np.nan)
    panels = [
        ("Input", "channel", np.array(example.inputs)),
        ("Target", "bit", np.vstack([waiting, example.targets])),
        ("Output", "bit", np.vstack([waiting, example.outputs])),
    ]
    if plan.model != "lstm":
        panels += [
            ("Write weights", "slot", np.array(example.writes)),
            ("Read weights", "slot", np.array(example.reads)),
        ]

    heights = [2.5 if unit == "slot" else 1 for _, unit, _ in panels]
    figure = Figure(figsize=(6.5, 1 + sum(heights)), layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, height_ratios=heights)
    for axis, (title, unit, values) in zip(axes, panels, strict=True):
        image = axis.imshow(values.T, vmin=0, vmax=1, cmap="viridis", aspect="auto", interpolation="nearest")
        axis.set_title(title, loc="left", fontsize=10)
        axis.set_ylabel(unit)
    axes[-1].set_xlabel("time step")
    axes[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(image, ax=axes, shrink=0.4)
    figure.suptitle(f"{plan.model.upper()} on {plan.task}, length {plan.length}")
    return figure

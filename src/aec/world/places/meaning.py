"""Where a thing belongs, when no text says: by the encoder, by like things, and by the model's common sense."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from aec.world.features import Feature, Features

ANYTHING = "thing"
BELONGS = Feature("meaning", 0, "what belongs there")

Precedents = Mapping[str, Collection[str]]
"""For each second name of a form, the first names that it has paid for."""


class Completer(Protocol):
    def odds(self, stem: str, endings: Sequence[str]) -> list[float] | None: ...


@dataclass
class Meaning:
    likeness: Callable[[str, str], float]
    model: Completer | None

    def describe(
        self, form: str, thing: str, listed: Iterable[str], known: Precedents, *, ask: bool
    ) -> dict[str, Features]:
        """The features of each second name that is listed or `known`. With `ask`, the model has a say."""
        targets, likeness = [*dict.fromkeys([*known, *listed])], self.likeness
        alike = np.array([likeness(thing, to) for to in targets])
        # A thing is no precedent for itself.
        others = ((one for one in known.get(to, ()) if one != thing) for to in targets)
        nearest = np.array([max((likeness(thing, one) for one in ones), default=0) for ones in others])
        columns = {
            Feature("meaning", 0, "‹2›"): alike,
            Feature("meaning", 0, "what went there, less the best elsewhere"): nearest - nearest.max(),
        }
        if ask and self.model:
            stem = form.partition("‹2›")[0].strip()
            own, usual = (self.model.odds(stem.replace("‹1›", one), targets) for one in (thing, ANYTHING))
            votes = np.array([alike, nearest, *([np.subtract(own, usual)] if own and usual else [])])
            # Each of the three counts the same, whatever its scale.
            agreed = (votes / votes.std(axis=1, keepdims=True).clip(1e-6)).mean(axis=0)
            columns[BELONGS] = np.exp(agreed - agreed.max())
        rows = np.round(list(columns.values()), 2).T.tolist()
        return {to: dict(zip(columns, row, strict=True)) for to, row in zip(targets, rows, strict=True)}

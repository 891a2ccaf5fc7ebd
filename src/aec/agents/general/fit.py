"""What is fitted to a sample: values, risks, the teacher's choices, and what is familiar."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct, field

from aec.agents.general import tuning
from aec.agents.general.trajectory import Progress, Trajectory
from aec.agents.general.trees import Floats, Forest
from aec.world.features import Description
from aec.world.numbers import is_about_numbers
from aec.world.transcript import Pair


class Cell(Struct, frozen=True, array_like=True):
    """A kind of option in a kind of state. Of its tries, only `experiments` show what a teacher passed over.

    `spread` is how far its outcomes stray from their estimates, and `upside` what it gained in the tries of which
    little was expected. `doubt` is what one more such try, if it gained, would add.
    """

    tries: int = 0
    experiments: int = 0
    spread: float = 0.0
    upside: float = 0.0
    doubt: float = 1.0
    best: float = 0.0
    mean: float = 0.0
    worst: float = 0.0


class Fit(Struct, dict=True):
    """`scale` is the spread of the values, and `unit` the usual reward."""

    values: Forest = field(default_factory=Forest)
    risk: Forest | None = None
    ranker: Forest | None = None
    scale: float = 1.0
    unit: float = 1.0
    discount: float = tuning.DISCOUNT
    length: float = 1.0
    noise: float = 0.0
    cells: dict[str, Cell] = {}
    corrections: dict[str, float] = {}
    """What the trees leave unexplained of each case that has been met."""
    bounds: tuple[float, float] = (-1e300, 1e300)
    endings: frozenset[str] = frozenset()
    cues: frozenset[str] = frozenset()
    discovery: float = 0.0
    usual: dict[str, float] = {}
    """Among places, what each role was worth in the episodes that were paid."""
    decisive: frozenset[str] = frozenset()
    """The roles that have been rewarded, or have lost an episode."""
    futile: frozenset[str] = frozenset()
    """Among places, the forms that were taken often, and never did any good."""
    never_with: dict[str, frozenset[str]] = {}
    """For each role, the words of missions in which a teacher would have taken it by chance, and never did."""
    forms: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    pairs: frozenset[Pair] = frozenset()

    @cached_property
    def tests_numbers(self) -> bool:
        forests = filter(None, (self.values, self.risk, self.ranker))
        return any(is_about_numbers(feature) for forest in forests for feature in forest.features)

    def estimate(self, context: Description, options: Sequence[Description], cases: Sequence[str]) -> Floats:
        values = self.corrected(self.values.predict(context, options), cases)
        return values - tuning.LOSS * logistic(self.risk.predict(context, options)) if self.risk else values

    def corrected(self, values: Floats, cases: Sequence[str]) -> Floats:
        """Sums of trees can overshoot every return that was ever seen, and values that are backed up would follow."""
        return (values + [self.corrections.get(case, 0.0) for case in cases]).clip(*self.bounds)

    def progress(self, episode: Trajectory) -> Progress:
        return Progress(self.endings, self.cues, has_places=episode.has_places)

    def contributions(self, episode: Trajectory) -> list[float]:
        return episode.contributions(self.unit, self.discovery, self.forms, self.usual, self.decisive)

    def novelty(self, wording: Iterable[Pair]) -> int:
        """How many pairs of words were never met. A rare word is taken for a name, which may stand where names have."""
        return len(masked(wording, self.words) - self.pairs)


def logistic(odds: Floats) -> Floats:
    return (1 + np.tanh(odds / 2)) / 2


def masked(wording: Iterable[Pair], known: frozenset[str]) -> set[Pair]:
    return {(first if first in known else "?", second if second in known else "?") for first, second in wording}

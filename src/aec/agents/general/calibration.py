"""How often memory has been right, from forecasts that it made before it learned from their episodes."""

from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from math import log
from typing import Any

import numpy as np
from msgspec import Struct

from aec.agents.general import tuning
from aec.agents.general.fit import Fit
from aec.agents.general.trajectory import Forecast, Trajectory
from aec.agents.general.tuning import FEW
from aec.core.sequences import discounted

MOST_SCORED = 2000


class ScoredForecast(Struct, frozen=True, array_like=True):
    form: str
    imitating: bool
    strength: float
    novelty: int
    right: bool


class Calibration(Struct, dict=True):
    scored: list[ScoredForecast] = []

    def confidence(self, forecast: Forecast) -> float:
        """The share of right ones among the latest forecasts that were about as strong, and no more familiar."""
        if not self.scored:
            return 0.0
        forms, imitating, strengths, novelties, right = self._columns
        alike = (abs(strengths - forecast.strength) <= tuning.BAND) & (imitating == forecast.imitating)
        alike &= novelties >= forecast.novelty
        pooled = right[alike][-tuning.NEIGHBOURS :]
        own = right[alike & (forms == hash(forecast.form))][-tuning.NEIGHBOURS :]
        # Laplace's rule for all forms is the prior for this one, worth a tenth of a full record.
        overall, weight = (pooled.sum() + 1) / (len(pooled) + 2), tuning.NEIGHBOURS / 10
        found = float((own.sum() + weight * overall) / (len(own) + weight))
        return min(found, len(own) / FEW, 1 - 1 / (len(pooled) + 2))

    def add(self, scored: list[ScoredForecast]) -> None:
        if scored:
            pairs = zip(self._columns, _as_columns(scored), strict=True) if self.scored else ()
            columns = tuple(np.concatenate(pair)[-MOST_SCORED:] for pair in pairs) or _as_columns(scored)
            self.scored, self._columns = (self.scored + scored)[-MOST_SCORED:], columns

    @cached_property
    def _columns(self) -> tuple[Any, ...]:
        return _as_columns(self.scored)


def _as_columns(scored: list[ScoredForecast]) -> tuple[Any, ...]:
    rows = [(hash(one.form), one.imitating, one.strength, one.novelty, one.right) for one in scored]
    return tuple(map(np.array, zip(*rows, strict=True)))


class Drift(Struct):
    """A cumulative sum of the evidence that strong forecasts now fail more often than they used to."""

    judged: float = 0.0
    failed: float = 0.0
    evidence: float = 0.0
    since: int = 0
    """The episode with which the evidence began."""

    def add(self, number: int, *, failed: bool) -> None:
        usual = (self.failed + 1) / (self.judged + 2)
        changed = usual + (1 - usual) / 3
        if not self.evidence:
            self.since = number
        self.evidence = max(0.0, self.evidence + log(changed / usual if failed else (1 - changed) / (1 - usual)))
        if self.evidence < tuning.SIGNIFICANCE / 2:
            keep = 1 - 1 / tuning.NEIGHBOURS
            self.judged, self.failed = keep * self.judged + 1, keep * self.failed + failed


def score_forecasts(episode: Trajectory, fit: Fit, *, success_matters: bool) -> Iterator[ScoredForecast]:
    """A teacher's step is right if memory would have done the same. Memory's own is, if it went as well as foreseen."""
    visits = episode.visits
    outcomes = fit.contributions(episode) if episode.has_places else discounted(episode.rewards, fit.discount)
    # Where nothing says that it failed, a teacher's ending that pays nothing, as foreseen, may be the right refusal.
    last, unpaid = visits[-1].forecast, episode.terminated and not any(episode.rewards)
    refusal = unpaid and last and last.imitating and last.value < tuning.SHORTFALL * fit.scale
    failed = episode.failure or (success_matters and not episode.success and not refusal)
    departures = [at for at, visit in enumerate(visits) if visit.forecast and visit.forecast.action != visit.action]
    for at, visit in enumerate(visits):
        if (forecast := visit.forecast) is None:
            continue
        if visit.source == "teacher" and forecast.imitating:
            if failed and departures:
                continue
            # Look-ups may come in any order, until something is changed or the episode ends.
            later = [visit, *takewhile(lambda one: one.kinds[0].harmless, visits[at:-1])]
            right = not failed and any(one.action == forecast.action for one in later)
        elif forecast.action != visit.action or (
            departures and (failed or departures[-1] > at) and not episode.has_places
        ):
            continue
        elif forecast.imitating:
            # Memory's own choice, which nothing has checked, does not vouch for itself.
            if not failed and not any(visit.reward for visit in visits):
                continue
            right = not failed
        else:
            right = outcomes[at] >= forecast.value - tuning.SHORTFALL * fit.scale
            right &= outcomes[at] > 0 if episode.has_places else not failed
        yield ScoredForecast(forecast.form, forecast.imitating, forecast.strength, forecast.novelty, right)

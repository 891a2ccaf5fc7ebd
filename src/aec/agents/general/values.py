"""The learner's value rule and recogniser: what memory says of each option, and whether that is sure enough."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from aec.agents.general import tuning
from aec.agents.general.fit import Cell
from aec.agents.general.trajectory import Forecast
from aec.agents.general.trees import Floats, Integers
from aec.agents.general.tuning import FEW
from aec.agents.step import Estimate, State
from aec.world.features import Situation

if TYPE_CHECKING:
    from aec.agents.general.session import Session

MOST_ESTIMATES = 50
_UNTRIED = Cell()


class Valuation(Struct, frozen=True):
    """`values` are the expected returns, and `scores` rank the options, with the priors. `tries` are of their cells."""

    values: Floats
    scores: Floats
    cells: list[str]
    known: list[Cell]
    tries: Integers
    met: NDArray[np.bool]
    best: int
    forecast: Forecast
    exact: bool


def value_options(session: "Session", state: Situation) -> Valuation:
    learned, options = session.task.learned, state.options
    fit, table, uses = learned.fit, learned.table, session.uses
    cells = session.cells(options)
    cases = session.cases(cells)
    values = fit.estimate(state.context, [option.description for option in options], cases)
    met = np.array([case in fit.corrections for case in cases])
    if earlier := session.earlier_cases():
        # They were learned from so many frames, and give way as new ones come.
        values += session.earlier_share * (fit.scale * np.array([earlier.get(o.action, 0) for o in options]) - values)
    known = [fit.cells.get(cell, _UNTRIED) for cell in cells]
    tries = np.array([one.tries + learned.tries.get(cell, 0) for cell, one in zip(cells, known, strict=True)])
    if state.has_places:
        # What the trees infer from other kinds of option gives way to the range of what this kind has done.
        values = np.minimum(values, [one.best if one.tries >= FEW else np.inf for one in known])
        values = np.maximum(values, [one.worst if one.tries > FEW**2 else -np.inf for one in known])
    distances, repeats = np.array([one.distance for one in options]), np.array([one.repeats for one in options])
    key = session.states[table.by_history]
    if exact := uses("table") and table.knows(key, has_places=state.has_places):
        measured, times = np.array(table.values(key, [option.action for option in options])).T
        untried = values[(times == 0) & (distances == 0)]
        if session.learning and len(untried) and not state.has_places:
            table.expect(key, float(untried.max()))
        if not table.recurs(has_places=state.has_places):
            # What follows was explored too little to say that an action is worse than it seems, unless it ended there.
            ends = np.array([table.ends(key, option.action) for option in options])
            measured = np.where(ends, measured, np.maximum(measured, values))
        values = (times * measured + table.chance * values) / (times + table.chance)
        values[distances > 0] = values.min()
        repeats = repeats * (times == 0)
    scores = values.copy()
    if state.has_places and not exact:
        scores *= np.where(values > 0, tuning.WALK**distances if uses("nearness") else 1, 1)
        if uses("freshness"):
            scores = np.where(scores > 0, scores * tuning.REPEAT**repeats, scores) - tuning.NOISE * repeats**2
    elif uses("freshness") and not earlier:
        scores -= fit.scale * (1 - tuning.REPEAT**repeats) * (tries < FEW)
    # What has been tried in just such a case wins a near tie.
    scores += met * (tuning.NOISE / FEW * fit.scale * (not exact)) + session.noise(len(options)) * (1e-6 * fit.scale)
    chances = session.chances(state)
    best = int(scores.argmax())
    strength = (
        float(values[best] - min(values.min(), 0 if session.task.learned.successes else values.min())) / fit.scale
    )
    imitating = False
    if chances is not None:
        chances = chances * tuning.WALK**distances
        if uses("freshness"):
            chances *= tuning.REPEAT ** (repeats * (tries < FEW) * 2)
        # The ranker is not trained on a search, where the chance of moving on is spread over many places.
        if state.has_places and uses("precedent"):
            strange = [
                len(session.trajectory.mission.intersection(fit.never_with.get(one.role, ()))) for one in options
            ]
            chances *= tuning.REPEAT ** np.where(tries == 0, FEW + 1, np.minimum(strange, FEW))
        taught = int(chances.argmax())
        margins = 2 * fit.noise * np.sqrt(1 / tries.clip(1) + 1 / max(tries[taught], 1)) + tuning.NOISE * fit.scale
        practised = np.array([one.experiments for one in known]) >= FEW
        better = practised & (scores - scores[taught] > margins) & (tries[taught] > 0 or exact)
        if imitating := not better.any():
            scores, best, strength = chances, taught, float(chances[taught])
        else:
            scores = np.where(better, 1 + (scores - scores.min()) / fit.scale, chances)
            best = int(scores.argmax())
    option = options[best]
    forecast = Forecast(option.action, option.form, imitating, strength, session.novelty(), float(values[best]))
    return Valuation(values, scores, cells, known, tries, met, best, forecast, exact)


class LearnedValues:
    def __init__(self, session: "Session") -> None:
        self._session = session

    def estimate(self, state: State) -> Sequence[Estimate]:
        if not state.options:
            return []
        valuation = self._session.valuation()
        best, *rest = np.argsort(-valuation.scores, kind="stable")[:MOST_ESTIMATES].tolist()
        values, forecast = valuation.values.tolist(), valuation.forecast
        # Definition 1: where every option is worth the same, memory has nothing to say.
        decides = forecast.imitating or len(values) == 1 or values[best] > min(values)
        confidence = self._session.task.learned.calibration.confidence(forecast) if decides else 0.0
        return [Estimate(state.options[best], values[best], confidence)] + [
            Estimate(state.options[at], values[at]) for at in rest
        ]


class Gate:
    """A state is critical when the best option is right with this chance, by the record of forecasts like it."""

    def is_critical(self, state: State, estimates: Sequence[Estimate]) -> bool:
        return bool(estimates) and estimates[0].confidence >= tuning.SURE

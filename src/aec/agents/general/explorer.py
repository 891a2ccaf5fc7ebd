"""The learner's priors for acting where memory is not sure, and for experiments in training."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from aec.agents.general import tuning
from aec.agents.general.consistency import Consistency
from aec.agents.general.fit import Cell
from aec.agents.general.trees import Floats
from aec.agents.general.tuning import FEW
from aec.agents.general.values import Valuation
from aec.agents.general.worlds import OwnExplorer
from aec.agents.step import Choice, Estimate, Option, State
from aec.core.errors import InputError
from aec.world.features import Situation
from aec.world.meaning import FIT

if TYPE_CHECKING:
    from aec.agents.general.session import Session


class CuriousExplorer:
    def __init__(self, session: "Session", own: OwnExplorer | None) -> None:
        self._session, self._rng, self._own = session, session.rng, own
        self._action, self._times = "", 0
        self._risk_appetite = self._rng.expovariate(1)
        self._consistency = Consistency(self._rng, session.task.learned)

    def experiment(self, state: State, estimates: Sequence[Estimate], critical: bool) -> Choice | None:
        session = self._session
        if not estimates or not (allowed := session.may_try()):
            return None
        situation, valuation = session.situation(), session.valuation()
        here = [at for at in allowed if not situation.options[at].distance] or allowed
        if again := [at for at in here if situation.options[at].action == self._action and self._times > 0]:
            at, self._times = again[0], self._times - 1
        elif self._rng.random() < tuning.EXPERIMENTS / session.task.learned.fit.length:
            # Now and then it is kept up for long, since some rewards come only to those who persist.
            at = self._rng.choice(here)
            self._action, self._times = (
                situation.options[at].action,
                0 if situation.has_places else int(self._rng.paretovariate(1)) - 1,
            )
        else:
            optimistic = self._optimistic_values(situation, valuation)
            at = max([*allowed, valuation.best], key=optimistic.__getitem__)
        at = self._consistency.steer(situation, at) if session.uses("consistency") else at
        option = situation.options[at]
        if at == valuation.best:
            return None
        return self._own_choice(state) or Choice(Option(option.action, f"try {option.intent}"), "explore")

    def explore(self, state: State, estimates: Sequence[Estimate]) -> Choice | None:
        session = self._session
        if not estimates:
            return session.fallback()
        situation, valuation = session.situation(), session.valuation()
        if (at := next((at for at, one in enumerate(situation.options) if one is estimates[0].option), None)) is None:
            return Choice(estimates[0].option, "prior")
        option, values = situation.options[at], valuation.values
        if (
            situation.has_places
            and not valuation.forecast.imitating
            and not valuation.exact
            and valuation.scores[at] < tuning.NOISE
        ):
            return self._own_choice(state) or self._search(situation, valuation)
        if option.distance:
            return Choice(option, "plan")
        if valuation.tries[at] >= FEW and (valuation.forecast.imitating or values[at] > np.median(values)):
            return Choice(option, "recall")
        return self._own_choice(state) or Choice(option, "prior")

    def _search(self, state: Situation, valuation: Valuation) -> Choice:
        """Nothing seems worth doing. What is of a kind that has paid comes first, the less risky the sooner."""
        pairs = zip(state.options, valuation.known, strict=True)
        usual = [cell.mean * tuning.WALK**one.distance * (not one.tries) for one, cell in pairs]
        bounds = np.maximum(np.maximum(valuation.scores, usual), self._bonuses(state, valuation))
        bounds *= [one.description.features.get(FIT, 1) for one in state.options]
        # What has hardly ever done good may yet do harm, as letting go of a key does.
        useless = np.array([one.tries > FEW and one.worst >= 0 and one.mean < tuning.NOISE for one in valuation.known])
        possible = (bounds > tuning.NOISE / FEW) & ~useless
        worth = np.where(possible, bounds + valuation.values.clip(max=0) / tuning.LOSS, -np.inf)
        option = state.options[int((worth if possible.any() else valuation.scores - useless * tuning.LOSS).argmax())]
        return Choice(option, "plan" if option.distance else "prior")

    def _bonuses(self, state: Situation, valuation: Valuation) -> Floats:
        """What each option has gained where little was expected, less for each try and each move to it."""
        tries, distances = np.array([(option.tries, option.distance) for option in state.options]).T
        # Outside training, a kind of option has the benefit of the doubt only until it has been tried a little.
        session, fit = self._session, self._session.task.learned.fit
        bonuses = np.array([cell.upside + cell.doubt ** (1 if session.learning else FEW) for cell in valuation.known])
        # Where a kind of option pays only sometimes, the words beside its name may say when.
        for at, option in enumerate(state.options if session.uses("pairings") else ()):
            matters = option.role in fit.decisive or fit.usual.get(option.role, 0) > tuning.SHORTFALL
            if matters and (paired := list(map(self._pairing_bonus, session.pairings(option)))):
                bonuses[at] = max(paired) * (max(paired) * min(paired)) ** 0.5
        return bonuses * tuning.REPEAT**tries * tuning.WALK ** (distances / FEW)

    def _pairing_bonus(self, pairing: str) -> float:
        """What it has gained where little was expected, with one more try that gained."""
        learned = self._session.task.learned
        cell = learned.fit.cells.get(pairing, Cell())
        return (cell.upside + cell.doubt) / (1 + cell.doubt * learned.tries.get(pairing, 0))

    def _own_choice(self, state: State) -> Choice | None:
        listed = state.percept.actions
        if not self._own or (action := self._own.choose(state.percept, list(listed), self._rng)) is None:
            return None
        if action not in listed:
            raise InputError(f"The explorer chose {action!r}, which is not among the commands that it was given.")
        return Choice(Option(action, "do as your explorer says"), "explore")

    def _optimistic_values(self, state: Situation, valuation: Valuation) -> Floats:
        """Values, made optimistic where little has been tried."""
        session, options = self._session, state.options
        fit, table = session.task.learned.fit, session.task.learned.table
        here = np.array([not option.distance for option in options])
        if table.recurs(has_places=state.has_places) and session.uses("table") and session.uses("optimism"):
            key = session.states[table.by_history]
            bounds = np.array(table.values(key, [option.action for option in options], hopeful=True))[:, 0]
            return np.where(here, bounds + 1e-6 * np.tanh(valuation.scores / fit.scale), -np.inf)
        imitating = fit.ranker is not None and valuation.forecast.imitating
        scores = valuation.scores / (1 if imitating else fit.scale)
        # Options of one cell share a draw, so that a cell does not win by having many.
        draws = {cell: self._rng.gauss() for cell in dict.fromkeys(valuation.cells)}
        spread = np.array([cell.spread for cell in valuation.known]) / fit.scale * (not state.has_places)
        if state.has_places and session.uses("novelty"):
            # A rule for when a gamble pays can only be found by gambling. Some episodes dare more than others.
            gambles = self._risk_appetite * self._bonuses(state, valuation) + tuning.NOISE * np.tanh(scores)
            scores = np.where(gambles > scores.clip(tuning.NOISE), gambles, scores)
        # A long episode has more chances to stray.
        doubts = (tuning.NOISE + spread / 2) * min(1, 2 / fit.length**0.5) * here
        own = scores + np.array([self._rng.gauss() for _ in options]) * doubts
        leaders = {cell: at for at in np.argsort(own).tolist() for cell in [valuation.cells[at]]}
        optimistic = np.full(len(options), -np.inf)
        for cell, at in leaders.items():
            bonus = tuning.BONUS / (1 + valuation.tries[at]) ** 0.5 + tuning.NOISE * (not valuation.met[at])
            bonus *= tuning.REPEAT ** options[at].repeats
            optimistic[at] = (
                scores[at] + bonus * (session.uses("novelty") and not state.has_places) + draws[cell] * doubts[at]
            )
        return np.where(here, optimistic, scores)

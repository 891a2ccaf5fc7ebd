"""The grid's value rule and recogniser."""

from collections.abc import Sequence
from math import prod

from aec.agents.spatial.planner import Plan
from aec.agents.spatial.tuning import BACKOFF, SETTLED, SURE
from aec.agents.spatial.world import GridOption, GridWorld
from aec.agents.step import Estimate, State
from aec.world.grid.item import thing_of


class CountedValues:
    """An option's value is the chance, by the counted outcomes, that its plan completes a clause of the mission."""

    def __init__(self, world: GridWorld) -> None:
        self._world = world
        self._plan: Plan | None = None
        self._planned: Estimate | None = None

    def estimate(self, state: State) -> list[Estimate]:
        """Every clause that is due has to be done, so the options keep their order: the shortest first."""
        return [one for option in state.options if isinstance(option, GridOption) and (one := self._estimate(option))]

    def is_critical(self, state: State, estimates: Sequence[Estimate]) -> bool:
        options = self._world.episode.knowledge.options
        return bool(estimates) and (estimates[0].confidence >= SURE or options.recogniser == "always")

    def _estimate(self, option: GridOption) -> Estimate | None:
        episode = self._world.episode
        if option.plan is not self._plan:  # A plan is followed only while its evidence stays as it is.
            self._plan, self._planned = option.plan, self._estimate_plan(option)
        if self._planned is None:
            return None
        confidence = self._planned.confidence * _after_retries(episode.tracker.predicted_share)
        if episode.belief and episode.belief.alternatives:
            graph = episode.graph
            confidence /= len(episode.belief.forecasts(thing_of(graph.faced), thing_of(graph.held), option.action))
        confidence *= BACKOFF if self._world.is_circling() else 1
        return Estimate(option, self._planned.value, confidence, self._planned.recalled)

    def _estimate_plan(self, option: GridOption) -> Estimate | None:
        episode, plan = self._world.episode, option.plan
        known, task = episode.knowledge, plan.task
        if task is None or (meaning := known.goals.meaning(task.key)) is None or meaning.aim != plan.aim:
            return None
        recalled = [known.goals.table.recalled((meaning.verb, meaning.aim), meaning.chance, meaning.similarity)]
        recalled += [
            known.effects.recalled(one.faced, thing_of(one.tool), one.action, one.chance) for one in plan.operators
        ]
        chances = [one.value for one in recalled]
        doubts = [
            not meaning.is_own,
            any(aim == plan.aim for aim, _ in task.tried),
            bool(task.clause.target.side) and not episode.graph.anchored,
        ]
        confidence = prod(map(_after_retries, chances)) * BACKOFF ** sum(doubts)
        return Estimate(option, prod(chances), confidence, tuple(recalled))


def _after_retries(chance: float) -> float:
    """An action that is lost now and then is still the right one, so each memory gets more than one try."""
    return 1 - (1 - chance) ** SETTLED

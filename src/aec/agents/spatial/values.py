"""The grid's value rule and recogniser."""

from collections.abc import Sequence
from math import prod

from aec.agents.spatial.tuning import BACKOFF, SETTLED, SURE
from aec.agents.spatial.world import GridOption, GridWorld
from aec.agents.step import Estimate, State
from aec.world.grid.item import thing_of


class CountedValues:
    """An option's value is the chance, by the counted outcomes, that its plan completes a clause of the mission."""

    def __init__(self, world: GridWorld) -> None:
        self._world = world

    def estimate(self, state: State) -> list[Estimate]:
        """Every clause that is due has to be done, so the options keep their order: the shortest first."""
        estimates = (self._estimate(option) for option in state.options if isinstance(option, GridOption))
        return list(filter(None, estimates))

    def is_critical(self, state: State, estimates: Sequence[Estimate]) -> bool:
        always = self._world.episode.knowledge.options.recogniser == "always"
        return bool(estimates) and (always or estimates[0].confidence >= SURE)

    def _estimate(self, option: GridOption) -> Estimate | None:
        episode, plan = self._world.episode, option.plan
        known, graph, task = episode.knowledge, episode.graph, plan.task
        if task is None or (meaning := known.goals.meaning(task.key)) is None or meaning.deed != plan.aim:
            return None
        recalled = [known.goals.table.recalled((meaning.verb, meaning.deed), meaning.chance, meaning.similarity)]
        recalled += [known.effects.recalled(one.faced, thing_of(one.tool), *one[2:]) for one in plan.recipes]
        chances = [one.value for one in recalled]
        doubts = [
            not meaning.is_own,
            any(deed == plan.aim for deed, _ in task.tried),
            bool(task.clause.target.side) and not graph.anchored,
            self._world.is_circling(),
        ]
        # An action that is lost now and then is still the right one, so each memory gets more than one try.
        confidence = prod(1 - (1 - chance) ** SETTLED for chance in (*chances, episode.tracker.foreseen))
        if episode.belief and episode.belief.rivals:
            confidence /= len(episode.belief.forecasts(thing_of(graph.faced), thing_of(graph.held), option.action))
        return Estimate(option, prod(chances), confidence * BACKOFF ** sum(doubts), tuple(recalled))

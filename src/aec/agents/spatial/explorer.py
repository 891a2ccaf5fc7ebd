"""What to do where memory does not decide: the order in which guesses, search and experiments come."""

from collections.abc import Sequence
from random import Random

from aec.agents.spatial.planner import Plan
from aec.agents.spatial.search import Search
from aec.agents.spatial.tuning import GIVE_UP, LIKELY, PATIENCE, POSSIBLE, RANDOM_STEP, SETTLED
from aec.agents.spatial.world import MOST_REFUSALS, GridOption, GridWorld
from aec.agents.step import Choice, Estimate, Option, State
from aec.world.grid.lines import Extent


class GridExplorer:
    def __init__(self, world: GridWorld, rng: Random) -> None:
        self._world, self._episode, self._rng = world, world.episode, rng

    def experiment(self, state: State, estimates: Sequence[Estimate], critical: bool) -> Choice | None:
        episode, search = self._episode, Search(self._episode)
        if probe := search.probe(self._rng):
            return Choice(Option(probe, "find out what the actions do"), "explore")
        curious = search.controls.moves and episode.knowledge.options.uses("curiosity")
        if not curious or self._needs_front(search, state):
            return None
        for _ in range(MOST_REFUSALS):
            if (action := search.untried_here()) in state.percept.actions:
                return Choice(Option(str(action), "try what has never been tried on such a thing"), "explore")
            if not (action and episode.refused(action)):
                break
        return None

    def explore(self, state: State, estimates: Sequence[Estimate]) -> Choice:
        world, ongoing = self._world, self._world.ongoing()
        if not estimates and ongoing and ongoing.plan.looking and ongoing.action in state.percept.actions:
            return Choice(ongoing, "explore")
        remembered = [estimate.option for estimate in estimates]
        options = [option for option in (*remembered, *state.options) if isinstance(option, GridOption)]
        if not (search := Search(self._episode)).controls.moves:
            return self._at_random("no action is known to move the agent")
        if world.is_circling() and self._rng.random() < RANDOM_STEP:
            return self._at_random("it is going in circles")
        for _ in range(MOST_REFUSALS):
            if (option := self._choose(search, options[0] if options else None)) is None:
                break
            if option.action in state.percept.actions:
                travels = option.action != option.plan.action and not option.plan.looking
                return Choice(option, "prior" if option in remembered else "plan" if travels else "explore")
            if not self._episode.refused(option.action):
                break
            options = world.options()
        return self._at_random("nothing remembered or untried helps")

    def _choose(self, search: Search, best: GridOption | None) -> GridOption | None:
        world, mission_planner = self._world, self._world.mission_planner
        if self._episode.knowledge.options.recogniser == "always":
            return best
        if best and best.plan.least == LIKELY:
            return world.offer(search.test_dynamics(best.action)) or best
        if ongoing := world.ongoing():
            return ongoing
        self._episode.planner.least = LIKELY
        if plan := search.look_around(subgoals=False):
            early = self._episode.knowledge.options.uses("early_fetch") and mission_planner.pick_up_early()
            return world.offer(early or plan)
        if not best and self._is_blocked_by_mover():
            return None
        self._episode.planner.least = POSSIBLE
        return best or world.offer(search.look_around(subgoals=True) or search.look_harder() or self._retry(search))

    def _retry(self, search: Search) -> Plan | None:
        """Go through what has been tried, the least tried first, and come to doubt the map and the reading."""
        mission_planner, tracker, graph = self._world.mission_planner, self._episode.tracker, self._episode.graph
        experimenting = self._episode.knowledge.options.uses("curiosity")
        # Where going near things may lose, looking again comes before trying them.
        risky = self._episode.knowledge.costs.has_hazards and self._episode.progress.has_target()
        for tries in range(PATIENCE):
            while not graph.doubted and (risky or tries >= (SETTLED if graph.lines.extent == Extent.MAP else 1)):
                graph.doubt_walls()
                tracker.clear_failures()
                if plan := search.look_around(subgoals=True):
                    return plan
            plan = mission_planner.retry(tries, loosely=False) or (search.experiment(tries) if experimenting else None)
            if plan := plan or mission_planner.retry(tries, loosely=True) or mission_planner.move_on():
                return plan
        tracker.attempts.clear()
        tracker.clear_failures()
        return None

    def _needs_front(self, search: Search, state: State) -> bool:
        """Curiosity might spoil a thing that the mission names, so it waits while memory has a use for that thing."""
        plans = [option.plan for option in state.options if isinstance(option, GridOption)]
        needed = any(map(search.is_needed, self._episode.graph.at_hand))
        return needed and not self._world.mission_planner.has_no_guess(plans)

    def _is_blocked_by_mover(self) -> bool:
        """Whether a thing that moves is near enough to be what is in the way, so that it is best to wait."""
        graph = self._episode.graph
        movers = (item for item in graph.items.values() if item.thing in graph.physics.moving)
        return any(graph.distance(item) <= GIVE_UP for item in movers) and not self._world.is_circling()

    def _at_random(self, reason: str) -> Choice:
        """It leaves out what is known to lose, unless that is all."""
        episode = self._episode
        actions, unsafe = episode.percept.actions, episode.knowledge.costs.fatal_actions()
        if episode.planner.moves:
            free = episode.planner.free_moves(risks_only=True).values()
            unsafe += [action for action, _ in episode.planner.moves if action not in free]
        safe = [action for action in actions if action not in unsafe]
        return Choice(Option(self._rng.choice(safe or actions), f"act at random: {reason}"), "random")

"""The grid as a world: it offers the plans that serve the mission, and keeps to the one that is being followed."""

from collections import Counter
from collections.abc import Hashable

from aec.agents.spatial.episode import GridEpisode
from aec.agents.spatial.mission_planner import MissionPlanner
from aec.agents.spatial.planner import Plan
from aec.agents.spatial.tuning import GIVE_UP
from aec.agents.spatial.vocabulary import Event
from aec.agents.step import Option, State
from aec.core.records import GraphView, Recording, Transition
from aec.memory import Step
from aec.world.grid.board import Pose
from aec.world.grid.frontier import Frontier
from aec.world.grid.rooms import describe

MOST_REFUSALS = 16


class GridOption(Option, frozen=True, kw_only=True):
    plan: Plan


class GridWorld:
    """Offering a plan commits to nothing. It is adopted only when its next action is the one that was taken."""

    def __init__(self, episode: GridEpisode, *, learning: bool) -> None:
        self.episode, self._learning = episode, learning
        self._offered: list[GridOption] = []
        self._visits: Counter[Hashable] = Counter()
        self._steps: list[Step] = []
        self._plan: Plan | None = None
        self._checked: Pose | None = None
        self._planned_at, self._most_visits = -1, 0
        self._take_up_mission()
        self._abstraction = self.mission_planner.abstraction()

    def augment(self) -> State:
        return State(self.episode.percept, self._abstraction, self.options())

    def options(self) -> list[GridOption]:
        episode, listed = self.episode, self.episode.percept.actions
        if (ongoing := self.ongoing()) and ongoing.action in listed:
            return [ongoing] if ongoing.plan.least else []
        for _ in range(MOST_REFUSALS):
            moves, ongoing = episode.controls().moves, self.ongoing()
            plans = (
                [ongoing.plan] * bool(ongoing.plan.least) if ongoing else self.mission_planner.plans() if moves else []
            )
            options = [option for plan in plans if (option := self.offer(plan))]
            if not any(episode.refused(option.action) for option in options if option.action not in listed):
                return [option for option in options if option.action in listed]
        return []

    def offer(self, plan: Plan | None) -> GridOption | None:
        """The plan's next action from here, if it has one."""
        graph = self.episode.graph
        if plan is None or graph.pose not in plan.route.poses:
            return None
        index = plan.route.poses.index(graph.pose)
        if (action := [*plan.route.actions, plan.action][index]) is None:
            return None
        self._offered.append(GridOption(action, plan.purpose, plan=plan))
        return self._offered[-1]

    def ongoing(self) -> GridOption | None:
        """The next action of the adopted plan, while nothing has changed that the plan may depend on."""
        plan, graph = self._plan, self.episode.graph
        if plan is None or self._planned_at != graph.version:
            return None
        if plan.looking and self._checked != graph.pose:
            end = plan.route.poses[-1]
            if graph.pose == end or not Frontier(graph).novelty(end):
                self._plan = None
                return None
            self._checked = graph.pose
        return self.offer(plan)

    def is_circling(self) -> bool:
        """Whether it must plan anew from a state where it has done so again and again."""
        mapping = self.episode.knowledge.options.working_memory
        return (
            mapping and self._most_visits >= GIVE_UP and self._visits[self._state()] >= GIVE_UP and not self.ongoing()
        )

    def update(self, transition: Transition) -> None:
        episode = self.episode
        plan = next((option.plan for option in reversed(self._offered) if option.action == transition.action), None)
        if plan is None or plan is not self._plan:
            self._visits[state := self._state()] += 1
            self._most_visits = max(self._most_visits, self._visits[state])
            self.mission_planner.adopt(plan)
        self._plan, self._planned_at, self._offered = plan, episode.graph.version, []
        self._checked = None
        episode.update(transition)
        if episode.progress is not self.mission_planner.progress:
            self._take_up_mission()
        if episode.effect.item:
            self.mission_planner.handled.add((episode.effect.item, Event(episode.effect.event.kind)))
        before, self._abstraction = self._abstraction, self.mission_planner.abstraction()
        if self._learning:
            self._steps.append(Step(before, transition.action, transition.reward, self._abstraction))

    def graph(self) -> GraphView:
        return describe(self.episode.graph)

    def commit(self, recording: Recording) -> None:
        self.episode.commit(recording, self._steps)

    def _take_up_mission(self) -> None:
        episode = self.episode
        self.mission_planner = MissionPlanner(episode.progress, episode.knowledge, episode.planner)
        self._plan = None

    def _state(self) -> Hashable:
        graph = self.episode.graph
        return graph.pose, graph.held, graph.occupied, graph.closed, graph.free, len(self.episode.tracker.attempts)

"""The grid as a world: it offers the plans that serve the mission, and keeps to the one that is being followed."""

from collections.abc import Hashable

from aec.agents.spatial.episode import GridEpisode
from aec.agents.spatial.mission_planner import MissionPlanner
from aec.agents.spatial.planner import Plan
from aec.agents.spatial.tuning import GIVE_UP
from aec.agents.spatial.vocabulary import Event
from aec.agents.step import Option, State
from aec.core.records import GraphView, Recording, Transition
from aec.memory import Step
from aec.world.grid.frontier import Frontier
from aec.world.grid.rooms import describe
from aec.world.grid.routes import Route

MOST_REFUSALS = 16


class GridOption(Option, frozen=True, kw_only=True):
    plan: Plan


class GridWorld:
    """Offering a plan commits to nothing. It is adopted only when its next action is the one that was taken."""

    def __init__(self, episode: GridEpisode, *, learning: bool) -> None:
        self.episode, self._learning = episode, learning
        self._offered: dict[str, Plan] = {}
        self._visits: dict[Hashable, int] = {}
        self._steps: list[Step] = []
        self._plan: Plan | None = None
        self._ongoing: GridOption | None = None
        self._planned_at, self._most_visits, self._turns = -1, 0, 0
        self._start_mission()
        self._abstraction = self.mission_planner.abstraction()

    def augment(self) -> State:
        return State(self.episode.percept, self._abstraction, self.options())

    def options(self) -> list[GridOption]:
        episode, listed = self.episode, self.episode.percept.actions
        for _ in range(MOST_REFUSALS):
            if ongoing := self.ongoing():
                if ongoing.action in listed or not ongoing.plan.least:
                    return [ongoing] if ongoing.plan.least else []
                options = [ongoing]
            elif episode.controls().moves and (plans := self.mission_planner.plans()):
                options = [option for plan in plans if (option := self.offer(plan))]
            else:
                break
            if not any(episode.refused(option.action) for option in options if option.action not in listed):
                return [option for option in options if option.action in listed]
        return []

    def offer(self, plan: Plan | None) -> GridOption | None:
        """The plan's next action from here, if it has one."""
        pose = self.episode.graph.pose
        if plan is None or pose not in plan.route.poses:
            return None
        index, actions = plan.route.poses.index(pose), plan.route.actions
        if (action := actions[index] if index < len(actions) else plan.action) is None:
            return None
        self._offered[action] = plan
        return GridOption(action, plan.purpose, plan=plan)

    def ongoing(self) -> GridOption | None:
        """The next action of the adopted plan, while nothing has changed that the plan may depend on."""
        return self._ongoing if self._planned_at == self.episode.graph.version else None

    def is_circling(self) -> bool:
        """Whether it must plan anew from a state where it has done so again and again."""
        if self._most_visits < GIVE_UP or not self.episode.knowledge.options.working_memory:
            return False
        return self._visits.get(self._state(), 0) >= GIVE_UP and not self.ongoing()

    def update(self, transition: Transition) -> None:
        episode = self.episode
        plan = self._offered.get(transition.action)
        if plan is None or plan is not self._plan:
            state = self._state()
            self._visits[state] = visits = self._visits.get(state, 0) + 1
            self._most_visits = max(self._most_visits, visits)
            self.mission_planner.adopt(plan)
        self._plan, self._planned_at, self._offered = plan, episode.graph.version, {}
        episode.update(transition)
        if episode.progress is not self.mission_planner.progress:
            self._start_mission()
        self._ongoing = self.offer(self._plan) if self._plan and self._holds(self._plan) else None
        if episode.graph.unchecked:
            self._look_round()
        if episode.effect.item:
            self.mission_planner.handled.add((episode.effect.item, Event(episode.effect.event.kind)))
        before, self._abstraction = self._abstraction, self.mission_planner.abstraction()
        if self._learning:
            self._steps.append(Step(before, transition.action, transition.reward, self._abstraction))

    def graph(self) -> GraphView:
        return describe(self.episode.graph)

    def commit(self, recording: Recording) -> None:
        self.episode.commit(recording, self._steps)

    def _look_round(self) -> None:
        """Unchecked steps may all have been into a wall, so after a few it turns round to look for a known thing."""
        graph = self.episode.graph
        if len(graph.unchecked) % GIVE_UP or not graph.unchecked:
            self._turns = 0
        elif self._turns < 3 and (
            turn := next((one for one, by in self.episode.controls().moves if by.turn % 2), None)
        ):
            self._turns += 1
            self._ongoing = self.offer(Plan(Route([graph.pose], [], 0), turn, "look for a known thing", looking=True))
            self._planned_at = graph.version

    def _holds(self, plan: Plan) -> bool:
        """Whether the last step has left the plan as good as it was."""
        graph, end = self.episode.graph, plan.route.poses[-1]
        if self._planned_at != graph.version:
            return False
        return not plan.looking or (graph.pose != end and Frontier(graph).novelty(end) > 0)

    def _start_mission(self) -> None:
        episode = self.episode
        self.mission_planner = MissionPlanner(episode.progress, episode.knowledge, episode.planner)
        self._plan = None

    def _state(self) -> Hashable:
        graph = self.episode.graph
        return graph.pose, graph.held, graph.occupied, graph.closed, graph.free, len(self.episode.tracker.attempts)

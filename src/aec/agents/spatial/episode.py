"""One episode of `aec-plus` in a world of offsets: augment, update the graph, recognise, then recall or explore."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from aec.agents.spatial.body import Controls
from aec.agents.spatial.explorer import LOOKING, Explorer
from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.planner import Plan, Planner
from aec.agents.spatial.progress import Progress
from aec.agents.spatial.pursuit import Pursuit
from aec.agents.spatial.recipes import LIKELY, POSSIBLE, Recipes
from aec.agents.spatial.tracker import Tracker
from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, Source, Transition
from aec.core.settings import setting
from aec.language.facts import Reader
from aec.memory import Step
from aec.world.grid.frontier import Frontier
from aec.world.grid.item import thing_of
from aec.world.grid.rooms import describe

RETRY_ROUNDS = 6
DOUBT_ROUND = 3
"""When all has been tried this often, the walls that were only inferred are the next suspects."""
REFUSALS = 16
"""How many of its choices may turn out not to be listed before it gives up on a step."""
RUT = 4
"""Planning this often from the very same state means going in circles, which a random step breaks."""
BREAKING_OUT = 0.5
"""The chance of that step."""


@dataclass(frozen=True)
class SpatialOptions:
    augment: bool = setting(True, "Remember things by kind, state and role. If false, by all of their words.")
    working_memory: bool = setting(True, "Keep a map. If false, the agent knows only what it sees now.")
    recogniser: Literal["default", "always"] = setting(
        "default", "With always, every step is a recall: there is no explorer, and a miss is a random action."
    )
    recall: bool = setting(True, "If false, the learned motion is kept, and the remembered outcomes are left out.")


class SpatialEpisode:
    def __init__(self, start: Start, knowledge: Knowledge, reader: Reader, options: SpatialOptions, frames: int = 0):
        self._knowledge, self._reader, self._options = knowledge, reader, options
        self._learning, self._rng, self._percept = start.learning, start.rng, start.percept
        scene = reader.scene(start.percept.text)
        self._tracker = Tracker(knowledge, scene, learning=start.learning, remembering=options.working_memory)
        self._graph = self._tracker.graph
        self._planner = Planner(self._graph, Recipes(knowledge, self._tracker))
        self._read_mission()
        self._plan: Plan | None = None
        self._source: Source = "random"
        self._note = ""
        self._planned_at = -1
        self._states: dict[Hashable, int] = {}
        self._frames, self._success, self._truncated = frames, False, True
        self._steps: list[Step] = []
        self._abstraction = self._pursuit.abstraction() if start.learning else ""

    def act(self) -> Decision:
        body, listed = self._knowledge.body, self._percept.actions
        for _ in range(REFUSALS):
            decision = self._decide(body.controls(body.repertoire(listed)), listed)
            if decision.action in listed:
                return decision
            if not self._tracker.refused(decision.action):
                break
        return self._at_random("the action that it wanted is not listed")

    def observe(self, transition: Transition) -> None:
        earlier, self._percept = self._percept, transition.percept
        if self._learning and earlier.actions != self._percept.actions and not transition.done:
            self._knowledge.body.relisted(earlier.actions, self._percept.actions)
        success, failure = transition.success, transition.terminated and not transition.success
        happening = self._tracker.track(transition.action, self._reader.scene(transition.percept.text), lost=failure)
        if self._progress.update(happening, success=success):
            self._plan = None
        if transition.percept.mission != earlier.mission and not transition.done:
            self._read_mission()
            self._plan = None
        self._frames += 1
        self._success, self._truncated = success, not transition.terminated
        if self._learning:
            before, self._abstraction = self._abstraction, self._pursuit.abstraction()
            self._steps.append(Step(before, transition.action, transition.reward, self._abstraction))

    def explain(self) -> Explanation:
        plan, critical = self._plan, self._source == "recall"
        recalled = self._pursuit.recalled() if critical else []
        for faced, tool, action, chance in plan.recipes if plan else ():
            if chance:
                recalled.append(self._knowledge.effects.recalled(faced, thing_of(tool), action, chance))
        intent = plan.purpose if plan else self._note
        return Explanation(self._pursuit.abstraction(), describe(self._graph), critical, tuple(recalled), intent)

    def finish(self) -> None:
        self._tracker.survey()
        self._knowledge.commit(self._frames, self._steps, success=self._success, truncated=self._truncated)

    def _read_mission(self) -> None:
        text, goals = self._percept.mission, self._knowledge.goals
        key = "" if self._options.augment else text
        self._progress = Progress(self._reader.mission(text), self._graph, goals, learning=self._learning, key=key)
        self._pursuit = Pursuit(self._progress, goals, self._planner)
        self._explorer = Explorer(self._knowledge, self._tracker, self._progress, self._planner, self._rng)

    def _decide(self, controls: Controls, listed: tuple[str, ...]) -> Decision:
        if self._learning and controls.unsettled and (probe := self._explorer.probe(controls, listed)):
            return self._unplanned(probe, "explore", "find out what the actions do")
        if not controls.moves:
            return self._at_random("no action is known to move the agent")
        if (action := self._next_in_plan()) is None:
            self._replan(controls)
            action = self._next_in_plan()
        if self._learning and not self._about_to_need_front() and (novel := self._explorer.untried_here(controls)):
            return self._unplanned(novel, "explore", "try what has never been tried on such a thing")
        if action is None:
            return self._at_random("nothing remembered or untried helps")
        return Decision(action, self._source)

    def _replan(self, controls: Controls) -> None:
        graph, planner = self._graph, self._planner
        planner.moves, planner.recipes.actions = controls.moves, controls.in_place
        self._plan = None
        if self._options.working_memory:
            state = (graph.pose, graph.held, graph.occupied, graph.closed, graph.free, len(self._tracker.attempts))
            self._states[state] = visits = self._states.get(state, 0) + 1
            if visits > RUT and self._rng.random() < BREAKING_OUT:
                return
        self._plan = self._recall_or_explore(controls)
        self._planned_at = graph.version

    def _recall_or_explore(self, controls: Controls) -> Plan | None:
        """A state is critical when memory sets one course above the rest: it knows a way to what the mission asks."""
        planner, pursuit, explorer = self._planner, self._pursuit, self._explorer
        exploring = self._options.recogniser != "always"
        for least, errands in ((LIKELY, False), (POSSIBLE, True)):
            planner.least = least
            if plan := pursuit.plan():
                self._source = "recall" if pursuit.remembered else "explore"
                return plan
            self._source = "explore"
            if exploring and (plan := explorer.look_around(errands=errands)):
                return plan if errands else (pursuit.pick_up_early() or plan)
        if not exploring:
            return None
        if plan := explorer.look_harder():
            return plan
        for tries in range(RETRY_ROUNDS):
            if tries == DOUBT_ROUND and self._graph.lines.trusted:
                self._graph.doubt_walls()
                self._tracker.forgive()
                return explorer.look_around(errands=True)
            plan = pursuit.retry(tries, loosely=False) or explorer.experiment(controls, tries)
            if plan := plan or pursuit.retry(tries, loosely=True):
                return plan
        self._tracker.attempts.clear()
        self._tracker.forgive()
        return None

    def _next_in_plan(self) -> str | None:
        plan, graph = self._plan, self._graph
        if plan is None or self._planned_at != graph.version:
            return None
        poses, actions, _ = plan.route
        if graph.pose not in poses:
            return None
        index = poses.index(graph.pose)
        if index == len(actions):
            return plan.action
        if index and plan.purpose == LOOKING and not Frontier(graph).novelty(poses[-1]):
            return None
        return actions[index]

    def _about_to_need_front(self) -> bool:
        """Curiosity might spoil a thing that the mission names, so it waits while memory has a use for that thing."""
        faced = self._graph.faced
        return faced is not None and self._progress.is_named(faced) and not self._pursuit.stumped(self._plan)

    def _unplanned(self, action: str, source: Source, note: str) -> Decision:
        self._plan, self._source, self._note = None, source, note
        return Decision(action, source)

    def _at_random(self, reason: str) -> Decision:
        return self._unplanned(self._rng.choice(self._percept.actions), "random", f"act at random: {reason}")

"""From what the mission's verbs are remembered to ask for, to a plan."""

from collections.abc import Sequence
from functools import cache
from itertools import product

from msgspec.structs import replace

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.operators import Operator
from aec.agents.spatial.planner import Plan, Planner, cells_of
from aec.agents.spatial.progress import Progress, Task
from aec.agents.spatial.tuning import GIVE_UP, LIKELY, POSSIBLE
from aec.agents.spatial.vocabulary import CHANGE, ENTER, FACE, PLACE, REMOVE, TAKE, Event, takes
from aec.world.grid.item import Item
from aec.world.grid.routes import Route

GUESSES = (FACE, TAKE, CHANGE, ENTER)
"""What a verb that has never been rewarded might ask for, the most harmless first."""


class MissionPlanner:
    def __init__(self, progress: Progress, knowledge: Knowledge, planner: Planner) -> None:
        self.progress, self._goals, self._planner, self._graph = progress, knowledge.goals, planner, planner.graph
        self._costs, self._things = knowledge.costs, knowledge.things
        self.handled: set[tuple[Item, Event]] = set()
        self._focus: Task | None = None

    def plans(self) -> list[Plan]:
        """A reward that is worth its detour comes before the mission, which may end the episode."""
        plans = self._mission_plans()
        return [detour] if self._costs.rewards.rows and (detour := self._detour(plans)) else plans

    def _detour(self, plans: list[Plan]) -> Plan | None:
        graph, detours = self._graph, []
        self._planner.least = LIKELY
        gains = [(*key, worth) for key, worth in self._costs.worth.items() if worth > 0]
        for (look, aim, worth), item in product(gains, graph.items.values()):
            unclaimed = self._things.look(item.thing) == look and (item, aim) not in self.handled
            if unclaimed and (plan := self._do(aim, [item])):
                route = plans[0].route if plans else None
                onward = sum(map(abs, graph.board.offset(route.poses[-1], item.cell))) - route.cost if route else 0
                if worth > plan.route.cost + onward:
                    detours.append(replace(plan, least=LIKELY))
        return min(detours, key=lambda plan: plan.route.cost, default=None)

    def _mission_plans(self) -> list[Plan]:
        """A plan for each clause that is due, the shortest first. One begun is kept to: two may need the hands."""
        pending, focus = self.progress.pending, self._focus
        if not self.progress.has_target():
            return []
        for least, tasks in product(
            (LIKELY, POSSIBLE), [[focus], pending] if focus in pending and len(pending) > 1 else [pending]
        ):
            self._planner.least = least
            if plans := [replace(plan, least=least) for task in tasks if task and (plan := self._plan_task(task))]:
                return sorted(plans, key=lambda plan: plan.route.cost)
        return []

    def adopt(self, plan: Plan | None) -> None:
        if plan and plan.task:
            self._focus, plan.task.aim = plan.task, plan.aim

    def retry(self, tries: int, *, loosely: bool) -> Plan | None:
        """When all else has failed: what has been done already, or things that fit loosely, and then other aims."""
        for task in self.progress.pending:
            meaning = self._goals.meaning(task.key)
            aims = [meaning.aim] if meaning else []
            aims += self._guesses(task) if tries else ()
            # Doing away with a thing cannot be undone, so it is the last guess of all.
            aims += [REMOVE] if tries >= GIVE_UP and not loosely else []
            for aim in aims:
                if plan := self._plan_aim(task, aim, tries if loosely else tries + 1, loosely=loosely):
                    return plan
        return None

    def move_on(self) -> Plan | None:
        """Give up what is due, if something that comes after it can be done."""
        progress = self.progress
        if progress.has_target() and not self._graph.doubted:
            return None  # It may be the map that is wrong.
        tasks = [task for task in (*progress.tasks, progress.shortcut) if task]
        done, pending = [task.done for task in tasks], progress.pending
        for _ in tasks:
            if progress.give_up() and (plans := self._mission_plans()):
                return plans[0]
        for task, was in zip(tasks, done, strict=True):
            task.done = was
        progress.pending = pending
        return None

    def pick_up_early(self) -> Plan | None:
        """While the place for a thing is still to be found, fetch the thing, if the hands are free."""
        if self._graph.held is None and self._lacks_tool():
            return self._fetch_tool()
        if self._graph.held is None and len(pending := self.progress.pending) == 1:
            clause, meaning = pending[0].clause, self._goals.meaning(pending[0].key)
            if clause.anchor and meaning and meaning.aim == PLACE and not self.progress.matching(clause.anchor):
                return self._planner.bring_about(self.progress.matching(clause.target), takes)
        return None

    def has_no_guess(self, plans: Sequence[Plan]) -> bool:
        """Whether some clause that is due has a verb of unknown meaning, and nothing is planned for it."""
        unknown = any(self._goals.own_meaning(task.key) is None for task in self.progress.pending)
        return unknown and not any(plan.action and not plan.route.actions for plan in plans)

    def abstraction(self) -> str:
        """The state by roles: the verb that is due, what is held, and where the nearest thing that fits is."""
        graph, pending = self._graph, self.progress.pending
        if not pending:
            return "no mission"
        task = self._focus if self._focus in pending and self._focus else pending[0]
        targets = self.progress.matching(task.clause.target)
        hands = (
            "empty-handed" if graph.held is None else "holding the target" if graph.held in targets else "hands full"
        )
        name = "target"
        if graph.held in targets and task.clause.anchor:
            name, targets = "second thing", self.progress.matching(task.clause.anchor)
        state = f"{task.clause.verb}; {hands}"
        if not targets:
            looked = "all round" if len(graph.sight.headings) > 2 else "only some ways"
            return f"{state}; {name} not found, having looked {looked}"
        if not (placed := [item for item in targets if item is not graph.held] if graph.held else targets):
            return state
        nearest = min(placed, key=graph.distance) if placed[1:] else placed[0]
        return f"{state}; {name} {_offset_phrase(*graph.board.offset(graph.pose, nearest.cell))}"

    def _guesses(self, task: Task) -> Sequence[Event]:
        """Nothing tells which aim a clause before the last needs, so there the most thorough comes first."""
        if task.clause.anchor:
            return (PLACE,)
        if not task.last:
            return (*GUESSES[1:], FACE)
        endings = [Event("act", (action,)) for action in self._costs.fatal_actions()]
        # Where a wrong guess ends the episode, they take turns.
        return sorted((*GUESSES, *endings), key=lambda aim: self._goals.failures(task.key, aim) if endings else 0)

    def _lacks_tool(self) -> bool:
        """Whether what has won before is due, and what was always in hand then is not."""
        tool, held = self.progress.roles.tool, self._graph.held
        due = tool is not None and self.progress.shortcut in self.progress.pending
        return due and not (tool and held and held.thing.kind == tool.kind)

    def _fetch_tool(self) -> Plan | None:
        tool, items = self.progress.roles.tool, self._graph.items.values()
        return self._planner.bring_about([item for item in items if tool and item.thing.kind == tool.kind], takes)

    def _plan_task(self, task: Task) -> Plan | None:
        if self._lacks_tool() and self.progress.matching(task.clause.target):
            return self._fetch_tool()
        if meaning := self._goals.own_meaning(task.key):
            return self._plan_aim(task, meaning.aim, 0)
        near = self._goals.meaning(task.key)
        aims = sorted(self._guesses(task), key=lambda aim: near is None or aim.kind != near.aim.kind)
        aims = [near.aim if near and aim.kind == near.aim.kind else aim for aim in aims]
        return next(filter(None, (self._plan_aim(task, aim, 0) for aim in aims)), None)

    def _plan_aim(self, task: Task, aim: Event, most_tries: int, *, loosely: bool = False) -> Plan | None:
        fitting = self.progress.matching(task.clause.target, loosely=loosely)
        items = [item for item in fitting if task.tried.get((aim, item), 0) <= most_tries]
        if loosely and aim == ENTER:
            items = [item for item in items if not self._things.walks(item.thing)["harms"]]
        if not items:
            return None
        if aim == PLACE and task.clause.anchor:
            plan = self._planner.put_beside(items, self.progress.matching(task.clause.anchor, loosely=loosely))
        else:
            plan = self._do(aim, items)
        return plan and replace(plan, task=task, aim=aim)

    def _do(self, aim: Event, items: list[Item]) -> Plan | None:
        graph, planner = self._graph, self._planner
        if graph.held in items and (len(items) == 1 or aim in (TAKE, PLACE)):
            return planner.put_down()
        items = [item for item in items if item is not graph.held]
        if aim == ENTER:
            items = [item for item in items if not planner.operators.blocked_by(item.thing)]
            return planner.enter(items) if items else None
        if aim.kind == "act":
            return planner.apply(Operator(None, graph.held, aim.gained[0], 1), cells_of(items))
        if aim == FACE:
            plan = planner.face(items) if items else None
            if plan and plan.action is None and not plan.route.actions:
                # Facing it already has not counted, so turn away and come back.
                return replace(
                    plan, route=Route([graph.pose], [], 2), action=next(iter(planner.free_moves().values()), None)
                )
            return plan
        if aim == PLACE:
            return planner.bring_about(items, takes)
        already = [item for item in items if aim.gained and set(aim.gained) <= set(item.thing.traits)]
        plan = planner.bring_about([item for item in items if item not in already], lambda event: event.counts_as(aim))
        # A thing that is in the wanted state already has to leave it before it can be brought there.
        undo = planner.bring_about(already, lambda event: event.kind == "change") if already else None
        return min(filter(None, (plan, undo)), key=lambda plan: plan.route.cost + len(plan.operators), default=None)


@cache
def _offset_phrase(forward: int, right: int) -> str:
    legs = [(forward, "ahead" if forward > 0 else "behind"), (right, "right" if right > 0 else "left")]
    return " ".join(f"{abs(cells)} {way}" for cells, way in legs if cells) or "underfoot"

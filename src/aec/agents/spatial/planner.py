"""Chaining remembered outcomes on the map: to do this, first be there; to get there, first open that; and so on.

A plan runs only as far as the next thing to be handled. The chain is worked out again from whatever then results.
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.operators import Operator, Operators
from aec.agents.spatial.progress import Task
from aec.agents.spatial.tuning import DETOUR, LIKELY, POSSIBLE, SETTLED
from aec.agents.spatial.vocabulary import ENTER, WALKING, Event, places, takes
from aec.world.grid.board import Cells, Pose, Poses
from aec.world.grid.graph import WorldGraph
from aec.world.grid.item import NOWHERE, Item, thing_of
from aec.world.grid.routes import Moves, Route, find_route

MOST_SUBGOALS, MOST_SPOTS = 6, 12

Barred = frozenset[Item]
"""The items that a chain is already trying to get past, which its subgoals must therefore do without."""


class Plan(Struct, frozen=True):
    """Follow `route`, then take `action` if there is one. `operators` are the memories that it rests on.

    It may `aim` at an event for a `task`, or be `looking` for what is unseen. `least` is set on the plans that a world
    offers: it is the lowest chance that their operators were allowed.
    """

    route: Route
    action: str | None
    purpose: str
    operators: tuple[Operator, ...] = ()
    task: Task | None = None
    aim: Event | None = None
    looking: bool = False
    least: float = 0.0

    def because(self, operator: Operator) -> "Plan":
        return replace(self, operators=(operator, *self.operators))


def cells_of(items: Iterable[Item]) -> Cells:
    return sum(1 << item.cell for item in items)


class Planner:
    def __init__(self, graph: WorldGraph, operators: Operators, knowledge: Knowledge) -> None:
        self.graph, self.operators, self._costs, self._things = graph, operators, knowledge.costs, knowledge.things
        self.moves: Moves = ()
        self.least = LIKELY
        """The lowest chance of an operator that is worth acting on."""

    def face(self, items: Sequence[Item]) -> Plan | None:
        return self.reach(self.graph.facing(cells_of(items)), f"face the {items[0].thing}")

    def enter(self, items: Sequence[Item]) -> Plan | None:
        plan = self.face(items)
        if plan and plan.action is None:
            action = self._step_into(plan.route.poses[-1], cells_of(items))
            return replace(plan, action=action, purpose=f"step onto the {items[0].thing}") if action else None
        return plan

    def penalties(self) -> tuple[dict[int, int], Cells]:
        """The extra steps that cells count for, and the cells that a thing that moves may make fatal at once."""
        graph, board = self.graph, self.graph.board
        penalties: dict[int, int] = {}
        imminent = 0
        for cell, item in graph.items.items() if self._costs.matter else ():
            look = self._things.look(item.thing)
            if (worth := self._costs.worth.get((look, ENTER), 0)) < 0:
                penalties[cell] = penalties.get(cell, 0) - worth
            if risk := self._costs.risk(look):
                steps: tuple[int, ...] = board.steps
                if item.thing in graph.physics.moving:  # It will be elsewhere before the agent gets far.
                    imminent |= board.around(1 << cell) & board.around(1 << graph.pose[0])
                    risk, steps = min(risk, SETTLED), (*steps, *{one + two for one in steps for two in steps})
                for step in steps:
                    penalties[cell + step] = penalties.get(cell + step, 0) + risk
        return penalties, imminent

    def free_moves(self, *, risks_only: bool = False) -> dict[Pose, str]:
        """The moves that cost and risk nothing, by where they lead. With `risks_only`, a slight penalty is let pass."""
        graph, (penalties, imminent) = self.graph, self.penalties()
        walkable, most = graph.walkable & ~imminent, DETOUR // SETTLED if risks_only else 0
        poses = {graph.after(motion): action for action, motion in self.moves}
        return {
            pose: action
            for pose, action in poses.items()
            if pose[0] == graph.pose[0] or (walkable >> pose[0] & 1 and penalties.get(pose[0], 0) <= most)
        }

    def bring_about(
        self, items: Sequence[Item], wanted: Callable[[Event], bool], barred: Barred = frozenset()
    ) -> Plan | None:
        """Make the wanted event happen to one of the items, the likeliest first and then the nearest."""
        groups: dict[tuple[Item | None, str], tuple[Operator, list[Item]]] = {}
        for item in items:
            if operator := self.operators.best(item, wanted, self.least):
                groups.setdefault((operator.tool, operator.action), (operator, []))[1].append(item)
        held = self.graph.held
        for operator, alike in sorted(groups.values(), key=lambda group: (group[0].tool is not held, -group[0].chance)):
            if plan := self.apply(operator, cells_of(alike), barred):
                return plan
        return None

    def apply(self, operator: Operator, cells: Cells, barred: Barred = frozenset()) -> Plan | None:
        """Apply it to one of these cells. The way is cleared before the tool is fetched: both need the hands."""
        graph, thing = self.graph, operator.faced
        if graph.physics.headless and thing and not (self._things.walks(thing) or graph.physics.passable(thing)):
            operator = replace(operator, action=WALKING)  # Where to stand depends on whether it can be entered.
        goals = graph.facing(cells) if operator.action == WALKING else graph.handling(cells)
        plan = self.reach(goals, "", barred)
        if plan and plan.action is None:
            if operator.tool is not self.graph.held:
                plan = self._equip(operator.tool, goals, barred)
            else:
                end = plan.route.poses[-1]
                near = (graph.board.cell_at(end, *offset) for offset in graph.handled)
                faced = graph.items.get(next((cell for cell in near if cells >> cell & 1), NOWHERE))
                plan = replace(plan, action=self._action(operator, end, cells), purpose=_purpose(operator, faced))
                operator = replace(operator, faced=thing_of(faced))
        return plan and plan.because(operator)

    def put_beside(self, items: Sequence[Item], anchors: Sequence[Item]) -> Plan | None:
        graph = self.graph
        if graph.held and graph.held in items:
            items = [graph.held]
        items = [item for item in items if any(anchor is not item for anchor in anchors)]
        items = sorted(items, key=graph.distance)
        for item in items:
            if (operator := self.operators.holding(None, item, places, self.least)) is None:
                continue
            others = [anchor for anchor in anchors if anchor is not item and anchor is not graph.held]
            if not others:
                return self.put_down()
            beside = graph.board.around(cells_of(others))
            if plan := self.apply(operator, beside & graph.walkable & ~graph.occupied):
                return plan
            crowd = [other for cell, other in graph.items.items() if beside >> cell & 1 and other not in others]
            if plan := self.bring_about(crowd, takes):
                return plan
        return None

    def put_down(self, next_goals: Sequence[Cells] = ()) -> Plan | None:
        """Free the hands on the nearest spot that shuts nothing off, or at least not the way to `next_goals`."""
        graph = self.graph
        if (operator := self.operators.at_hand(None, places, POSSIBLE)) is None:
            return None
        spots = graph.handling(graph.walkable & ~graph.occupied if graph.physics.reach.walls else graph.free)
        fallback = None
        for _ in range(MOST_SPOTS):
            if (plan := self.reach(spots, f"put down the {thing_of(graph.held)}", subgoals=False)) is None:
                break
            if plan.action is not None:
                return fallback or plan
            cell, heading = pose = plan.route.poses[-1]
            plan = replace(plan, action=operator.action, operators=(operator,))
            harmless, passable = self._judge_spot(pose, next_goals)
            if harmless:
                return plan
            if passable and fallback is None:
                fallback = plan
            spots[heading] &= ~(1 << cell)
        return fallback

    def reach(
        self, goals: Poses, purpose: str, barred: Barred = frozenset(), *, subgoals: bool = True, penalty: int = 1
    ) -> Plan | None:
        """Get to one of the poses, or else deal with the first thing in the way. `subgoals` allows using the hands."""
        graph, operators = self.graph, self.operators
        if not any(goals):
            return None
        costly, imminent = self.penalties()
        walkable = graph.walkable & ~imminent
        ways = {item: operator for item, operator in operators.openings().items() if item not in barred}
        penalties = {penalty: cells_of(ways)} if ways else {}
        for cell, extra in costly.items():
            penalties[extra] = penalties.get(extra, 0) | (1 << cell) & walkable
        route = find_route(graph.board, graph.pose, goals, self.moves, walkable, penalties)
        if route is None and subgoals and len(barred) < MOST_SUBGOALS:
            obstacles = (item for cell, item in graph.items.items() if item not in barred and graph.closed >> cell & 1)
            harder = {item: operator for item in obstacles if item not in ways and (operator := self._way_past(item))}
            if harder:
                ways |= harder
                penalties[penalty + DETOUR] = penalties.get(penalty + DETOUR, 0) | cells_of(harder)
                route = find_route(graph.board, graph.pose, goals, self.moves, walkable, penalties)
        if route is None:
            return None
        for index, (cell, _) in enumerate(route.poses[1:] if ways else ()):
            if (item := graph.items.get(cell)) in ways and item and cell != graph.pose[0]:
                operator = ways[item]
                if operator.tool is graph.held:
                    prefix = Route(route.poses[: index + 1], route.actions[:index], route.cost)
                    action = self._action(operator, route.poses[index], 1 << cell)
                    return Plan(prefix, action, _purpose(operator, item), (operator,))
                if plan := self._equip(operator.tool, graph.facing(1 << cell), barred | {item}):
                    return plan.because(operator)
                return self.reach(goals, purpose, barred | {item}, penalty=penalty)
        return Plan(route, None, purpose)

    def _action(self, operator: Operator, pose: Pose, cells: Cells) -> str | None:
        return self._step_into(pose, cells) if operator.action == WALKING else operator.action

    def _step_into(self, pose: Pose, cells: Cells) -> str | None:
        cell_at = self.graph.board.cell_at
        return next(
            (action for action, motion in self.moves if motion.way and cells >> cell_at(pose, *motion.way) & 1), None
        )

    def _way_past(self, item: Item) -> Operator | None:
        operators = self.operators
        opening = operators.changeable(item.thing) and operators.best(item, operators.opens(item.thing), self.least)
        return opening or operators.at_hand(item.thing, takes) or operators.holding(item.thing, None, takes, self.least)

    def _equip(self, tool: Item | None, next_goals: Poses, barred: Barred) -> Plan | None:
        if tool is None:
            return self.put_down(next_goals)
        if tool in barred:
            return None
        return self.bring_about([tool], takes, barred | {tool})

    def _judge_spot(self, pose: Pose, next_goals: Sequence[Cells]) -> tuple[bool, bool]:
        """Whether a thing put down from this pose leaves everything within reach, and whether it leaves the goals."""
        graph, board = self.graph, self.graph.board
        spot = 1 << board.cell_at(pose, *graph.handled[0])
        floor = graph.walkable | (graph.occupied & graph.lines.cells)
        before, after = board.flood(pose[0], floor), board.flood(pose[0], floor & ~spot)
        things = graph.occupied & board.around(before)
        harmless = before == after | spot and not things & ~board.around(after)
        return harmless, not any(next_goals) or any(after & cells for cells in next_goals)


def _purpose(operator: Operator, faced: Item | None) -> str:
    tool = f" with the {operator.tool.thing}" if operator.tool else ""
    return f'try "{operator.action}" on the {faced.thing if faced else "floor"}{tool}'

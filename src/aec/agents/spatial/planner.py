"""Chaining remembered outcomes on the map: to do this, first be there; to get there, first open that; and so on.

A plan runs only as far as the next thing to be handled. The chain is worked out again from whatever then results.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.progress import Task
from aec.agents.spatial.recipes import Recipe, Recipes
from aec.agents.spatial.tuning import DETOUR, LIKELY, POSSIBLE, SETTLED
from aec.agents.spatial.vocabulary import ENTER, WALKING, Event, places, takes
from aec.world.grid.board import Cells, Pose, Poses
from aec.world.grid.graph import WorldGraph
from aec.world.grid.item import NOWHERE, Item, thing_of
from aec.world.grid.routes import Moves, Route, find_route

MOST_ERRANDS, MOST_SPOTS = 6, 12

Barred = frozenset[Item]
"""The items that a chain is already trying to get past, which its errands must therefore do without."""


class Plan(NamedTuple):
    """Follow `route`, then take `action` if there is one. `recipes` are the memories that it rests on.

    It may `aim` at a deed for a `task`, or be `looking` for what is unseen. `least` is set on the plans that a world
    offers: it is the lowest chance that their recipes were allowed.
    """

    route: Route
    action: str | None
    purpose: str
    recipes: tuple[Recipe, ...] = ()
    task: Task | None = None
    aim: Event | None = None
    looking: bool = False
    least: float = 0.0

    def because(self, recipe: Recipe) -> "Plan":
        return self._replace(recipes=(recipe, *self.recipes))


def cells_of(items: Iterable[Item]) -> Cells:
    return sum(1 << item.cell for item in items)


class Planner:
    def __init__(self, graph: WorldGraph, recipes: Recipes, knowledge: Knowledge) -> None:
        self.graph, self.recipes, self._costs, self._things = graph, recipes, knowledge.costs, knowledge.things
        self.moves: Moves = ()
        self.least = LIKELY
        """The lowest chance of a recipe that is worth acting on."""

    def face(self, items: Sequence[Item]) -> Plan | None:
        return self.reach(self.graph.facing(cells_of(items)), f"face the {items[0].thing}")

    def enter(self, items: Sequence[Item]) -> Plan | None:
        plan = self.face(items)
        if plan and plan.action is None:
            action = self._step_into(plan.route.poses[-1], cells_of(items))
            return plan._replace(action=action, purpose=f"step onto the {items[0].thing}") if action else None
        return plan

    def tolls(self) -> tuple[dict[int, int], Cells]:
        """The extra steps that cells count for, and the cells that a thing that moves may make fatal at once."""
        graph, board = self.graph, self.graph.board
        tolls: dict[int, int] = {}
        imminent = 0
        for cell, item in graph.items.items() if self._costs.matter else ():
            look = self._things.look(item.thing)
            if (worth := self._costs.worth.get((look, ENTER), 0)) < 0:
                tolls[cell] = tolls.get(cell, 0) - worth
            if risk := self._costs.risk(look):
                if item.thing in graph.physics.moving:  # It will be elsewhere before the agent gets far.
                    imminent |= board.around(1 << cell) & board.around(1 << graph.pose[0])
                    risk = min(risk, SETTLED)
                for step in board.steps:
                    tolls[cell + step] = tolls.get(cell + step, 0) + risk
        return tolls, imminent

    def free_moves(self) -> dict[Pose, str]:
        """The moves that cost and risk nothing, by where they lead."""
        graph, (tolls, _) = self.graph, self.tolls()
        poses = {graph.after(motion): action for action, motion in self.moves}
        walkable = graph.walkable
        return {
            pose: action
            for pose, action in poses.items()
            if pose[0] == graph.pose[0] or (walkable >> pose[0] & 1 and pose[0] not in tolls)
        }

    def bring_about(
        self, items: Sequence[Item], wanted: Callable[[Event], bool], barred: Barred = frozenset()
    ) -> Plan | None:
        """Make the wanted event happen to one of the items, the likeliest first and then the nearest."""
        groups: dict[tuple[Item | None, str], tuple[Recipe, list[Item]]] = {}
        for item in items:
            if recipe := self.recipes.best(item, wanted, self.least):
                groups.setdefault((recipe.tool, recipe.action), (recipe, []))[1].append(item)
        held = self.graph.held
        for recipe, alike in sorted(groups.values(), key=lambda group: (group[0].tool is not held, -group[0].chance)):
            if plan := self.apply(recipe, cells_of(alike), barred):
                return plan
        return None

    def apply(self, recipe: Recipe, cells: Cells, barred: Barred = frozenset()) -> Plan | None:
        """Follow a recipe on one of these cells. The way is cleared before the tool is fetched: both need the hands."""
        graph, thing = self.graph, recipe.faced
        if graph.physics.headless and thing and not (self._things.walks(thing) or graph.physics.passable(thing)):
            recipe = recipe._replace(action=WALKING)  # Where to stand depends on whether it can be entered.
        goals = graph.facing(cells) if recipe.action == WALKING else graph.handling(cells)
        plan = self.reach(goals, "", barred)
        if plan and plan.action is None:
            if recipe.tool is not self.graph.held:
                plan = self._equip(recipe.tool, goals, barred)
            else:
                end = plan.route.poses[-1]
                near = (graph.board.cell_at(end, *offset) for offset in graph.handled)
                faced = graph.items.get(next((cell for cell in near if cells >> cell & 1), NOWHERE))
                plan = plan._replace(action=self._action(recipe, end, cells), purpose=_purpose(recipe, faced))
                recipe = recipe._replace(faced=thing_of(faced))
        return plan and plan.because(recipe)

    def put_beside(self, items: Sequence[Item], anchors: Sequence[Item]) -> Plan | None:
        graph = self.graph
        if graph.held and graph.held in items:
            items = [graph.held]
        items = [item for item in items if any(anchor is not item for anchor in anchors)]
        items = sorted(items, key=graph.distance)
        for item in items:
            if (recipe := self.recipes.holding(None, item, places, self.least)) is None:
                continue
            others = [anchor for anchor in anchors if anchor is not item and anchor is not graph.held]
            if not others:
                return self.put_down()
            beside = graph.board.around(cells_of(others))
            if plan := self.apply(recipe, beside & graph.walkable & ~graph.occupied):
                return plan
            crowd = [other for cell, other in graph.items.items() if beside >> cell & 1 and other not in others]
            if plan := self.bring_about(crowd, takes):
                return plan
        return None

    def put_down(self, next_goals: Sequence[Cells] = ()) -> Plan | None:
        """Free the hands on the nearest spot that shuts nothing off, or at least not the way to `next_goals`."""
        graph = self.graph
        if (recipe := self.recipes.at_hand(None, places, POSSIBLE)) is None:
            return None
        spots = graph.handling(graph.walkable & ~graph.occupied)
        fallback = None
        for _ in range(MOST_SPOTS):
            if (plan := self.reach(spots, f"put down the {thing_of(graph.held)}", errands=False)) is None:
                break
            if plan.action is not None:
                return fallback or plan
            cell, heading = pose = plan.route.poses[-1]
            plan = plan._replace(action=recipe.action, recipes=(recipe,))
            harmless, passable = self._judge_spot(pose, next_goals)
            if harmless:
                return plan
            if passable and fallback is None:
                fallback = plan
            spots[heading] &= ~(1 << cell)
        return fallback

    def reach(
        self, goals: Poses, purpose: str, barred: Barred = frozenset(), *, errands: bool = True, toll: int = 1
    ) -> Plan | None:
        """Get to one of the poses, or else deal with the first thing in the way. `errands` allows using the hands."""
        graph, recipes = self.graph, self.recipes
        if not any(goals):
            return None
        costly, imminent = self.tolls()
        walkable = graph.walkable & ~imminent
        ways = {item: recipe for item, recipe in recipes.openings().items() if item not in barred}
        tolls = {toll: cells_of(ways)} if ways else {}
        for cell, extra in costly.items():
            tolls[extra] = tolls.get(extra, 0) | (1 << cell) & walkable
        route = find_route(graph.board, graph.pose, goals, self.moves, walkable, tolls)
        if route is None and errands and len(barred) < MOST_ERRANDS:
            obstacles = (item for cell, item in graph.items.items() if item not in barred and graph.closed >> cell & 1)
            harder = {item: recipe for item in obstacles if item not in ways and (recipe := self._way_past(item))}
            if harder:
                ways |= harder
                tolls[toll + DETOUR] = tolls.get(toll + DETOUR, 0) | cells_of(harder)
                route = find_route(graph.board, graph.pose, goals, self.moves, walkable, tolls)
        if route is None:
            return None
        for index, (cell, _) in enumerate(route.poses[1:] if ways else ()):
            if (item := graph.items.get(cell)) in ways and item and cell != graph.pose[0]:
                recipe = ways[item]
                if recipe.tool is graph.held:
                    prefix = Route(route.poses[: index + 1], route.actions[:index], route.cost)
                    return Plan(
                        prefix, self._action(recipe, route.poses[index], 1 << cell), _purpose(recipe, item), (recipe,)
                    )
                if plan := self._equip(recipe.tool, graph.facing(1 << cell), barred | {item}):
                    return plan.because(recipe)
                return self.reach(goals, purpose, barred | {item}, toll=toll)
        return Plan(route, None, purpose)

    def _action(self, recipe: Recipe, pose: Pose, cells: Cells) -> str | None:
        return self._step_into(pose, cells) if recipe.action == WALKING else recipe.action

    def _step_into(self, pose: Pose, cells: Cells) -> str | None:
        cell_at = self.graph.board.cell_at
        return next(
            (action for action, motion in self.moves if motion.way and cells >> cell_at(pose, *motion.way) & 1), None
        )

    def _way_past(self, item: Item) -> Recipe | None:
        recipes = self.recipes
        opening = recipes.changeable(item.thing) and recipes.best(item, recipes.opens(item.thing), self.least)
        return opening or recipes.at_hand(item.thing, takes) or recipes.holding(item.thing, None, takes, self.least)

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


def _purpose(recipe: Recipe, faced: Item | None) -> str:
    tool = f" with the {recipe.tool.thing}" if recipe.tool else ""
    return f'try "{recipe.action}" on the {faced.thing if faced else "floor"}{tool}'

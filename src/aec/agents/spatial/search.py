"""Blind search: learning the controls, looking somewhere new, and trying something untried."""

from collections.abc import Iterator
from itertools import product
from math import inf
from random import Random

from msgspec.structs import replace

from aec.agents.spatial.episode import GridEpisode
from aec.agents.spatial.operators import Operator
from aec.agents.spatial.planner import Plan, cells_of
from aec.agents.spatial.tuning import DETOUR, GIVE_UP, PATIENCE, RANDOM_STEP, SETTLED, SURE
from aec.agents.spatial.vocabulary import NOTHING, REMOVE, REVEAL, WALKING
from aec.language.facts import Thing
from aec.world.grid.frontier import Frontier, doorways
from aec.world.grid.item import Item, thing_of
from aec.world.grid.routes import Route
from aec.world.grid.view import FRONT, SIDES

LOOKING = "look at what has not been seen"


class Search:
    """It serves for one step."""

    def __init__(self, episode: GridEpisode) -> None:
        self._knowledge, self._tracker, self._progress = episode.knowledge, episode.tracker, episode.progress
        self._episode, self._planner, self._graph = episode, episode.planner, episode.graph
        self.controls, self._uses = episode.controls(), episode.knowledge.options.uses

    def is_needed(self, item: Item | None) -> bool:
        """Whether the mission may need this item, so that it must come to no harm."""
        return item is not None and self._uses("caution") and self._progress.is_named(item)

    def test_dynamics(self, action: str) -> Plan | None:
        """If the action might destroy a needed thing under another set of dynamics, a harmless way to find out."""
        belief, graph, held = self._episode.belief, self._graph, thing_of(self._graph.held)
        if not (belief and (faced := graph.faced) and self.is_needed(faced)):
            return None
        if len(belief.forecasts(faced.thing, held, action)) == 1 or belief.is_harmless(faced.thing, held, action):
            return None
        barred = frozenset(filter(self.is_needed, graph.known_items))
        for item, test in product(sorted(graph.items.values(), key=graph.distance), self._episode.percept.actions):
            forecasts = belief.forecasts(item.thing, held, test)
            harmless = not self.is_needed(item) or belief.is_harmless(item.thing, held, test)
            operator = Operator(item.thing, graph.held, test, 0)
            if len(forecasts) > 1 and harmless and (plan := self._planner.apply(operator, 1 << item.cell, barred)):
                return plan
        return self.look_around(subgoals=False)

    def probe(self, rng: Random) -> str | None:
        """An action that helps to settle what the actions do. Only a free cell ahead shows a step for what it is."""
        view, controls, listed = self._tracker.view, self.controls, self._episode.percept.actions
        headless, doubtful = self._graph.physics.headless, controls.unsettled
        bumping, steps = not self._graph.physics.reach.walls, [action for action, by in controls.moves if by.way]
        # What seems to do nothing may have been stopped by the edge, or by a wall that is not reported.
        if len(steps) < (len(SIDES) if headless else bumping):
            votes = self._knowledge.motion_model.motions
            doubtful += tuple(action for action in controls.in_place if votes[action].total() < PATIENCE * GIVE_UP)
        if not (unsettled := [action for action in doubtful if action in listed]):
            return None
        harms = [way for way, thing in view.things.items() if self._knowledge.things.walks(thing)["harms"]]
        moves = [action for action, motion in controls.moves if action in listed and motion.way not in harms]
        # A turn shows only in a thing that is near enough to stay in view.
        far = bumping and all(forward > SETTLED for forward, _ in view.things)
        if far and view.things and steps and steps[0] in moves and rng.random() < SURE:
            return steps[0]
        uninformative = headless or FRONT in view.things or FRONT in view.walls or not (view.things or view.walls)
        return rng.choice(moves if uninformative and moves and rng.random() < RANDOM_STEP else unsettled)

    def untried_here(self) -> str | None:
        """An action never tried on a thing like one at hand, with hands like these. It costs a single step."""
        view, controls, graph = self._tracker.view, self.controls, self._graph
        outcomes, headless = self._knowledge.effects.outcomes, graph.physics.headless
        for action, motion in controls.moves:
            thing = view.things.get(motion.way) if motion.way in graph.handled else None
            if thing and not self._tries_at(thing, view.held, WALKING):
                return action
        near = self._tracker.within_reach(graph.at_hand) if headless else [item.thing for item in graph.at_hand]
        for faced in near or [None] * bool(view.held and self._tracker.faces_floor(view)):
            untried = [action for action in controls.in_place if not outcomes(faced, view.held, action, roughly=True)]
            if untried:
                # What is expected to do something comes last, since it ends the situation.
                eventful = {prediction.action for prediction in self._knowledge.effects.predictions(faced, view.held)}
                return min(untried, key=lambda action: action in eventful)
        return None

    def look_around(self, *, subgoals: bool) -> Plan | None:
        if not self._uses("frontier"):
            return None
        frontier = Frontier(self._graph)
        if move := self._best_single_move(frontier):
            return move
        meanings = (self._knowledge.goals.meaning(task.key) for task in self._progress.tasks)
        # If the mission is itself about opening things, opening the wrong one may count against it.
        wary = self._uses("caution") and any(meaning and meaning.aim.kind == "change" for meaning in meanings)
        viewpoints = frontier.viewpoints()
        viewpoints[self._graph.pose[1]] &= ~(1 << self._graph.pose[0])
        plan = self._planner.reach(viewpoints, LOOKING, subgoals=subgoals, penalty=DETOUR if wary else 1)
        return plan and replace(plan, looking=plan.action is None)

    def look_harder(self) -> Plan | None:
        """Look behind what is still closed, then repeat whatever has ever turned up another thing."""
        graph, planner, failures = self._graph, self._planner, self._tracker.physics.failures
        if plan := planner.reach(doorways(graph), "look behind what is closed"):
            return plan
        for item in graph.known_items:
            for tool, action in product(dict.fromkeys((graph.held, None)), planner.operators.actions):
                held = thing_of(tool)
                reveals = self._knowledge.effects.outcomes(item.thing, held, action)[REVEAL]
                if reveals and failures(item.thing, held, action) < GIVE_UP and not self.is_needed(item):
                    operator = Operator(item.thing, tool, action, 0)
                    if plan := planner.put_down() if item is graph.held else planner.apply(operator, 1 << item.cell):
                        return plan
        return None

    def experiment(self, most_tries: int) -> Plan | None:
        """Go and try something that has been tried no more than `most_tries` times."""
        graph, planner, controls = self._graph, self._planner, self.controls
        for items, tool in self._setups():
            faced, held = items[0].thing if items else None, thing_of(tool)
            cells = cells_of(items) if items else graph.free & ~(1 << graph.pose[0])
            walkable = faced and (tool is graph.held or graph.physics.headless)
            untried = walkable and self._tries_at(faced, held, WALKING) <= most_tries
            if untried and (plan := planner.apply(Operator(faced, tool, WALKING, 0), cells)):
                return plan
            fatal = self._knowledge.costs.fatal_actions()
            tries = {action: self._tries_at(faced, held, action) for action in controls.in_place if action not in fatal}
            if faced and any(map(self.is_needed, items)):
                for prediction in self._knowledge.effects.predictions(faced, held):
                    if prediction.event.broadly == REMOVE and prediction.action in tries:
                        tries[prediction.action] += GIVE_UP
            action = min((one for one in tries if tries[one] <= most_tries), key=tries.__getitem__, default=None)
            if action and (plan := planner.apply(Operator(faced, tool, action, 0), cells)):
                return plan
        return None

    def _best_single_move(self, frontier: Frontier) -> Plan | None:
        """The single move that shows the most, if any shows something new."""
        graph, moves = self._graph, self._planner.free_moves()
        most, pose = max(zip(map(frontier.novelty, moves), moves, strict=True), default=(0, graph.pose))
        return Plan(Route([graph.pose, pose], [moves[pose]], 1), None, LOOKING, looking=True) if most else None

    def _setups(self) -> Iterator[tuple[list[Item], Item | None]]:
        """Things to face, each with something to hold. First comes what is named or cannot be carried off."""
        graph, operators, situation = self._graph, self._planner.operators, self._knowledge.effects.situation
        groups: dict[Thing, list[Item]] = {}
        for item in sorted(graph.items.values(), key=graph.distance):
            groups.setdefault(item.thing, []).append(item)
        portable = [items for items in groups.values() if operators.portable(items[0])]
        vital = [
            items
            for thing, items in groups.items()
            if any(map(self._progress.is_named, items))
            or not (items in portable or (self._knowledge.things.passable(thing) and not graph.physics.headless))
        ]
        yield from ((items, graph.held) for items in vital)
        if graph.held:
            yield [], graph.held
        pairs = [(items, tools[0]) for items in vital for tools in portable if tools is not items]
        yield from (pair for pair in pairs if situation(pair[0][0].thing, pair[1].thing).sharing)
        if graph.held:
            yield from ((items, None) for items in vital)
        yield from ((items, graph.held) for items in portable if items not in vital)
        yield from pairs

    def _tries_at(self, faced: Thing | None, held: Thing | None, action: str) -> float:
        """Tries in memory count only until they are settled, so that a stuck agent comes to question them."""
        headless = self._graph.physics.headless
        now = self._tracker.attempts[faced, held if headless or action != WALKING else None, action]
        if faced and action == WALKING:
            walks = self._knowledge.things.walks(faced)
            if walks["harms"] or walks["ends"]:
                return min(max(walks["harms"] - walks["ends"], 1), PATIENCE - 1) + now
            if not headless:
                return inf if self._knowledge.things.passable(faced) else min(walks.total(), SETTLED) + now
        outcomes = self._knowledge.effects.outcomes(faced, held, action)
        return (min(outcomes.total(), SETTLED) if set(outcomes) <= {NOTHING} else SETTLED) + now

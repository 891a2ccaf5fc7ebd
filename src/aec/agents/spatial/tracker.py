"""Working out what each action did, to keep the map true and to learn from it."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.motion import event_between, infer_motion, infer_movers, score
from aec.agents.spatial.physics import LearnedPhysics
from aec.agents.spatial.tuning import SETTLED
from aec.agents.spatial.vocabulary import ENTER, NOTHING, PLACE, TAKE, WALKING, Event
from aec.core.records import Transition
from aec.language.facts import Thing
from aec.world.grid.board import Pose
from aec.world.grid.graph import WorldGraph
from aec.world.grid.item import Item, thing_of
from aec.world.grid.view import FRONT, HERE, MAX_REACH, MOTIONS, SIDES, STILL, Motion, View, displaced, fit


class StepEffect(Struct, frozen=True):
    """What a step did, and to which item. `acted_on` were at hand for an action that is no move."""

    event: Event = NOTHING
    item: Item | None = None
    acted_on: tuple[Item, ...] = ()


NO_EFFECT = StepEffect()


def is_won(transition: Transition) -> bool:
    """Costs on the way may leave the return below 0, so an ending that pays is as good as a success."""
    return transition.success or (transition.terminated and transition.reward > 0)


class Tracker:
    """Keeps one episode's map. Without working memory, that is the current view alone."""

    def __init__(
        self, knowledge: Knowledge, mission: str, view: View, actions: tuple[str, ...], *, learning: bool
    ) -> None:
        self._knowledge, self._learning = knowledge, learning
        self._first, self._furthest = view, Counter[str]()
        self._steps = self.surprises = 0
        self._ended = self.bumped = self.unexplained = False
        """Whether something that the text does not report has stopped the agent, or has moved it or made it lose."""
        self.attempts: Counter[tuple[Thing | None, Thing | None, str]] = Counter()
        """How often each (faced, held, action) was tried in this episode."""
        self._stops: Counter[tuple[Pose, str]] = Counter()
        """How often each action has left an agent with no heading where it was."""
        self.version = 0
        """Rises whenever the chance of some outcome may have changed."""
        self.physics = LearnedPhysics(knowledge, mission)
        self._measure(view, actions)
        self.graph = WorldGraph(self.physics, view)

    @property
    def predicted_share(self) -> float:
        """The share of this episode's steps that moved the agent as it expected."""
        return 1 - self.surprises / max(self._steps, 1)

    def clear_failures(self) -> None:
        """Give what has failed in this episode another chance."""
        self.physics.clear_failures()
        self.version += 1
        self.graph.version += 1

    def track(self, transition: Transition, after: View, actions: tuple[str, ...]) -> StepEffect:
        """Update the map after an action."""
        before, graph, known, action = self.view, self.graph, self._knowledge, transition.action
        self._steps, self._ended = self._steps + 1, transition.terminated
        self._measure(after, actions)
        expected = known.motion_model.motion(action)
        way = expected and expected.way
        met = graph.at(way) if way and way in before.things else None
        watchful = self._learning and (transition.terminated or known.costs.matter)
        near = self._beside(way) if way and watchful else []
        changed, physics = before.scene != after.scene, self.physics
        watching = changed and before.held == after.held and not transition.done
        if physics.moving:
            graph.lift_moving()
        known_items = len(graph.items)
        if transition.terminated and expected and way and ((met and changed) or not (after.things or after.walls)):
            # The last text often tells only how it ended.
            graph.pose = graph.after(expected)
            effect = StepEffect(ENTER, met) if met else NO_EFFECT
        elif changed and expected and expected != STILL and not physics.headless and graph.confirms(expected, after):
            if watching and len(graph.items) > known_items:
                self._find_movers(before, after, expected)
            effect = self._moved(action, expected, before, sure=True)
        else:
            if watching:
                self._find_movers(before, after, expected)
                graph.lift_moving()
            effect = self._infer(action, before, after)
        if self._learning:
            self._count_costs(transition, effect, way, met, near)
        if not known.options.working_memory:
            graph.restart(after)
        return effect

    def refused(self, action: str) -> bool:
        """An action that is not listed here does nothing here. False if the map cannot account for that."""
        motion, view = self._knowledge.motion_model.motion(action), self.view
        if motion is None or motion.turn or not (motion == STILL or motion.way in view.things or self.physics.headless):
            return False
        self._stayed(action, view, view)
        return True

    def faces_floor(self, view: View) -> bool:
        """Whether an action here, with no thing at hand, is known to be tried on floor and not on a wall."""
        if self.physics.reach.walls:
            return self.physics.headless or FRONT not in view.walls
        return bool(self.graph.free >> self.graph.after(Motion(forward=1))[0] & 1)

    def survey(self) -> None:
        """At the episode's end, note how far the view reached, and which kinds of thing were set in walls."""
        graph, things = self.graph, self._knowledge.things
        for way in ("around", "by steps", "for more") if self.physics.all_round else ("ahead", "aside"):
            self._knowledge.motion_model.surveyed(way, self._furthest[way])
        if not (self.physics.all_round or self.physics.saw_wall):
            self._knowledge.motion_model.surveyed("for walls", 0)
        self.physics.survey()
        items = graph.known_items
        for look, in_wall in dict.fromkeys((things.look(item.thing), graph.placement(item)) for item in items):
            if in_wall is not None:
                things.found(look, in_wall=in_wall)

    def _measure(self, view: View, actions: tuple[str, ...]) -> None:
        self.view = view
        settled = self._steps and self.physics.reach.walls and not (self._learning or self.physics.all_round)
        if not settled or view.behind or view.scene.position:
            self.physics.adapt(view, actions)
        if self._learning:
            sights = {"ahead": view.ahead, "aside": view.aside}
            if self.physics.all_round:
                marks = view.marks((), walls=True)
                steps = min(max((abs(ahead) + abs(aside) for ahead, aside in marks), default=0), MAX_REACH)
                sights = {"around": view.radius, "by steps": steps}
                first = self._first.scene
                self._furthest["for more"] |= len(marks) > len(first.things) + len(first.walls) or any(
                    thing.kind not in {other.kind for other in first.things.values()} for thing in view.things.values()
                )
            for way, cells in sights.items():
                if cells > self._furthest[way]:
                    self._furthest[way] = cells
                    self._knowledge.motion_model.saw(way, cells)
                    self.physics.adapt(view, actions)

    def _beside(self, way: tuple[int, int]) -> list[Item]:
        return [item for forward, right in SIDES if (item := self.graph.at((way[0] + forward, way[1] + right)))]

    def _find_movers(self, before: View, after: View, expected: Motion | None) -> None:
        if not self._knowledge.options.uses("movers") or {*before.things.values()}.isdisjoint(after.things.values()):
            return
        physics, stated = self.physics, _stated_motion(before, after)
        if stated:
            physics.saw_move(displaced(before, after, stated, physics.reach))
        elif displaced(before, after, expected, physics.reach) - physics.moved if expected else self._learning:
            physics.saw_move(infer_movers(before, after, physics.reach, physics.moving))

    def _count_costs(
        self,
        transition: Transition,
        effect: StepEffect,
        way: tuple[int, int] | None,
        met: Item | None,
        near: list[Item],
    ) -> None:
        things, costs = self._knowledge.things, self._knowledge.costs
        lost = transition.terminated and not is_won(transition)
        if not transition.terminated:
            if way:
                costs.paid((things.look(met.thing) if met else None, ENTER), transition.reward)
            elif effect.item:
                costs.paid((things.look(effect.item.thing), Event(effect.event.kind)), transition.reward)
        elif met and (lost or effect.event == ENTER):
            things.walked(met.thing, "harms" if lost else "ends")
        if way and not (met and lost):
            for look in dict.fromkeys(things.look(item.thing) for item in near):
                costs.neared(look, lost=lost)
            self.unexplained |= lost and not near
        elif effect.event == NOTHING and self._knowledge.motion_model.motion(transition.action) == STILL:
            costs.idled(transition.action, lost=lost)

    def _infer(self, action: str, before: View, after: View) -> StepEffect:
        graph, expected = self.graph, self._knowledge.motion_model.motion(action)
        motion, sure = self._motion(expected, before, after)
        self.surprises += motion != expected and not (
            motion == STILL and (self.physics.headless or not self.physics.reach.walls)
        )
        if motion is None:
            if self._learning and (before.things or before.walls) and self.physics.reach.walls:
                self._vote(action, None)
            graph.restart(after)
            return NO_EFFECT
        if motion == STILL:
            effect = self._stayed(action, before, after)
            graph.see(motion, after)
            return effect
        taken = graph.at(motion.way) if motion.way and after.held and after.held != before.held else None
        if taken and motion.way:
            graph.pose = graph.after(motion)
            graph.change(HERE, after, same_item=False)
            graph.see(STILL, after)
            return self._entered(taken, TAKE, before, sure=sure)
        if motion.way and not sure and self._has_jumped(before, after, motion):
            graph.restart(after)
            self.unexplained |= motion.way not in before.things
            if motion.way in before.things:
                self.attempts[before.things[motion.way], before.held, WALKING] += 1
                if self._learning:
                    self._knowledge.things.walked(before.things[motion.way], "harms")
            return NO_EFFECT
        graph.see(motion, after, checked=self.physics.reach.walls or before.scene != after.scene)
        return self._moved(action, motion, before, sure=sure)

    def _has_jumped(self, before: View, after: View, motion: Motion) -> bool:
        """Whether a step has led somewhere else, as when a trap sends the agent back."""
        found = fit(before, after, motion, self.physics.reach, self.physics.moving)
        return self.physics.headless and (
            bool(after.scene.position) or found.doubts + found.clashes > max(found.matches, 1)
        )

    def _moved(self, action: str, motion: Motion, before: View, *, sure: bool) -> StepEffect:
        if self._learning and sure:
            self._vote(action, motion)
        entered = self.graph.at(HERE) if motion.way in before.things else None
        return self._entered(entered, ENTER, before, sure=sure) if entered else NO_EFFECT

    def _entered(self, item: Item, event: Event, before: View, *, sure: bool) -> StepEffect:
        held = before.held if self.physics.headless else None
        self.attempts[item.thing, held, WALKING] += self.physics.headless
        self._count_failure(item.thing, held, WALKING, failed=False)
        if self.physics.headless and not self._knowledge.things.walks(item.thing):
            self.physics.entered.add(item.thing)
            self.graph.version += 1
        if self._learning and sure and not self._ended:
            self._knowledge.things.walked(item.thing, "passes")
            if self.physics.headless:
                self._knowledge.effects.record(item.thing, held, WALKING, event)
            if self.graph.closed >> item.cell & 1:
                self.graph.version += 1
        return StepEffect(event, item)

    def _motion(self, expected: Motion | None, before: View, after: View) -> tuple[Motion | None, bool]:
        """The motion that took place, and whether the views show it or it is only what the action usually does."""
        reach, moving = self.physics.reach, self.physics.moving
        if before.scene.position and after.scene.position:
            stated = _stated_motion(before, after)
            return stated or expected, bool(stated)
        walking = self.physics.headless and expected != STILL
        if (before.held != after.held and not walking) or (expected == STILL and before.scene == after.scene):
            return STILL, True
        if before.scene == after.scene:
            # Where the view would look the same after the usual motion, trust the action.
            landmark = reach.behind and any(len(before.places[thing]) == 1 for thing in before.things.values())
            if expected and expected.way not in before.walls and not landmark:
                usual = fit(before, after, expected, reach, moving)
                if not usual.clashes and not usual.doubts:
                    return expected, False
            return STILL, True
        if expected is None:
            inferred = infer_motion(before, after, reach, moving) if self._learning else None
            return inferred and inferred[0], True
        # Opening or closing something shows or hides what is behind it, so doubts do not count against that.
        handled = expected == STILL and any(before.things.get(at) != after.things.get(at) for at in self.graph.handled)
        if handled and before.walls == after.walls and before.hits == after.hits:
            return STILL, True
        usual = fit(before, after, expected, reach, moving)
        # Where walls go unreported, there is often nothing left to match, and the change itself shows the motion.
        if not usual.clashes and ((handled and not reach.behind) or usual.matches + (not reach.walls) > usual.doubts):
            return expected, True
        inferred = infer_motion(before, after, reach, moving)
        if inferred and (inferred[0] == expected or inferred[1] > score(usual) + 1):
            return inferred[0], True
        return expected, False

    def _stayed(self, action: str, before: View, after: View) -> StepEffect:
        graph, knowledge, headless = self.graph, self._knowledge, self.physics.headless
        expected, at_hand = knowledge.motion_model.motion(action), tuple(graph.at_hand)
        way = expected.way if expected else None if headless else FRONT
        event, item, faced = self._handle(before, after)
        # A step that is blocked says nothing about the action, and neither does a view with nothing in it.
        # A step that is listed only where it applies would not have been listed in front of an obstacle.
        stepping = expected is not None or action not in knowledge.motion_model.intermittent
        blocked = event == NOTHING and stepping and (way in before.things or way in before.walls)
        bumping = headless or not self.physics.reach.walls
        self._stops[graph.pose, action] += bumping
        if way and expected and bumping and not blocked and event == NOTHING:
            if not headless:
                graph.add_wall(graph.towards(way))
            elif self._stops[graph.pose, action] >= SETTLED and knowledge.options.uses("bumps"):  # One may be lost.
                self.bumped |= not graph.bar(way)
        elif way and expected and way in before.things and (blocked or headless):
            self._bump(action, before.things[way], before, event)
        else:
            telling = (headless or before.things or before.walls) and self._stops[graph.pose, action] <= 1
            telling = telling and (self.physics.reach.walls or before.scene == after.scene)
            if self._learning and not blocked and (telling or event != NOTHING):
                self._vote(action, STILL)
            tried_on = self.within_reach(at_hand) if headless and event == NOTHING else [faced]
            for thing in tried_on or [None]:
                if expected == STILL:
                    self.attempts[thing, before.held, action] += 1
                    self._count_failure(thing, before.held, action, failed=event == NOTHING)
                if self._learning and (event != NOTHING or (expected == STILL and (thing or self.faces_floor(before)))):
                    self.version += 1
                    knowledge.effects.record(thing, before.held, action, event)
        return StepEffect(event, item, at_hand if expected == STILL else ())

    def _handle(self, before: View, after: View) -> tuple[Event, Item | None, Thing | None]:
        """Find what an action in place has changed, and change the map. Returns the thing as it was, too."""
        graph = self.graph
        for offset in graph.handled if before.scene != after.scene else ():
            item, thing = graph.at(offset), before.scene.things.get(offset)
            event = event_between(before, after, offset, thing_of(item) if offset == HERE else None)
            if event.kind in ("take", "change") or (event != NOTHING and thing not in self.physics.moving):
                thing = thing or (thing_of(item) if event == TAKE else None)
                item = graph.held if event == PLACE else item
                graph.change(offset, after, same_item=event.kind == "change")
                return event, item, thing
        if graph.physics.headless and graph.held and not after.held:  # It was put down where the text does not say.
            return PLACE, graph.held, None
        return NOTHING, None, before.things.get(FRONT)

    def within_reach(self, at_hand: Sequence[Item]) -> Sequence[Thing | None]:
        """With no heading, an action is tried on what is underfoot, and on what is near and cannot be entered."""
        is_obstacle, here = self._knowledge.things.is_obstacle, self.graph.pose[0]
        return [*dict.fromkeys(item.thing for item in at_hand if item.cell == here or is_obstacle(item.thing))]

    def _bump(self, action: str, thing: Thing, before: View, event: Event) -> None:
        knowledge, held = self._knowledge, before.held if self.physics.headless else None
        self.attempts[thing, held, WALKING] += 1
        self._count_failure(thing, held, WALKING, failed=event == NOTHING)
        if self._learning:
            if self.physics.headless:
                knowledge.effects.record(thing, held, WALKING, event)
            elif knowledge.things.passable(thing):
                self._vote(action, STILL)
            knowledge.things.walked(thing, "blocks")

    def _count_failure(self, faced: Thing | None, held: Thing | None, action: str, *, failed: bool) -> None:
        if self.physics.note(faced, held, action, failed=failed) or self._learning:
            self.version += 1
        if failed:
            self.graph.version += 1

    def _vote(self, action: str, motion: Motion | None) -> None:
        if self._knowledge.motion_model.vote(
            action, motion, unseen_edges=self.physics.headless or not self.physics.reach.walls
        ):
            self.clear_failures()


def _stated_motion(before: View, after: View) -> Motion | None:
    """The step between two positions that the text gives."""
    old, new = before.scene.position, after.scene.position
    motion = Motion(new[0] - old[0], new[1] - old[1]) if old and new else None
    return motion if motion == STILL or motion in MOTIONS else None

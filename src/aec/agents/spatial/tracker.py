"""Working out what each action did, to keep the map true and to learn from it."""

from collections import Counter
from typing import NamedTuple

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.motion import event_between, infer_motion, score
from aec.agents.spatial.physics import WALKING, LearnedPhysics
from aec.agents.spatial.vocabulary import ENTER, NOTHING, PLACE, Event
from aec.language.facts import Thing
from aec.world.grid.graph import WorldGraph
from aec.world.grid.item import Item
from aec.world.grid.view import FRONT, STILL, Motion, Reach, View, fit


class Happening(NamedTuple):
    """What a step did, and to which item."""

    event: Event = NOTHING
    item: Item | None = None


UNEVENTFUL = Happening()


class Tracker:
    """Keeps one episode's map. Without working memory, that is the current view alone."""

    def __init__(self, knowledge: Knowledge, view: View, *, learning: bool) -> None:
        self._knowledge, self._learning = knowledge, learning
        self._furthest = Reach(0, 0)
        self._steps = self._surprises = 0
        self.view = self._measured(view)
        self.attempts: Counter[tuple[Thing | None, Thing | None, str]] = Counter()
        """How often each (faced, held, action) was tried in this episode."""
        self.version = 0
        """Rises whenever the chance of some outcome may have changed."""
        self.physics = LearnedPhysics(knowledge)
        self.graph = WorldGraph(self.physics, self.view)

    @property
    def foreseen(self) -> float:
        """The share of this episode's steps that moved the agent as it expected."""
        return 1 - self._surprises / max(self._steps, 1)

    def forgive(self) -> None:
        """Give what has failed in this episode another chance."""
        self.physics.forgive()
        self.version += 1
        self.graph.version += 1

    def track(self, action: str, view: View, *, lost: bool = False) -> Happening:
        """Update the map after an action. `lost` says that the step ended the episode in failure."""
        before, after, graph = self.view, self._measured(view), self.graph
        self.view, self._steps = after, self._steps + 1
        expected = self._knowledge.body.motion(action)
        if expected and expected != STILL and before.scene != after.scene and graph.confirms(expected, after):
            happening = self._moved(action, expected, sure=True, lost=lost)
        else:
            happening = self._infer(action, before, after, lost=lost)
        if not self._knowledge.options.working_memory:
            graph.restart(after)
        return happening

    def refused(self, action: str) -> bool:
        """An action that is not listed here does nothing here. False if the map cannot account for that."""
        motion, view = self._knowledge.body.motion(action), self.view
        if motion is None or motion.turn or not (motion == STILL or (motion.forward, motion.right) in view.things):
            return False
        self._stayed(action, view, view)
        return True

    def survey(self) -> None:
        """At the episode's end, note how far the view reached, and which kinds of thing were set in walls."""
        self._knowledge.body.surveyed(self._furthest)
        graph, things = self.graph, self._knowledge.things
        items = graph.known_items
        for look, in_wall in dict.fromkeys((things.look(item.thing), graph.placement(item)) for item in items):
            if in_wall is not None:
                things.found(look, in_wall=in_wall)

    def _measured(self, view: View) -> View:
        if self._learning and (view.ahead > self._furthest.ahead or view.aside > self._furthest.aside):
            reach = Reach(view.ahead, view.aside)
            self._furthest = Reach(*map(max, reach, self._furthest))
            self._knowledge.body.saw(reach)
        return view

    def _infer(self, action: str, before: View, after: View, *, lost: bool) -> Happening:
        motion, sure = self._motion(action, before, after)
        self._surprises += motion != self._knowledge.body.motion(action)
        if motion is None:
            if self._learning and (before.things or before.walls):
                self._vote(action, None)
            self.graph.restart(after)
            return UNEVENTFUL
        happening = self._stayed(action, before, after) if motion == STILL else None
        self.graph.see(motion, after)
        return happening or self._moved(action, motion, sure=sure, lost=lost)

    def _moved(self, action: str, motion: Motion, *, sure: bool, lost: bool) -> Happening:
        entered = None if motion.turn else self.graph.items.get(self.graph.pose[0])
        if self._learning and sure:
            self._vote(action, motion)
        if entered is None:
            return UNEVENTFUL
        self._count_failure(entered.thing, None, WALKING, failed=False)
        if self._learning and sure:
            self._knowledge.things.walked(entered.thing, "harms" if lost else "passes")
            if self.graph.closed >> entered.cell & 1:
                self.graph.version += 1
        return Happening(ENTER, entered)

    def _motion(self, action: str, before: View, after: View) -> tuple[Motion | None, bool]:
        """The motion that took place, and whether the views show it or it is only what the action usually does."""
        expected, reach = self._knowledge.body.motion(action), self.physics.reach
        if before.held != after.held or (expected == STILL and before.scene == after.scene):
            return STILL, True
        if before.scene == after.scene:
            # Where the view would look the same after the usual motion, trust the action.
            if expected:
                usual = fit(before, after, expected, reach)
                if not usual.clashes and not usual.doubts:
                    return expected, False
            return STILL, True
        if expected is None:
            inferred = infer_motion(before, after, reach)
            return inferred and inferred[0], True
        # Opening or closing something shows or hides what is behind it, so doubts do not count against that.
        handled = expected == STILL and before.things.get(FRONT) != after.things.get(FRONT)
        if handled and before.walls == after.walls and before.hits == after.hits:
            return STILL, True
        usual = fit(before, after, expected, reach)
        if not usual.clashes and (handled or usual.matches > usual.doubts):
            return expected, True
        inferred = infer_motion(before, after, reach)
        if inferred and (inferred[0] == expected or inferred[1] > score(usual) + 1):
            return inferred[0], True
        return expected, False

    def _stayed(self, action: str, before: View, after: View) -> Happening:
        graph, knowledge = self.graph, self._knowledge
        expected, faced = knowledge.body.motion(action), before.things.get(FRONT)
        event, item = event_between(before, after), graph.faced
        if event != NOTHING:
            item = graph.held if event == PLACE else item
            graph.change_front(after, same_item=event.kind == "change")
        # A step that is blocked says nothing about the action, and neither does a view with nothing in it.
        way = (expected.forward, expected.right) if expected else FRONT
        # A step that is listed only where it applies would not have been listed in front of an obstacle.
        stepping = expected is not None or action not in knowledge.body.intermittent
        blocked = event == NOTHING and stepping and (way in before.things or way in before.walls)
        walked = blocked and expected is not None and way in before.things
        attempt = (before.things[way], None, WALKING) if walked else (faced, before.held, action)
        if walked or expected == STILL:
            self.attempts[attempt] += 1
            self._count_failure(*attempt, failed=event == NOTHING)
        if self._learning:
            if walked:
                if knowledge.things.passable(before.things[way]):
                    self._vote(action, STILL)
                knowledge.things.walked(before.things[way], "blocks")
            elif not blocked and (before.things or before.walls or event != NOTHING):
                self._vote(action, STILL)
            handled = event != NOTHING or (expected == STILL and FRONT not in before.walls)
            if handled:
                self.version += 1
                knowledge.effects.record(faced, before.held, action, event)
        return Happening(event, item)

    def _count_failure(self, faced: Thing | None, held: Thing | None, action: str, *, failed: bool) -> None:
        if self.physics.note(faced, held, action, failed=failed) or self._learning:
            self.version += 1
        if failed:
            self.graph.version += 1

    def _vote(self, action: str, motion: Motion | None) -> None:
        if self._knowledge.body.vote(action, motion):
            self.forgive()

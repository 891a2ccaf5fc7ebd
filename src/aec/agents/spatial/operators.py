"""Recalling how to bring something about: with which action, and with what in hand."""

from collections.abc import Callable, Hashable

from msgspec import Struct

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.tracker import Tracker
from aec.agents.spatial.tuning import AFTER_FAILURE, LIKELY, POSSIBLE
from aec.agents.spatial.vocabulary import ENTER, WALKING, Event, takes
from aec.language.facts import Thing
from aec.world.grid.item import Item, thing_of


class Operator(Struct, frozen=True):
    """Face `faced` while holding `tool`, or nothing, and take `action`."""

    faced: Thing | None
    tool: Item | None
    action: str
    chance: float


class Operators:
    def __init__(self, knowledge: Knowledge, tracker: Tracker) -> None:
        self._knowledge, self._tracker, self._graph = knowledge, tracker, tracker.graph
        self.actions: tuple[str, ...] = ()
        """The actions allowed now that leave the agent in place."""
        self._openings: dict[Item, Operator] = {}
        self._openings_version = -1
        self._known_openings: dict[Hashable, Operator | None] = {}

    def at_hand(self, faced: Thing | None, wanted: Callable[[Event], bool], least: float = LIKELY) -> Operator | None:
        """An operator that needs only what is held now."""
        return self.holding(faced, self._graph.held, wanted, least)

    def holding(
        self, faced: Thing | None, tool: Item | None, wanted: Callable[[Event], bool], least: float
    ) -> Operator | None:
        held, failures, best = thing_of(tool), self._tracker.physics.failures, None
        for chance, action, event in self._knowledge.effects.predictions(faced, held):
            if (
                chance >= least
                and wanted(event)
                and (action in self.actions or self._has_walked(faced, held, action, event))
            ):
                chance *= AFTER_FAILURE ** failures(faced, held, action)
                if chance >= least:
                    best, least = Operator(faced, tool, action, chance), chance
        return best

    def best(self, item: Item, wanted: Callable[[Event], bool], least: float) -> Operator | None:
        """The one at hand if it is likely, else the likeliest with empty hands or with any known thing as a tool."""
        if operator := self.at_hand(item.thing, wanted) or self.holding(item.thing, None, wanted, LIKELY):
            return operator
        graph = self._graph
        tools = [None, graph.held, *(other for other in graph.items.values() if other is not item)]
        operators = (operator for tool in tools if (operator := self.holding(item.thing, tool, wanted, least)))
        usable = (
            operator for operator in operators if operator.tool in (None, graph.held) or self.portable(operator.tool)
        )
        return max(usable, key=lambda operator: operator.chance, default=None)

    def openings(self) -> dict[Item, Operator]:
        """The things in the way that can be made passable with the hands as they are."""
        graph = self._graph
        if self._openings_version != graph.version:
            closed = graph.closed
            self._openings, self._openings_version = {}, graph.version
            for cell, item in graph.items.items():
                if closed >> cell & 1 and (way := self._opening(item.thing)):
                    self._openings[item] = way
        return self._openings

    def portable(self, item: Item | None) -> bool:
        return item is not None and self.holding(item.thing, None, takes, POSSIBLE) is not None

    def opens(self, thing: Thing) -> Callable[[Event], bool]:
        """The test for getting through this thing, or for a change after which one can."""
        passable = self._knowledge.things.passable
        return lambda event: event == ENTER or (event.kind == "change" and passable(event.applied_to(thing)))

    def changeable(self, thing: Thing) -> bool:
        things = self._knowledge.things
        known = things.nearest_known(thing)[0].traits or (
            self._tracker.physics.headless and things.walks(thing)["blocks"]
        )
        return bool(known) or thing.kind in self._knowledge.effects.changing

    def blocked_by(self, thing: Thing) -> bool:
        """Whether walking into such a thing has failed, in this episode or as a rule."""
        physics, walks = self._tracker.physics, self._knowledge.things.walks(thing)
        failed = 2 * walks["blocks"] > walks.total() or physics.failures(thing, physics.carried, WALKING) > 0
        return failed and not physics.passable(thing)

    def _has_walked(self, faced: Thing | None, held: Thing | None, action: str, event: Event) -> bool:
        """Walking into a thing may be fatal, so it is never planned on the evidence of other kinds."""
        return action == WALKING and event in self._knowledge.effects.outcomes(faced, held, WALKING)

    def _opening(self, thing: Thing) -> Operator | None:
        key = (thing, self._graph.held, self._tracker.version, self.actions)
        if key not in self._known_openings:
            self._known_openings[key] = self.at_hand(thing, self.opens(thing)) if self.changeable(thing) else None
        return self._known_openings[key]

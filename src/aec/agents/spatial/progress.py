"""How far a mission has got. The reward comes only at its end, so the agent keeps count by what it has learned."""

from collections import Counter

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.roles import WinningRoles
from aec.agents.spatial.tracker import NO_EFFECT, StepEffect, is_won
from aec.agents.spatial.tuning import PATIENCE
from aec.agents.spatial.vocabulary import ENTER, FACE, NOTHING, PLACE, Event, lacking
from aec.core.records import Transition
from aec.language.facts import WAYS, Clause, Mission, Wanted
from aec.world.grid.graph import WorldGraph
from aec.world.grid.item import NOWHERE, Item

Events = list[tuple[Event, Item]]
"""What one step did, and to which items."""

WINNER = Wanted(frozenset({""}))
"""Stands for whichever thing has the roles that have won the mission before."""


class Task:
    """A clause, in one episode. `aim` is the event that the agent is trying for it."""

    def __init__(self, clause: Clause, key: str, *, last: bool = True) -> None:
        self.clause, self.key, self.last = clause, key, last
        self.done = False
        self.aim: Event | None = None
        self.tried: Counter[tuple[Event, Item]] = Counter()
        self.reported: set[Event] = set()


class Progress:
    """Where the mission's reading has not explained a win, the `shortcut` is to repeat what won."""

    def __init__(self, text: str, mission: Mission, graph: WorldGraph, knowledge: Knowledge, *, learning: bool) -> None:
        self._text, self._graph, self._goals, self._learning = text, graph, knowledge.goals, learning
        options = knowledge.options
        self._stages: list[list[Task]] = []
        for stage in filter(None, mission):
            last = stage is mission[-1]
            self._stages.append([Task(one, one.verb if options.augment else text, last=last) for one in stage])
        self.tasks = [task for stage in self._stages for task in stage]
        self._handled: Events = []
        self._matching: dict[Wanted, tuple[int, list[Item]]] = {}
        self._rereading = options.uses("rereading")
        # Doing only the last of several things must nearly always have been enough.
        self.roles = WinningRoles(text, graph, knowledge, PATIENCE if len(self.tasks) > 1 else 1)
        self.shortcut = Task(Clause(text, WINNER), text) if self.roles.trusted and self._rereading else None
        self.pending = self._first_open_stage()

    def fits(self, wanted: Wanted, item: Item) -> bool:
        if wanted is WINNER:
            return self.roles.support(item) > 0
        lacked = lacking(wanted.words, item.thing)
        return lacked <= self._goals.ignorable and (wanted.side is None or self._lay_towards(wanted.side, item))

    def matching(self, wanted: Wanted, *, loosely: bool = False) -> list[Item]:
        """The known items that fit. `loosely`, and if none does, those that come nearest."""
        if not loosely and wanted is not WINNER:
            version, items = self._matching.get(wanted, (-1, []))
            if version != self._graph.version:
                items = [item for item in self._graph.known_items if self.fits(wanted, item)]
                self._matching[wanted] = self._graph.version, items
            return items
        items = self._graph.known_items
        if wanted is WINNER:
            tried = {item for aim, item in self.shortcut.tried if aim == self.shortcut.aim} if self.shortcut else ()
            support = {item: self.roles.support(item) for item in items if item not in tried}
            return [item for item, wins in support.items() if 0 < wins == max(support.values())]
        fewest = min((len(lacking(wanted.words, item.thing)) for item in items), default=0)
        return [item for item in items if len(lacking(wanted.words, item.thing)) == fewest]

    def has_target(self) -> bool:
        """Whether what is due is known to be there: it is on the map, or has won before."""
        return any(task is self.shortcut or self.matching(task.clause.target) for task in self.pending)

    def give_up(self) -> bool:
        """Leave what is due for what comes next. False if nothing does."""
        if not self._rereading or not (self.shortcut or any(task not in self.pending for task in self.tasks)):
            return False
        for task in self.pending:
            task.done = True
        if all(task.done for task in self.tasks):
            for task in self.tasks:
                task.done = False
        self.pending = self._first_open_stage()
        return True

    def is_named(self, item: Item) -> bool:
        """Whether the mission may need this item."""
        clauses = [task.clause for task in (*self.tasks, self.shortcut) if task]
        return any(self.fits(wanted, item) for clause in clauses for wanted in (clause.target, clause.anchor) if wanted)

    def update(self, effect: StepEffect, transition: Transition) -> bool:
        """Take in a step. True if it bore on the mission."""
        if effect is NO_EFFECT and not (self._graph.physics.headless or self._graph.faced):
            return False
        events: Events = [(effect.event, effect.item)] if effect.item and effect.event != NOTHING else []
        if effect.acted_on and (
            transition.terminated or any(task.aim and task.aim.kind == "act" for task in self.pending)
        ):
            act = Event("act", (transition.action,))
            events += [(act, item) for item in effect.acted_on if item is not effect.item]
        self._handled += events
        events += [(FACE, item) for item in self._graph.at_hand]
        if not events:
            return False
        if is_won(transition):
            if self._learning and not self._credit(events) and self._rereading:
                self._credit_shortcut(events)
            return False
        lost = transition.terminated and self._learning
        if lost and self.roles.known and (meaning := self._goals.meaning(self._text)):
            self.roles.failed(item for event, item in events if event.counts_as(meaning.aim))
        return self._may_concern(events) and self._advance(events)

    def _may_concern(self, events: Events) -> bool:
        return any(task.aim or self.fits(task.clause.target, item) for task in self.pending for _, item in events)

    def _advance(self, events: Events) -> bool:
        relevant, stage = False, None
        # What ends one stage may end the next one too.
        while stage != self.pending and (stage := self.pending):
            for task in stage:
                for event, item in events:
                    if event != PLACE or self._beside_anchor(task, item):
                        relevant |= self._count(task, event, item)
            self.pending = self._first_open_stage()
        if self.tasks and not self.pending:
            # All seemed done, yet the episode goes on. If the last aim was a guess, guess again, or else start over.
            guessed = [task for task in self._stages[-1] if not self._goals.own_meaning(task.key)]
            for task in guessed if guessed and self._rereading else self.tasks:
                task.done = False
            self.pending = self._first_open_stage()
        return relevant

    def _count(self, task: Task, event: Event, item: Item) -> bool:
        fits = self.fits(task.clause.target, item)
        aimed = task.aim is not None and event.counts_as(task.aim)
        if not (fits or aimed):
            return False
        meaning = self._goals.meaning(task.key)
        aim = Event(event.kind, event.gained)
        task.tried.update({(aim, item), (Event(event.kind), item)})
        if task is self.shortcut:
            task.done = fits and aimed and not self.matching(WINNER)
            return True
        if fits:
            if aimed or (meaning is not None and meaning.is_own and event.counts_as(meaning.aim)):
                task.done = not task.clause.target.every
        else:
            task.done |= not self.matching(task.clause.target) and item in self.matching(
                task.clause.target, loosely=True
            )
        # Only a mission of one clause shows that an event was not enough, and each episode shows it once.
        sure = fits and len(self.tasks) == 1 and (self._graph.anchored or not task.clause.target.side)
        if self._learning and sure and aim not in task.reported:
            task.reported.add(aim)
            self._goals.record(task.key, aim, completed=False)
        return True

    def _credit(self, events: Events) -> bool:
        """Give a success to the clause and the event that it most plainly belongs to. True if they explain it."""

        def implausibility(task: Task, event: Event, item: Item) -> tuple[int, bool, bool, bool]:
            meaning = self._goals.meaning(task.key)
            unexpected = meaning is not None and not event.counts_as(meaning.aim)
            lacked = lacking(task.clause.target.words, item.thing) - self._goals.ignorable - set(event.lost)
            return len(lacked), task.done, event == FACE, unexpected

        pairs = [(task, event, item) for stage in self._stages[-1:] for task in stage for event, item in events]
        if not pairs:
            return False
        task, event, item = min(pairs, key=lambda pair: implausibility(*pair))
        words = task.clause.target.words
        lacked = lacking(words, item.thing) - set(event.lost)
        # Putting a thing down also leaves the agent facing it.
        event = FACE if event == PLACE and not task.clause.anchor else event
        known, unnamed = self._goals.own_meaning(task.key), lacked - self._goals.ignorable
        if unnamed and self.matching(task.clause.target):
            return events[0][0] == FACE and not self.roles.known
        if task.clause.anchor and (event != PLACE or self._graph.physics.headless) and self._rereading:
            return False
        if len(self.tasks) == 1:
            self._goals.record_words(words, lacked)
        elif unnamed or (known and not event.counts_as(known.aim)):
            # The step may have ended an earlier clause, and this one along with it.
            return not unnamed and not self.roles.known
        self._goals.record(task.key, event._replace(lost=()), completed=True)
        guessed = [other for other in self.tasks if not self._goals.own_meaning(other.key)]
        for other in guessed if self._rereading else ():
            if aim := self._last_event(other):
                self._goals.record(other.key, aim, completed=True)
        return not (unnamed or guessed or self.roles.known)

    def _last_event(self, task: Task) -> Event | None:
        """What was last done to a thing that fits, short of stepping on it or putting it down if more was done."""
        events = [event for event, item in self._handled if event.kind != "act" and self.fits(task.clause.target, item)]
        ranked = sorted(events, key=lambda event: event == PLACE if task.clause.anchor else event not in (PLACE, ENTER))
        return ranked[-1]._replace(lost=()) if ranked else FACE if task.tried else None

    def _credit_shortcut(self, events: Events) -> None:
        event, item = next((one for one in events if one[0] != PLACE), (FACE, events[0][1]))
        prepared = len(self.tasks) > 1 and any(other is not item for task in self.tasks for _, other in task.tried)
        if not prepared or not self.roles.known or (self.shortcut and not self.shortcut.done):
            self.roles.won(item, self._graph.held or next((put for done, put in events if done == PLACE), None))
            self._goals.record(self._text, event._replace(lost=()), completed=True)
        elif self.shortcut:
            self.roles.failed(tried for aim, tried in self.shortcut.tried if aim == self.shortcut.aim)

    def _beside_anchor(self, task: Task, item: Item) -> bool:
        anchor, graph = task.clause.anchor, self._graph
        neighbours = (graph.items.get(item.cell + step) for step in graph.board.steps)
        return anchor is None or any(other and self.fits(anchor, other) for other in neighbours)

    def _lay_towards(self, side: str, item: Item) -> bool:
        """A side is a half of the first room, as the agent stood when the episode began."""
        graph = self._graph
        if not graph.anchored or item.origin == NOWHERE:
            return True
        (forward, right), (along, across) = graph.board.offset(graph.start, item.origin), WAYS[side]
        return forward * along + right * across > 0 and not graph.lines.separate(graph.start[0], item.origin)

    def _first_open_stage(self) -> list[Task]:
        if self.shortcut and not self.shortcut.done:
            return [self.shortcut]
        return next((tasks for stage in self._stages if (tasks := [task for task in stage if not task.done])), [])

"""How far a mission has got. The reward comes only at its end, so the agent keeps count by what it has learned."""

from collections import Counter

from aec.agents.spatial.goals import Goals
from aec.agents.spatial.tracker import Happening
from aec.agents.spatial.vocabulary import FACE, NOTHING, PLACE, Event, lacking
from aec.language.facts import WAYS, Clause, Mission, Wanted
from aec.world.grid.graph import WorldGraph
from aec.world.grid.item import NOWHERE, Item

Deeds = list[tuple[Event, Item]]
"""What one step did, and to which items."""


class Task:
    """A clause, in one episode. `aim` is the deed that the agent is trying for it."""

    def __init__(self, clause: Clause, key: str) -> None:
        self.clause, self.key = clause, key
        self.done = False
        self.aim: Event | None = None
        self.tried: Counter[tuple[Event, Item]] = Counter()
        self.reported: set[Event] = set()


class Progress:
    """`key`, if given, replaces every verb as what is remembered: the ablation without the augmenter."""

    def __init__(self, mission: Mission, graph: WorldGraph, goals: Goals, *, learning: bool, key: str = "") -> None:
        self._stages = [[Task(clause, key or clause.verb) for clause in stage] for stage in mission if stage]
        self.tasks = [task for stage in self._stages for task in stage]
        self._graph, self._goals, self._learning = graph, goals, learning
        self.pending = self._first_open_stage()

    def fits(self, wanted: Wanted, item: Item) -> bool:
        lacked = lacking(wanted.words, item.thing)
        return lacked <= self._goals.needless and (wanted.side is None or self._lay_towards(wanted.side, item))

    def matching(self, wanted: Wanted, *, loosely: bool = False) -> list[Item]:
        """The known items that fit. `loosely`, and if none does, those that come nearest."""
        items = self._graph.known_items
        if not loosely:
            return [item for item in items if self.fits(wanted, item)]
        fewest = min((len(lacking(wanted.words, item.thing)) for item in items), default=0)
        return [item for item in items if len(lacking(wanted.words, item.thing)) == fewest]

    def is_named(self, item: Item) -> bool:
        """Whether the mission may need this item."""
        clauses = [task.clause for task in self.tasks]
        return any(self.fits(wanted, item) for clause in clauses for wanted in (clause.target, clause.anchor) if wanted)

    def update(self, happening: Happening, *, success: bool) -> bool:
        """Take in a step. True if it bore on the mission."""
        deeds: Deeds = []
        if happening.item and happening.event != NOTHING:
            deeds.append((happening.event, happening.item))
        if faced := self._graph.faced:
            deeds.append((FACE, faced))
        if not deeds:
            return False
        if success:
            if self._learning:
                self._credit(deeds)
            return False
        return self._may_concern(deeds) and self._advance(deeds)

    def _may_concern(self, deeds: Deeds) -> bool:
        return any(task.aim or self.fits(task.clause.target, item) for task in self.pending for _, item in deeds)

    def _advance(self, deeds: Deeds) -> bool:
        relevant, stage = False, None
        # What ends one stage may end the next one too.
        while stage != self.pending and (stage := self.pending):
            for task in stage:
                for event, item in deeds:
                    if event != PLACE or self._beside_anchor(task, item):
                        relevant |= self._count(task, event, item)
            self.pending = self._first_open_stage()
        if self.tasks and not self.pending:
            # All seemed done, yet the episode goes on. Something was wrong, so go through it again another way.
            for task in self.tasks:
                task.done = False
            self.pending = self._first_open_stage()
        return relevant

    def _count(self, task: Task, event: Event, item: Item) -> bool:
        fits = self.fits(task.clause.target, item)
        aimed = task.aim is not None and event.counts_as(task.aim)
        if not (fits or aimed):
            return False
        meaning = self._goals.meaning(task.key)
        deed = Event(event.kind, event.gained)
        task.tried.update({(deed, item), (Event(event.kind), item)})
        if fits:
            task.done |= aimed or (meaning is not None and meaning.is_own and event.counts_as(meaning.deed))
        else:
            task.done |= not self.matching(task.clause.target) and item in self.matching(
                task.clause.target, loosely=True
            )
        # Only a mission of one clause shows that a deed was not enough, and each episode shows it once.
        sure = fits and len(self.tasks) == 1 and (self._graph.anchored or not task.clause.target.side)
        if self._learning and sure and deed not in task.reported:
            task.reported.add(deed)
            self._goals.record(task.key, deed, completed=False)
        return True

    def _credit(self, deeds: Deeds) -> None:
        """Give a success to the clause and the deed that it most plainly belongs to."""

        def implausibility(task: Task, event: Event, item: Item) -> tuple[int, bool, bool, bool]:
            meaning = self._goals.meaning(task.key)
            unexpected = meaning is not None and not event.counts_as(meaning.deed)
            lacked = lacking(task.clause.target.words, item.thing) - self._goals.needless - set(event.lost)
            return len(lacked), task.done, event == FACE, unexpected

        pairs = [(task, event, item) for stage in self._stages[-1:] for task in stage for event, item in deeds]
        if not pairs:
            return
        task, event, item = min(pairs, key=lambda pair: implausibility(*pair))
        words = task.clause.target.words
        lacked = lacking(words, item.thing) - set(event.lost)
        # Putting a thing down also leaves the agent facing it.
        event = FACE if event == PLACE and not task.clause.anchor else event
        known = self._goals.meaning(task.key)
        if lacked - self._goals.needless and self.matching(task.clause.target):
            return
        if len(self.tasks) == 1:
            self._goals.record_words(words, lacked)
        elif lacked - self._goals.needless or (known and known.is_own and not event.counts_as(known.deed)):
            # The step may have ended an earlier clause, and this one along with it.
            return
        self._goals.record(task.key, event._replace(lost=()), completed=True)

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
        return next((tasks for stage in self._stages if (tasks := [task for task in stage if not task.done])), [])

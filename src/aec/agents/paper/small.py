"""`aec-small`: the paper's key and memory rule, with the four roles computed from a small model's readings."""

from collections.abc import Hashable, Sequence
from functools import cache, partial

from aec.agents.paper.abstraction import Abstraction, Direction
from aec.agents.paper.control import PaperPolicy
from aec.agents.paper.options import PaperOptions as Options
from aec.agents.paper.table import EpisodicTable
from aec.agents.paper.targets import learned_aim, role_of, win
from aec.agents.paper.wanderer import Wanderer
from aec.agents.parts import Parts
from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.progress import Progress
from aec.agents.spatial.tracker import Tracker
from aec.core.errors import InputError
from aec.core.protocols import Start
from aec.core.records import GraphView, Transition
from aec.core.settings import DEFAULT_MODEL
from aec.language.facts import Reader, Scene
from aec.memory import Evidence, Step
from aec.world.grid.item import Item
from aec.world.grid.rooms import describe
from aec.world.grid.view import FRONT

__all__ = ["DEFAULT_MODEL", "Options", "build"]

MOST_DOUBTS = 4

_LEFT, _RIGHT = (0, -1), (0, 1)
_DIRECTIONS: dict[tuple[int, int], Direction] = {
    (1, -1): "left and forward",
    (1, 0): "forward",
    (1, 1): "right and forward",
    (0, -1): "left",
    (0, 0): "here",
    (0, 1): "right",
    (-1, -1): "left and back",
    (-1, 0): "back",
    (-1, 1): "right and back",
}


class GridReader:
    """Reads scenes, and refuses a world whose first few texts give no offsets, where the agent could only guess."""

    def __init__(self, reader: Reader) -> None:
        self.mission, self._reader = reader.mission, reader
        self._doubts: int | None = 0

    def scene(self, text: str) -> Scene:
        if self._doubts is not None and text.strip():
            self._doubts = None if self._reader.is_spatial(text) else self._doubts + 1
            if self._doubts and self._doubts > MOST_DOUBTS:
                raise InputError(
                    'aec-small needs text that places things by offsets, such as "2 steps to the left", '
                    "and this environment's does not. Use aec-plus, or aec with a server."
                )
        return Scene() if self._doubts else self._reader.scene(text)


class ComputedRoles:
    def __init__(self, knowledge: Knowledge, reader: GridReader, options: Options, start: Start) -> None:
        self._knowledge, self._reader, self._table = knowledge, reader, EpisodicTable(knowledge.ledger.memory, options)
        self._percept, self._learning, self._mapping = start.percept, start.learning, options.working_memory
        scene = reader.scene(start.percept.text)
        self._tracker = Tracker(knowledge, scene, learning=self._learning, remembering=self._mapping)
        self._graph = self._tracker.graph
        self._wanderer = Wanderer(knowledge, self._tracker, start.rng, curious=self._learning, mapping=self._mapping)
        self._recalled_in: set[Hashable] = set()
        self._lessons: list[Evidence] = []
        self._read_mission()
        self._locate()

    def augment(self) -> str:
        view = self._tracker.view
        directions = tuple(_DIRECTIONS[_sign(forward), _sign(right)] for forward, right in self._targets)
        obstacles = (offset in view.things or offset in view.walls for offset in (FRONT, _LEFT, _RIGHT))
        return _key(directions, view.held is not None, *obstacles, FRONT in self._targets)

    def is_critical(self, key: str) -> bool:
        """Whether the target is in sight, as the paper's prompt asks, unless recall is known not to help here."""
        if not self._targets or not (returns := self._table.best_returns(key)):
            return bool(self._targets)
        if self._mapping:
            # Back where recall was last followed, it has led in a circle. The explorer gets every other turn.
            state = (self._graph.pose, self._graph.held, key)
            self._recalled_in ^= {state}
            if state not in self._recalled_in:
                return False
        return any(returns)

    def explore(self) -> str:
        return self._wanderer.choose(self._percept.actions, off_limits=self._named)

    def observe(self, transition: Transition) -> None:
        mission, self._percept = self._percept.mission, transition.percept
        graph, held = self._graph, self._graph.held
        failure = transition.terminated and not transition.success
        happening = self._tracker.track(transition.action, self._reader.scene(transition.percept.text), lost=failure)
        self._progress.update(happening, success=transition.success)
        if transition.percept.mission != mission and not transition.done:
            self._read_mission()
        self._wanderer.note_pose()
        self._locate()
        if transition.success and self._progress.pending:
            faced, named = happening.item or graph.faced, self._named
            self._lessons = win(self._progress.pending[0].key, role_of(faced, named), role_of(held, named))

    def graph(self) -> GraphView:
        return describe(self._graph)

    def commit(
        self, frames: int, steps: Sequence[Step], evidence: list[Evidence], *, success: bool, truncated: bool
    ) -> None:
        self._tracker.survey()
        self._knowledge.commit(frames, steps, success=success, truncated=truncated, extra=evidence + self._lessons)

    def _read_mission(self) -> None:
        mission, knowledge = self._reader.mission(self._percept.mission), self._knowledge
        self._progress = Progress(mission, self._graph, knowledge.goals, learning=self._learning)
        self._aims = {task.key: learned_aim(knowledge.ledger.memory, task.key) for task in self._progress.tasks}

    def _locate(self) -> None:
        """Find the things that the mission names, and the offsets of those in view that are the current target."""
        self._named: list[Item] = []
        self._targets: list[tuple[int, int]] = []
        for task in self._progress.pending[:1]:
            graph, named = self._graph, self._progress.matching(task.clause.target)
            wanted = self._aims[task.key].target(role_of(graph.held, named))
            in_view = {
                offset: graph.items.get(graph.board.cell_at(graph.pose, *offset))
                for offset in self._tracker.view.things
            }
            self._named = named
            self._targets = [offset for offset, item in in_view.items() if item and role_of(item, named) == wanted]


@cache
def _key(directions: tuple[Direction, ...], *flags: bool) -> str:
    return str(Abstraction(directions, *flags))


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


def build(parts: Parts, options: Options) -> PaperPolicy:
    return PaperPolicy(
        parts, options, partial(ComputedRoles, Knowledge(parts.memory), GridReader(parts.reader), options)
    )

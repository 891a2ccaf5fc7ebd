"""`aec-small`: the paper's key and memory rule, with the four roles computed from a small model's readings."""

from collections.abc import Hashable, Sequence
from functools import cache, partial

from aec.agents.paper.abstraction import Abstraction, Direction
from aec.agents.paper.control import PaperPolicy, PaperRoles
from aec.agents.paper.explorer import FrontierExplorer
from aec.agents.paper.options import PaperOptions as Options
from aec.agents.paper.targets import learned_aim, role_of, win
from aec.agents.parts import Parts
from aec.agents.spatial.episode import GridEpisode
from aec.agents.spatial.knowledge import GridMemory
from aec.agents.spatial.options import SpatialOptions
from aec.agents.spatial.tuning import GIVE_UP
from aec.core.errors import InputError
from aec.core.protocols import Start
from aec.core.records import GraphView, Recording, Transition
from aec.core.settings import DEFAULT_MODEL
from aec.language.facts import Reader, Scene
from aec.memory import Evidence, Step
from aec.world.grid.item import Item
from aec.world.grid.rooms import describe
from aec.world.grid.view import FRONT

__all__ = ["DEFAULT_MODEL", "Options", "build"]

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
        self.mission, self.is_spatial, self._reader = reader.mission, reader.is_spatial, reader
        self._doubts: int | None = 0

    def scene(self, text: str) -> Scene:
        if self._doubts is not None and text.strip():
            self._doubts = None if self._reader.is_spatial(text) else self._doubts + 1
            if self._doubts and self._doubts > GIVE_UP:
                raise InputError(
                    'aec-small needs text that places things by offsets, such as "2 steps to the left", '
                    "and this environment's does not. Use aec-plus, or aec with a server."
                )
        return Scene() if self._doubts else self._reader.scene(text)


class ComputedRoles(PaperRoles):
    def __init__(self, grid: GridMemory, reader: GridReader, policy: PaperPolicy, start: Start) -> None:
        super().__init__(policy, start)
        self._episode = GridEpisode(grid, reader, start)
        self._explorer = FrontierExplorer(self._episode, start.rng, curious=start.learning)
        self._recalled_in: set[Hashable] = set()
        self._wins: list[Evidence] = []
        self._aim = cache(partial(learned_aim, grid.memory))
        self._locate()

    def abstract(self) -> str:
        view = self._episode.tracker.view
        directions = tuple(_DIRECTIONS[_sign(forward), _sign(right)] for forward, right in self._targets)
        obstacles = (offset in view.things or offset in view.walls for offset in (FRONT, _LEFT, _RIGHT))
        return _key(directions, view.held is not None, *obstacles, FRONT in self._targets)

    def recognise(self, key: str) -> bool:
        """Whether the target is in sight, as the paper's prompt asks, unless recall is known not to help here."""
        if not self._targets or not (returns := self.policy.table.best_returns(key)):
            return bool(self._targets)
        # Back where recall was last followed, it has led in a circle. The explorer gets every other turn.
        return any(returns) and (self._episode.graph.pose, self._episode.graph.held, key) not in self._recalled_in

    def choose(self) -> str:
        return self._explorer.choose(off_limits=self._named)

    def track(self, key: str | None, transition: Transition) -> None:
        episode, held = self._episode, self._episode.graph.held
        if self.options.working_memory and transition.source in ("recall", "explore") and self._targets:
            self._recalled_in ^= {(episode.graph.pose, held, key)}
        episode.update(transition)
        self._explorer.note_pose()
        self._locate()
        if transition.success and episode.progress.pending:
            faced, named = episode.effect.item or episode.graph.faced, self._named
            self._wins = win(episode.progress.pending[0].key, role_of(faced, named), role_of(held, named))

    def graph(self) -> GraphView:
        return describe(self._episode.graph)

    def store(self, recording: Recording, steps: Sequence[Step], evidence: list[Evidence]) -> None:
        self._episode.commit(recording, steps, evidence + self._wins)

    def _locate(self) -> None:
        """Find the things that the mission names, and the offsets of those in view that are the current target."""
        self._named: list[Item] = []
        self._targets: list[tuple[int, int]] = []
        for task in self._episode.progress.pending[:1]:
            graph, named = self._episode.graph, self._episode.progress.matching(task.clause.target)
            wanted = self._aim(task.key).target(role_of(graph.held, named))
            offsets = self._episode.tracker.view.things
            in_view = {offset: graph.items.get(graph.board.cell_at(graph.pose, *offset)) for offset in offsets}
            self._named = named
            self._targets = [offset for offset, item in in_view.items() if item and role_of(item, named) == wanted]


@cache
def _key(directions: tuple[Direction, ...], *flags: bool) -> str:
    return str(Abstraction(directions, *flags))


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


def build(parts: Parts, options: Options) -> PaperPolicy:
    grid = GridMemory(parts.memory, SpatialOptions(working_memory=options.working_memory, grid_without="rereading"))
    policy = PaperPolicy(parts, options, partial(ComputedRoles, grid, GridReader(parts.reader)))
    policy.lock = grid.lock
    return policy

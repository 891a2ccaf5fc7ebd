"""`aec-plus`: tells from the text what sort of world it is in, and plays it with the matching agent."""

from dataclasses import dataclass

from msgspec import structs

from aec.agents import commands
from aec.agents.base import Remembering
from aec.agents.parts import Parts
from aec.agents.spatial.grids import Grids
from aec.agents.spatial.options import SpatialOptions
from aec.agents.step import ControlledEpisode
from aec.core import settings
from aec.core.protocols import Episode, Start
from aec.core.records import Decision, Explanation, Percept, Transition

DEFAULT_MODEL = settings.DEFAULT_MODEL

SECOND_LOOKS = 64
"""For this many steps, while its actions stay the same, a world that has shown no offsets may yet turn out to."""


@dataclass(frozen=True)
class Options(SpatialOptions, commands.Options):
    """The options of both agents."""


class PlusPolicy(Remembering):
    def __init__(self, parts: Parts, options: Options) -> None:
        super().__init__(parts)
        self.grids = Grids(parts, options)
        self.commands = commands.CommandPolicy(parts, options)

    def begin(self, start: Start) -> Episode:
        return self.begin_spatial(start) if self.is_spatial(start.percept) else UndecidedEpisode(self, start)

    def is_spatial(self, percept: Percept) -> bool:
        return not self.commands.recognises(percept) and self.grids.reads(percept)

    def begin_spatial(self, start: Start) -> Episode:
        return ControlledEpisode(start, self.grids.roles(start))


class UndecidedEpisode:
    """Played as a world of commands, unless offsets turn up: the first view of a large room may be empty."""

    def __init__(self, policy: PlusPolicy, start: Start) -> None:
        self._policy, self._start = policy, start
        self._episode: Episode = policy.commands.begin(start)
        self._frames, self._decided = 0, False

    def act(self) -> Decision:
        return self._episode.act()

    def observe(self, transition: Transition) -> None:
        self._frames += 1
        percept = transition.percept
        self._decided |= self._frames > SECOND_LOOKS or percept.actions != self._start.percept.actions
        if not self._decided and not transition.done and self._policy.is_spatial(percept):
            self._episode = self._policy.begin_spatial(structs.replace(self._start, percept=percept))
            self._decided = True
        else:
            self._episode.observe(transition)

    def explain(self) -> Explanation:
        return self._episode.explain()

    def finish(self) -> None:
        self._episode.finish()


def build(parts: Parts, options: Options) -> PlusPolicy:
    return PlusPolicy(parts, options)

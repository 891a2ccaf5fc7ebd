"""`aec-plus`: tells from the text what sort of world it is in, and plays it with the matching agent."""

from dataclasses import dataclass

from aec.agents.base import Remembering
from aec.agents.parts import Parts
from aec.agents.spatial.episode import SpatialEpisode, SpatialOptions
from aec.agents.spatial.knowledge import Knowledge
from aec.core import settings
from aec.core.protocols import Episode, Start

DEFAULT_MODEL = settings.DEFAULT_MODEL


@dataclass(frozen=True)
class Options(SpatialOptions):
    pass


class PlusPolicy(Remembering):
    def __init__(self, parts: Parts, options: Options) -> None:
        super().__init__(parts)
        self._parts, self._options = parts, options
        self.knowledge = Knowledge(self.memory, abstract=options.augment, outcomes=options.recall)

    def begin(self, start: Start) -> Episode:
        return SpatialEpisode(start, self.knowledge, self._parts.reader, self._options)


def build(parts: Parts, options: Options) -> PlusPolicy:
    return PlusPolicy(parts, options)

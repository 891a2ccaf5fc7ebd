"""`aec-plus`: the shared step, in whichever world the text turns out to describe."""

import re
import sys
from dataclasses import dataclass, fields

from msgspec import structs

from aec.agents.general.learner import Learner
from aec.agents.general.options import GeneralOptions
from aec.agents.parts import Parts
from aec.agents.procedures.library import Library
from aec.agents.spatial.grids import Grids
from aec.agents.spatial.options import SpatialOptions
from aec.agents.step import ControlledEpisode, Roles
from aec.agents.stepping import StepOptions, SteppingPolicy
from aec.core import settings
from aec.core.errors import InputError
from aec.core.protocols import Start
from aec.core.records import Percept, Transition
from aec.core.terminal import printable
from aec.language.facts import UnreadableGridError

DEFAULT_MODEL = settings.DEFAULT_MODEL

_TWO_DIGITS = re.compile(r"\d\D*\d")
SECOND_LOOKS = 64
"""For this many steps, while its actions stay the same, a world that has shown no offsets may yet turn out to."""


@dataclass(frozen=True)
class Options(StepOptions, SpatialOptions, GeneralOptions):
    """The options of every world."""


class PlusPolicy(SteppingPolicy):
    plays_tools = True

    def __init__(self, parts: Parts, options: Options) -> None:
        super().__init__(parts, options)
        self._options, self._said = options, False
        self.grids, self.learner = Grids(parts, options), Learner(parts, options, offers_all=bool(options.values))
        self.library = Library(parts.memory, options)
        self._inapplicable = {
            True: _set_only_in(GeneralOptions, SpatialOptions, options),
            False: _set_only_in(SpatialOptions, GeneralOptions, options),
        }

    def begin(self, start: Start) -> "PlusEpisode":
        return PlusEpisode(self, start)

    def has_commands(self, percept: Percept) -> bool:
        """Whether these are commands whatever the text seems: they have won before, or take long numbers."""
        numbered = sum(map(bool, map(_TWO_DIGITS.search, percept.actions)))
        return bool(percept.tools) or numbered > 1 or self.learner.knows(percept)

    def roles(self, start: Start, *, grid: bool) -> Roles:
        if name := self._inapplicable[grid]:
            raise InputError(f"The option {name} does not apply {'on' if grid else 'off'} a grid. Leave it out.")
        roles = self.grids.roles(start) if grid else self.learner.roles(start)
        roles.cautious = not grid and not self._options.experiment
        return self.with_own_parts(roles, served=not grid)

    def follow(self, start: Start) -> Roles:
        return self.with_own_parts(self.library.roles(start), served=True)

    def gave_up_grid(self, error: UnreadableGridError) -> None:
        self.usage.count_handover()
        if not self._said:
            self._said = True
            print(printable(f"{error} The general learner plays such episodes."), file=sys.stderr)

    def pause(self) -> None:
        self.learner.save()
        self.library.save()
        super().pause()

    def flush(self) -> None:
        try:
            self.learner.settle()
            self.library.save()
        finally:
            super().flush()


class PlusEpisode(ControlledEpisode):
    """It changes worlds if offsets turn up, as the first view of a large room may be empty, or cannot be read.

    A demonstration becomes a procedure once it meets a list of actions that is too long for the general learner.
    """

    def __init__(self, policy: PlusPolicy, start: Start) -> None:
        self._policy, self._following = policy, policy.library.has_precedent(start.percept)
        self._settled = self._following or policy.has_commands(start.percept)
        self._on_grid = not self._settled and policy.grids.reads(start.percept)
        try:
            roles = policy.follow(start) if self._following else policy.roles(start, grid=self._on_grid)
        except UnreadableGridError as error:
            policy.gave_up_grid(error)
            roles, self._on_grid, self._settled = policy.roles(start, grid=False), False, True
        super().__init__(start, roles)

    def observe(self, transition: Transition) -> None:
        percept = transition.percept
        try:
            super().observe(transition)
            if self._on_grid:
                self._settled = True
                return
            self._settled |= len(self.transitions) > SECOND_LOOKS
            self._settled |= percept.actions != self.start.percept.actions
            if not self._settled and not transition.done and self._policy.grids.reads(percept):
                self._settled = True
                self._change(self._policy.roles(structs.replace(self.start, percept=percept), grid=True))
        except UnreadableGridError as error:
            self._policy.gave_up_grid(error)
            if self._on_grid:
                self._change(self._policy.roles(self.start, grid=False))
                self._replay()
        taught = self.transitions[-1].source == "teacher" and not self._following and not self._on_grid
        if taught and self._policy.library.takes(self.start.percept, percept):
            self.abandon()
            self.roles, self._following, self._settled = self._policy.follow(self.start), True, True
            self._replay()

    def _replay(self) -> None:
        with self.roles.lock:
            for earlier in self.transitions:
                self.roles.world.update(earlier)

    def _change(self, roles: Roles) -> None:
        self.abandon()
        self.roles, self._on_grid = roles, not self._on_grid


def _set_only_in(kind: "type[GeneralOptions | SpatialOptions]", other: type, options: Options) -> str | None:
    """The name of an option that has been set, which this kind has and the other lacks."""
    own = (option for option in fields(kind) if not hasattr(other, option.name))
    return next((option.name for option in own if getattr(options, option.name) != option.default), None)


def build(parts: Parts, options: Options) -> PlusPolicy:
    return PlusPolicy(parts, options)

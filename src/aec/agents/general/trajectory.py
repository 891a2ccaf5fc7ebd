"""An episode as the learner sees it, and the value of each of its steps in hindsight."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from aec.agents.general import tuning
from aec.agents.general.table import digest
from aec.agents.general.trees import Row
from aec.core.records import Source
from aec.world.features import Effect
from aec.world.transcript import Pair

MOST_COUNTED = 3


class Kind(Struct, frozen=True, gc=False):
    """An option's role, and its last name, which counts only if it recurs between episodes.

    `pairings` join the rest of the command with each word that was read beside its first name. Only an option
    that was taken among places has them.
    """

    role: str
    ending: str
    form: str
    harmless: bool
    pairings: tuple[str, ...] = ()


class TaughtChoice(NamedTuple):
    """A `Contrast`, made compact."""

    context: Row
    options: list[Row]
    chosen: tuple[int, ...]


class Forecast(NamedTuple):
    """What memory would have done at a step, before it learned from it."""

    action: str
    form: str
    imitating: bool
    strength: float
    novelty: int
    value: float


@dataclass(slots=True)
class Visit:
    """`options` are the one that was taken and some alternatives, with their `kinds` and `actions`.

    `words` were first read just before it. `states` are by the text, and by the history.
    """

    context: Row
    options: list[Row]
    kinds: list[Kind]
    actions: list[str]
    words: frozenset[str]
    endings: set[str]
    source: Source
    reward: float
    states: tuple[int, int]
    listed: int
    effect: Effect
    choices: list[TaughtChoice]
    forecast: Forecast | None

    @property
    def action(self) -> str:
        return self.actions[0]


@dataclass(eq=False)
class Trajectory:
    serial: int
    has_places: bool = False
    visits: list[Visit] = field(default_factory=list)
    wording: set[Pair] = field(default_factory=set)
    last_states: tuple[int, int] = (0, 0)
    terminated: bool = False
    success: bool = False
    mission: frozenset[str] = frozenset()
    on_page: bool = False
    failure: bool = False

    @property
    def taught(self) -> bool:
        return any(visit.source == "teacher" for visit in self.visits)

    @property
    def lost(self) -> bool:
        return self.terminated and not self.success

    @property
    def rewards(self) -> list[float]:
        """A success that pays nothing is still better than a failure."""
        rewards = [visit.reward for visit in self.visits]
        return [*rewards[:-1], 1.0] if self.success and not any(rewards) else rewards

    def without_detours(self) -> Iterator[Visit]:
        """On a page, the agent's own steps that only led back to a page that it had been on are left out."""
        last, resume = {visit.states[0]: at for at, visit in enumerate(self.visits) if self.on_page}, 0
        for at, visit in enumerate(self.visits):
            resume = last.get(visit.states[0], at) if at > resume or not at else resume
            if at == resume or visit.source == "teacher":
                yield visit

    def passed_over(self) -> Iterator[tuple[Row, Row, str]]:
        """Among places, the alternatives that a success did without, each with its context and its role."""
        taken = {visit.action for visit in self.visits}
        for visit in self.visits if self.has_places and self.success else ():
            alternatives = zip(visit.options, visit.actions, visit.kinds, strict=True)
            yield from ((visit.context, row, kind.role) for row, action, kind in alternatives if action not in taken)

    def contributions(
        self,
        unit: float,
        discovery: float,
        familiar: frozenset[str],
        usual: Mapping[str, float],
        decisive: frozenset[str],
    ) -> list[float]:
        """Where steps come in any order, each is worth its reward, its `discovery`, or a share of what it enabled.

        An episode that was never paid does not show which step was wrong. There a step shares in the `usual` worth
        of the role that it enabled, and keeps that of its own, if wins have relied on that role.
        """
        usual = {} if any(self.rewards) else usual
        own = [reward / unit for reward in self.rewards]
        own[-1] = max(own[-1], 1) if self.success else own[-1]
        shares = [0.0] * len(own)
        for at, visit in reversed(list(enumerate(self.visits))):
            effect = visit.effect
            if effect.undoes is not None and own[effect.undoes] < 0 < own[at]:
                own[effect.undoes] += own[at]
            worth = usual.get(role := visit.kinds[0].role, 0)
            relied_on = worth > 1 - 1 / tuning.FEW and role not in decisive
            own[at] = min(own[at], 0) + max(
                own[at], shares[at], worth * relied_on, discovery * effect.finding(familiar)
            )
            # A step that had to be undone earns nothing by making that possible.
            for cause in (cause for cause in effect.needs if cause != effect.undoes):
                shares[cause] = max(shares[cause], tuning.DISCOUNT**2 * max(own[at], worth))
        return own


class Progress:
    """An abstract state. A cell is a kind of option after so many of each kind, and a case adds what was read."""

    def __init__(self, endings: frozenset[str], cues: frozenset[str], *, has_places: bool) -> None:
        self._endings, self._cues, self._has_places = frozenset() if has_places else endings, set(cues), has_places
        self._taken: Counter[str] = Counter()
        self._state, self._read = "", 0

    def cells(self, kinds: Iterable[tuple[str, str]]) -> list[str]:
        """For options with these roles and endings."""
        state, endings = self._state, self._endings
        return [f"{role} {ending}\n{state}" if ending in endings else f"{role}\n{state}" for role, ending in kinds]

    def cases(self, cells: Iterable[str]) -> list[str]:
        read = f"\n{self._read}"
        return [cell + read for cell in cells]

    def read(self, words: frozenset[str]) -> None:
        self._read += sum(map(_digest, cues := self._cues & words))
        self._cues -= cues

    def add(self, kind: Kind, effect: Effect) -> None:
        name = f"{kind.role} {kind.ending}" if kind.ending in self._endings else kind.role
        if not self._has_places and not effect.idle and self._taken[name] < MOST_COUNTED:
            self._taken[name] += 1
            self._state = str(_digest(*sorted(self._taken.items())))


_digest = lru_cache(65536)(digest)

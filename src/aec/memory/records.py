"""What a memory holds."""

from collections.abc import Mapping, Sequence
from math import fsum
from typing import Any

from msgspec import Struct, structs

from aec.core.records import Recording

Action = str | int
State = str | bytes
"""A state on a trajectory: an agent's abstraction of it, or a vector's bytes."""
Address = tuple[str, str, Action]
"""An entry's topic, key and action."""
StepRow = tuple[State, Action, float, State, float]
"""A step as it is stored: its four fields, then the sum of the rewards from there to the episode's end."""

BATCH = "batch"
"""The world of an episode that is a batch of entries, with no steps."""


class Identity(Struct, frozen=True):
    """Who wrote a memory. `agent` is empty for one that is used alone. A `served` model ran on a server."""

    agent: str
    model: str | None
    encoder: str
    options: dict[str, Any] = {}
    served: bool = False


class Evidence(Struct, frozen=True):
    """What one episode adds to the entry (topic, key, action)."""

    topic: str
    key: str
    action: str
    returns: tuple[float, ...] = ()
    outcomes: dict[str, int] = {}


class Entry(Struct, frozen=True):
    """All the evidence on one action in one state. It was seen `count` times, of which `returns` had a return.

    `written` is the number of the last episode that added to it. `payload` is the last JSON value given with it.
    """

    id: int
    topic: str
    key: str
    action: Action
    count: int
    returns: int = 0
    mean_return: float = 0.0
    best_return: float = 0.0
    worst_return: float = 0.0
    outcomes: dict[str, int] = {}
    written: int = 0
    payload: Any = None

    @property
    def address(self) -> Address:
        return self.topic, self.key, self.action

    @classmethod
    def of(cls, topic: str, key: str, action: Action, returns: Sequence[float], outcomes: Mapping[str, int]) -> "Entry":
        """An entry that is not stored yet, and so has no id."""
        count = max(len(returns), sum(outcomes.values()), 1)
        summary = (fsum(returns) / len(returns), max(returns), min(returns)) if returns else (0, 0, 0)
        mean, best, worst = map(float, summary)
        return cls(0, topic, key, action, count, len(returns), mean, best, worst, dict(outcomes))

    def __add__(self, other: "Entry") -> "Entry":
        """Both bodies of evidence under this entry's id. Neither overrules the other."""
        outcomes = dict(self.outcomes)
        for outcome, times in other.outcomes.items():
            outcomes[outcome] = outcomes.get(outcome, 0) + times
        rewarded = [entry for entry in (self, other) if entry.returns] or [self]
        returns = self.returns + other.returns
        return structs.replace(
            self,
            count=self.count + other.count,
            returns=returns,
            mean_return=self.mean_return + (other.mean_return - self.mean_return) * other.returns / (returns or 1),
            best_return=max(entry.best_return for entry in rewarded),
            worst_return=min(entry.worst_return for entry in rewarded),
            outcomes=outcomes,
            written=max(self.written, other.written),
        )


class Step(Struct, frozen=True):
    """One step of a trajectory, between abstract states."""

    key: State
    action: Action
    reward: float
    next_key: State


class Episode(Struct, frozen=True):
    """An episode as it is stored. `id` names it in every file, and `number` is its place in this one.

    It took away the entries in `forget`, then added `evidence`, and then those in `evicted` made room. It has no
    `recording` if it is a batch of vectors, or was stored in format 1.
    """

    number: int
    id: str
    world: str
    time: float
    frames: int
    success: bool = False
    truncated: bool = False
    recording: Recording | None = None
    steps: Sequence[StepRow] = ()
    evidence: Sequence[Entry] = ()
    forget: Sequence[Address] = ()
    evicted: Sequence[Address] = ()


class Cover(Struct, frozen=True, order=True, array_like=True):
    """A base has the evidence of a run's episodes up to `serial`. So many of them, and their frames, are not stored."""

    serial: int = 0
    episodes: int = 0
    frames: int = 0


class Base(Struct, frozen=True):
    """Evidence that no stored episode holds: it is from format 1, or from episodes that a capacity has dropped."""

    time: float
    covers: dict[str, Cover]
    evidence: Sequence[Entry]


class Header(Struct, frozen=True):
    """A memory's identity and totals. `dim` is the width of its vectors, unknown until it has one.

    `last` is the highest number that an episode has had, and `oldest` is the time of the oldest that is stored.
    """

    identity: Identity
    dim: int | None
    entries: int
    episodes: int
    frames: int
    last: int
    revision: int
    stored_frames: int
    oldest: float


def run_and_serial(episode_id: str) -> tuple[str, int]:
    """An episode's id is its run's random name, and its place in that run."""
    run, _, serial = episode_id.rpartition("-")
    return run, int(serial)

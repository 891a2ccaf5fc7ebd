"""What turns a learning method into a `Policy`: episodes, seeds and the checkpoint."""

import atexit
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from random import Random
from time import monotonic
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from aec.agents.parts import Parts
from aec.baselines import checkpoint
from aec.baselines.checkpoint import Header, Tensors
from aec.baselines.options import resolve
from aec.baselines.text import Describe, State
from aec.core.errors import RunError
from aec.core.files import sole_writer
from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, Recording, Transition

SAVE_SECONDS = 30
WORK_PER_SAVE = 20
"""However large the file, this many times as long as a save took passes before the next one."""
EXPLAINED_ACTIONS = 8

Floats = NDArray[np.float32]


class Method(Protocol):
    """One algorithm. `frames` is always the number of steps that it has learned from so far."""

    @property
    def describe(self) -> Describe: ...

    @property
    def entries(self) -> int:
        """How many states and steps it has stored."""

    def values(self, state: State, actions: tuple[str, ...]) -> Floats:
        """How good each action looks."""

    def choose(self, values: Floats, actions: tuple[str, ...], start: Start, frames: int) -> Decision: ...

    def learn(self, recording: Recording, rng: np.random.Generator, frames: int) -> None: ...

    def tensors(self) -> Tensors:
        """All that it needs to go on."""

    def restore(self, tensors: Tensors) -> None: ...


M = TypeVar("M", bound=Method)


class Baseline(Generic[M]):
    """`make(options, seed, parts)` builds the method, when it is first needed."""

    lanes = 1

    def __init__(self, parts: Parts, options: Any, make: Callable[[Any, int, Parts], M]) -> None:
        self._parts, self._make = parts, make
        self._path = parts.path and parts.path.resolve()  # The working folder may change.
        if self._path and (earlier := _unsaved.get(self._path)):
            earlier.flush()
        self._stamp = self._file_stamp()
        stored = checkpoint.read_header(parts.path) if parts.path and self._stamp else None
        preset, self.options = resolve(parts, options, stored)
        self.header = structs.replace(
            stored or Header(parts.identity, preset, {}), identity=parts.identity, options=asdict(self.options)
        )
        self._method: M | None = None
        self._writing: ExitStack | None = None
        self._save_at = self._affordable_at = 0.0

    @property
    def episodes(self) -> int:
        return self.header.episodes

    @property
    def method(self) -> M:
        if self._method is None:
            tensors = None
            if self._path and self._stamp:
                self._require_file_unchanged()
                tensors = checkpoint.load(self._path)
            method = self._make(self.options, self.header.seed, self._parts)
            if tensors is not None:
                method.restore(tensors)
            self._method = method
        return self._method

    def begin(self, start: Start) -> "BaselineEpisode":
        if start.learning and not self.episodes:
            # The first training episode seeds the weights, so that they differ between training seeds.
            self.header, self._method = structs.replace(self.header, seed=start.rng.getrandbits(32)), None
        return BaselineEpisode(self, start)

    def learn(self, recording: Recording, rng: Random) -> None:
        method, header = self.method, self.header
        self._claim_file()
        try:
            method.learn(recording, np.random.default_rng(rng.getrandbits(64)), header.frames)
        finally:
            # Every method stores the episode first, so it counts even if its gradient steps are interrupted.
            frames = header.frames + len(recording.transitions)
            self.header = structs.replace(header, episodes=header.episodes + 1, frames=frames)
        if monotonic() > self._save_at:
            self._save()

    def pause(self) -> None:
        if monotonic() >= self._affordable_at:
            self.flush()
        elif self._path and self._writing:
            _unsaved[self._path] = self

    def flush(self) -> None:
        writing, self._writing = self._writing, None
        if writing and self._path:
            _unsaved.pop(self._path, None)
            with writing:
                self._save()

    def _claim_file(self) -> None:
        if self._path and not self._writing:
            with ExitStack() as claim:
                claim.enter_context(sole_writer(self._path))
                self._require_file_unchanged()
                self._writing = claim.pop_all()
            self._save_at = monotonic() + SAVE_SECONDS

    def _save(self) -> None:
        if self._path:
            began = monotonic()
            header = structs.replace(self.header, entries=self.method.entries)
            checkpoint.save(self._path, header, self.method.tensors())
            self._stamp = self._file_stamp()
            ended = monotonic()
            self._affordable_at = ended + WORK_PER_SAVE * (ended - began)
            self._save_at = max(ended + SAVE_SECONDS, self._affordable_at)

    def _require_file_unchanged(self) -> None:
        if self._file_stamp() != self._stamp:
            raise RunError(f"Another run has changed {self._path}. Start again, to go on from what it saved.")

    def _file_stamp(self) -> tuple[int, int] | None:
        if self._path is None or not self._path.exists():
            return None
        status = self._path.stat()
        return status.st_mtime_ns, status.st_size


_unsaved: dict[Path, Baseline[Any]] = {}
"""Baselines that have put off a save, by file. One that is never closed saves when the file is reopened, or at exit."""


@atexit.register
def _save_all() -> None:
    with ExitStack() as saves:
        for baseline in _unsaved.values():
            saves.callback(baseline.flush)


class BaselineEpisode:
    def __init__(self, policy: Baseline[Any], start: Start) -> None:
        self._policy, self._start = policy, start
        self._method: Method = policy.method
        self._percepts, self._taken = [start.percept], list[str]()
        self._transitions: list[Transition] = []
        self._weighed: tuple[State, tuple[str, ...], Floats] = (), (), np.zeros(0, np.float32)

    def act(self) -> Decision:
        state, actions = self._method.describe(self._percepts, self._taken), self._percepts[-1].actions
        values = self._method.values(state, actions)
        self._weighed = state, actions, values
        return self._method.choose(values, actions, self._start, self._policy.header.frames)

    def observe(self, transition: Transition) -> None:
        self._percepts.append(transition.percept)
        self._taken.append(transition.action)
        self._transitions.append(transition)

    def explain(self) -> Explanation:
        state, actions, values = self._weighed
        best = np.argsort(-values, kind="stable")[:EXPLAINED_ACTIONS]
        scores = ", ".join(f"{actions[index]} {values[index]:.3g}" for index in best)
        return Explanation(abstraction=" ".join(state), intent=f"choose by the scores {scores}")

    def finish(self) -> None:
        if self._transitions:
            self._policy.learn(Recording(self._start.percept, tuple(self._transitions)), self._start.rng)


def sample(values: Floats, actions: Sequence[str], temperature: float, rng: Random) -> Decision:
    """Draw an action from softmax(values / temperature)."""
    weights = np.exp((values - values.max()) / temperature)
    return Decision(rng.choices(actions, weights.tolist())[0], "policy")


def steps_due(frames: int, more: int, period: int) -> range:
    """The numbers of the gradient steps that fall in the next `more` frames, at one every `period`."""
    return range(frames // period, (frames + more) // period)

"""An agent that learns from environments, or from a loop that the user owns."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path
from random import Random
from threading import RLock, current_thread
from time import perf_counter
from typing import TYPE_CHECKING, Any, Literal, Self

import gymnasium
import msgspec

from aec.agents.base import Remembering
from aec.api.assembly import assemble
from aec.api.episode import Caller, Episode
from aec.api.results import Result
from aec.core import loop
from aec.core.contract import Env, TextEnv, read_percept
from aec.core.errors import InputError
from aec.core.records import EpisodeResult, Explanation, Recording
from aec.envs import make

if TYPE_CHECKING:
    from aec.core.protocols import Encoder
    from aec.language.facts import Reader
    from aec.memory.prediction import Prediction

EnvSource = Env | str | Callable[[], Env]
"""An environment, a name or Gymnasium id, or a function that makes one. The last two allow several episodes at once."""

_UNSET: Any = msgspec.UNSET


class Agent:
    """One of aec's agents, with its memory.

    `agent` is its name: by default the file's, or else "aec-plus". `memory` is the file that it learns into; without
    one it forgets when it is closed. `teacher(observation, info)` is asked for an action wherever memory is not sure.
    The other keywords are the settings and the agent's own options. One that is left out comes from the file, or
    else has its default.
    """

    def __init__(
        self,
        agent: str | None = None,
        *,
        memory: str | os.PathLike[str] | None = None,
        teacher: Callable[[Any, Any], Any] | str | None = _UNSET,
        model: str | Path | None = _UNSET,
        base_url: str | None = _UNSET,
        encoder: "str | Path | Encoder | None" = _UNSET,
        reader: "Reader | None" = _UNSET,
        timeout: float = _UNSET,
        request_fields: dict[str, Any] | None = _UNSET,
        device: str = _UNSET,
        max_model_calls: int | None = _UNSET,
        parallel: int | None = _UNSET,
        max_steps: int = _UNSET,
        preset: Literal["tuned", "published"] | None = _UNSET,
        capacity: int | None = _UNSET,
        eviction: Literal["recency", "frequency", "importance"] | None = _UNSET,
        augment: bool = _UNSET,
        working_memory: bool = _UNSET,
        recall: bool = _UNSET,
        experiment: bool = _UNSET,
        without: str = _UNSET,
        grid_without: str = _UNSET,
        recogniser: str = _UNSET,
        values: str | None = _UNSET,
        augmenter: str | None = _UNSET,
        graph: str | None = _UNSET,
        explorer: str | None = _UNSET,
        **options: Any,
    ):
        # The keywords are spelt out so that editors complete them. Their defaults are declared with their parts.
        named = {key: value for key, value in locals().items() if value is not _UNSET}
        settings = {key: value for key, value in named.items() if key not in ("self", "agent", "memory", "options")}
        self.path = None if memory is None else Path(memory).expanduser()
        self._file = self.path and self.path.absolute()  # The working folder may change.
        self.parts, self.policy = assemble(agent, self.path, settings | options)
        self.name = self.parts.identity.agent
        self._own: Episode | None = None
        self._caller = Caller()
        self._episodes: list[Episode] = []
        self._thread, self._lock = current_thread(), RLock()
        self._rng = Random(f"agent {self.policy.episodes}")

    def learn(
        self,
        env: EnvSource | Sequence[EnvSource],
        frames: int,
        seed: int = 0,
        observers: Sequence[loop.Observer] = (),
    ) -> Result:
        """Take exactly `frames` steps and learn from them. Several environments get equal shares, in turn."""
        _require_positive("frames", frames)
        sources = list(env) if isinstance(env, list | tuple) else [env]
        if not sources:
            raise InputError("The list of environments is empty.")
        return self._run(loop.train, sources, frames, seed, observers)

    def learn_from(self, recordings: Sequence[Recording]) -> None:
        """Learn from episodes that someone else played. A memory stores all of them or none."""
        try:
            with self.policy.memory.transaction() if isinstance(self.policy, Remembering) else nullcontext():
                loop.replay(self.policy, recordings)
        finally:
            self.policy.flush()

    def episode(
        self, observation: Any, info: Mapping[str, Any], *, learn: bool = True, env: Env | None = None
    ) -> Episode:
        """Start one of any number of episodes at once. With `env`, it gets the description and the form of actions."""
        with self._lock:
            rng = Random(self._rng.random())
        episode = Episode(self.policy, observation, info, rng, self._lock, self._caller, learn=learn, env=env)
        with self._lock:
            self._episodes = [*(one for one in self._episodes if not one.ended), *[episode] * learn]
        return episode

    def begin(self, observation: Any, info: Mapping[str, Any], *, learn: bool = True, env: Env | None = None) -> None:
        """As `episode`, for one at a time in one thread. An earlier one that never ended is kept, as truncated."""
        read_percept(observation, info)
        with self._lock:
            if self._own and not self._own.ended:
                if self._thread.is_alive():
                    self._current("begin")
                self._own.close()
            self._own, self._thread = self.episode(observation, info, learn=learn, env=env), current_thread()

    def act(self) -> Any:
        """Choose an action: its name or call, or its index if `begin` had an environment with a Discrete space."""
        return self._current("act").act()

    def explain(self) -> Explanation:
        """Why the last `act` chose as it did."""
        return self._current("explain").explain()

    def predict(self, states: str | Sequence[str], actions: str | Sequence[str], **rule: Any) -> "Prediction":
        """What the memory expects after an action in an abstract state (`explain().abstraction`), or the last few."""
        return self.parts.memory.predict(states, actions, **rule)

    def observe(self, observation: Any, reward: float, terminated: bool, truncated: bool, info: Any) -> None:
        """Take in what `step` returned. An episode that has ended is learned from and saved."""
        self._current("observe").observe(observation, reward, terminated, truncated, info)

    def close(self) -> None:
        """Store the episodes under way, as truncated, and let go of the file."""
        with closing(self.parts), ExitStack() as stack:
            stack.callback(self.policy.flush)
            for episode in reversed(self._episodes):
                stack.callback(episode.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _current(self, method: str) -> Episode:
        own, thread = self._own, self._thread
        if own is None or own.ended:
            raise InputError(f"No episode is under way. Call begin(observation, info) before {method}().")
        if thread is not current_thread():
            raise InputError(
                f"{method}() was called in one thread while the thread {thread.name} has an episode under way. "
                "Give each thread its own, with agent.episode(observation, info)."
            )
        return own

    def _run(
        self,
        run: Callable[..., list[EpisodeResult]],
        sources: Sequence[Any],
        amount: int,
        seed: int,
        observers: Sequence[loop.Observer],
    ) -> Result:
        began = perf_counter()
        self.parts.usage.reset()
        outcomes: list[EpisodeResult] = []
        with ExitStack() as stack:
            # All are opened first, so that a wrong name is refused before anything is written.
            groups = [_open(source, min(self.policy.lanes, amount), stack) for source in sources]
            if len(groups) > 1:
                for group in groups:
                    group[0].reset(0)
            for envs, share in zip(groups, loop.split(amount, len(groups)), strict=True):
                outcomes += run(self.policy, envs, share, seed, self.parts.settings.max_steps, observers)
        env_seconds = sum(env.seconds for envs in groups for env in envs)
        return Result.of(self.name, outcomes, self.parts.usage, perf_counter() - began, env_seconds)


def evaluate(
    agent: Agent,
    env: EnvSource,
    episodes: int = 100,
    seed: int = 0,
    observers: Sequence[loop.Observer] = (),
    *,
    reset_seeds: Sequence[int] = (),
) -> Result:
    """Score an agent on episodes that training never meets. It learns nothing, and its file stays as it was.

    With `reset_seeds`, it plays just those episodes again. Each of a result's `outcomes` has its `seed`.
    """
    _require_positive("episodes", episodes)
    if agent._file and not agent._file.exists():
        raise InputError(f"There is no memory at {agent.path}. Train one first, or leave it out to score an empty one.")
    return agent._run(
        partial(loop.evaluate, reset_seeds=reset_seeds), [env], len(reset_seeds) or episodes, seed, observers
    )


def _open(source: EnvSource, lanes: int, stack: ExitStack) -> list[TextEnv]:
    """The environments to play in. Those made here are closed with `stack`; the user's own is left open."""
    if isinstance(source, gymnasium.Env):
        return [TextEnv(source)]
    factory = partial(make, source) if isinstance(source, str) else source
    envs = []
    for _ in range(lanes):
        env = factory() if callable(factory) else factory
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"Expected a Gymnasium environment, its id or a function that makes one, not {env!r}.")
        stack.callback(env.close)
        envs.append(TextEnv(env))
    return envs


def _require_positive(name: str, amount: int) -> None:
    if not hasattr(amount, "__index__") or amount < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {amount!r}.")

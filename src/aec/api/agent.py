"""An agent that learns from environments, or from a loop that the user owns."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

import gymnasium

from aec.api.assembly import assemble
from aec.api.results import Result
from aec.core import loop
from aec.core.actions import allowed_actions
from aec.core.contract import Env, TextEnv, as_command, read_percept, read_transition
from aec.core.errors import InputError
from aec.core.protocols import Episode, Start
from aec.core.records import EpisodeResult, Explanation, Percept, Recording
from aec.envs import make

if TYPE_CHECKING:
    from aec.memory.prediction import Prediction

EnvSource = Env | str | Callable[[], Env]
"""An environment, a name or Gymnasium id, or a function that makes one. The last two allow several episodes at once."""


class Action(str):
    """An action's name, which also serves as its index, so that `env.step(agent.act())` suits most environments."""

    position: int

    def __index__(self) -> int:
        return self.position


class Agent:
    """One of aec's agents, with its memory.

    `memory` is the file that it learns into and goes on from; without one it forgets when it is closed.
    `agent` is the agent's name, by default the file's or else "aec-plus".
    Other keywords are the fields of `aec.core.settings.Settings` and the agent's own options.
    """

    def __init__(self, agent: str | None = None, *, memory: str | os.PathLike[str] | None = None, **settings: Any):
        self.path = None if memory is None else Path(memory).expanduser()
        self._file = self.path and self.path.absolute()  # The working folder may change.
        self.parts, self.policy = assemble(agent, self.path, settings)
        self.name = self.parts.identity.agent
        self._own: _OwnEpisode | None = None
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
        """Learn from episodes that someone else played."""
        loop.replay(self.policy, recordings)

    def begin(self, observation: Any, info: Mapping[str, Any], *, learn: bool = True, env: Env | None = None) -> None:
        """Start an episode in your own loop. With `env`, the agent gets its description and `act` its action form.

        An earlier episode that never ended is kept, as truncated.
        """
        percept = read_percept(observation, info)
        self._end_episode()
        description = "" if env is None else TextEnv(env).description
        episode = self.policy.begin(Start(percept, Random(self._rng.random()), learn, description))
        self._own = _OwnEpisode(episode, percept, info, learn, getattr(env, "action_space", None))

    def act(self) -> Action | int:
        """Choose an action: its name, or its index if `begin` was given an environment with a Discrete space."""
        own = self._current("act")
        if own.action is None:
            own.action = Action(own.episode.act().action)
            own.action.position = allowed_actions(own.info)[own.action]
        command = as_command(own.action, own.percept, own.info, own.space)
        return command if isinstance(command, int) else own.action

    def explain(self) -> Explanation:
        """Why the last `act` chose as it did."""
        return self._current("explain").episode.explain()

    def predict(self, states: str | Sequence[str], actions: str | Sequence[str], **rule: Any) -> "Prediction":
        """What the memory expects after an action in an abstract state (`explain().abstraction`), or the last few."""
        return self.parts.memory.predict(states, actions, **rule)

    def observe(self, observation: Any, reward: float, terminated: bool, truncated: bool, info: Any) -> None:
        """Take in what `step` returned. An episode that has ended is learned from and saved."""
        own = self._current("observe")
        if own.action is None:
            raise InputError("Call act() before observe().")
        transition = read_transition(str(own.action), (observation, reward, terminated, truncated, info), own.reward)
        own.episode.observe(transition)
        own.percept, own.info, own.action, own.observed = transition.percept, info, None, True
        own.reward += transition.reward
        if transition.done:
            self._end_episode()

    def close(self) -> None:
        with closing(self.parts):
            try:
                self._end_episode()
            finally:
                self.policy.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _current(self, method: str) -> "_OwnEpisode":
        if self._own is None:
            raise InputError(f"No episode is under way. Call begin(observation, info) before {method}().")
        return self._own

    def _end_episode(self) -> None:
        own, self._own = self._own, None
        if own and own.learning and own.observed:
            own.episode.finish()
            self.policy.pause()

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
        return Result.of(self.name, outcomes, self.parts.usage.roles, perf_counter() - began, env_seconds)


def evaluate(
    agent: Agent, env: EnvSource, episodes: int = 100, seed: int = 0, observers: Sequence[loop.Observer] = ()
) -> Result:
    """Score an agent on episodes that training never meets. It learns nothing, and its file stays as it was."""
    _require_positive("episodes", episodes)
    if agent._file and not agent._file.exists():
        raise InputError(f"There is no memory at {agent.path}. Train one first, or leave it out to score an empty one.")
    return agent._run(loop.evaluate, [env], episodes, seed, observers)


@dataclass
class _OwnEpisode:
    """An episode in a loop that the user owns."""

    episode: Episode
    percept: Percept
    info: Mapping[str, Any]
    learning: bool
    space: object
    action: Action | None = None
    reward: float = 0.0
    observed: bool = False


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

"""An episode in a loop that the user owns."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from random import Random
from typing import Any, Self

from msgspec import UNSET, structs

from aec.agents.step import ControlledEpisode
from aec.core.actions import allowed_actions
from aec.core.contract import Env, TextEnv, as_command, read_percept, read_transition
from aec.core.errors import InputError
from aec.core.loop import begin
from aec.core.protocols import Policy, Start
from aec.core.records import Advice, Explanation, Source
from aec.core.tools import read_action

_UNSET: Any = UNSET


class Action(str):
    """An action's name, which also serves as its index, so that `env.step(agent.act())` suits most environments."""

    position: int

    def __index__(self) -> int:
        return self.position


@dataclass
class Caller:
    """Whoever acts on an agent's advice. One who has never departed from it may only be passing it back."""

    has_departed: bool = False


class Episode:
    """What `Agent.episode` returns. Any number may run at once, each in one thread at a time.

    It is learned from when it ends. If it is closed before that, it is kept as truncated.
    """

    def __init__(
        self,
        policy: Policy,
        observation: Any,
        info: Mapping[str, Any],
        rng: Random,
        lock: AbstractContextManager[object],
        caller: Caller,
        *,
        learn: bool,
        env: Env | None,
    ) -> None:
        self.observation, self.info, self.space = observation, info, getattr(env, "action_space", None)
        self._percept, self._policy, self._learning = read_percept(observation, info), policy, learn
        description = "" if env is None else TextEnv(env).description
        with lock:
            self._episode = begin(policy, Start(self._percept, rng, learn, description, self))
        # The shared step has a lock of its own, which it lets go of while a teacher thinks.
        self._lock, self._ending = nullcontext() if isinstance(self._episode, ControlledEpisode) else lock, lock
        self._caller = caller
        self._action: str | None = None
        self._advice: Advice | None = None
        self._reward, self._observed, self.ended = 0.0, False, False

    def advise(self) -> Advice:
        """What memory would do, and how sure it is. It never experiments, and never asks a teacher."""
        self._require_open("advise")
        if not isinstance(self._episode, ControlledEpisode):
            raise InputError("Only aec-plus, aec-small and aec give advice. Use act() with this agent.")
        if self._advice is None:
            advice = self._episode.advise()
            self._advice = structs.replace(advice, action=None if advice.action is None else self._given(advice.action))
        return self._advice

    def act(self) -> Any:
        """Choose an action, which in training may be an experiment: a name, a call, or an index in a Discrete space."""
        self._require_open("act")
        if self._action is None:
            with self._lock:
                self._action = self._episode.act().action
        return self._given(self._action)

    def explain(self) -> Explanation:
        """Why the last `act` chose as it did."""
        with self._lock:
            return self._episode.explain()

    def observe(
        self, observation: Any, reward: float, terminated: bool, truncated: bool, info: Any, *, action: Any = _UNSET
    ) -> None:
        """Take in what `step` returned. `action` is what was really done, by default what `act` gave.

        One that the agent did not give is learned from as a teacher's.
        """
        self._require_open("observe")
        if action is _UNSET and self._action is None:
            raise InputError("Call act() before observe(), or say what was done with action=.")
        taken = self._action or "" if action is _UNSET else self._read(action)
        transition = read_transition(taken, (observation, reward, terminated, truncated, info), self._reward)
        with self._lock:
            self._episode.observe(structs.replace(transition, source=self._source(action, taken)))
        self.observation, self.info, self._percept = observation, info, transition.percept
        self._action, self._advice, self._observed = None, None, True
        self._reward += transition.reward
        if transition.done:
            self.close()

    def close(self) -> None:
        """End it early. `ended` is then true."""
        ended, self.ended = self.ended, True
        if not ended and self._learning and self._observed:
            with self._ending:
                self._episode.finish()
                self._policy.pause()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _read(self, action: Any) -> str:
        return read_action(action, self._percept, self.info, self.space, listed=False)

    def _source(self, action: Any, taken: str) -> Source:
        """Advice that is merely followed must not pass for a teacher's agreement with it."""
        advice = self._advice
        if advice is None or advice.action is None or self._read(advice.action) != taken:
            self._caller.has_departed |= action is not _UNSET and taken != self._action
            return "teacher"
        agrees = self._caller.has_departed and action is not advice.action
        return "recall" if advice.sure else "teacher" if agrees else "prior"

    def _given(self, action: str) -> Any:
        command = as_command(action, self._percept, self.info, self.space)
        if not isinstance(command, str):
            return command
        named = Action(action)
        named.position = allowed_actions(self.info)[action]
        return named

    def _require_open(self, method: str) -> None:
        if self.ended:
            raise InputError(f"This episode has ended. Begin another before {method}().")

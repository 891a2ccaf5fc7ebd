"""One run, from training to its last evaluation."""

import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, redirect_stdout
from dataclasses import asdict
from functools import partial
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from time import perf_counter, process_time
from typing import Any

from msgspec import structs

from aec.api import Agent, Result
from aec.api.assembly import agent_module
from aec.baselines.policy import Baseline
from aec.core import loop
from aec.core.contract import TextEnv
from aec.core.errors import AecError
from aec.core.settings import parse_settings
from aec.envs import make
from aec.envs.experts import expert_recordings
from aec.experiments.sweep.plan import STANDARD, Run
from aec.experiments.sweep.results import FORMAT_VERSION, Evaluation, Record, failure
from aec.experiments.trace import Tracer

Outcome = tuple[Record, bytes | None]
"""A run's record, and its memory file if that is to be kept. A worker may have no disk in common with the sweep."""

PACKAGES = ("gymnasium", "minigrid", "numpy", "onnxruntime", "torch", "transformers", "textworld")


def perform(run: Run, scratch: Path | None = None) -> Outcome:
    """Carry out a run. Whatever goes wrong becomes its record's `error`."""
    try:
        with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder, redirect_stdout(sys.stderr):
            memory = Path(folder, "memory") if run.frames or run.demonstrations else None
            with _cache_in(Path(folder, "cache")) if run.cold_cache else nullcontext():
                record = _train_and_test(run, memory)
            return record, memory.read_bytes() if memory and run.keep_memory else None
    except Exception as error:
        return failure(run, str(error) if isinstance(error, AecError) else f"{type(error).__name__}: {error}"), None


@contextmanager
def _cache_in(folder: Path) -> Iterator[None]:
    """A worker has one run at a time, so the run may have the process's variable."""
    shared = os.environ.get("AEC_CACHE_DIR", "")
    os.environ["AEC_CACHE_DIR"] = str(folder)
    try:
        yield
    finally:
        os.environ["AEC_CACHE_DIR"] = shared


def _train_and_test(run: Run, memory: Path | None) -> Record:
    began = process_time()
    with Agent(run.agent, memory=memory, **run.options) as agent:
        episodes = run.checkpoint_episodes or run.episodes
        curve = _Curve(run, partial(_score, agent, run.envs[-1], run.env_args, episodes, run.seed))
        training = None
        for name in dict.fromkeys(run.envs) if run.demonstrations else ():
            with closing(make(name, **run.env_args)) as made:
                recordings = expert_recordings(made, run.demonstrations, run.seed)
                agent.learn_from([recording for recording in recordings if recording])
        if run.frames:
            envs = [partial(make, env, **run.env_args) for env in run.envs]
            training = agent.learn(envs, run.frames, run.seed, [curve])
            training = structs.replace(training, seconds=training.seconds - curve.seconds)
        evaluations = curve.evaluations
        for env in dict.fromkeys(run.envs):
            result = _score(agent, env, run.env_args, run.episodes, run.seed)
            evaluations.append(Evaluation(STANDARD, env, run.frames, result))
        tracer = Tracer(run.name)
        if run.traces:
            _score(agent, run.envs[-1], run.env_args, run.traces, run.seed, [tracer])
        settings = _resolved_settings(agent)
    for trial in run.tests:
        with Agent(run.agent, memory=None if trial.empty else memory, **run.options | trial.options) as agent:
            for env in dict.fromkeys(trial.envs or run.envs):
                result = _score(agent, env, run.env_args | trial.env_args, trial.episodes or run.episodes, run.seed)
                evaluations.append(Evaluation(trial.name, env, 0 if trial.empty else run.frames, result))
    seconds = process_time() - began
    return Record(
        FORMAT_VERSION, run, settings, _versions(), training, tuple(evaluations), tuple(tracer.traces), seconds
    )


class _Curve(loop.Observer):
    """Pauses training at each checkpoint to evaluate what has been learned so far. Training goes on unchanged."""

    def __init__(self, run: Run, score: Callable[[], Result]) -> None:
        self.evaluations: list[Evaluation] = []
        self.seconds = 0.0
        self._env, self._checkpoints, self._score = run.envs[-1], set(run.checkpoints), score
        self._frames = 0
        self._lock = Lock()

    def decided(self, moment: loop.Moment) -> None:
        with self._lock:
            if self._frames in self._checkpoints:
                result = self._score()
                self.evaluations.append(Evaluation(STANDARD, self._env, self._frames, result))
                self.seconds += result.seconds
            self._frames += 1


def _score(
    agent: Agent,
    env: str,
    env_args: Mapping[str, Any],
    episodes: int,
    seed: int,
    observers: Sequence[loop.Observer] = (),
) -> Result:
    """As `aec.evaluate`, but safe in the middle of training, whose count of model calls it leaves as it was."""
    began, usage = perf_counter(), agent.parts.usage
    # Traces come in the order that episodes end, which only one lane keeps fixed.
    lanes = 1 if observers else min(agent.policy.lanes, episodes)
    with ExitStack() as stack:
        envs = [TextEnv(stack.enter_context(closing(make(env, **env_args)))) for _ in range(lanes)]
        stack.callback(
            vars(usage).update, {name: vars(usage)[name] for name in ("roles", "teacher_calls", "handovers")}
        )
        usage.roles, usage.teacher_calls, usage.handovers = {}, 0, 0
        outcomes = loop.evaluate(agent.policy, envs, episodes, seed, agent.parts.settings.max_steps, observers)
        return Result.of(agent.name, outcomes, usage, perf_counter() - began, sum(env.seconds for env in envs))


def _resolved_settings(agent: Agent) -> dict[str, Any]:
    identity = agent.parts.identity
    settings = asdict(agent.parts.settings) | {"model": identity.model, "encoder": identity.encoder}
    if isinstance(agent.policy, Baseline):  # Its preset fills in what the sweep left out.
        return settings | {"preset": agent.policy.header.preset} | asdict(agent.policy.options)
    return settings | asdict(parse_settings(agent_module(agent.name).Options, identity.options))


def _versions() -> dict[str, str]:
    loaded = {name: metadata.version(name) for name in PACKAGES if _is_installed(name)}
    return {"aec": metadata.version("agentic-episodic-control"), "python": platform.python_version(), **loaded}


def _is_installed(name: str) -> bool:
    return any(metadata.distributions(name=name))

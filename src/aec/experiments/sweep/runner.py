"""Carrying out a sweep into a folder, going on from what is there."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from aec.api import Agent
from aec.core.errors import InputError
from aec.core.files import replace_file
from aec.envs import make
from aec.experiments.sweep import results, workers
from aec.experiments.sweep.plan import STANDARD, Run, Trial
from aec.experiments.sweep.results import Record

Listener = Callable[[Record, int, int], None]
"""Told of each run as it ends, with how many have ended and how many there are."""


def sweep(
    runs: Sequence[Run],
    folder: Path,
    *,
    processes: int | None = None,
    ray: str | None = None,
    started: Callable[[], None] | None = None,
    listener: Listener | None = None,
) -> list[Record]:
    """Carry out the runs that the folder has no result for, failed ones included. Return every run's record.

    `started` is called once the runs are checked and the folder is held.
    """
    path = folder / results.RESULTS
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    pending = _pending(runs, _stored(path), path)
    check_runs(pending)
    with ExitStack() as stack:
        if ray and pending:
            stack.enter_context(workers.ray_cluster(ray))
        scratch = stack.enter_context(_claimed(folder))
        if started:
            started()
        records = _stored(path)
        pending = _pending(runs, records, path)
        # This drops a last line that a kill cut short, so that the next one starts clean.
        results.write_records(path, records.values())
        stack.callback(results.write_records, path, records.values())
        outcomes = (
            workers.on_ray(pending, processes) if ray else workers.on_processes(pending, processes or _cores(), scratch)
        )
        for ended, (record, memory) in enumerate(stack.enter_context(closing(outcomes)), len(runs) - len(pending) + 1):
            if memory is not None:
                kept = results.memory_path(folder, record.run)
                kept.parent.mkdir(exist_ok=True)
                replace_file(kept, memory)
            records[record.run.key] = record
            results.append_record(path, record)
            if listener:
                listener(record, ended, len(runs))
    return [records[run.key] for run in runs]


def check_runs(runs: Sequence[Run]) -> None:
    """Make each distinct agent and environment once, so that a mistake is found before anything runs."""
    checked: set[str] = set()

    def once(build: Callable[..., object], name: str, keywords: dict[str, object]) -> None:
        if (call := repr((build, name, keywords))) not in checked:
            checked.add(call)
            build(name, **keywords).close()  # type: ignore[attr-defined]

    for run in runs:
        for trial in (Trial(STANDARD), *run.tests):
            try:
                options = run.options | trial.options
                if reserved := {"agent", "memory"} & options.keys():
                    raise InputError(f"A sweep sets {min(reserved)!r} itself. Remove it from the options.")
                once(Agent, run.agent, options)
                for env in trial.envs or run.envs:
                    once(make, env, run.env_args | trial.env_args)
            except InputError as error:
                test = "" if trial.name == STANDARD else f", test {trial.name!r}"
                raise InputError(f"{run.label} on {run.task}{test}: {error}") from error


def _stored(path: Path) -> dict[object, Record]:
    return {record.run.key: record for record in results.read_records(path)} if path.exists() else {}


def _pending(runs: Sequence[Run], records: dict[object, Record], path: Path) -> list[Run]:
    done = {key: record.run for key, record in records.items() if record.error is None}
    for run in runs:
        if done.get(run.key, run) != run:
            changed = [name for name in Run.__struct_fields__ if getattr(run, name) != getattr(done[run.key], name)]
            raise InputError(
                f"{path} already holds {run.name}, with other {' and '.join(changed)}. "
                "Use another folder, or name these runs with `variant`."
            )
    return [run for run in runs if run.key not in done]


@contextmanager
def _claimed(folder: Path) -> Iterator[Path]:
    """Hold the folder against other sweeps, and give a place for the runs' own files."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".sweep.lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another sweep is writing to {folder}. Wait for it, or use another folder.") from error
    scratch = folder / ".sweep-scratch"
    with lock:
        scratch.mkdir(exist_ok=True)
        try:
            yield scratch.resolve()
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

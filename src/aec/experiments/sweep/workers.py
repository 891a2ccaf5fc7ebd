"""Where runs are carried out. Each backend yields their outcomes as they finish."""

import logging
import multiprocessing
import os
import signal
import socket
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from aec.core.errors import InputError, needs_extra
from aec.experiments.sweep.plan import Run

if TYPE_CHECKING:
    from multiprocessing.process import BaseProcess

    from aec.experiments.sweep.job import Outcome

EXIT_SECONDS = 5

Outcomes = Generator["Outcome", None, None]


def on_processes(runs: Sequence[Run], workers: int, scratch: Path) -> Outcomes:
    """Local processes. One that dies takes only its own run with it, which a shared pool cannot promise."""
    from aec.experiments.sweep.results import failure

    context = multiprocessing.get_context("spawn")
    waiting = list(reversed(runs))
    processes: dict[Connection, BaseProcess] = {}
    busy: dict[Connection, Run] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                pipe = next((pipe for pipe in processes if pipe not in busy), None)
                if pipe is None:
                    pipe, far_end = context.Pipe()
                    process = context.Process(target=_serve, args=(far_end, scratch))
                    process.start()
                    processes[pipe] = process
                    far_end.close()
                busy[pipe] = waiting.pop()
                pipe.send(busy[pipe])
            for pipe in cast("list[Connection]", wait(list(busy))):
                run = busy.pop(pipe)
                try:
                    outcome = pipe.recv()
                except (EOFError, OSError):
                    dead = processes.pop(pipe)
                    dead.join()
                    outcome = failure(run, f"Its process died with status {dead.exitcode}."), None
                yield outcome
    finally:
        for pipe in processes:
            pipe.close()
        for pipe, worker in processes.items():
            # An idle worker ends at its closed pipe, and frees what it holds.
            worker.join(0 if pipe in busy else EXIT_SECONDS)
            worker.kill()
            worker.join()


def _serve(pipe: Connection, scratch: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_exit_with_parent, daemon=True).start()
    # Set before NumPy and torch load. A fixed count of threads keeps sums, and so results, the same on any machine.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    from aec.experiments.sweep.job import perform

    while True:
        try:
            run = pipe.recv()
        except EOFError:
            return
        pipe.send(perform(run, scratch))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def ray_cluster(address: str) -> Iterator[None]:
    """Join a cluster, or with "local" start one."""
    with needs_extra("ray", "--ray"):
        import ray
    try:
        if address not in ("local", "auto"):
            # Ray would retry a wrong address for many minutes.
            place = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((place.hostname, place.port or 6379), timeout=10).close()
        local: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot reach Ray at {address}: {error}. Start it with `ray start --head`.") from error
    try:
        yield
    finally:
        ray.shutdown()


def on_ray(runs: Sequence[Run], workers: int | None) -> Outcomes:
    """Tasks of one CPU each, at most `workers` at once. Ray reruns a task whose worker dies."""
    import ray

    from aec.experiments.sweep.job import perform
    from aec.experiments.sweep.results import failure

    task: Any = ray.remote(num_cpus=1)(perform)
    waiting = list(reversed(runs))
    busy: dict[Any, Run] = {}
    while waiting or busy:
        while waiting and len(busy) < (workers or len(runs)):
            run = waiting.pop()
            busy[task.remote(run)] = run
        [finished], _ = ray.wait(list(busy))
        run = busy.pop(finished)
        try:
            outcome = ray.get(finished)
        except ray.exceptions.RayError as error:
            outcome = failure(run, f"{type(error).__name__}: {error}"), None
        yield outcome

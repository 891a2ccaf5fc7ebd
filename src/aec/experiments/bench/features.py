"""Each feature through the command and through Python, on a small input and on one ten times its size.

The command's time is that of its whole process. Python's is that of a call in a program that has made its imports.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

from aec.api import Agent, evaluate
from aec.core.checker import check_env
from aec.envs import make
from aec.experiments.bench import Ratio
from aec.experiments.bench.processes import run_python
from aec.experiments.trace import Tracer
from aec.memory import EpisodicMemory, derived
from aec.memory.exports import export_lines, import_export

TASK, OTHER_TASK = "UnlockLocal", "PickupLocal"
SWEEP = """
agents = ["aec-plus"]
envs = ["GoToLocal"]
seeds = {seeds}
frames = 10
checkpoints = [0, 5]
episodes = 2
traces = 1
"""
ROUNDS = 3


class Job(NamedTuple):
    """The inputs of one size. Each memory has learned for `frames`, and `out` is a file that does not exist."""

    frames: int
    episodes: int
    explained: int
    memory: Path
    other: Path
    export: Path
    results: Path
    out: Path


def _train(job: Job) -> None:
    with Agent(memory=job.out) as agent:
        agent.learn(TASK, job.frames)


def _evaluate(job: Job, episodes: int, *observers: Tracer) -> None:
    with Agent(memory=job.memory) as agent:
        evaluate(agent, TASK, episodes, observers=observers)


def _open(job: Job, use: Callable[[EpisodicMemory], object]) -> None:
    with EpisodicMemory(job.memory) as memory:
        use(memory)


def _check(job: Job) -> None:
    with closing(make(OTHER_TASK)) as env:
        check_env(env, job.episodes)


class Feature(NamedTuple):
    """`arguments` may name the fields of a `Job`. `call` is the same work in Python, where a function does it."""

    arguments: str
    call: Callable[[Job], object] | None = None


FEATURES = {
    "train": Feature(f"--env {TASK} --frames {{frames}} --memory {{out}}", _train),
    "eval": Feature(
        f"--env {TASK} --episodes {{episodes}} --memory {{memory}}", lambda job: _evaluate(job, job.episodes)
    ),
    "explain": Feature(
        f"--env {TASK} --episodes {{explained}} --memory {{memory}}",
        lambda job: _evaluate(job, job.explained, Tracer(TASK)),
    ),
    "memory stats": Feature("{memory}", lambda job: _open(job, len)),
    "memory show": Feature("{memory}", lambda job: _open(job, EpisodicMemory.entries)),
    "memory export": Feature(
        "{memory} --out {out}", lambda job: job.out.write_bytes(b"".join(export_lines(job.memory)))
    ),
    "memory import": Feature("{export} --memory {out}", lambda job: import_export(job.export, job.out)),
    "memory merge": Feature(
        "{memory} {other} --out {out}", lambda job: derived.merge([job.memory, job.other], job.out)
    ),
    "memory distil": Feature(f"{{memory}} --env {TASK} --episodes {{episodes}} --out {{out}}"),
    "report": Feature("{results}", lambda job: import_module("aec.reports.report").write_report(job.results)),
    "check-env": Feature(f"{OTHER_TASK} --episodes {{episodes}}", _check),
}


def run(large: bool) -> list[Ratio]:
    with TemporaryDirectory() as folder:
        jobs = [prepare(Path(folder, str(size)), size) for size in ((10, 100) if large else (1, 10))]
        names = [name for name in FEATURES if name != "report" or find_spec("matplotlib")]
        return [ratio for name in names for ratio in _ratios(name, jobs)]


def prepare(folder: Path, size: int) -> Job:
    folder.mkdir()
    paths = [folder / name for name in ("memory.db", "other.db", "export.jsonl", "results", "out")]
    job = Job(1000 * size, 20 * size, size, *paths)
    for task, memory in [(TASK, job.memory), (OTHER_TASK, job.other)]:
        with Agent(memory=memory) as agent:
            agent.learn(task, job.frames)
    job.export.write_bytes(b"".join(export_lines(job.memory)))
    (folder / "sweep.toml").write_text(SWEEP.format(seeds=3 * size))
    run_python("-m", "aec", "sweep", folder / "sweep.toml", "--out", job.results, "--workers=1")
    return job


def through_command(name: str, job: Job) -> float:
    job.out.unlink(missing_ok=True)
    arguments = [part.format(**job._asdict()) for part in FEATURES[name].arguments.split()]
    return run_python("-m", "aec", *name.split(), *arguments).cpu_seconds


def through_python(call: Callable[[Job], object], job: Job) -> float:
    job.out.unlink(missing_ok=True)
    began = process_time()
    call(job)
    return process_time() - began


def _ratios(name: str, jobs: list[Job]) -> Iterator[Ratio]:
    """Each time is the least of a few rounds, so that the first may warm the caches."""
    small, large = (1000 * min(through_command(name, job) for _ in range(ROUNDS)) for job in jobs)
    yield Ratio(f"{name}, command: large / small", large, small, "CPU ms", "<= 10")
    if call := FEATURES[name].call:
        little, much = (1000 * min(through_python(call, job) for _ in range(ROUNDS)) for job in jobs)
        yield Ratio(f"{name}, Python: large / small", much, little, "CPU ms", "about 10, or less")
        yield Ratio(f"{name}, small: command / Python", small, little, "CPU ms")
        yield Ratio(f"{name}, large: command / Python", large, much, "CPU ms")

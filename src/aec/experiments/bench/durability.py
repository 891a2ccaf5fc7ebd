"""Kills a writer at 200 random moments, or 1,000 with --large, and counts the committed episodes that are kept."""

from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import count
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import sleep

import numpy as np

from aec.core.errors import RunError
from aec.core.records import Percept, Recording, Transition
from aec.experiments.bench import Ratio
from aec.memory import AgentMemory, EpisodicMemory, Evidence, Identity, Step
from aec.memory.batches import Vectors
from aec.memory.inspection import check
from aec.memory.store import Store

STEPS, DIM = 8, 32
KILLS_A_FILE = 10
FLUSH_EVERY = 5
LAST_MOMENTS_SECONDS = 0.01
PERCEPT = Percept("wait", "Time passes.", ("a",))
RECORDING = Recording(PERCEPT, (Transition("a", PERCEPT, 0, False, False),) * STEPS)


class ConstantEncoder:
    name = "constant"

    def encode(self, texts: Sequence[str]) -> Vectors:
        return np.full((len(texts), DIM), DIM**-0.5, np.float32)


def run(large: bool) -> list[Ratio]:
    kills = 1000 if large else 200
    with TemporaryDirectory() as folder:
        kept, committed = kill_writers(Path(folder), kills)
    return [Ratio(f"Committed episodes kept through {kills:,} kills", kept, committed, "episodes", ">= 1")]


def kill_writers(folder: Path, kills: int) -> tuple[int, int]:
    """How many episodes were kept, of how many whose commit had returned. Half-written ones raise an error."""
    context, rng = get_context("forkserver"), Random(0)
    context.set_forkserver_preload([__name__, "filelock"])
    kept = committed = 0
    for kill in range(kills):
        # Agents' and plain memories take turns, and new files keep coming, so that some kills hit their creation.
        path = folder / f"{kill % 2}-{kill // (2 * KILLS_A_FILE)}.db"
        before = _whole_episodes(path)
        heard, told = context.Pipe(duplex=False)
        writer = context.Process(target=_write, args=(path, before, told, bool(kill % 2)))
        writer.start()
        told.close()
        for _ in range(1 + rng.randrange(3 * FLUSH_EVERY)):
            acknowledged = heard.recv()
        sleep(rng.random() * LAST_MOMENTS_SECONDS)
        if not writer.is_alive():
            raise RunError("A writer failed before it was killed.")
        writer.kill()
        writer.join()
        with heard, suppress(EOFError):
            while True:
                acknowledged = heard.recv()
        committed += acknowledged
        kept += min(acknowledged, _whole_episodes(path) - before)
    return kept, committed


def _write(path: Path, before: int, told: Connection, as_agent: bool) -> None:
    told.send(0)
    identity = Identity("test", None, ConstantEncoder.name)
    memory = AgentMemory(path, identity, ConstantEncoder()) if as_agent else EpisodicMemory(path, DIM)
    for number in count(1):
        if isinstance(memory, AgentMemory):
            keys = [f"{before + number}/{step}" for step in range(STEPS)]
            evidence, steps = [Evidence("t", key, "a") for key in keys], [Step(key, "a", 0, key) for key in keys]
            memory.commit(RECORDING, evidence=evidence, steps=steps)
        else:
            memory.add_trajectory(np.random.default_rng(before + number).random((STEPS + 1, DIM)), 0, np.ones(STEPS))
        told.send(number)
        if number % FLUSH_EVERY == 0:
            memory.flush()


def _whole_episodes(path: Path) -> int:
    if not path.exists():
        return 0
    with closing(Store.open(path)) as store:
        check(store)
        header, steps = store.header(), sum(len(episode.steps) for episode in store.episodes())
    if not header.entries == header.frames == steps == STEPS * header.episodes:
        raise RunError(f"{path} holds part of an episode.")
    return header.episodes

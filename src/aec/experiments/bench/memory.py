"""The memory at 200,000 clustered vectors of width 384, or 1,000,000 with --large: search, reopening, adding, size."""

import resource
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

import numpy as np

from aec.experiments.bench import Ratio
from aec.memory import EpisodicMemory
from aec.memory.batches import Vectors, unit

DIM, CLUSTERS, SPREAD, ACTIONS = 384, 1000, 0.5, 6
BATCH, EPISODE, QUERIES, SCANNED = 10_000, 20, 1000, 10


def run(large: bool) -> list[Ratio]:
    size = 1_000_000 if large else 200_000
    with TemporaryDirectory() as folder:
        path, small = Path(folder, "large.db"), Path(folder, "small.db")
        # A process of its own, so that its peak is the memory's and not the reference scan's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            building, peak = pool.submit(_build, path, size).result()
        _build(small, BATCH)
        began = perf_counter()
        with EpisodicMemory(path) as memory, EpisodicMemory(small) as few:
            memory.search(clustered(1, 0))
            reopening = perf_counter() - began
            return [
                *_searching(memory, path, size),
                Ratio("Reopening and one query, against building", reopening, building, "s"),
                *_adding(memory, few, size),
                Ratio("Peak memory while building, against the vectors", peak / 1e6, size * DIM * 4 / 1e6, "MB", "< 2"),
            ]


def clustered(count: int, seed: int) -> Vectors:
    """Points scattered about fixed centres. A query is a fresh point, never a stored one with noise added."""
    centres = np.random.default_rng(0).standard_normal((CLUSTERS, DIM), np.float32)
    rng = np.random.default_rng((1, seed))
    return unit(centres[rng.integers(CLUSTERS, size=count)] + SPREAD * rng.standard_normal((count, DIM), np.float32))


def _batches(size: int) -> Iterator[Vectors]:
    return (clustered(BATCH, 1000 + number) for number in range(size // BATCH))


def _add(memory: EpisodicMemory, vectors: Vectors) -> None:
    memory.add(vectors, np.arange(len(vectors)) % ACTIONS, vectors[:, 0])


def _build(path: Path, size: int) -> tuple[float, int]:
    """The seconds that filling a memory takes, and the process's peak in bytes."""
    began = perf_counter()
    with EpisodicMemory(path, DIM) as memory:
        for vectors in _batches(size):
            _add(memory, vectors)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return perf_counter() - began, peak if sys.platform == "darwin" else peak * 1024


def _searching(memory: EpisodicMemory, path: Path, size: int) -> list[Ratio]:
    from usearch.index import Index

    matrix, queries = np.empty((size, DIM), np.float32), clustered(QUERIES, 1)
    for number, vectors in enumerate(_batches(size)):
        matrix[number * BATCH : (number + 1) * BATCH] = vectors
    truth = np.concatenate([(part @ matrix.T).argmax(axis=1) + 1 for part in np.split(queries, 10)])
    recall = float(np.mean(memory.search(queries)[0][:, 0] == truth))
    # Wall time overstates a scan on a busy machine, and CPU time on one with many cores, so the lesser counts.
    scan = min(
        _medians(queries[:SCANNED], lambda query: (matrix @ query).argmax(), clock=clock)[0]
        for clock in (perf_counter, process_time)
    )

    # The same graph through usearch alone, at the narrowest breadth that finds the nearest as often.
    bare: Any = Index.restore(f"{path}-index")
    for bare.expansion_search in range(16, 1024, 8):
        if np.mean(bare.search(queries, 1).keys[:, 0] == truth) >= recall:
            break
    ours, theirs = _medians(queries, memory.search, lambda query: bare.search(query, 1, threads=1))
    return [
        Ratio(
            f"An exact NumPy scan of {size:,}, against one query", scan, ours, "ms", f">= {30 if size > 2e5 else 10}"
        ),
        Ratio("Queries that found the nearest", recall * QUERIES, QUERIES, "queries", ">= 0.95"),
        Ratio("One query, against bare usearch at equal recall", ours, theirs, "ms", "<= 1.5"),
    ]


def _adding(memory: EpisodicMemory, few: EpisodicMemory, size: int) -> list[Ratio]:
    def searched(target: EpisodicMemory) -> Callable[[Vectors], object]:
        def add_and_search(vectors: Vectors) -> object:
            _add(target, vectors)
            return target.search(vectors[0])

        return add_and_search

    name = f"Adding {EPISODE} steps to {size:,} entries, against {BATCH:,}"
    first, second = clustered(100 * EPISODE, 2).reshape(2, -1, EPISODE, DIM)
    indexed = _medians(first, searched(memory), searched(few))
    plain = _medians(second, lambda vectors: _add(memory, vectors), lambda vectors: _add(few, vectors))
    return [
        Ratio(name, plain[0], plain[1], "ms", "<= 3"),
        Ratio(f"{name}, with the next query, which indexes them", indexed[0], indexed[1], "ms"),
    ]


def _medians(
    inputs: Vectors, *functions: Callable[[Vectors], object], clock: Callable[[], float] = perf_counter
) -> list[float]:
    """Each function's median milliseconds. They take turns, so that a busy machine slows them alike."""
    times: list[list[float]] = [[] for _ in functions]
    for value in inputs:
        for function, taken in zip(functions, times, strict=True):
            began = clock()
            function(value)
            taken.append(1000 * (clock() - began))
    return [median(taken) for taken in times]

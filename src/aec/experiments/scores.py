"""Evaluations gathered over seeds."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean, stdev
from typing import NamedTuple

from aec.api import Result
from aec.experiments.sweep.plan import STANDARD
from aec.experiments.sweep.results import Record


class Point(NamedTuple):
    """Runs of `frames` on `task`, put to `test` on `env` after `trained` of those frames."""

    label: str
    task: str
    frames: int
    test: str
    env: str
    trained: int

    @property
    def is_final(self) -> bool:
        return self.test != STANDARD or self.trained == self.frames


class Score(NamedTuple):
    """One evaluation under each training seed."""

    results: list[Result]

    @property
    def seeds(self) -> int:
        return len(self.results)

    @property
    def successes(self) -> list[float]:
        return [result.success for result in self.results]

    @property
    def mean(self) -> float:
        return fmean(self.successes)

    @property
    def deviation(self) -> float | None:
        return stdev(self.successes) if self.seeds > 1 else None

    @property
    def steps(self) -> float | None:
        """The mean over every successful episode."""
        solved = [result for result in self.results if result.mean_steps is not None]
        weights = [result.success * result.episodes for result in solved]
        return fmean([result.mean_steps or 0 for result in solved], weights) if solved else None

    @property
    def recall_share(self) -> float:
        return fmean(result.recall_share for result in self.results)

    def __str__(self) -> str:
        return f"{self.mean:.2f}" + ("" if self.deviation is None else f" ± {self.deviation:.2f}")


def gather(records: Iterable[Record]) -> dict[Point, Score]:
    results = defaultdict(list)
    for record in records:
        run = record.run
        for evaluation in record.evaluations:
            point = Point(run.label, run.task, run.frames, evaluation.test, evaluation.env, evaluation.trained)
            results[point].append(evaluation.result)
    return {point: Score(found) for point, found in results.items()}

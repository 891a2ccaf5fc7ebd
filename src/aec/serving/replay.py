"""What memory would have saved. Each conversation is predicted before memory learns from it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from aec.core.errors import InputError
from aec.serving.episodes import InferredTools, Permissions
from aec.serving.messages import Conversation
from aec.serving.predictor import Predictor
from aec.serving.sample import Sample
from aec.serving.scoring import Score, score

Task = list[tuple[int, Conversation]]


def replay(
    conversations: Sequence[Conversation], permissions: Permissions, folds: int | None = None
) -> Iterator[Score]:
    """All the conversations of one task are predicted before any of them is learned from.

    Memory starts empty and learns in the log's order. With `folds`, each run of tasks is predicted from all the rest.
    """
    by_task = defaultdict[object, Task](list)
    for number, one in enumerate(conversations, 1):
        by_task[one.task or number].append((number, one))
    tasks = list(by_task.values())
    if folds is None:
        memory = _Memory(permissions)
        for task in tasks:
            yield from memory.predict(task)
            memory.learn(task)
        return
    if not 2 <= folds <= len(tasks):
        raise InputError(f"folds must be from 2 to the number of tasks, which is {len(tasks)}, not {folds}.")
    for start, end in pairwise(fold * len(tasks) // folds for fold in range(folds + 1)):
        memory = _Memory(permissions)
        for task in tasks[:start] + tasks[end:]:
            memory.learn(task)
        for task in tasks[start:end]:
            yield from memory.predict(task)


class _Memory:
    def __init__(self, permissions: Permissions) -> None:
        self._permissions, self._sample = permissions, Sample(permissions)
        self._predictor, self._inferred = Predictor(), InferredTools()

    def predict(self, task: Task) -> list[Score]:
        if self._sample.due:
            self._predictor = self._sample.fit()
        return [score(self._predictor, self._inferred.given_to(one), self._permissions, number) for number, one in task]

    def learn(self, task: Task) -> None:
        for _, one in task:
            if made := self._inferred.learn(one):
                self._sample.add(made, group=task[0][0])

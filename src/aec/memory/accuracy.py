"""Scoring a memory's predictions on episodes that it has not met."""

from collections import deque
from collections.abc import Sequence
from statistics import fmean
from threading import local

from msgspec import Struct

from aec.core.loop import Moment, Observer
from aec.memory.agent_memory import AgentMemory


class Trial(Struct, frozen=True):
    state: str
    predicted: str | None
    next_state: str


class Accuracy(Struct, frozen=True):
    """Shares of the steps. `right` is among those answered, where `unchanged` is the score of "nothing changes"."""

    steps: int
    abstained: float | None
    right: float | None
    unchanged: float | None

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Accuracy":
        answered = [trial for trial in trials if trial.predicted is not None]
        return cls(
            len(trials),
            _share([trial.predicted is None for trial in trials]),
            _share([trial.predicted == trial.next_state for trial in answered]),
            _share([trial.state == trial.next_state for trial in answered]),
        )


class PredictionScorer(Observer):
    """Watches an evaluation, and has the memory predict each state from the `history` steps before it.

    An agent abstracts a state only to act in it, so an episode's last step is not scored.
    """

    def __init__(self, memory: AgentMemory, history: int, **rule: float) -> None:
        self._memory, self._history, self._rule = memory, history, rule
        self._lane = local()
        self._trials: list[Trial] = []

    def decided(self, moment: Moment) -> None:
        state = moment.episode.explain().abstraction
        if moment.index == 0:
            self._lane.steps = deque(maxlen=self._history)
        else:
            states, actions = zip(*self._lane.steps, strict=True)
            self._trials.append(
                Trial(states[-1], self._memory.predict(states, actions, **self._rule).next_state, state)
            )
        self._lane.steps.append((state, moment.decision.action))

    def scores(self) -> dict[str, Accuracy]:
        changing = [trial for trial in self._trials if trial.state != trial.next_state]
        return {"all": Accuracy.of(self._trials), "changing": Accuracy.of(changing)}


def _share(flags: Sequence[bool]) -> float | None:
    return fmean(flags) if flags else None

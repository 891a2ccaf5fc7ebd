"""Scoring a memory's predictions on episodes that it has not met."""

from collections import deque
from collections.abc import Sequence
from statistics import fmean
from threading import local

from msgspec import Struct

from aec.core.loop import Moment, Observer
from aec.core.records import Transition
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


class Examiner(Observer):
    """Watches an evaluation, and at each step has the memory predict from the last `history` steps."""

    def __init__(self, memory: AgentMemory, history: int, **settings: float) -> None:
        self._memory, self._history, self._settings = memory, history, settings
        self._lane = local()
        self.trials: list[Trial] = []

    def decided(self, moment: Moment) -> None:
        lane = self._lane
        if moment.index == 0:
            lane.episode, lane.steps = moment.episode, deque(maxlen=self._history)
        lane.steps.append((moment.episode.explain().abstraction, moment.decision.action))

    def stepped(self, transition: Transition) -> None:
        states, actions = zip(*self._lane.steps, strict=True)
        predicted = self._memory.predict(states, actions, **self._settings).next_state
        self.trials.append(Trial(states[-1], predicted, self._lane.episode.explain().abstraction))

    def scores(self) -> dict[str, Accuracy]:
        changing = [trial for trial in self.trials if trial.state != trial.next_state]
        return {"all": Accuracy.of(self.trials), "changing": Accuracy.of(changing)}


def _share(flags: Sequence[bool]) -> float | None:
    return fmean(flags) if flags else None

"""The conversations that a fit sees, and when the next fit is due."""

from aec.agents.general import tuning
from aec.core.records import Recording
from aec.serving.choices import Column
from aec.serving.episodes import Permissions
from aec.serving.fitting import Sampled, fit
from aec.serving.predictor import Predictor

MOST_SAMPLED = 200
"""Of the latest conversations that the model had to itself, and of those in which memory answered."""
MOST_COLUMNS = 1_000_000


class Sample:
    def __init__(self, permissions: Permissions) -> None:
        self._permissions = permissions
        self._kept: dict[bool, list[tuple[int, Sampled]]] = {False: [], True: []}
        self._vocabulary: dict[Column, int] = {}
        self.new = 0

    def __len__(self) -> int:
        return sum(map(len, self._kept.values()))

    @property
    def due(self) -> bool:
        return self.new > 0 and self.new >= tuning.GROWTH * len(self)

    def add(self, recording: Recording, group: int, *, new: bool = True) -> None:
        """A conversation that was stored and then went on, or got a reward, takes the place of its earlier self."""
        *earlier, key = _keys(recording)
        reward_came = bool(recording.transitions[-1].reward) or not recording.transitions[-1].success
        superseded = {*earlier, key} if reward_came else {*earlier}
        for kept in self._kept.values():
            kept[:] = [(old, one) for old, one in kept if old not in superseded or not _is_open(one.recording)]
        kept = self._kept[any(step.source == "recall" for step in recording.transitions)]
        kept[:] = [*kept, (key, Sampled(recording, group))][-MOST_SAMPLED:]
        self.new += new

    def fit(self) -> Predictor:
        sample, self.new = [one for kept in self._kept.values() for _, one in kept], 0
        if len(self._vocabulary) > MOST_COLUMNS:
            self._vocabulary = {}
            for one in sample:
                one.rows.clear()
        return fit(sample, self._permissions, self._vocabulary)


def _keys(recording: Recording) -> list[int]:
    """One for each step, of all that led to it and its action."""
    keys, history = [], hash((recording.first.mission, recording.first.text))
    for step in recording.transitions:
        keys.append(hash((history, step.action)))
        history = hash((keys[-1], step.percept.text))
    return keys


def _is_open(recording: Recording) -> bool:
    last = recording.transitions[-1]
    return last.success and not last.reward and not last.percept.text

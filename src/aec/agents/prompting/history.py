"""An episode so far, as a prompt shows it."""

from collections import deque
from typing import Any

from msgspec import Struct

from aec.core.protocols import Start
from aec.core.records import Transition


class PastStep(Struct, frozen=True):
    observation: str
    thought: str
    action: str


class History:
    """The current percept, and the last `length` steps before it."""

    def __init__(self, start: Start, length: int) -> None:
        self.percept, self.description = start.percept, start.description
        self._steps: deque[PastStep] = deque(maxlen=length)

    def add(self, transition: Transition, thought: str = "") -> None:
        self._steps.append(PastStep(self.percept.text, thought, transition.action))
        self.percept = transition.percept

    def variables(self) -> dict[str, Any]:
        return {
            "description": self.description,
            "mission": self.percept.mission,
            "observation": self.percept.text,
            "actions": self.percept.actions,
            "history": tuple(self._steps),
        }

"""Teachers: a Python function, or a model on a server. An answer that is not a valid action is asked for again."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from aec.agents.parts import Parts
from aec.core.errors import AecError, InputError, RunError
from aec.core.protocols import Start
from aec.core.records import Call, Example, Transition
from aec.core.tools import read_action
from aec.core.usage import Cost
from aec.core.waiting import outcome_within
from aec.world.text.commands import parse

ROLE = "teacher"
ATTEMPTS = 3
EXAMPLES = 2
MOST_SHOWN = 30


class Teacher:
    def __init__(self, parts: Parts, function: Callable[[Any, Any], Any] | None) -> None:
        self._function, self._usage, self._timeout = function, parts.usage, parts.settings.timeout
        if function is None:
            from aec.language.chat.teacher import ModelTeacher

            self._model = ModelTeacher(parts.settings, parts.usage)

    def ask(
        self, start: Start, transitions: Sequence[Transition], similar: Callable[[int], Sequence[Example]]
    ) -> str | None:
        """A valid action, or None if the teacher gave none."""
        percept, view = transitions[-1].percept if transitions else start.percept, start.view
        assert view, "Only a recording has no view, and no teacher is asked in one."
        examples = [] if self._function else [masked(one) for one in similar(EXAMPLES)]
        rejected: list[tuple[str, str]] = []
        for _ in range(ATTEMPTS):
            self._usage.count_teacher_call()
            if self._function:
                answer = self._call(partial(self._function, view.observation, view.info))
            elif (
                answer := self._model.choose(start.description, start.percept, transitions, examples, rejected)
            ) is None:
                return None
            try:
                return read_action(answer, percept, view.info, view.space)
            except InputError as error:
                self._usage.add(ROLE, Cost(failures=1))
                rejected.append((str(answer), str(error)))
        return None

    def _call(self, function: Callable[[], Any]) -> Any:
        if (outcome := outcome_within(function, self._timeout)) is None:
            raise RunError(
                f"The teacher gave no answer in {self._timeout:g} seconds. If it needs longer, raise timeout."
            )
        if (error := outcome.exception()) and not isinstance(error, AecError):
            raise RunError(
                f"The teacher raised {type(error).__name__}: {error}. Finished episodes are kept."
            ) from error
        return outcome.result()


def masked(example: Example) -> str:
    """Another episode as a teacher may see it: which actions were taken, with no value, request or reply of its own."""
    steps = [_masked(step.action, tools=bool(example.recording.first.tools)) for step in example.recording.transitions]
    return f"An episode that {'succeeded' if example.success else 'failed'}: {'; '.join(steps[:MOST_SHOWN])}"


def _masked(action: str, *, tools: bool) -> str:
    if not tools:
        # A command's first word is taken for its verb, but it may be an address or a number.
        return " ".join(word if word.isalpha() or "‹" in word else "‹value›" for word in parse(action).form.split())
    call = Call.parse(action)
    return f"{call.name}({', '.join(f'{key}=‹value›' for key in call.arguments)})"

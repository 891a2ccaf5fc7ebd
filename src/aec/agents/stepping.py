"""What the agents that take the shared step have in common: a teacher, and the parts that a researcher may swap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from aec.agents.base import Remembering
from aec.agents.parts import Parts
from aec.agents.step import Estimate, Roles, State
from aec.agents.teaching import Teacher
from aec.core.loading import load_class
from aec.core.records import Recording
from aec.core.settings import setting


@dataclass(frozen=True)
class StepOptions:
    recogniser: str = setting("default", "Which states are critical: the agent's own rule, always, or module:Class.")
    values: str | None = setting(None, "Your own value rule, as module:Class.")


class SteppingPolicy(Remembering):
    """A user's recogniser and value rule are made once. If one has `learn(recording)`, it is given every episode."""

    takes_teacher = True

    def __init__(self, parts: Parts, options: StepOptions) -> None:
        super().__init__(parts)
        self.usage = parts.usage
        recogniser = options.recogniser if ":" in options.recogniser else None
        named = {"recogniser": (recogniser, "is_critical"), "values": (options.values, "estimate")}
        self._own = {role: load_class(role, *target)() for role, target in named.items() if target[0]}
        self._learners = [part.learn for part in self._own.values() if hasattr(part, "learn")]
        for _, recording in self.memory.log() if self._learners else ():
            self._tell(recording)
        self._teacher = parts.teacher and Teacher(parts, parts.teacher)
        self._parts = parts
        self._model_teacher: Teacher | None = None

    def with_own_parts(self, roles: Roles, *, served: bool = False) -> Roles:
        """With `served`, a model on a server teaches where no function does."""
        if served and self._parts.settings.base_url and not self._teacher:
            self._model_teacher = self._model_teacher or Teacher(self._parts, None)

        def commit(recording: Recording) -> None:
            roles.commit(recording)
            self._tell(recording)

        teacher = self._teacher or (self._model_teacher if served else None)
        reasons = None if "values" in self._own else roles.reasons
        return replace(roles, commit=commit, teacher=teacher.ask if teacher else None, reasons=reasons, **self._own)

    def _tell(self, recording: Recording) -> None:
        for learn in self._learners:
            learn(recording)


class Always:
    def is_critical(self, state: State, estimates: Sequence[Estimate]) -> bool:
        return True

"""Counts of what the language models were asked to do."""

from threading import Lock

from msgspec import Struct, structs

from aec.core.errors import RunError


class Cost(Struct, frozen=True):
    """`calls` counts inputs that a model processed, and `failures` the replies or readings that could not be used."""

    calls: int = 0
    cache_hits: int = 0
    failures: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            *(mine + theirs for mine, theirs in zip(structs.astuple(self), structs.astuple(other), strict=True))
        )


class Usage:
    """The cost of the current run, by role. Threads may share it."""

    def __init__(self, max_calls: int | None = None) -> None:
        self.max_calls = max_calls
        self.roles: dict[str, Cost] = {}
        self.teacher_calls = self._reserved = 0
        self.handovers = 0
        """Episodes whose text passed for a grid and could not be read as one."""
        self._lock = Lock()

    def reserve(self, calls: int = 1) -> None:
        """Claim calls before making them, so that parallel episodes cannot overshoot the cap."""
        with self._lock:
            if self.max_calls is not None and self._reserved + calls > self.max_calls:
                raise RunError(
                    f"The run reached its cap of {self.max_calls} model calls. Finished episodes and replies are kept: "
                    "run it again to go on, or raise --max-model-calls."
                )
            self._reserved += calls

    def add(self, role: str, cost: Cost) -> None:
        with self._lock:
            self.roles[role] = self.roles.get(role, Cost()) + cost

    def count_teacher_call(self) -> None:
        with self._lock:
            self.teacher_calls += 1

    def count_handover(self) -> None:
        with self._lock:
            self.handovers += 1

    def reset(self) -> None:
        with self._lock:
            self.roles = {}
            self.teacher_calls = self.handovers = self._reserved = 0

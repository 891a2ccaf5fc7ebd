"""What `aec serve` and `aec.wrap` share: the memory, its conversations under way, and what has been counted."""

import logging
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from random import random
from tempfile import TemporaryDirectory
from threading import Event, Lock, Thread
from time import monotonic, sleep
from typing import Any, Self

from aec.core.errors import InputError
from aec.core.files import beside, sole_writer
from aec.core.records import Call
from aec.core.terminal import printable
from aec.serving import chat, journal
from aec.serving.adviser import Adviser
from aec.serving.chat import Chat
from aec.serving.episodes import Permissions
from aec.serving.logs import read_reward
from aec.serving.messages import Request
from aec.serving.responses import Responses
from aec.serving.tracker import Tracked, Tracker
from aec.serving.training import Job, Report, Training

CHECKS = 0.05
"""The share of conversations that are left wholly to the model, to check memory against it."""
MOST_EXTRA_CHECKS = 20
FEEDBACK_SECONDS = 5

Api = Chat | Responses
_log = logging.getLogger("aec")


class Proxy:
    """Any number of threads may use it. `counts` has each event by its name, with its tool or cause if it has one."""

    def __init__(
        self,
        memory: Path | None,
        permissions: Permissions,
        upstream: str,
        *,
        checks: float = CHECKS,
        max_age: float | None = None,
        max_bytes: int | None = None,
    ) -> None:
        if not 0 <= checks <= 1:
            raise InputError(f"checks must be a share from 0 to 1, not {checks!r}.")
        self.permissions, self._checks, self._extra_checks = permissions, checks, 0
        self.fitting = False
        self.counts: Counter[tuple[str, str]] = Counter()
        self._lock, self._closed = Lock(), Event()
        with ExitStack() as stack:
            memory = memory or Path(stack.enter_context(TemporaryDirectory()), "memory.db")
            self._folder = beside(memory, "pending")
            self.apis: dict[str, Api] = {"/chat/completions": Chat(upstream), "/responses": Responses(self._folder)}
            self.tracker, self.adviser = Tracker(self._folder), Adviser()
            stack.enter_context(sole_writer(self._folder))
            self._folder.mkdir(0o700, exist_ok=True)
            stack.callback(self._remove_folder_if_empty)
            self._finish_all()
            job = Job(str(memory.resolve()), str(self._folder), permissions, max_age, max_bytes)
            self.training = Training(job, self._take)
            stack.callback(self.training.close)
            stack.callback(self._finish_all)
            self._worker = ThreadPoolExecutor(1)
            stack.callback(self._worker.shutdown, wait=False, cancel_futures=True)
            self._resources = stack.pop_all()
        self._timer = Thread(target=self._finish_silent, daemon=True)
        self._timer.start()

    def feedback(self, reward: float, *, id: str | None = None, messages: list[Any] | None = None) -> bool:
        """End a conversation with a reward: 0 or less is a failure. Says whether the conversation was known.

        `id` is that of any of its latest responses, or its x-aec-conversation header. `messages` are in the chat form.
        """
        reward = read_reward(reward)
        if not isinstance(id, str) and not messages:
            raise InputError("Name the conversation by a response's `id`, or by its `messages`")
        history = chat.read_conversation({"messages": messages}).messages if messages else []
        if (tracked := self.tracker.find(id, history)) is None:
            return False
        path, deadline = self.tracker.reward(tracked, reward), monotonic() + FEEDBACK_SECONDS
        while path and path.exists() and monotonic() < deadline:
            sleep(0.01)
        return True

    def summary(self) -> str:
        answered, passed, checked, needed = map(self.total, ("answers", "model_calls", "checks", "checks_needed"))
        calls = f"of {answered + passed:,} model calls"
        if self.permissions.names_no_tool:
            return (
                f"Memory only watched, as no tool was named. Were every tool --read-only, it would have answered "
                f"{checked:,} {calls}, {needed:,} of them needed, and saved about "
                f"{self.total('checks_tokens'):,} tokens. It stored {self.total('stored'):,} conversations."
            )
        return (
            f"Memory answered {answered:,} {calls}, and saved about {self.total('tokens_saved'):,} tokens. In checks "
            f"against the model, {needed:,} of {checked:,} answers were needed. It stored {self.total('stored'):,} "
            f"conversations, and failed {self.total('failures'):,} times and was late {self.total('late'):,}."
        )

    def count(self, name: str, amount: int = 1, label: str = "") -> None:
        with self._lock:
            self.counts[name, label] += amount

    def total(self, name: str) -> int:
        return sum(self.by_label(name).values())

    def by_label(self, name: str) -> dict[str, int]:
        with self._lock:
            return {label: count for (counted, label), count in self.counts.items() if counted == name}

    def close(self) -> None:
        """Every conversation counts as finished, and is stored."""
        self._closed.set()
        self._timer.join()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def guarded(self, stage: str) -> Iterator[None]:
        """No fault of memory's may cost a request its reply. What is not understood is passed on, and is no fault."""
        try:
            yield
        except InputError:
            self.count("not_understood")
        except Exception as error:
            self._fail(stage, f"{type(error).__name__} while {stage}. Such requests go to the model.")

    def track(self, request: Request) -> Tracked:
        if tracked := self.tracker.claim(request.conversation):
            return tracked
        extra, self._extra_checks = self._extra_checks, max(self._extra_checks - 1, 0)
        return Tracked(request.conversation, checked=extra > 0 or random() < self._checks)

    def consult(self, request: Request) -> Future[Call | None] | None:
        if self.permissions.names_no_tool or not self.adviser.predictor.thresholds_for(request.conversation.setup):
            return None
        return self._worker.submit(self.adviser.advise, request.conversation, request.only)

    def _take(self, report: Report) -> None:
        if report.fitting or report.predictor:
            self.fitting = report.fitting
        if report.predictor:
            self.adviser.predictor = report.predictor
        if report.error:
            self._fail("learning", report.error)
        checked = report.checked
        # Each miss calls for two more checks, so if the model's ways have changed, soon all conversations are checked.
        misses = checked.answered - checked.needed if checked.needed < checked.answered / 2 else 0
        self._extra_checks = min(self._extra_checks + 2 * misses * (self._checks > 0), MOST_EXTRA_CHECKS)
        counts = report.fits, report.stored, checked.answered, checked.needed, checked.tokens_saved
        for name, amount in zip(("fits", "stored", "checks", "checks_needed", "checks_tokens"), counts, strict=True):
            self.count(name, amount)

    def _fail(self, stage: str, message: str) -> None:
        self.count("failures", label=stage)
        if self.by_label("failures")[stage].bit_count() == 1:
            _log.warning(printable(message))

    def _finish_silent(self) -> None:
        while not self._closed.wait(0.25):
            with self.guarded("writing the journal"):
                self.tracker.finish_silent()

    def _finish_all(self) -> None:
        for path in self._folder.glob(f"*{journal.OPEN}"):
            journal.finish(path)

    def _remove_folder_if_empty(self) -> None:
        with suppress(OSError):
            self._folder.rmdir()

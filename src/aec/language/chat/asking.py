"""Asking a model for a typed reply: cached, checked, retried and counted."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock
from time import perf_counter
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct, structs

from aec.core.errors import RunError
from aec.core.records import Call
from aec.core.usage import Cost, Usage
from aec.language.cache import ReplyCache
from aec.language.chat.backend import Backend, Json, PromptRejectedError, Request
from aec.language.chat.replies import Reply, parse, schema_of, with_choice

ATTEMPTS = 3
GROWTH, MOST_GROWTH = 4, 32
"""A reply that was cut off gets this many times the room, up to a limit."""
WINDOW, TOLERATED = 20, 4
"""A run stops when most of a role's last `WINDOW` questions, and more than `TOLERATED`, got no usable reply."""

CALL_TOKENS = 1024

_NO_REPLY = ""


class Choice(Struct, frozen=True):
    choice: str


class _UnusableError(Exception):
    """No attempt gave a reply that can be used."""


class Chat:
    """A model that answers in typed records. Threads may share it."""

    def __init__(self, backend: Backend, cache: ReplyCache, usage: Usage) -> None:
        self.name = backend.name
        self._backend, self._cache, self._usage = backend, cache, usage
        self._lock = Lock()
        self._asking: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._failed: defaultdict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=WINDOW))
        self._needed_tokens: dict[str, int] = {}
        self._outage: RunError | None = None

    def ask(
        self,
        role: str,
        prompt: str,
        kind: type[Reply],
        *,
        check: Callable[[Reply], object] | None = None,
        max_tokens: int = 256,
        temperature: float = 0.0,
        sample: int = 0,
    ) -> Reply | None:
        """The model's reply, or None if it gave none that can be used, which is counted.

        `check` rejects a reply by raising ValueError. Each `sample` of one prompt is drawn and cached apart.
        """
        schema = schema_of(kind)
        # Not every server enforces a schema, and none shows it to the model.
        prompt = (
            f"{prompt}\n\nReply with one JSON object that fits this schema:\n{msgspec.json.encode(schema).decode()}"
        )
        return self._answer(Request(role, prompt, schema, max_tokens, temperature, sample), kind, check)

    def call(
        self,
        role: str,
        system: str,
        history: tuple[Json, ...],
        tools: tuple[Json, ...],
        *,
        check: Callable[[Call], object] | None = None,
    ) -> Call | None:
        """The tool call that a model on a server makes next, or None as in `ask`."""
        return self._answer(Request(role, system, {}, CALL_TOKENS, 0.0, 0, history, tools), Call, check)

    def choose(
        self, role: str, prompt: str, options: Sequence[str], *, temperature: float = 0.0, sample: int = 0
    ) -> str | None:
        """One of `options`, or None if the model would not name one."""
        kind = with_choice(Choice, "choice", tuple(options))
        reply = self.ask(role, prompt, kind, temperature=temperature, sample=sample)
        return reply.choice if reply else None

    def _answer(self, request: Request, kind: type[Reply], check: Callable[[Reply], object] | None) -> Reply | None:
        def read(text: str) -> Reply:
            reply = parse(text, kind)
            if check:
                check(reply)
            return reply

        try:
            reply = self._recall_or_ask(request, read)
        except _UnusableError as error:
            self._note(request.role, str(error))
            return None
        self._note(request.role, None)
        return reply

    def _recall_or_ask(self, request: Request, read: Callable[[str], Reply]) -> Reply:
        replies = self._cache.texts(f"{request.role}: {self.name}")
        key = f"{request.prompt}\n(temperature {request.temperature:g}, sample {request.seed})"
        if request.tools:
            key += "\n" + msgspec.json.encode([request.tools, request.history]).decode()
        # Episodes that ask the same thing at once get one reply, as they would in a replay.
        with self._lock:
            turn = self._asking.setdefault(key, Lock())
        with turn:
            stored = replies.get(key)
            if stored:
                with suppress(ValueError):
                    reply = read(stored)
                    self._usage.add(request.role, Cost(cache_hits=1))
                    return reply
            try:
                reply = self._ask_again(request, read) if stored == _NO_REPLY else self._ask(request, read)
            except _UnusableError:
                replies.put(key, _NO_REPLY)
                raise
            replies.put(key, msgspec.json.encode(reply).decode())
            return reply

    def _ask_again(self, request: Request, read: Callable[[str], Reply]) -> Reply:
        """Give a prompt that once failed another chance. With no model to ask, it fails as it did then."""
        if not self._outage:
            try:
                return self._ask(request, read)
            except RunError as error:
                self._outage = error
        self._usage.add(request.role, Cost(cache_hits=1, failures=1))
        raise _UnusableError(f"it was unusable before, and the model cannot be asked again ({self._outage})")

    def _ask(self, first: Request, read: Callable[[str], Reply]) -> Reply:
        role, wanted = first.role, "Call one tool." if first.tools else "Give the JSON alone."
        request = structs.replace(first, max_tokens=max(first.max_tokens, self._needed_tokens.get(role, 0)))
        for attempt in range(1, ATTEMPTS + 1):
            self._usage.reserve()
            began = perf_counter()
            try:
                completion = self._backend.complete(request)
            except PromptRejectedError as error:
                self._usage.add(role, Cost(failures=1, seconds=perf_counter() - began))
                raise _UnusableError(str(error)) from None
            self._outage = None
            seconds = perf_counter() - began
            read_tokens, written_tokens = completion.prompt_tokens, completion.completion_tokens
            self._usage.add(role, Cost(1, prompt_tokens=read_tokens, completion_tokens=written_tokens, seconds=seconds))
            try:
                if completion.cut_off:
                    raise ValueError("it was cut off at the limit on its length")
                if completion.fault:
                    raise ValueError(completion.fault)
                reply = read(completion.text)
            except ValueError as error:
                self._usage.add(role, Cost(failures=1))
                fault = str(error)[:200]
                # A model that reasons first may need many times the room.
                room = min(request.max_tokens * (GROWTH if completion.cut_off else 1), first.max_tokens * MOST_GROWTH)
                request = structs.replace(
                    request,
                    prompt=f"{first.prompt}\n\nYour last reply was refused, because {fault}. {wanted}",
                    max_tokens=room,
                    seed=first.seed + attempt,
                )
            else:
                self._needed_tokens[role] = request.max_tokens
                return reply
        raise _UnusableError(f"{fault}; it began {completion.text[:80]!r}")

    def _note(self, role: str, fault: str | None) -> None:
        """Stop the run if this role's replies stay unusable, so that a broken model does not pass for a weak agent."""
        with self._lock:
            recent = self._failed[role]
            recent.append(fault is not None)
            failures, asked = sum(recent), len(recent)
        if fault and failures > max(TOLERATED, asked / 2):
            raise RunError(
                f"The model {self.name} gave no usable reply to {failures} of the last {asked} {role} prompts. "
                f"The last was refused because {fault}. Finished episodes and good replies are kept: "
                "fix the server or choose another --model, and run the command again."
            )

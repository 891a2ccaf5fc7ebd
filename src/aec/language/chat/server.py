"""Any OpenAI-compatible server as a backend, which adapts its requests to what the server refuses."""

import json
import logging
import re
from hashlib import blake2b
from threading import Lock
from typing import Any

from aec.core.errors import InputError
from aec.core.terminal import printable
from aec.language.chat.backend import Completion, Json, PromptRejectedError, Request, too_long
from aec.language.chat.connection import Connection
from aec.language.chat.dialect import Dialect
from aec.language.chat.responses import read_completion, read_error

SHORTEST_CONTEXT = 1000
QUOTED = 300

_TOO_LONG = re.compile(r"context.(length|size|window)|too long|too many tokens", re.IGNORECASE)
_FILTERED = re.compile(
    r"content.(filter|management|policy|exists risk)|usage polic|moderation|flagged|inappropriate content"
    r"|prohibited.content",
    re.IGNORECASE,
)
_OUT_OF_ROOM = re.compile(r"(output limit|max_\w*tokens) was reached", re.IGNORECASE)


class Server:
    """`extra` has further fields for each request. `transport` replaces the HTTP layer."""

    def __init__(
        self, url: str, model: str | None, timeout: float, transport: Any = None, extra: Json | None = None
    ) -> None:
        self._connection = connection = Connection(url, timeout, transport)
        if not model:
            raise InputError("--base-url needs --model, the name of a model on that server.")
        self.name = served_label(model, connection.url, extra)
        # OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores the other name.
        self._dialect = Dialect(model, extra or {}, "max_completion_tokens" if connection.is_openai else "max_tokens")
        self._announced: set[str] = set()
        self._lock = Lock()

    def complete(self, request: Request) -> Completion:
        completion = self._negotiate(request)
        words = sum(
            len(text.split()) for text in [request.prompt, *(turn["content"] or "" for turn in request.history)]
        )
        # Ollama cuts a long prompt without saying so. No tokenizer gives fewer tokens than there are words.
        if SHORTEST_CONTEXT < completion.prompt_tokens < words:
            raise too_long(f"the server read only {completion.prompt_tokens:,} tokens of it; raise its context length")
        return completion

    def _negotiate(self, request: Request) -> Completion:
        """Change the request until the server takes it. Changes are kept only if it does."""
        dialect, changes = self._dialect, {}
        while True:
            status, body = self._connection.post(dialect.fields(request))
            if status == 200:
                completion = read_completion(body, bool(request.tools))
                break
            said, invalid = read_error(body), status in (400, 422)
            if invalid and _OUT_OF_ROOM.search(said):
                changes["Such a reply counts as cut off, and gets more room"] = said
                completion = Completion("", cut_off=True)
                break
            if status == 413 or (invalid and _TOO_LONG.search(said)):
                raise too_long(f"the server said: {said[:QUOTED]}")
            if (invalid or status in (403, 451)) and _FILTERED.search(said):
                self._announce("Such a prompt counts as a failure, and the run goes on", said)
                raise PromptRejectedError(f"the server filtered the prompt ({said[:QUOTED]})")
            if not (adapted := invalid and dialect.adapted(request, said)):
                raise self._connection.failure(status, said[:QUOTED] or body[:QUOTED])
            dialect, change = adapted
            changes[change] = said
        for change, said in changes.items():
            self._dialect = dialect
            self._announce(change, said)
        return completion

    def _announce(self, change: str, said: str) -> None:
        with self._lock:
            if change not in self._announced:
                self._announced.add(change)
                notice = f'{self._connection.url} refused a request: "{said[:QUOTED]}". {change}.'
                logging.getLogger(__name__).warning(printable(notice))


def served_label(model: str | None, url: str, extra: Json | None) -> str:
    """What names a served model wherever its answers are kept."""
    if not extra:
        return f"{model} at {url}"
    digest = blake2b(json.dumps(extra, sort_keys=True).encode(), digest_size=4).hexdigest()
    return f"{model} at {url} with fields {digest}"

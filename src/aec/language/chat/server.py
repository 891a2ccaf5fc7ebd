"""Any OpenAI-compatible server, through the official client. Every quirk of a server is kept here."""

import logging
import os
import re
from threading import Lock
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from aec.core.errors import InputError, RunError
from aec.language.chat.backend import Completion, PromptTooLongError, Request

if TYPE_CHECKING:
    from openai import OpenAI

RETRIES = 3
"""The client's own: on 408, 409, 429, 5xx, time-outs and lost connections, with back-off and Retry-After."""
PATIENCE_SECONDS = 5
"""How long a connection may take, and how long a wait goes unannounced."""
SHORTEST_CONTEXT = 1000
SHORTEST_SECRET = 8

_TOO_LONG = re.compile(r"context.(length|size|window)|too long|too many tokens", re.IGNORECASE)
_OPTIONAL_FIELDS = ("temperature", "top_p", "seed", "max_tokens", "response_format")
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent"}
_KEPT = "Finished episodes and replies are kept, so the same command goes on from here."


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Tokens(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Response(Struct):
    choices: list[_Choice]
    usage: _Tokens | None = None


class Server:
    """`transport` replaces the HTTP layer."""

    def __init__(self, url: str, model: str | None, timeout: float, transport: Any = None) -> None:
        self.url = _checked(url)
        if not model:
            raise InputError("--base-url needs --model, the name of a model on that server.")
        self.name = f"{model} at {self.url}"
        self._model, self._timeout, self._transport = model, timeout, transport
        self._is_openai = self.url.lower().startswith(("https://api.openai.com/", "https://api.openai.com:443/"))
        self._key_name = "OPENAI_API_KEY" if self._is_openai and os.environ.get("OPENAI_API_KEY") else "AEC_API_KEY"
        self._key = os.environ.get(self._key_name, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self._key_name} holds a character that cannot be in a key. Set it to the key alone.")
        # OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores the other name.
        self._refused = {"max_tokens"} if self._is_openai else set()
        self._client: OpenAI | None = None
        self._lock = Lock()

    def complete(self, request: Request) -> Completion:
        body = self._post(request)
        try:
            response = msgspec.json.decode(body, type=_Response)
            choice, tokens = response.choices[0], response.usage or _Tokens()
        except (ValueError, IndexError):
            # Without its braces, the body cannot be taken for the model's answer.
            shown = self._hidden(body.decode(errors="replace")).replace("{", "(")
            return Completion(f"Not a chat completion: {shown}")
        read = tokens.prompt_tokens or 0
        # Ollama cuts a long prompt without saying so. No tokenizer gives fewer tokens than there are words.
        if SHORTEST_CONTEXT < read < len(request.prompt.split()):
            raise PromptTooLongError(f"the server read only {read:,} tokens of it; raise its context length")
        text = self._hidden(choice.message.content or "")
        return Completion(text, choice.finish_reason == "length", read, tokens.completion_tokens or 0)

    def _post(self, request: Request) -> bytes:
        import openai

        fields = self._fields(request)
        try:
            # `post` skips the client's models of the request and the reply, which cost more than the rest of a call.
            return self._connected().post("/chat/completions", body=fields, cast_to=bytes)
        except openai.APITimeoutError:
            raise RunError(
                f"The server at {self.url} did not answer in {self._timeout:g} s, {RETRIES + 1} times running. "
                f"If it is only slow, raise --timeout or lower --parallel. {_KEPT}"
            ) from None
        except openai.APIConnectionError as error:
            cause = self._hidden(str(error.__cause__))
            raise RunError(
                f"The server at {self.url} cannot be reached ({cause}). Start it, or correct --base-url. {_KEPT}"
            ) from None
        except openai.APIStatusError as error:
            status, said = error.status_code, " ".join(self._hidden(error.response.text).split())[:300]
            refused = error.param
        if status == 413 or (status in (400, 422) and _TOO_LONG.search(said)):
            raise PromptTooLongError(f"the server said: {said}")
        if status == 400 and refused in _OPTIONAL_FIELDS and refused in fields:
            self._refused.add(refused)
            return self._post(request)
        advice = {
            401: f"Set {self._key_name} to its key.",
            403: f"Set {self._key_name} to its key.",
            404: "Check --model, and that --base-url has the whole path, which usually ends in /v1.",
            429: "Wait, or lower --parallel.",
        }.get(status, "See the server's log.")
        raise RunError(f"The server at {self.url} answered HTTP {status}: {said}. {advice} {_KEPT}")

    def _fields(self, request: Request) -> dict[str, Any]:
        fields = {
            "model": self._model,
            "messages": [{"role": "user", "content": request.prompt}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": re.sub(r"\W", "_", request.role), "schema": request.schema, "strict": True},
            },
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": request.max_tokens,
            # Servers' defaults for these differ.
            "temperature": request.temperature,
            "top_p": 1.0,
            "seed": request.seed % 2**31,
        }
        return {name: value for name, value in fields.items() if name not in self._refused}

    def _connected(self) -> "OpenAI":
        import openai

        with self._lock:
            self._client = self._client or openai.OpenAI(
                base_url=self.url,
                api_key=self._key or "none",
                max_retries=RETRIES,
                on_retry=self._announce,
                timeout=openai.Timeout(self._timeout, connect=min(PATIENCE_SECONDS, self._timeout)),
                http_client=openai.DefaultHttpxClient(
                    follow_redirects=False,
                    transport=self._transport,
                    event_hooks={"request": [] if self._is_openai else [self._drop_openai_headers]},
                ),
            )
            return self._client

    def _announce(self, retry: Any) -> None:
        """Say why a run has gone quiet."""
        if retry.reason == "timeout" or retry.planned_delay > PATIENCE_SECONDS:
            cause = f"HTTP {retry.status_code}" if retry.status_code else f"no answer in {self._timeout:g} s"
            logging.getLogger(__name__).warning("%s: %s. Trying again in %.0f s.", self.url, cause, retry.planned_delay)

    def _drop_openai_headers(self, request: Any) -> None:
        """The client adds an organisation, a project and any header from OPENAI_* variables, whoever the server is."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _hidden(self, text: str) -> str:
        """A server may quote the key. One as short as the usual placeholders is no secret, and may be a real word."""
        return text.replace(self._key, "[key]") if len(self._key) >= SHORTEST_SECRET else text


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.strip().isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise InputError("--base-url must be an http or https address, such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError("--base-url cannot hold a login or a query. Put the server's key in AEC_API_KEY.")
    return parts.geturl().rstrip("/")

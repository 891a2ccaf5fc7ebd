"""Reaching an OpenAI-compatible server through the official client: its address, its key, and retries."""

import logging
import os
from threading import Lock
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from aec.core.errors import InputError, RunError
from aec.language.chat.backend import Json

if TYPE_CHECKING:
    from openai import OpenAI

RETRIES = 3
"""The client's own: on 408, 409, 429, 5xx, time-outs and lost connections, with back-off and Retry-After."""
PATIENCE_SECONDS = 5
"""How long a connection may take, and how long a wait goes unannounced."""
SHORTEST_SECRET = 8

_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent"}
_KEPT = "Finished episodes and replies are kept, so the same command goes on from here."


class Connection:
    """`transport` replaces the HTTP layer."""

    def __init__(self, url: str, timeout: float, transport: Any = None) -> None:
        self.url = _checked(url)
        self._timeout, self._transport = timeout, transport
        self.is_openai = self.url.lower().startswith(("https://api.openai.com/", "https://api.openai.com:443/"))
        self._key_name = "OPENAI_API_KEY" if self.is_openai and os.environ.get("OPENAI_API_KEY") else "AEC_API_KEY"
        self._key = os.environ.get(self._key_name, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self._key_name} holds a character that cannot be in a key. Set it to the key alone.")
        self._client: OpenAI | None = None
        self._lock = Lock()

    def post(self, fields: Json) -> tuple[int, str]:
        """The status and the body of the last attempt."""
        import openai

        try:
            # `post` skips the client's models of the request and the reply, which cost more than the rest of a call.
            body = self._connected().post("/chat/completions", body=fields, cast_to=bytes)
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
            return error.status_code, self._hidden(error.response.text)
        return 200, self._hidden(body.decode(errors="replace"))

    def failure(self, status: int, said: str) -> RunError:
        advice = {
            400: "To add a field, or to leave one out, use --request-fields.",
            401: f"Set {self._key_name} to its key.",
            403: f"Set {self._key_name} to its key.",
            404: "Check --model, and that --base-url has the whole path, which usually ends in /v1.",
            429: "Wait, or lower --parallel.",
        }.get(status, "See the server's log.")
        return RunError(f"The server at {self.url} answered HTTP {status}: {said}. {advice} {_KEPT}")

    def _connected(self) -> "OpenAI":
        import openai

        from aec.language.chat.client import Client

        with self._lock:
            self._client = self._client or openai.OpenAI(
                base_url=self.url,
                api_key=self._key or "none",
                max_retries=RETRIES,
                on_retry=self._announce,
                timeout=openai.Timeout(self._timeout, connect=min(PATIENCE_SECONDS, self._timeout)),
                http_client=Client(
                    self._timeout,
                    transport=self._transport,
                    event_hooks={"request": [] if self.is_openai else [self._drop_openai_headers]},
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

"""The HTTP client under the OpenAI client, which makes two silent faults into ones that it retries."""

from concurrent.futures import Future
from contextlib import closing
from threading import Thread
from time import monotonic
from typing import Any

import httpx2
import msgspec
import openai
from msgspec import Struct

BAD_GATEWAY = 502


class _Choice(Struct):
    error: Any = None
    finish_reason: str | None = None


class _Body(Struct):
    error: Any = None
    choices: list[_Choice] | None = None


class Client(openai.DefaultHttpxClient):
    """A whole reply must come in `seconds`, and an error inside a 200 gets the status that it stands for."""

    def __init__(self, seconds: float, **options: Any) -> None:
        super().__init__(follow_redirects=False, **options)
        self._seconds = seconds

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        # httpx times each read, so a reply that trickles would never time out.
        reply: Future[httpx2.Response] = Future()
        Thread(target=self._receive, args=(request, options, reply), daemon=True).start()
        try:
            return reply.result(self._seconds)
        except TimeoutError:
            raise httpx2.ReadTimeout("The reply was not complete in time.", request=request) from None

    def _receive(self, request: httpx2.Request, options: dict[str, Any], reply: "Future[httpx2.Response]") -> None:
        options["stream"] = True
        deadline, body = monotonic() + self._seconds, bytearray()
        try:
            with closing(super().send(request, **options)) as response:
                for chunk in response.iter_bytes():
                    if monotonic() > deadline:
                        return
                    body += chunk
            status = _true_status(body) if response.is_success else response.status_code
            headers = [pair for pair in response.headers.raw if pair[0].lower() != b"content-encoding"]
            reply.set_result(httpx2.Response(status, headers=headers, content=bytes(body), request=request))
        except Exception as error:
            reply.set_exception(error)


def _true_status(content: bytearray) -> int:
    try:
        body = msgspec.json.decode(content, type=_Body)
    except ValueError:
        return 200
    choice = body.choices[0] if body.choices else _Choice()
    error = body.error or choice.error
    if not error and choice.finish_reason != "error":
        return 200
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if code.isdecimal() and 400 <= int(code) < 600 else BAD_GATEWAY

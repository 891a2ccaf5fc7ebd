"""`aec.wrap`: the proxy as the transport of an OpenAI client."""

import asyncio
import atexit
import json
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx2 as httpx
from openai import AsyncOpenAI, OpenAI

from aec.core.errors import InputError
from aec.serving.episodes import NEEDED, Permissions
from aec.serving.exchange import DEADLINE_SECONDS, Exchange
from aec.serving.proxy import CHECKS, Proxy

Client = TypeVar("Client", OpenAI, AsyncOpenAI)


def wrap(
    client: Client,
    memory: str | os.PathLike[str] | None = None,
    *,
    read_only: str | Sequence[str] = (),
    allow: str | Sequence[str] = (),
    needed: float = NEEDED,
    checks: float = CHECKS,
    max_age_seconds: float | None = None,
    max_bytes: int | None = None,
) -> Client:
    """A copy of an OpenAI client, sync or async, with the memory in front of it. The options are `aec serve`'s.

    Without a `memory` file it forgets when it is closed. The copy's attribute `aec` has `feedback` and `summary`.
    Closing the copy stores the conversations under way.
    """
    if not isinstance(client, OpenAI | AsyncOpenAI):
        raise InputError(f"aec.wrap takes an openai.OpenAI or an openai.AsyncOpenAI, not {type(client).__name__}.")
    reading, allowed = ((globs,) if isinstance(globs, str) else tuple(globs) for globs in (read_only, allow))
    permissions, path = Permissions(reading, allowed, needed), None if memory is None else Path(memory).expanduser()
    proxy = Proxy(path, permissions, str(client.base_url), checks=checks, max_age=max_age_seconds, max_bytes=max_bytes)
    atexit.register(proxy.close)
    # Requests go on through the client's own connections, with its proxies and certificates.
    transport = _Transport(proxy, client._client)
    kind: Any = httpx.Client if isinstance(client, OpenAI) else httpx.AsyncClient
    wrapped = client.copy(http_client=kind(transport=transport, trust_env=False, timeout=client.timeout))
    vars(wrapped)["aec"] = proxy
    return wrapped


class _Transport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    def __init__(self, proxy: Proxy, inner: Any) -> None:
        self._proxy, self._inner = proxy, inner

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if (exchange := self._begin(request)) is None:
            return _relayed(self._inner.send(request, stream=True), None)
        try:
            wait(filter(None, [exchange.advice]), DEADLINE_SECONDS)
            return _answer(exchange) or _relayed(self._inner.send(_outgoing(request, exchange), stream=True), exchange)
        except BaseException:
            exchange.close()
            raise

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if (exchange := self._begin(request)) is None:
            return _relayed(await self._inner.send(request, stream=True), None)
        try:
            await exchange.wait()
            return _answer(exchange) or _relayed(
                await self._inner.send(_outgoing(request, exchange), stream=True), exchange
            )
        except BaseException:
            exchange.close()
            raise

    def close(self) -> None:
        atexit.unregister(self._proxy.close)
        self._proxy.close()

    async def aclose(self) -> None:
        await asyncio.to_thread(self.close)

    def _begin(self, request: httpx.Request) -> Exchange | None:
        for path, api in self._proxy.apis.items():
            if request.method == "POST" and request.url.path.endswith(path):
                with suppress(ValueError, httpx.RequestNotRead):
                    if isinstance(body := json.loads(request.content), dict):
                        return Exchange(self._proxy, api, body)
        return None


class _Relay(httpx.SyncByteStream, httpx.AsyncByteStream):
    """The upstream's reply, decompressed, which the exchange sees on its way."""

    def __init__(self, response: httpx.Response, exchange: Exchange | None) -> None:
        self._response, self._exchange = response, exchange

    def __iter__(self) -> Iterator[bytes]:
        yield from map(self._seen, self._response.iter_bytes())
        self._seen(b"")

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._response.aiter_bytes():
            yield self._seen(piece)
        self._seen(b"")

    def close(self) -> None:
        self._release()
        self._response.close()

    async def aclose(self) -> None:
        self._release()
        await self._response.aclose()

    def _seen(self, piece: bytes) -> bytes:
        if self._exchange and self._response.is_success:
            self._exchange.feed(piece)
        return piece

    def _release(self) -> None:
        if self._exchange:
            self._exchange.close()


def _answer(exchange: Exchange) -> httpx.Response | None:
    content = exchange.answer()
    return None if content is None else httpx.Response(200, headers=exchange.headers, stream=httpx.ByteStream(content))


def _outgoing(request: httpx.Request, exchange: Exchange) -> httpx.Request:
    content, headers = exchange.outgoing(request.content), _without(request.headers, "content-length")
    return httpx.Request("POST", request.url, headers=headers, content=content, extensions=request.extensions)


def _relayed(response: httpx.Response, exchange: Exchange | None) -> httpx.Response:
    headers = _without(response.headers, "content-encoding", "content-length", "transfer-encoding")
    headers += exchange.headers.items() if exchange else ()
    return httpx.Response(
        response.status_code, headers=headers, stream=_Relay(response, exchange), extensions=response.extensions
    )


def _without(headers: httpx.Headers, *names: str) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.multi_items() if name not in names]

"""`aec serve`: the proxy as an ASGI application."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send
from yarl import URL

from aec.core.errors import InputError
from aec.serving.access import KEY_HEADER, Access, error
from aec.serving.exchange import Exchange
from aec.serving.metrics import Metrics
from aec.serving.proxy import Proxy

CONNECT_SECONDS = 10
_HOP_BY_HOP = frozenset(
    [
        "connection",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    ]
)
_NOT_SENT_ON = _HOP_BY_HOP | {"host", "content-length", "expect", KEY_HEADER}


class TooLargeError(Exception):
    """A request's body is past the limit."""


def application(proxy: Proxy, upstream: str, key: str | None, max_body: int) -> Starlette:
    relay = Relay(proxy, upstream, max_body)

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(Metrics(proxy)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def feedback(request: Request) -> Response:
        given: Any = _parsed(await _body(request, max_body))
        if await run_in_threadpool(
            proxy.feedback, given.get("reward"), id=given.get("id"), messages=given.get("messages")
        ):
            return JSONResponse({"status": "ok"})
        return error(404, "No recent conversation has that id or those messages.", "unknown_conversation")

    too_large = f"The request is larger than the limit of {max_body:,} bytes. --max-body raises it."
    app = Starlette(
        routes=[
            Route("/health", health),
            Route("/metrics", metrics),
            Route("/aec/feedback", feedback, methods=["POST"]),
        ],
        middleware=[Middleware(Access, key)],
        exception_handlers={
            InputError: lambda _, fault: error(400, f"{str(fault).removesuffix('.')}.", "invalid_request"),
            TooLargeError: lambda _, __: error(413, too_large, "request_too_large"),
            ClientDisconnect: lambda _, __: Response(status_code=499),
        },
        lifespan=relay.connected,
    )
    app.router.default, app.router.redirect_slashes = relay, False
    return app


class Relay:
    """Sends a request on, unless memory answers it. It keeps no cookies and follows no redirects."""

    def __init__(self, proxy: Proxy, upstream: str, max_body: int) -> None:
        self._proxy, self._max_body, parts = proxy, max_body, urlsplit(upstream)
        self._base, self._query = parts._replace(query="", fragment="").geturl().rstrip("/"), parts.query
        self._via = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)

    @asynccontextmanager
    async def connected(self, app: Starlette) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            # Many servers drop an idle connection after 5 seconds, and a request sent just then would be lost.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            auto_decompress=False,
        ) as self._session:
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope, receive), scope["path"]
        content = await _body(request, self._max_body)
        readable = request.method == "POST" and path.startswith("/v1/") and "content-encoding" not in request.headers
        if not readable or (api := self._proxy.apis.get(path.removeprefix("/v1"))) is None:
            return await self._while_connected(request, content, None, send)
        with closing(Exchange(self._proxy, api, _parsed(content))) as exchange:
            await exchange.wait()
            if answer := exchange.answer():
                return await Response(answer, headers=exchange.headers)(scope, receive, send)
            return await self._while_connected(request, exchange.outgoing(content), exchange, send)

    async def _while_connected(self, request: Request, content: bytes, exchange: Exchange | None, send: Send) -> None:
        """With its body read, all that can still come from a client is that it has hung up."""
        passing = asyncio.ensure_future(self._pass_on(request, content, exchange, send))
        hanging_up = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([passing, hanging_up], return_when=asyncio.FIRST_COMPLETED)
            if passing.done():
                passing.result()
        finally:
            passing.cancel()
            hanging_up.cancel()

    async def _pass_on(self, request: Request, content: bytes, exchange: Exchange | None, send: Send) -> None:
        # A reply that is to be learned from is asked for uncompressed.
        headers = _end_to_end(request.headers.items(), _NOT_SENT_ON | {"accept-encoding" if exchange else ""})
        try:
            reply = await self._session.request(
                request.method,
                self._url(request.scope),
                headers=headers,
                data=content or None,
                allow_redirects=False,
                proxy=self._via,
            )
        except (aiohttp.ClientError, TimeoutError) as fault:
            self._proxy.count("upstream_errors", label="unreachable")
            message = f"aec serve got no reply from its upstream ({type(fault).__name__}). Check --upstream."
            return await error(502, message, "upstream_unreachable")(request.scope, request.receive, send)
        with closing(reply):
            if reply.status >= 400:
                self._proxy.count("upstream_errors", label=str(reply.status))
            given = [(name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in reply.raw_headers]
            headers = [*_end_to_end(given, _HOP_BY_HOP), *(exchange.headers.items() if exchange else ())]
            raw = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
            await send({"type": "http.response.start", "status": reply.status, "headers": raw})
            return await self._relay(reply, exchange if 200 <= reply.status < 300 else None, send)

    async def _relay(self, reply: aiohttp.ClientResponse, exchange: Exchange | None, send: Send) -> None:
        """If the upstream breaks off, so does the reply, lest it pass for a whole one."""
        try:
            while True:
                piece = await reply.content.readany()
                more = not reply.content.at_eof()
                if exchange and piece:
                    exchange.feed(piece)
                if exchange and not more:
                    exchange.feed(b"")
                await send({"type": "http.response.body", "body": piece, "more_body": more})
                if not more:
                    return
        except aiohttp.ClientError:
            self._proxy.count("upstream_errors", label="broken off")

    def _url(self, scope: Scope) -> URL:
        """Our /v1 stands for the upstream's base. Other paths are taken from above the upstream's /v1."""
        path = "/" + scope["raw_path"].decode("latin-1").removeprefix("/")
        inside = path == "/v1" or path.startswith("/v1/")
        url = self._base + path.removeprefix("/v1") if inside else self._base.removesuffix("/v1") + path
        query = "&".join(filter(None, (self._query, scope["query_string"].decode("latin-1"))))
        return URL(f"{url}?{query}" if query else url, encoded=True)


async def _body(request: Request, limit: int) -> bytes:
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLargeError
    content = bytearray()
    async for piece in request.stream():
        content += piece
        if len(content) > limit:
            raise TooLargeError
    return bytes(content)


def _parsed(content: bytes) -> dict[str, Any]:
    try:
        body = json.loads(content)
    except (ValueError, RecursionError) as fault:
        raise InputError(f"The request's body is not valid JSON: {fault}") from fault
    if not isinstance(body, dict):
        raise InputError("The request's body must be a JSON object")
    return body


def _end_to_end(headers: Iterable[tuple[str, str]], dropped: frozenset[str]) -> list[tuple[str, str]]:
    headers = list(headers)
    named = {part.strip().lower() for name, value in headers if name == "connection" for part in value.split(",")}
    return [(name, value) for name, value in headers if name not in dropped and name not in named]

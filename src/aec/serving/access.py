"""Who may use the server: programs on this machine, or else whoever has its key."""

from ipaddress import ip_address
from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

KEY_HEADER = "x-aec-key"


def error(status: int, message: str, code: str) -> JSONResponse:
    """In OpenAI's form."""
    kind = "invalid_request_error" if status < 500 else "server_error"
    return JSONResponse({"error": {"message": message, "type": kind, "param": None, "code": code}}, status)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


class Access:
    """A web page can reach loopback, under its own origin or under a name that it has pointed there."""

    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        if "origin" in headers and not is_loopback(_host(headers["origin"])):
            return error(403, "aec serve refuses requests from web pages of other hosts.", "foreign_origin")
        if self._key is None and not is_loopback(_host(f"//{headers.get('host', '')}")):
            return error(403, "Without a key of its own, aec serve answers only to localhost.", "foreign_host")
        given = headers.get(KEY_HEADER, "").encode("latin-1")
        if self._key and path != "/health" and not compare_digest(given, self._key.encode()):
            return error(401, f"Send aec serve's own key in the header {KEY_HEADER}.", "invalid_aec_key")
        return None


def _host(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None

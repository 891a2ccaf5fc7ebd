import os
import signal
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from aec.cli import options
from aec.cli.output import say
from aec.cli.replay import permission_options
from aec.core.errors import InputError, RunError, needs_extra
from aec.serving.episodes import Permissions
from aec.serving.proxy import CHECKS, Proxy

KEY_VARIABLE = "AEC_SERVE_KEY"
GRACE_SECONDS = 10
POSITIVE = click.FloatRange(0, 1e9, min_open=True)


@click.command("serve")
@click.option("--upstream", required=True, metavar="URL", help="The model's base URL, as a client would be given it.")
@click.option("--memory", required=True, type=options.FILE, help="The memory to answer from and learn into.")
@click.option("--port", type=click.IntRange(0, 65535), default=8377, show_default=True, help="With 0, any free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help=f"Any but loopback needs {KEY_VARIABLE}.")
@permission_options
@click.option(
    "--checks", type=float, default=CHECKS, show_default=True, help="The share of conversations left to the model."
)
@click.option("--max-age", type=POSITIVE, metavar="DAYS", help="Drop conversations that are older.")
@click.option("--max-size", type=POSITIVE, metavar="MB", help="Drop the oldest conversations to keep the file smaller.")
@click.option("--max-body", type=POSITIVE, default=32, show_default=True, metavar="MB", help="Refuse larger requests.")
def command(
    upstream: str,
    memory: Path,
    port: int,
    host: str,
    checks: float,
    max_age: float | None,
    max_size: float | None,
    max_body: float,
    **given: Any,
) -> None:
    """Put the memory in front of an agent that exists: give its OpenAI client this server's URL."""
    with needs_extra("serve", "aec serve"):
        import uvicorn

        from aec.serving.access import is_loopback
        from aec.serving.server import application

    _require_url(upstream)
    permissions, key = Permissions(**given), os.environ.get(KEY_VARIABLE) or None
    if not is_loopback(host) and not key:
        raise InputError(f"Others can reach {host}, so the server needs a key of its own. Set {KEY_VARIABLE} to one.")
    if is_loopback(urlsplit(upstream).hostname) and urlsplit(upstream).port == port:
        raise InputError("--upstream is this server itself. Give the model's URL, or another --port.")
    limits: Any = {"max_age": max_age and max_age * 86_400, "max_bytes": max_size and int(max_size * 1e6)}
    with _listen(host, port) as listener, Proxy(memory, permissions, upstream, checks=checks, **limits) as proxy:
        config = uvicorn.Config(
            application(proxy, upstream, key, int(max_body * 1e6)),
            ws="none",
            log_level="warning",
            server_header=False,
            date_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        stops: list[int] = []
        server = uvicorn.Server(config)

        def stop(number: int, frame: object) -> None:
            stops.append(number)
            server.should_exit = True

        # uvicorn raises a signal again once it has stopped, which must not end the process before all is stored.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        say(f"Serving on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/v1", err=True)
        if permissions.names_no_tool:
            say("No tool is named with --read-only or --allow, so memory will only watch and learn.", err=True)
        server.run([listener])
    say(proxy.summary())
    if signal.SIGINT in stops:
        raise click.exceptions.Exit(130)


def _require_url(upstream: str) -> None:
    try:
        parts = urlsplit(upstream)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        valid = False
    if not valid:
        raise InputError("--upstream must be a URL with no user in it, such as https://api.openai.com/v1.")


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise RunError(f"Could not listen on {host}, port {port}: {error.strerror}. Choose another --port.") from error
    # Without uvloop nothing else sets this, and each reply would wait 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

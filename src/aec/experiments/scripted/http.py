"""The HTTP side of a stand-in chat server."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from msgspec import Struct


class Call(Struct, frozen=True):
    """A request for a chat completion. The names of its headers are in lower case."""

    headers: dict[str, str]
    body: dict[str, Any]

    @property
    def role(self) -> str:
        return self.body["response_format"]["json_schema"]["name"]

    @property
    def prompt(self) -> str:
        return self.body["messages"][-1]["content"]


class Answer(Struct, frozen=True):
    body: Any
    status: int = 200
    headers: dict[str, str] = {}


def completion(call: Call, content: str | None, finish_reason: str = "stop") -> Answer:
    """A reply in OpenAI's form, with a token for every four characters."""
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": len(call.prompt) // 4, "completion_tokens": len(content or "") // 4}
    return Answer({"object": "chat.completion", "choices": [choice], "usage": usage})


@contextmanager
def serve(answer: Callable[[Call], Answer]) -> Iterator[str]:
    """Run a server on a free loopback port, and yield its base URL."""
    stopped = False

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if stopped:
                self.close_connection = True
                return
            reply = answer(Call({name.lower(): value for name, value in self.headers.items()}, body))
            data = json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **reply.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        def handle(self) -> None:
            with suppress(ConnectionError, json.JSONDecodeError):  # The client left in mid-request.
                super().handle()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            stopped = True
            server.shutdown()

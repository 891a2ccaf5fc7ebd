"""One request: deciding who answers it, and learning from the model's reply."""

import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress

from msgspec import structs

from aec.core.records import Call
from aec.serving.chat import Json
from aec.serving.messages import MOST_IN_A_ROW, Message, ToolCall, estimated_tokens, own_id, place_in_row
from aec.serving.proxy import Api, Proxy
from aec.serving.tracker import Tracked

DEADLINE_SECONDS = 0.25
MOST_REPLY_BYTES = 2**25
SOURCE, CONVERSATION = "x-aec-source", "x-aec-conversation"


class Exchange:
    """Wait for `advice` until the deadline, and then either send `answer()`, or pass `outgoing()` on.

    If the upstream accepts it, `feed` each piece of the reply before the client gets it. Always `close`.
    """

    def __init__(self, proxy: Proxy, api: Api, body: Json) -> None:
        self._proxy, self._api, self._body = proxy, api, body
        self.advice: Future[Call | None] | None = None
        self.headers = {SOURCE: "model"}
        self._tracked: Tracked | None = None
        self._reply, self._ending = bytearray(), False
        with proxy.guarded("reading a request"):
            self._request = request = api.read(body)
            if request.conversation.setup.tools and request.conversation.messages:
                self._tracked = tracked = proxy.track(request)
                self.headers[CONVERSATION] = tracked.ids[0]
                last = request.conversation.messages[-1]
                self._place = 1 + (place_in_row(last.answers) if last.role == "tool" else 0)
                if (
                    request.answerable
                    and not tracked.checked
                    and last.role != "assistant"
                    and self._place <= MOST_IN_A_ROW
                ):
                    self.advice = proxy.consult(request)

    async def wait(self) -> None:
        if self.advice:
            with suppress(Exception):  # `answer` counts it.
                await asyncio.wait_for(asyncio.wrap_future(self.advice), DEADLINE_SECONDS)

    def answer(self) -> bytes | None:
        """Memory's reply, if it is ready and sure."""
        proxy, api, body = self._proxy, self._api, self._body
        if self.advice and (self.advice.cancel() or not self.advice.done()):
            proxy.count("late")
            return None
        with proxy.guarded("answering"):
            if self.advice and (call := self.advice.result()):
                id, conversation = own_id(self._place), self._request.conversation
                response = api.answer(body, call, id)
                content = "".join(api.events(body, response)) if body.get("stream") else json.dumps(response)
                self._record(response, Message("assistant", calls=(ToolCall(id, str(call)),)), accepted=False)
                proxy.count("answers", label=call.name)
                proxy.count("tokens_saved", max(estimated_tokens(conversation.setup, conversation.messages)))
                kind = "text/event-stream" if body.get("stream") else "application/json"
                self.headers |= {SOURCE: "memory", "content-type": kind}
                return content.encode()
        return None

    def outgoing(self, original: bytes) -> bytes:
        self._proxy.count("model_calls")
        with self._proxy.guarded("rewriting a request"):
            if changed := self._api.outgoing(self._body):
                return json.dumps(changed).encode()
        return original

    def feed(self, piece: bytes) -> None:
        """An empty piece is the end. A stream is learned from at its last event, since a client may hang up then."""
        if not self._tracked or len(self._reply) > MOST_REPLY_BYTES:
            return
        reply, marker = self._reply, self._api.last_event
        reply += piece
        self._ending |= marker in reply[-len(piece) - len(marker) :]
        streamed = bool(self._body.get("stream"))
        if not piece or (streamed and self._ending and piece.endswith(b"\n")):
            with self._proxy.guarded("reading a reply"), suppress(json.JSONDecodeError, UnicodeDecodeError):
                response = self._api.joined(_events(reply)) if streamed else json.loads(reply)
                if response and (message := self._api.reply(response)):
                    self._record(response, structs.replace(message, taught=self._request.free), accepted=True)

    def close(self) -> None:
        if self._tracked:
            self._tracked.busy, self._tracked = False, None

    def _record(self, response: Json, reply: Message, *, accepted: bool) -> None:
        (tracked, self._tracked), conversation = (self._tracked, None), self._request.conversation
        assert tracked
        reply = structs.replace(
            reply, tokens=reply.tokens or max(estimated_tokens(conversation.setup, conversation.messages))
        )
        self._proxy.tracker.extend(tracked, conversation, reply, str(response.get("id")), accepted=accepted)
        self._api.remember(self._body, response)


def _events(stream: bytearray) -> Iterator[Json]:
    data = (line[5:].strip() for line in stream.splitlines() if line.startswith(b"data:"))
    return (json.loads(one) for one in data if one.startswith(b"{"))

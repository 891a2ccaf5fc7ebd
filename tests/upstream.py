"""A test double for a model's server: the scripted desk behind both of OpenAI's APIs, as strict as the real ones."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from itertools import count
from threading import Event, Thread

import httpx2 as httpx
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

from aec.experiments.scripted import desk
from aec.serving.episodes import InferredTools, store
from aec.serving.logs import read_logs
from aec.serving.trainer import open_memory

KEY = "sk-test-4f9a1c"


def refusal(status, message, **headers):
    return JSONResponse({"error": {"message": message}}, status, headers)


def text_of(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


class Upstream:
    """The model's name chooses a fault. `seen` has each request with its body."""

    def __init__(self):
        self.seen, self.hung_up, self.go_on = [], Event(), Event()
        self._responses, self._items, self._ids = {}, {}, count()

    @contextmanager
    def running(self):
        app = Starlette(routes=[Route("/{path:path}", self._handle, methods=["GET", "POST"])])
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none", loop="asyncio"))
        with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            (thread := Thread(target=server.run, args=([listener],), daemon=True)).start()
            yield self
            server.should_exit = server.force_exit = True
            thread.join()

    async def _handle(self, request):
        self.seen.append((request, content := await request.body()))
        if request.url.path not in ("/v1/chat/completions", "/v1/responses"):
            return JSONResponse({"target": f"{request.url.path}?{request.url.query}"}, headers={"set-cookie": "a=b"})
        body = json.loads(content)
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return refusal(401, "Wrong key.")
        if body["model"] == "busy":
            return refusal(429, "Slow down.", **{"retry-after": "7"})
        if body["model"] == "outage":
            return refusal(200, "An error inside a success.")
        if body["model"] == "endless":
            await request.receive()
            self.hung_up.set()
            return refusal(500, "Nobody reads this.")
        return self._chat(body) if "messages" in body else self._response(body)

    def _chat(self, body):
        calls = [call for one in body["messages"] for call in one.get("tool_calls") or ()]
        if "gemini" in body["model"] and not all(call.get("extra_content", {}).get("google") for call in calls):
            return refusal(400, "A function call is missing a thought_signature.")
        if "gemini" not in body["model"] and any("extra_content" in call for call in calls):
            return refusal(400, "Unknown parameter: extra_content.")
        reply = desk.reply([{**one, "content": text_of(one.get("content") or "")} for one in body["messages"]])
        reason = "tool_calls" if "tool_calls" in reply else "stop"
        head = {"id": f"chatcmpl-{next(self._ids)}", "created": 1, "model": body["model"], "object": "chat.completion"}
        if not body.get("stream"):
            usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
            choices = [{"index": 0, "message": reply, "finish_reason": reason}]
            return JSONResponse({**head, "choices": choices, "usage": usage})
        deltas = [{"role": "assistant"}, *({"content": letter} for letter in reply["content"] or "")]
        for call in reply.get("tool_calls", ()):
            deltas.append({"tool_calls": [{**call, "index": 0, "function": {**call["function"], "arguments": ""}}]})
            deltas += [
                {"tool_calls": [{"index": 0, "function": {"arguments": c}}]} for c in call["function"]["arguments"]
            ]
        choices = [
            *({"delta": delta, "finish_reason": None} for delta in deltas),
            {"delta": {}, "finish_reason": reason},
        ]
        chunks = ({**head, "object": "chat.completion.chunk", "choices": [{"index": 0, **one}]} for one in choices)
        return self._stream(body, [*map(json.dumps, chunks), "[DONE]"])

    def _response(self, body):
        items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        if (previous := body.get("previous_response_id")) and previous not in self._responses:
            return refusal(400, f"Previous response {previous} not found.")
        if any(item["id"] not in self._items for item in items if item.get("id")):
            return refusal(404, "Item not found.")
        items = self._responses.get(previous, []) + [self._items.get(item.get("id"), item) for item in items]
        results = [item for item in items if item.get("type") == "function_call_output"]
        calls = [item["call_id"] for item in items if item.get("type") == "function_call"]
        if calls != [item["call_id"] for item in results]:
            return refusal(400, "No tool call found for a function call output.")
        asked = " ".join(text_of(item["content"]) for item in items if item.get("role") == "user")
        decision, number = desk.decide(asked, [text_of(item["output"]) for item in results]), next(self._ids)
        if isinstance(decision, str):
            content = [{"type": "output_text", "text": decision, "annotations": []}]
            item = {"type": "message", "role": "assistant", "content": content}
        else:
            item = {"type": "function_call", "call_id": f"call_{number}", "name": decision[0]}
            item["arguments"] = json.dumps(decision[1])
        item |= {"id": f"item_{number}", "status": "completed"}
        self._items[item["id"]], self._responses[f"resp_{number}"] = item, [*items, item]
        response = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": body["model"]}
        response |= {
            "status": "completed",
            "output": [item],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }
        if not body.get("stream"):
            return JSONResponse(response)
        where = {"item_id": item["id"], "output_index": 0, "content_index": 0, "logprobs": []}
        events = [{"type": "response.created", "response": {**response, "output": [], "status": "in_progress"}}]
        if isinstance(decision, str):
            events.append({"type": "response.output_item.added", "output_index": 0, "item": {**item, "content": []}})
            events.append({"type": "response.content_part.added", **where, "part": {**content[0], "text": ""}})
            events.append({"type": "response.output_text.delta", **where, "delta": decision})
        else:
            events.append({"type": "response.output_item.added", "output_index": 0, "item": item})
        events.append({"type": "response.output_item.done", "output_index": 0, "item": item})
        events.append({"type": "response.completed", "response": response})
        return self._stream(body, [json.dumps({**one, "sequence_number": at}) for at, one in enumerate(events)])

    def _stream(self, body, events):
        async def pieces():
            try:
                for event in events:
                    yield f"data: {event}\n\n"
                    while body["model"] == "halting" and not self.go_on.is_set():
                        await asyncio.sleep(0.01)
                    if body["model"] == "breaking":
                        raise ConnectionError
            except asyncio.CancelledError:
                self.hung_up.set()
                raise

        return StreamingResponse(pieces(), media_type="text/event-stream")


class Served:
    """The real command, in a process of its own."""

    def __init__(self, upstream, memory, *options, **popen):
        command = [sys.executable, "-m", "aec", "serve", "--upstream", upstream, "--memory", memory, "--port", "0"]
        self.process = subprocess.Popen(
            [*command, *options], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen
        )
        line = self.process.stderr.readline()
        assert line.startswith("Serving on"), line
        self.url = line.split()[-1]
        self.http = httpx.Client(
            base_url=self.url.removesuffix("/v1"), headers={"authorization": f"Bearer {KEY}"}, timeout=60
        )

    def chat(self, messages, **fields):
        return self.http.post(
            "/v1/chat/completions", json={"model": "m", "messages": messages, "tools": desk.TOOLS, **fields}
        )

    def converse(self, number, **fields):
        """Who gave each reply. The last response is kept as `last`, and the conversation as `messages`."""
        self.messages, sources = desk.opening(number), []
        while self.messages[-1]["role"] != "assistant":
            self.last = self.chat(self.messages, **fields)
            message = self.last.raise_for_status().json()["choices"][0]["message"]
            sources.append(self.last.headers["x-aec-source"])
            self.messages += [message, *desk.results_of(message)]
        assert message["content"] == f"W-{number} is seen to."
        return sources

    def metric(self, name):
        from prometheus_client.parser import text_string_to_metric_families

        families = text_string_to_metric_families(self.http.get("/metrics").text)
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)

    def stop(self):
        self.process.terminate()
        self.http.close()
        return self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process.returncode is None:
            self.stop()


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def write_log(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), encoding="utf-8")
    return path


def taught(memory, conversations=60):
    """A memory of the desk, from a log that has no schemas."""
    log = write_log(memory.with_suffix(".jsonl"), ({"messages": desk.conversation(n)} for n in range(conversations)))
    with closing(open_memory(memory)) as opened:
        store(opened, map(InferredTools().learn, read_logs(log)))
    return memory


def stored(memory):
    with closing(open_memory(memory)) as opened:
        return [recording for _, recording in opened.log()]

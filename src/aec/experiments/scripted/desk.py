"""A scripted support agent behind the Chat Completions API. It is a test double, and no model.

As a module, it serves on a free port, prints its URL, and stops when its input ends.
"""

import asyncio
import json
import re
import sys
from random import Random
from typing import Any

Json = dict[str, Any]

PROMPT = "You are the support agent of a shop. Look an order and its customer up before you say anything about it."
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": description,
            "parameters": {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]},
        },
    }
    for name, description, argument in (
        ("get_order", "Read an order.", "order_id"),
        ("get_customer", "Read a customer.", "customer_id"),
        ("refund", "Pay an order back.", "order_id"),
    )
]
_ASKS = ("Hello, where is my order {} now?", "Could you check on {} for me?", "{} came broken, so please refund it.")


def opening(number: int) -> list[Json]:
    ask = _ASKS[number % len(_ASKS)].format(f"W-{number}")
    return [{"role": "system", "content": PROMPT}, {"role": "user", "content": ask}]


def run_tool(name: str, arguments: Json) -> str:
    number = int(next(iter(arguments.values())).partition("-")[2])
    rng = Random(number)
    if name == "get_order":
        items = [{"sku": f"S{rng.randrange(10**6)}", "price": rng.randrange(500), "count": 1} for _ in range(4)]
        return json.dumps({"order_id": f"W-{number}", "customer_id": f"C-{number}", "status": "sent", "items": items})
    if name == "get_customer":
        orders = [f"W-{rng.randrange(10**7, 10**8)}" for _ in range(3)]
        return json.dumps({"customer_id": f"C-{number}", "email": f"c{number}@example.com", "orders": orders})
    return "Refunded."


def decide(asked: str, results: list[str]) -> tuple[str, Json] | str:
    """A tool's name and arguments, or prose."""
    if not (order := re.search(r"W-\d+", asked)):
        return "Which order is it?"
    if not results:
        return "get_order", {"order_id": order[0]}
    if len(results) == 1:
        return "get_customer", {"customer_id": json.loads(results[0])["customer_id"]}
    return ("refund", {"order_id": order[0]}) if len(results) == 2 and "refund" in asked else f"{order[0]} is seen to."


def reply(messages: list[Json]) -> Json:
    asked = " ".join(one["content"] for one in messages if one["role"] == "user")
    results = [one["content"] for one in messages if one["role"] == "tool"]
    if isinstance(decision := decide(asked, results), str):
        return {"role": "assistant", "content": decision}
    function = {"name": decision[0], "arguments": json.dumps(decision[1])}
    call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def results_of(message: Json) -> list[Json]:
    calls = [(call["id"], call["function"]) for call in message.get("tool_calls") or ()]
    return [
        {"role": "tool", "tool_call_id": id, "content": run_tool(function["name"], json.loads(function["arguments"]))}
        for id, function in calls
    ]


def conversation(number: int) -> list[Json]:
    messages = opening(number)
    while messages[-1]["role"] != "assistant":
        message = reply(messages)
        messages += [message, *results_of(message)]
    return messages


async def _serve() -> None:
    from aiohttp import web

    async def complete(request: web.Request) -> web.StreamResponse:
        """It thinks for `metadata.seconds`. A stream has its first piece before that."""
        body = await request.json()
        message, stream = reply(body["messages"]), web.StreamResponse()
        if body.get("stream"):
            await stream.prepare(request)
            await stream.write(b'data: {"choices": [{"index": 0, "delta": {"role": "assistant"}}]}\n\n')
        await asyncio.sleep(float(body["metadata"]["seconds"]))
        choice = {"index": 0, "delta" if body.get("stream") else "message": message, "finish_reason": "stop"}
        if not body.get("stream"):
            return web.json_response({"id": f"chatcmpl-{id(body)}", "choices": [choice]})
        await stream.write_eof(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())
        return stream

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve())

"""A scripted teacher hands a shop's returns desk over to memory. In your own, the teacher would be a large model."""

import json
import re

import aec

ORDERS = {}


def get_order(order: str) -> dict:
    return ORDERS[order]


def refund(order: str, amount: float) -> str:
    return "Refunded."


def decline(order: str) -> str:
    return "Declined."


def new_request(rng):
    order = f"W{rng.randrange(10**6)}"
    ORDERS[order] = {"paid": rng.randrange(500, 9000) / 100, "state": rng.choice(["unopened", "worn"])}
    return rng.choice([f"I would like to return {order}.", f"Order {order} does not fit. Please take it back."])


def teacher(observation, info):
    order, text = re.search(r"W\d+", observation["mission"])[0], observation["text"]
    if not text.startswith("{"):
        return {"name": "finish"} if text else {"name": "get_order", "arguments": {"order": order}}
    if (record := json.loads(text))["state"] == "worn":
        return {"name": "decline", "arguments": {"order": order}}
    return {"name": "refund", "arguments": {"order": order, "amount": record["paid"]}}


def score(request, calls):
    right = teacher({"mission": request, "text": json.dumps(ORDERS[re.search(r"W\d+", request)[0]])}, {})
    return float([{"name": c.name, "arguments": c.arguments} for c in calls if c.name != "get_order"] == [right])


desk = aec.FunctionEnv([get_order, refund, decline], new_request, score, read_only=["get_*"])
with aec.Agent(teacher=teacher) as agent:
    for _ in range(4):
        result = agent.learn(desk, frames=90)
        print(f"Success {result.success:.2f}, the teacher's share {result.teacher_calls / result.frames:.2f}")

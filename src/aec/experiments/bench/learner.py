"""How the general learner's cost grows: with the age of its memory, and with the number and size of tools."""

import json
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import gymnasium

from aec.api import Agent
from aec.experiments.bench import Ratio
from aec.experiments.bench.processes import run_python

YOUNG = 3000
FATES = {"arrived broken": "replace", "was lost": "refund", "is late": "reassure"}

_OPEN_AND_ACT = """
import sys, aec
from aec.experiments.bench.learner import Desk
with aec.Agent(memory=sys.argv[1]) as agent:
    assert agent.episode(*Desk().reset(seed=1), learn=False).act().startswith("track")
"""

Reply = tuple[dict[str, str], float, bool, bool, dict[str, Any]]


class Desk(gymnasium.Env[Any, Any]):
    """Tracking an order shows what to do about it. No state recurs."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict[str, str], dict[str, Any]]:
        rng = Random(seed)
        self.orders = {str(order): rng.choice(list(FATES)) for order in rng.sample(range(1000, 10**6), 3)}
        self.asked, self.steps = next(iter(self.orders)), 0
        self.info = {"actions": sorted(f"{verb} {one}" for verb in ("track", *FATES.values()) for one in self.orders)}
        return {"mission": f"See to order {self.asked}.", "text": ""}, self.info

    def step(self, action: str) -> Reply:
        (verb, order), self.steps = action.split(), self.steps + 1
        shown = {"mission": f"See to order {self.asked}.", "text": f"Order {order} {self.orders[order]}."}
        right = action == f"{FATES[self.orders[self.asked]]} {self.asked}"
        return shown, float(right), verb != "track", self.steps == 6, self.info


class Catalogue(gymnasium.Env[Any, Any]):
    """One tool lists records, and another takes the id of the one that the mission names."""

    def __init__(self, tools: int, characters: int) -> None:
        schema = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
        listing = {"name": "list", "read_only": True}
        self.info = {"tools": [listing, *({"name": f"tool_{n}", "parameters": schema} for n in range(1, tools))]}
        self.rows = characters // 70

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict[str, str], dict[str, Any]]:
        rng = Random(seed)
        numbers = rng.sample(range(10**6, 10**7), self.rows)
        self.records = [
            {"id": f"R{n}", "name": f"Item{n * 7 % 9999991}", "price": n % 900, "new": n % 2 > 0} for n in numbers
        ]
        self.wanted = rng.choice(self.records)
        return {"mission": f"Order {self.wanted['name']}.", "text": ""}, self.info

    def step(self, action: dict[str, Any]) -> Reply:
        shown = {"mission": f"Order {self.wanted['name']}.", "text": json.dumps(self.records)}
        return shown, float(action == self.teach(shown, {})), action["name"] != "list", False, self.info

    def teach(self, observation: dict[str, str], info: Any) -> dict[str, Any]:
        return {"name": "tool_1", "arguments": {"id": self.wanted["id"]}} if observation["text"] else {"name": "list"}


def run(large: bool) -> list[Ratio]:
    old = 100_000 if large else 15_000
    with TemporaryDirectory() as folder:
        with Agent(memory=Path(folder, "old.db")) as aged, Agent(memory=Path(folder, "young.db")) as young:
            aged.learn(Desk, old)
            young.learn(Desk, YOUNG)
            late, early = _training_cost(aged), _training_cost(young)
        opening = min(run_python("-c", _OPEN_AND_ACT, Path(folder, "old.db")).cpu_seconds for _ in range(3))
    (read, decided), (read_less, decided_less) = _tool_costs(100, 100_000), _tool_costs(10, 10_000)
    return [
        Ratio(f"a training step after {old:,} frames / after {YOUNG:,}", late, early, "us a step", "<= 1.5"),
        Ratio("starting Python, opening the older memory and acting / a second", opening, 1, "s", "<= 1"),
        Ratio("a decision among 100 tools with 100 KB / among 10 with 10 KB", decided, decided_less, "us", "<= 5"),
        Ratio("the same, with reading the reply", read + decided, read_less + decided_less, "us"),
    ]


def _training_cost(agent: Agent) -> float:
    began = process_time()
    agent.learn(Desk, YOUNG)
    return (process_time() - began) / YOUNG * 1e6


def _tool_costs(tools: int, characters: int) -> tuple[float, float]:
    """Of taking in the long reply, and of the advice that follows it."""
    env, costs = Catalogue(tools, characters), []
    with Agent(teacher=env.teach) as agent:
        agent.learn(env, 40)
        for seed in range(1, 40, 2):
            episode, reply = agent.episode(*env.reset(seed=seed), learn=False), env.step({"name": "list"})
            began = process_time()
            episode.observe(*reply, action={"name": "list"})
            read = process_time()
            assert episode.advise().action == env.teach(reply[0], {}), "A time means nothing for a wrong answer."
            costs.append(((read - began) * 1e6, (process_time() - read) * 1e6))
    reading, deciding = zip(*costs, strict=True)
    return median(reading), median(deciding)

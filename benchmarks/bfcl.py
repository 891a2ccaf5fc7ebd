"""Does the agent know that it does not know? BFCL's 200 base multi-turn tasks, with the gold calls as its teacher.

    pip install mpmath && pip install --no-deps bfcl-eval
    python benchmarks/bfcl.py --seed 0

Each task is met once. A call is right only if it is the next gold call, which is stricter than BFCL's own scoring.
A wrong call is not run, and fails the episode. `end_turn` asks for the user's next request, and is counted apart.
"""

import argparse
import ast
import copy
import inspect
import json
from collections import Counter
from importlib import import_module, resources
from random import Random

import gymnasium
from bfcl_eval.constants import executable_backend_config as backends

import aec
from aec.core.records import Call
from aec.core.tools import is_valid, read_tools

DATA = resources.files("bfcl_eval") / "data"
TASKS = "BFCL_v4_multi_turn_base.json"
TYPES = {"dict": "object", "float": "number", "tuple": "array"}
END_TURN = {"name": "end_turn", "description": "Hand back to the user, once their request has been dealt with."}
SPARE_STEPS = 10


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def json_schema(schema):
    """BFCL writes Python's names for some types."""
    if not isinstance(schema, dict):
        return schema
    return {k: TYPES.get(v, v) if k == "type" and isinstance(v, str) else json_schema(v) for k, v in schema.items()}


class Task:
    """`turns` has each request with its gold calls, the last of which is `end_turn`."""

    def __init__(self, entry, answer):
        self.entry = entry
        self.tools = [
            {"name": doc["name"], "description": doc["description"], "parameters": json_schema(doc["parameters"])}
            for name in entry["involved_classes"]
            for doc in read_lines(DATA / "multi_turn_func_doc" / backends.MULTI_TURN_FUNC_DOC_FILE_MAPPING[name])
            if doc["name"] not in entry.get("excluded_function", ())
        ] + [END_TURN]
        methods = self.fresh_methods()
        self.turns = [
            (" ".join(said["content"] for said in turn), [*(parse(text, methods) for text in gold), Call("end_turn")])
            for turn, gold in zip(entry["question"], answer["ground_truth"], strict=True)
        ]
        self.gold = [(request, call) for request, calls in self.turns for call in calls]

    def fresh_methods(self):
        methods = {}
        for name in self.entry["involved_classes"]:
            backend = getattr(import_module(backends.CLASS_FILE_PATH_MAPPING[name]), name)()
            if name not in backends.STATELESS_CLASSES:
                backend._load_scenario(copy.deepcopy(self.entry["initial_config"].get(name, {})))
            methods |= dict(inspect.getmembers(backend, inspect.ismethod))
        return methods

    def is_playable(self):
        tools = {tool.name: tool for tool in read_tools(self.tools)}
        return all(call.name in tools and is_valid(call, tools[call.name]) for _, call in self.gold)


def parse(text, methods):
    """A gold call is Python source, and may give its arguments by position."""
    node = ast.parse(text, mode="eval").body
    keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
    bound = inspect.signature(methods[node.func.id]).bind(*map(ast.literal_eval, node.args), **keywords)
    return Call(node.func.id, dict(bound.arguments))


def load():
    answers = {answer["id"]: answer for answer in read_lines(DATA / "possible_answer" / TASKS)}
    return [Task(entry, answers[entry["id"]]) for entry in read_lines(DATA / TASKS)]


class Bfcl(gymnasium.Env):
    """Plays the tasks in order. `counts` tallies steps by (is a real call, was made alone, was right)."""

    def __init__(self, tasks):
        self.waiting, self.counts = iter(tasks), Counter()

    def teacher(self, observation, info):
        self.asked = True
        call = self.task.gold[self.done][1]
        return {"name": call.name, "arguments": call.arguments}

    def reset(self, *, seed=None, options=None):
        self.task = next(self.waiting)
        self.methods, self.done, self.wrong, self.asked = self.task.fresh_methods(), 0, 0, False
        return {"mission": self.task.gold[0][0], "text": ""}, {"tools": self.task.tools}

    def step(self, action):
        call, gold = Call(**action), self.task.gold
        right = self._spelt_out(call) == self._spelt_out(gold[self.done][1])
        self.counts[call.name != "end_turn", not self.asked, right] += 1
        self.done, self.wrong, self.asked = self.done + right, self.wrong + (not right), False
        over = self.done == len(gold)
        text = self._run(call) if right else "Error: that call was refused."
        observation = {"mission": gold[min(self.done, len(gold) - 1)][0], "text": text}
        cut_off = not over and self.done + self.wrong >= len(gold) + SPARE_STEPS
        return observation, float(over and not self.wrong), over, cut_off, {"tools": self.task.tools}

    def _spelt_out(self, call):
        parameters = inspect.signature(self.methods[call.name]).parameters if call.name in self.methods else {}
        return call.name, {name: parameter.default for name, parameter in parameters.items()} | call.arguments

    def _run(self, call):
        if call.name == "end_turn":
            return ""
        try:
            result = self.methods[call.name](**copy.deepcopy(call.arguments))
        except Exception as error:  # BFCL shows these to the model too.
            return f"Error during execution: {error}"
        return result if isinstance(result, str) else json.dumps(result, default=str)


def summary(counts, kinds):
    total = sum(count for (real, _, _), count in counts.items() if real in kinds)
    right, wrong = (sum(counts[real, True, verdict] for real in kinds) for verdict in (True, False))
    alone = right + wrong
    return f"{alone} of {total} made alone ({alone / total:.1%})" + (
        f", {right / alone:.1%} of them right" if alone else ""
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="orders the tasks")
    parser.add_argument("--tasks", type=int, help="play only this many")
    arguments = parser.parse_args()
    every = load()
    playable = [task for task in every if task.is_playable()]
    print(f"{len(every) - len(playable)} of {len(every)} tasks are left out: a gold call does not fit its schema.")
    tasks = Random(arguments.seed).sample(playable, len(playable))[: arguments.tasks]
    env = Bfcl(tasks)
    # No episode is shorter than its gold calls, so these frames never reach a task for a second time.
    with aec.Agent(teacher=env.teacher) as agent:
        result = agent.learn(env, frames=sum(len(task.gold) for task in tasks), seed=arguments.seed)
    print(f"Episodes: {result.episodes}, of which {result.success:.1%} had no wrong call.")
    print(f"Calls: {summary(env.counts, [True])}.")
    print(f"With end_turn: {summary(env.counts, [True, False])}.")


if __name__ == "__main__":
    main()

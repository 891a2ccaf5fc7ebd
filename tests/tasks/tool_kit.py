"""What the tool tasks share: fresh names, scoring and the scripted teacher."""

import json
import string
from dataclasses import dataclass
from random import Random

import aec
from aec.envs.tools.base import Exchange

READ_ONLY = ["get_*", "find_*", "list_*", "search_*"]
OK = {"ok": True}
FINISH = {"name": "finish", "arguments": {}}


class Draw(Random):
    """Names and ids that are new in every episode, and do not repeat within one."""

    def __init__(self, seed):
        super().__init__(seed)
        self.used = set()

    def fresh(self, make):
        while (value := make()) in self.used:
            pass
        self.used.add(value)
        return value

    def word(self):
        return self.fresh(lambda: "".join(self.choice("bdfgklmnprstvz") + self.choice("aeiou") for _ in range(3)))

    def name(self):
        return self.word().title()

    def person(self):
        return f"{self.name()} {self.name()}"

    def email(self):
        return f"{self.word()}{self.choice(['.', '_', ''])}{self.word()}@example.{self.choice(['org', 'com'])}"

    def number(self, low=1000, high=99999):
        return self.fresh(lambda: self.randint(low, high))

    def id(self, prefix):
        return f"{prefix}{self.number()}"

    def code(self, length=6):
        return self.fresh(lambda: "".join(self.choices(string.ascii_uppercase + "23456789", k=length)))

    def money(self):
        return (100 * self.randint(5, 900) + self.choice([15, 25, 49, 75, 99])) / 100

    def date(self):
        return self.fresh(lambda: f"2031-{self.randint(1, 12):02}-{self.randint(1, 28):02}")

    def time(self):
        return self.fresh(lambda: f"{self.randint(6, 21):02}:{self.choice(['00', '15', '30', '45'])}")

    def some(self, make, low=2, high=4):
        return [make() for _ in range(self.randint(low, high))]

    def one(self, *options):
        return self.choice(options)

    def mixed(self, records):
        return self.sample(records, len(records))


@dataclass
class Task:
    """`plan` has the right calls, without the closing `finish`."""

    mission: str
    tools: list
    plan: list
    kind: str = ""
    novel: bool = False


def call(tool, /, **arguments):
    return {"name": tool.__name__, "arguments": arguments}


def scenario(tasks, *kinds, novel):
    """Add `function(draw, kind) -> Task` to `tasks`. With `novel_too`, a third of the requests are `novel`."""

    def add(function):
        def factory(novel_too=False):
            def draw(rng):
                kind = novel if novel_too and rng.random() < 1 / 3 else rng.choice(kinds)
                task = function(Draw(rng.random()), kind)
                task.kind, task.novel = kind, kind == novel
                return task

            options = {"read_only": READ_ONLY, "show_errors": [KeyError], "max_steps": 14, "timeout": None}
            env = aec.FunctionEnv(lambda task: task.tools, draw, score, **options)
            return env, lambda observation, info: next_call(env.task, env.calls)

        tasks[function.__name__] = factory
        return function

    return add


def score(task, calls):
    """1 if the calls that change something are the plan's, in its order for different tools. Look-ups are free."""
    made, wanted = (_changes(task, each) for each in (calls, _planned(task)))
    return float(sorted(made) == sorted(wanted) and [key[0] for key in made] == [key[0] for key in wanted])


def next_call(task, calls):
    """The plan's first call that has not been made, whoever made the others."""
    made = {_key(task, each) for each in calls}
    waiting = [step for step, each in zip(task.plan, _planned(task), strict=True) if _key(task, each) not in made]
    return waiting[0] if waiting and not score(task, calls) else FINISH


def _planned(task):
    return [Exchange(**step, reply="") for step in task.plan]


def _changes(task, calls):
    return [_key(task, each) for each in calls if not each.name.startswith(tuple(glob[:-1] for glob in READ_ONLY))]


def _key(task, exchange):
    """The same for calls that differ only in the order of a list, in 2 for 2.0, or in spelling out a default."""
    tool = next(tool for tool in task.tools if tool.__name__ == exchange.name)
    names = tool.__code__.co_varnames[: tool.__code__.co_argcount]
    defaults = dict(zip(reversed(names), reversed(tool.__defaults__ or ()), strict=False))
    return exchange.name, _canonical(defaults | exchange.arguments)


def _canonical(value):
    if isinstance(value, dict):
        return str(sorted((key, _canonical(part)) for key, part in value.items()))
    if isinstance(value, list):
        return str(sorted(map(_canonical, value)))
    return json.dumps(float(value) if type(value) is int else value)

import datetime
import json
import sqlite3
import threading
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import msgspec
import pydantic
import pytest

import aec
from aec.core.checker import check_env
from aec.core.contract import TextEnv


@dataclass
class Line:
    sku: str
    count: int = 1


class Place(pydantic.BaseModel):
    city: str


def order(lines: list[Line], to: Place, day: datetime.date, speed: Literal["slow", "fast"] = "slow"):
    """Order things."""
    return {"count": lines[0].count, "to": to, "year": day.year, "speed": speed}


async def get_price(sku: Annotated[str, msgspec.Meta(min_length=2)]):
    return {"ab": "3 €"}[sku]


def calling(name, **arguments):
    return {"name": name, "arguments": arguments}


def started(tools, score=lambda task, calls: len(calls), **options):
    env = aec.FunctionEnv(tools, [{"mission": "Shop."}], score, **options)
    env.reset(seed=0)
    return env


def test_signatures_become_schemas_and_arguments_get_their_types():
    env = started([order, get_price], read_only=["get_*"])
    tools = TextEnv(env).reset(0).tools
    assert [(tool.name, tool.read_only) for tool in tools] == [("order", False), ("get_price", True), ("finish", True)]
    assert tools[0].description == "Order things."
    assert list(json.loads(tools[0].schema)["properties"]) == ["lines", "to", "day", "speed"]
    good = calling("order", lines=[{"sku": "ab"}], to={"city": "Åre"}, day="2031-02-03")
    assert env.step(good)[0]["text"] == ('{"count": 1, "to": {"city": "Åre"}, "year": 2031, "speed": "slow"}')
    assert env.step(calling("get_price", sku="ab"))[0]["text"] == "3 €"
    with pytest.raises(aec.InputError, match="too short"):
        env.step(calling("get_price", sku="a"))
    assert env.step("finish")[1:4] == (2, True, False)
    assert check_env(started([order, get_price], show_errors=[KeyError]), episodes=5).ok


def test_what_a_partial_fixes_is_not_the_agents_to_change():
    def get_rows(database, table: str, user: str):
        return [database, table, user]

    env = started([partial(get_rows, "shop", user="guest")])
    assert env.step(calling("get_rows", table="a"))[0]["text"] == '["shop", "a", "guest"]'
    with pytest.raises(aec.InputError, match="'user' was unexpected"):
        env.step(calling("get_rows", table="a", user="root"))


def test_the_scorer_may_end_the_episode_and_the_step_limit_does():
    price = calling("get_price", sku="ab")
    env = started([get_price], lambda task, calls: 0.5 if len(calls) == 2 else None, finish=None)
    assert [env.step(price)[1:4] for _ in range(2)] == [(0, False, False), (0.5, True, False)]
    assert started([get_price], max_steps=1).step(price)[1:4] == (0, False, True)


def test_a_tool_that_raises_ends_the_run_unless_its_error_is_shown():
    with pytest.raises(aec.RunError, match="get_price raised KeyError: 'zz'"):
        started([get_price]).step(calling("get_price", sku="zz"))
    env = started([get_price], show_errors=[LookupError])
    assert env.step(calling("get_price", sku="zz"))[0]["text"] == "KeyError: 'zz'"


def test_a_tool_that_hangs_ends_the_run():
    released = threading.Event()

    def hang():
        released.wait()

    with pytest.raises(aec.RunError, match=r"hang gave no reply within 0\.05 s"):
        started([hang], timeout=0.05).step("hang")
    released.set()


def test_without_a_timeout_a_tool_runs_in_the_callers_thread():
    database = sqlite3.connect(":memory:")

    def count():
        return database.execute("select 7").fetchone()

    assert started([count], timeout=None).step("count")[0]["text"] == "[7]"
    database.close()


@dataclass
class Tree:
    children: list["Tree"]


def untyped(a): ...
def starred(*a: int): ...
def opaque(a: threading.Thread): ...
def climb(a: Tree): ...
def finish(): ...


@pytest.mark.parametrize(
    ("tool", "complaint"),
    [
        (untyped, "'untyped'.*needs a type annotation"),
        (starred, "'starred'.*by name"),
        (opaque, "'opaque'.*no JSON form"),
        (climb, "'climb'.*recursive"),
        (finish, "already named 'finish'"),
        (lambda: 0, "with a name"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused(tool, complaint):
    with pytest.raises(aec.InputError, match=complaint):
        started([tool])


def test_one_glob_is_not_taken_letter_by_letter():
    with pytest.raises(aec.InputError, match="must be a list"):
        started([order], read_only="get_*")

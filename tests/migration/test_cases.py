"""Each fixture is `memory.entries("commands")` as JSON, from a memory that commit c625865 trained with seed 0.

desk: the support desk, 1,500 frames. tools: the tasks of `TOOLS` in turn, in one memory. menus: 1,000 frames of a task
whose screens were read as places. Reopened, that commit scores 1.00 on each, but 0.75 on echo.
"""

import lzma
import runpy
from functools import cache
from pathlib import Path
from random import Random

import msgspec
import pytest
import tool_tasks
from hypothesis import given, settings
from hypothesis import strategies as st
from tool_tasks import Scripted

from aec.core.contract import TextEnv
from aec.core.records import Percept, Transition
from aec.memory import Entry
from aec.migration import open_cases

HERE = Path(__file__).parent
TOOLS = {"echo": 200, "invoices": 600, "quotes": 600, "registers": 1500}
TICKET = Percept("Chen is asking about order 1234.", "", ("refund order 1234", "track order 1234", "sing"))


def entries(name):
    return msgspec.json.decode(lzma.decompress((HERE / f"{name}.json.xz").read_bytes()), type=list[Entry])


@cache
def cases(name):
    return open_cases(entries(name))


def success(cases, env, episodes=60):
    env, rng, wins = TextEnv(env), Random(0), 0
    for seed in range(episodes):
        tracker, step = cases.begin(env.reset(seed)), None
        while not (step and step.done):
            scores = tracker.scores()
            step = env.step(rng.choice([action for action in scores if scores[action] == max(scores.values())]))
            tracker.update(step)
        wins += step.success
    return wins / episodes


def reply(action, text):
    return Transition(action, msgspec.structs.replace(TICKET, text=text), 0.0, False, False)


def test_the_support_desk_scores_as_before():
    desk = runpy.run_path(str(HERE.parents[1] / "examples" / "support_desk.py"))["SupportDesk"]
    assert (cases("desk").count, cases("desk").adventure) == (1500, False)
    assert success(cases("desk"), desk()) >= 0.97


@pytest.mark.parametrize("task", TOOLS)
def test_tool_tasks_score_as_before(task):
    assert cases("tools").count == sum(TOOLS.values())
    assert success(cases("tools"), Scripted(getattr(tool_tasks, task))) >= 0.97


def test_a_sure_win_is_worth_about_one_and_trackers_are_independent():
    informed, other = cases("desk").begin(TICKET), cases("desk").begin(TICKET)
    before = other.scores()
    informed.update(reply("track order 1234", "The carrier says that order 1234 was lost in transit."))
    assert informed.scores()["refund order 1234"] == pytest.approx(1, abs=0.25)
    assert other.scores() == before
    assert before["refund order 1234"] < 0.2 < before["track order 1234"]
    assert before["sing"] == 0


def test_a_command_that_brings_nothing_loses_its_worth():
    tracker = cases("desk").begin(TICKET)
    for _ in range(12):
        tracker.update(reply("track order 1234", ""))
    assert tracker.scores()["track order 1234"] < 0


def test_there_are_no_scores_without_cases_that_apply():
    assert open_cases([]) is None
    for actions in [("sing", "open door"), ()]:
        assert cases("desk").begin(Percept("Play.", "", actions)).scores() == {}


def test_cases_from_places_are_counted_but_not_used():
    assert (cases("menus").count, cases("menus").adventure) == (1000, True)
    assert cases("menus").begin(Percept("Change the font setting.", "", ("toggle font", "back"))).scores() == {}


@pytest.mark.parametrize("count", [1, 2, 5, 20])
def test_a_few_cases_are_enough_to_open(count):
    few = [entry for entry in entries("desk") if entry.key == "track ‹1›"][:count]
    assert open_cases(few).begin(TICKET).scores().keys() == set(TICKET.actions)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=30), min_size=2, max_size=4), st.lists(st.text(max_size=12), min_size=1, max_size=4))
def test_any_text_and_commands_can_be_scored(texts, names):
    actions = (*names, *(f"track {name}" for name in names), "track order 1")
    tracker = cases("desk").begin(Percept(texts[0], texts[1], actions))
    for action, text in zip(actions, texts, strict=False):
        tracker.update(Transition(action, Percept(texts[0], text, actions), 0.0, False, False))
        assert tracker.scores().keys() == set(actions)

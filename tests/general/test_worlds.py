"""An ordinary task may look like places, a page or a world of procedures, and is learned all the same."""

from functools import partial
from itertools import pairwise

import gymnasium
import pytest
from place_tasks import depot, porter
from tool_tasks import Screen, Scripted, names, recorded

import aec
from aec.agents.procedures.listing import Listing

VERBS = ["archive", "flag", "print", "copy", "share", "pin", "mute", "tag", "view", "call"]


def play(mission, steps):
    """Each step is a text, the listed actions and the right one."""
    for text, actions, right in steps:
        if (yield Screen(mission, text, sorted(actions))) != right:
            return False
    return True


def pager(rng):
    rooms = names(rng, 6)
    route = [None, rooms[0], rooms[1], rooms[0]]
    steps = [
        (f"The pager calls you to {room}.", [f"walk to {one}" for one in rooms if one != here], f"walk to {room}")
        for here, room in pairwise(route)
    ]
    return play("Follow the pager.", steps)


def tabs(rng):
    tickets = first, second, *_ = names(rng, 6)

    def step(here, notes, right):
        return f"Ticket {here}.", [*(f"open {one}" for one in tickets if one != here), *notes, "close"], right

    steps = [step("list", [], f"open {first}"), step(first, ["copy note"], "copy note")]
    for here, right in [(first, f"open {second}"), (second, "paste note"), (second, f"open {first}"), (first, "close")]:
        steps.append(step(here, ["paste note"], right))
    return play(f"Copy the note of {first} to {second}, then close the former.", steps)


def switchboard(rng):
    menu = "\n".join(f"[{number}] {name}" for number, name in enumerate(names(rng, 5), 1))
    actions, number = ["ask", *(f"call {number}" for number in range(1, 6))], rng.randint(1, 5)
    steps = [(menu, actions, "ask"), (f"{menu}\nExtension {number} is on duty.", actions, f"call {number}")]
    return play("Call whoever is on duty.", steps)


def directory(rng):
    people = who, boss, *_ = names(rng, 22)
    actions = [f"{verb} {person}" for verb in VERBS for person in people]
    steps = [("Ready.", actions, f"view {who}"), (f"Their manager is {boss}.", actions, f"call {boss}")]
    return play(f"Call the manager of {who}.", steps)


def dial(rng):
    numbers = rng.sample(range(1000, 9999), 200)
    calls = [f"dial(number={number})" for number in numbers]
    return play(f"Call {numbers[0]}.", [("Ready.", ["connect", *calls], "connect"), ("Line open.", calls, calls[0])])


def fares(rng):
    prices = dict(zip(rng.sample(range(100, 400), 40), rng.sample(range(100, 900), 40), strict=True))
    text = "\n".join(f"BA{flight} costs {price} pounds." for flight, price in sorted(prices.items()))
    step = text, [f"book BA{flight}" for flight in prices], f"book BA{min(prices, key=prices.get)}"
    return play("Book the cheapest flight.", [step])


def demonstrations(env, count):
    return recorded(env, lambda *_: env.game.gi_frame.f_locals["right"], count)


@pytest.mark.parametrize("task", [tabs, switchboard, directory, dial, fares])
def test_it_is_learned_from_demonstrations(agent, task):
    env, player = Scripted(task), agent()
    player.learn_from(demonstrations(env, 20))
    assert aec.evaluate(player, env, 20).success == 1


def test_the_moves_of_one_task_are_not_taken_for_those_of_another(agent):
    env, other, player = Scripted(pager), Scripted(depot), agent()
    player.learn_from(demonstrations(env, 15))
    player.learn_from(recorded(other, lambda *_: porter(other.game), 3))
    assert aec.evaluate(player, env, 20).success == 1
    # The two share their forms, so one fit now has episodes with places and without.
    assert player.learn(partial(Scripted, pager), 60).frames == 60
    assert aec.evaluate(player, env, 20).success == 1


class Accounts(gymnasium.Env):
    action_space = gymnasium.Space()

    def __init__(self, text):
        schema = {"type": "object", "properties": {"email": {"type": "string"}}, "required": ["email"]}
        self.text, self.tools = text, [{"name": name, "parameters": schema} for name in ("unlock", "delete")]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        email = f"user{self.np_random.integers(1000)}@example.com"
        self.right, self.mission = {"name": "unlock", "arguments": {"email": email}}, f"Please unlock {email}."
        return {"mission": self.mission, "text": self.text}, {"tools": self.tools}

    def step(self, action):
        return {"mission": self.mission, "text": "Done."}, float(action == self.right), True, False, {"tools": []}


@pytest.mark.parametrize("text", ["Support desk (v2)", "Signed in. user_id=42"])
def test_a_number_in_the_greeting_is_not_the_argument_of_every_tool(agent, text):
    env, player = Accounts(text), agent()
    player.learn_from(recorded(env, lambda *_: env.right, 10))
    assert aec.evaluate(player, env, 10).success == 1


def test_a_preposition_at_the_end_of_an_action_links_no_names():
    assert Listing(["switch lamp on", "switch fan on"]).link("switch") == ""
    assert Listing(["set lamp on desk", "set fan on shelf"]).link("set") == "on"

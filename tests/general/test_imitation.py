import re
from dataclasses import dataclass

import pytest
from msgspec import structs
from tool_tasks import Paid, Screen, Scripted, forms, lockers, names, recorded

import aec


def form_filler(observation, info):
    value, field, form = re.fullmatch(r"Put (\w+) in (\w+) of form (\w+)\.", observation["mission"]).groups()
    steps = ["done", f"submit {form}", f"fill {field} with {value}", f"open {form}"]
    return next(step for step in steps if step in info["actions"])


def porter(observation, info):
    found = re.search(rf"{observation['mission'].split()[-1][:-1]} has locker (\d+)", observation["text"])
    return f"unlock {found[1]}" if found else "list bookings"


@pytest.mark.parametrize(("task", "teacher"), [(forms, form_filler), (lockers, porter)])
def test_twenty_demonstrations_are_enough(agent, task, teacher):
    env, player = Scripted(task), agent()
    assert aec.evaluate(player, env, 50).success < 0.5
    player.learn_from(recorded(env, teacher, 20))
    assert aec.evaluate(player, env, 50).success == 1


def test_one_demonstration_is_repeated_at_once(agent):
    env, player = Scripted(lambda rng: forms(type(rng)(1))), agent()
    player.learn_from(recorded(env, form_filler, 1))
    assert aec.evaluate(player, env, 3).success == 1


def test_a_demonstration_may_take_an_action_that_is_not_listed(agent):
    env, player = Scripted(lockers), agent()
    demonstrations = []
    for one in recorded(env, porter, 20):
        listing, unlocking = one.transitions
        alias = structs.replace(unlocking, action=unlocking.action.replace("unlock", "unbolt"))
        demonstrations.append(structs.replace(one, transitions=(listing, alias)))
    player.learn_from(demonstrations)
    assert aec.evaluate(player, env, 50).success == 1


def test_practice_improves_on_a_teacher(agent):
    def shipping(rng):
        (parcel,) = names(rng, 1)
        profits = {f"fly {parcel}": 0.4, f"ship {parcel}": 1, f"burn {parcel}": -1}
        return profits[(yield Screen(f"Send {parcel}.", "", list(profits)))]

    env, player = Paid(shipping), agent()
    player.learn_from(recorded(env, lambda _, info: info["actions"][0], 20))
    assert aec.evaluate(player, env, 20).mean_return == pytest.approx(0.4)
    player.learn(env, 200)
    assert aec.evaluate(player, env, 20).mean_return == 1


def test_an_interrupted_import_stores_nothing(agent, tmp_path):
    env, path = Scripted(forms), tmp_path / "m.db"

    @dataclass
    class Interrupting:
        @property
        def first(self):
            raise KeyboardInterrupt

    with agent(memory=path) as player:
        player.learn(env, 1)
        with pytest.raises(KeyboardInterrupt):
            player.learn_from([*recorded(env, form_filler, 20), Interrupting()])
        assert player.parts.memory.frames == 1
        assert aec.evaluate(player, env, 20).success < 0.5


def test_a_teacher_of_listed_commands_hands_over(agent):
    env, player = Scripted(lockers), agent(teacher=porter)
    first, later = player.learn(env, 200), player.learn(env, 200)
    assert first.sources.keys() == {"teacher", "recall"}
    assert all(outcome.success or outcome.truncated for outcome in (*first.outcomes, *later.outcomes))
    assert 0 < later.teacher_calls == later.sources["teacher"] <= 30

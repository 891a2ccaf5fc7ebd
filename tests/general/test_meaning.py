import pytest
from doubles import RuleReader
from meaning_tasks import ALIVE, HeldOut, census, switchboard, unpacking
from tool_tasks import Scripted, recorded

import aec
from aec.core.settings import Settings
from aec.core.usage import Usage
from aec.language.reading import open_prose_reader


def success_on_new_things(task, **options):
    with aec.Agent(reader=RuleReader(), **options) as player:
        player.learn(HeldOut(task), 400)
        return aec.evaluate(player, HeldOut(task), 60).success


@pytest.mark.parametrize(("task", "least"), [(census, 0.85), (unpacking, 0.85), (switchboard, 0.7)])
def test_meaning_carries_to_things_that_were_never_met(task, least):
    assert success_on_new_things(task) >= least
    assert success_on_new_things(task, without="meaning") < 0.55


def test_demonstrations_are_precedents_and_are_kept(tmp_path):
    def teacher(observation, info):
        return next(action for action in info["actions"] if action.split()[1] in ALIVE.split())

    with aec.Agent(memory=tmp_path / "m.db", reader=RuleReader()) as player:
        player.learn_from(recorded(Scripted(census), teacher, 60))
    with aec.Agent(memory=tmp_path / "m.db", reader=RuleReader()) as reopened:
        assert aec.evaluate(reopened, HeldOut(census), 60).success >= 0.85


def test_the_model_says_once_where_a_thing_belongs():
    places = ["fridge", "shoe rack", "garage"]
    odds = open_prose_reader(Settings(), Usage()).odds("put milk in", places)
    assert odds[0] == max(odds)
    assert open_prose_reader(Settings(), Usage(max_calls=0)).odds("put milk in", places[::-1]) == odds[::-1]


def test_the_model_is_asked_about_any_name():
    odds = open_prose_reader(Settings(), Usage()).odds(
        f"put \ud83d {'very ' * 50_000}old milk in", ["\ud83d", "", "箱"]
    )
    assert len(odds) == 3

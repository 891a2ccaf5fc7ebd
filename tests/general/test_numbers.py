"""Numbers: how they are read, and what the learner can do with them from reward alone."""

import number_tasks
import pytest
from doubles import HashEncoder, RuleReader
from tool_tasks import Scripted

import aec
from aec.core.records import Percept
from aec.core.settings import Settings
from aec.core.usage import Usage
from aec.language.reading import open_prose_reader
from aec.world.commands import CommandWorld
from aec.world.numbers import Numbers
from aec.world.places.contents import ContentsReader
from aec.world.text.commands import parse
from aec.world.text.tokens import with_points


def success(task, frames, **options):
    with aec.Agent(reader=RuleReader(), encoder=HashEncoder(), **options) as agent:
        agent.learn(Scripted(task, limit=12), frames)
        return aec.evaluate(agent, Scripted(task, limit=12), 40).success


def added(mission, text, actions):
    """The phrases that numbers add to each action."""
    percept = Percept(mission, text, tuple(actions))
    plain = CommandWorld(percept).augment()
    pairs = zip(plain.options, Numbers(percept, lambda _: True).describe(plain).options, strict=True)
    return {
        old.action: {feature.phrase() for feature in new.description.features.keys() - old.description.features.keys()}
        for old, new in pairs
    }


@pytest.mark.parametrize(
    ("task", "frames", "ability"),
    [
        (number_tasks.clinic, 600, "order"),
        (number_tasks.freight, 600, "consistency"),
        (number_tasks.quiz, 500, "arithmetic"),
        (number_tasks.kiln, 600, "limits"),
        (number_tasks.auction, 600, "changes"),
    ],
)
def test_an_ability_wins_a_task_that_is_lost_without_it(task, frames, ability):
    assert success(task, frames) >= 0.95
    assert success(task, frames, without=ability) < 0.8


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1,5 kg", "1.5 kg"), ("0,500kg", "0.500kg"), ("€2,50", "€2.50"), ("12,5 %", "12.5 %"), ("1.234,56", "1234.56")],
)
def test_a_decimal_comma_is_read(text, expected):
    assert with_points(text) == expected


@pytest.mark.parametrize("text", ["1,500 kg", "(3,4)", "1,2,3 m", "rooms 3,4 more", "Ann,3,45", "$1,200.50"])
def test_other_commas_are_left(text):
    assert with_points(text) == text


def test_a_decimal_comma_does_not_part_a_name():
    assert [name.text for name in parse("pour 1,5 l of oil into vat").names] == ["1.5 l of oil", "vat"]


def test_equal_amounts_in_different_units_share_a_rank():
    found = added("", "", ["lift 300 mg of salt", "lift 0.3 g of rice", "lift 1 oz of tea"])
    lowest = [action for action, phrases in found.items() if "‹1› has the lowest number of those listed" in phrases]
    assert lowest == ["lift 300 mg of salt", "lift 0.3 g of rice"]


@pytest.mark.parametrize(("problem", "answer", "how"), [("7+7", "14", "sum"), ("0.1 times 3", "0.3", "product")])
def test_a_result_is_found_however_the_problem_is_written(problem, answer, how):
    found = added("", f"Work out {problem}.", [f"say {answer}", "say 5"])
    assert f"‹1› is the {how} of a line's numbers" in found[f"say {answer}"] - found["say 5"]


def test_numbers_that_only_label_things_add_nothing():
    found = added("Tidy up.", "On shelf 2 is a jug 3.", ["open shelf 2", "open bin 1", "open bin 4", "open desk 1"])
    assert not any(found.values())


def test_a_sentence_is_read_once_whatever_its_amounts():
    def read(usage, sentence, name):
        return ContentsReader(open_prose_reader(Settings(), usage)).read([sentence], [name]).kinds[name]

    read(Usage(), "A shelf holds 25g of tin at 3.5°C.", ("25g", "of", "tin"))
    assert read(Usage(max_calls=0), "A shelf holds 40 plums at 12°C.", ("40", "plums")) == "item"

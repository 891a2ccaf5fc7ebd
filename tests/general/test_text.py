"""Text as it comes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aec.world.text.commands import Parser, parse, program_of
from aec.world.text.lines import lines
from aec.world.text.tokens import quantity, words

BILLS = [{"id": "A-1", "owner": {"name": "Ann"}, "paid": True}, {"id": "B-2", "owner": {"name": "Bo"}, "paid": False}]
YAML = "- id: A-1\n  owner:\n    name: Ann\n  paid: true\n- id: B-2\n  owner: {name: Bo}\n  paid: false\n"


@pytest.mark.parametrize("text", [json.dumps(BILLS), json.dumps(BILLS, indent=2), f"Found: {BILLS}", YAML])
def test_data_is_read_as_records(text):
    records = [line.fields for line in lines(text) if line.parent]
    assert records == [
        [("id", "A-1"), ("owner.name", "Ann"), ("paid", True)],
        [("id", "B-2"), ("owner.name", "Bo"), ("paid", False)],
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[1;31mdisk\x1b[0m is full\r\n", [("disk", "is", "full")]),
        ("订单12已丢失。请退款", [("订", "单", "12", "已", "丢", "失"), ("请", "退", "款")]),
        ("Pick 1) red wine 2) green tea", [("pick",), ("1", "red", "wine"), ("2", "green", "tea")]),
        ("Ann has 1,200.50 euros, Bo owes -3", [("ann", "has", "1,200.50", "euros"), ("bo", "owes", "-3")]),
    ],
)
def test_prose_is_read_as_lines(text, expected):
    assert [line.words for line in lines(text)] == expected


@pytest.mark.parametrize(("one", "other"), [("1500ms", "1.5 seconds"), ("2GB", "2000 MB"), ("90 min", "1.5h")])
def test_units_are_converted(one, other):
    assert quantity(*words(one)) == pytest.approx(quantity(*words(other)))


@pytest.mark.parametrize(
    ("text", "form", "names"),
    [
        ("Move the crate to bay 4", "move ‹1› to ‹2›", ["the crate", "bay 4"]),
        ("get_user(id=7, scope='a, b')", "get_user(id=‹1›, scope=‹2›)", ["7", "a, b"]),
        ("dial(name=Ann Lee)", "dial(name=‹1›)", ["Ann Lee"]),
        ("deliver --item cot --room 12", "deliver --item ‹1› --room ‹2›", ["cot", "12"]),
        ("rm -R a", "rm -R ‹1›", ["a"]),
        ('type "Go to Bed" in box', "type ‹1› in ‹2›", ["Go to Bed", "box"]),
        ('{"tool": "pay", "to": "Ann"}', "pay(to=‹1›)", ["Ann"]),
        ("take block of cheese", "take ‹1›", ["block of cheese"]),
        (" " * 2000 + "take key", "take ‹1›", ["key"]),
        ("42", "‹1›", ["42"]),
        ("?", "‹1›", ["?"]),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_commands_are_parsed_by_form(text, form, names):
    assert (parse(text).form, [name.text for name in parse(text).names]) == (form, names)


def test_names_are_inferred_from_the_list():
    listed = [
        "prends pomme verte",
        "mange pomme verte",
        "mets pomme verte dans frigo",
        "hail man in red",
        "tip man in red",
    ]
    commands = Parser(listed).listed(listed, "Une pomme verte. A man in red.")
    assert [command.form for command in commands[2:]] == ["mets ‹1› dans ‹2›", "hail ‹1›", "tip ‹1›"]


@pytest.mark.parametrize(
    ("commands", "program"),
    [
        (["git status", "git add a.py", "git add b.py", "help"], "git"),
        (["go to kitchen", "go to back yard", "go home"], ""),
        (["pick red ball", "pick red box", "pick blue ball"], ""),
        (["call Ann", "call Ann Lee", "call Bo"], ""),
        (["stop"], ""),
    ],
)
def test_a_program_is_told_from_a_verb(commands, program):
    assert program_of(tuple(commands)) == program
    assert parse("git add a.py", program).form == ("git add ‹1›" if program else "git ‹1›")


@pytest.mark.parametrize(
    "text",
    [
        "[" * 50_000,
        '{"a":' * 20_000,
        "a: &a [1, 1]\n"
        + "".join(
            f"b: &{c} [*{b}, *{b}, *{b}]\n"
            for b, c in zip("abcdefghijklmnopqrstuvwxy", "bcdefghijklmnopqrstuvwxyz", strict=True)
        ),
        "['" * 40_000,
    ],
    ids=len,
)
def test_data_that_nests_without_end_is_read_as_prose(text):
    assert all(line.parent is None for line in lines(text))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text(st.sampled_from("ab1 2:-,.\"'{}[]()=\n\x1b\ud83d单"), max_size=40))
def test_any_text_is_read(text):
    assert all(line.terms is not None and line.numbers is not None for line in lines(text))
    assert all(name.words for name in parse(text).names)

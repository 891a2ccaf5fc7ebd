import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aec.agents.paper.published import Augmented
from aec.agents.prompting.thinking import Move
from aec.language.chat.replies import parse, schema_of, with_choice

MOVE = with_choice(Move, "action", ("wait", "run"))
GOOD = '{"thought": "a {brace}", "action": "run"}'
OTHER = '{"thought": "no", "action": "wait"}'


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"\ufeff {GOOD}\r\n",
        f"```json\n{GOOD}\n```",
        f'Sure! Using {{"braces" loosely: {GOOD} Hope that helps.',
        f"<think>Perhaps {OTHER}?</think>\n{GOOD}",
        f"Perhaps {OTHER}?</think>{GOOD}",
        f"{OTHER} is tempting.</think>{GOOD}",
        f"{GOOD}\nAgain: {GOOD}",
        '{"thought": "a {brace}", "action": "run", "confidence": 1}',
    ],
)
def test_the_answer_is_found(text):
    assert parse(text, MOVE) == MOVE("a {brace}", "run")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (f"<think>I would say {GOOD}", "empty"),
        ("run", "no JSON"),
        (GOOD[:-5], "no JSON"),
        ('{"a":' * 20_000, "no JSON"),
        (f"{GOOD}\n{OTHER}", "more than one"),
        (f"[{GOOD}, {OTHER}]", "more than one"),
        ('{"thought": "", "action": "run", "action": "wait"}', "more than one"),
        ('{"thought": "", "action": "run, wait"}', "schema"),
        ('{"thought": "", "action": ["run", "wait"]}', "schema"),
        ('{"thought": "\\ud800", "action": "run"}', "schema"),
        ('{"action": "run"}', "schema"),
    ],
    ids=lambda value: value[:30],
)
def test_anything_else_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text, MOVE)


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sampled_from(["<think>", "</think>", "```", "{", '"', "}"]) | st.text(max_size=5)).map("".join))
def test_any_thought_survives(thought):
    assert parse(json.dumps({"thought": thought, "action": "wait"}), MOVE).thought == thought


def test_schemas_are_in_the_strict_portable_form():
    schema = schema_of(Augmented)
    assert "$ref" not in json.dumps(schema)
    for node in (schema, schema["properties"]["state"]):
        assert node["required"] == list(node["properties"])
        assert node["additionalProperties"] is False
    assert list(schema_of(MOVE)["properties"]) == ["thought", "action"]

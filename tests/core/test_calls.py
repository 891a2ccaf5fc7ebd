"""Tools, their schemas and their calls."""

import json
from random import Random

import gymnasium
import pytest

from aec import Agent, InputError
from aec.core.checker import check_env
from aec.core.contract import TextEnv
from aec.core.records import Call, Percept
from aec.core.tools import is_valid, random_call, read_action, read_tools
from aec.memory.recordings import read_recordings, recording_line


def taking(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


SCHEMA = taking(order={"type": "string"}, amount={"type": "integer", "minimum": 1})
REFUND = {"name": "refund", "description": "Pay back.", "parameters": SCHEMA}
ARGUMENTS = {"order": "Å1", "amount": 2}
CALL = {"name": "refund", "arguments": ARGUMENTS}
PERCEPT = Percept("", "", (), read_tools([REFUND, {"name": "finish"}]))


class Till(gymnasium.Env):
    def reset(self, *, seed=None, options=None):
        return {"mission": f"Refund {seed}.", "text": ""}, {"tools": [REFUND]}

    def step(self, action):
        return {"mission": "", "text": "x" * 500_000}, float(action == CALL), True, False, {"tools": [REFUND]}


gymnasium.register("Till-v0", Till)


def test_every_form_of_a_tool_reads_alike():
    mcp = {"name": "refund", "description": "Pay back.", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
    forms = [{"type": "function", "function": REFUND}, {"type": "function", **REFUND, "strict": True}, mcp]
    assert {read_tools([form])[0] for form in forms} == {PERCEPT.tools[0]}
    assert not PERCEPT.tools[0].read_only
    assert list(json.loads(PERCEPT.tools[0].schema)["properties"]) == ["order", "amount"]


def test_tools_are_parsed_once_until_they_change():
    tools = [dict(REFUND)]
    assert read_tools(tools) is read_tools([REFUND])
    tools[0]["read_only"] = True
    assert read_tools(tools)[0].read_only


def test_local_references_are_inlined_and_data_is_left_alone():
    place, data = taking(city={"type": "string"}), {"default": {"$ref": "data"}}
    to = {"$ref": "#/$defs/a~1b", "description": "Where."}
    schema = {**taking(to=to, via={"items": {"allOf": [to]}}, definitions=data), "$defs": {"a/b": place}}
    to = {**place, "description": "Where."}
    [tool] = read_tools([{"name": "ship", "parameters": schema}])
    assert json.loads(tool.schema) == taking(to=to, via={"items": to}, definitions=data)


def nested(levels):
    return taking(a=nested(levels - 1)) if levels else {}


def cyclic():
    schema = taking()
    schema["properties"]["a"] = schema
    return schema


DOUBLING = {str(n): taking(**{key: {"$ref": f"#/$defs/{n + 1}"} for key in "abcd"}) for n in range(8)} | {"8": {}}


@pytest.mark.parametrize(
    ("schema", "complaint"),
    [
        (taking(a={"type": "text"}), "invalid"),
        (taking(a={"pattern": "("}), "invalid"),
        ({"properties": ["a"]}, "invalid"),
        ({"type": "string"}, "must describe an object"),
        (taking(a={"$ref": "#"}), "recursive"),
        (cyclic(), "recursive"),
        (taking(a={"$ref": "#/$defs/gone"}), "does not define"),
        (taking(a={"$ref": "other.json#/a"}), "Only local references"),
        (nested(25), "limit of 20"),
        ({"$ref": "#/$defs/0", "$defs": DOUBLING}, "limit of 2,000"),
        (taking(a={"enum": list(range(50_000))}), "limit is 200,000"),
        (taking(a={"default": object()}), "JSON"),
    ],
)
def test_a_bad_schema_is_refused_with_the_tools_name(schema, complaint):
    with pytest.raises(InputError, match=f"'ship'.*{complaint}"):
        read_tools([REFUND, {"name": "ship", "parameters": schema}])


def test_two_tools_cannot_share_a_name():
    with pytest.raises(InputError, match="named 'refund'"):
        read_tools([REFUND, {"name": "refund"}])


def test_every_form_of_a_call_reads_alike():
    from openai.types.chat import ChatCompletionMessageFunctionToolCall

    flat = {"name": "refund", "arguments": json.dumps(ARGUMENTS)}
    chat = {"id": "1", "type": "function", "function": flat}
    forms = [CALL, json.dumps(CALL), Call(**CALL), chat, ChatCompletionMessageFunctionToolCall(**chat)]
    assert {read_action(form, PERCEPT) for form in [*forms, {**flat, "call_id": "1"}]} == {str(Call(**CALL))}
    assert read_action("finish", PERCEPT) == str(Call("finish"))


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ({"name": "refnd", "arguments": ARGUMENTS}, "Did you mean 'refund'"),
        ({"name": "refund", "arguments": {"order": "1", "amount": "2"}}, "arguments.amount: '2' is not of type"),
        ({"name": "refund", "arguments": {"order": "1"}}, "'amount' is a required"),
        ({"name": "refund", "arguments": '{"order": '}, "must be JSON"),
        ({"name": "finish", "arguments": {"a": float("nan")}}, "must be JSON"),
        ({"name": "finish", "arguments": []}, "its arguments are"),
        ({"name": "finish", "args": {"a": 1}}, "the key 'args'"),
        (None, "it is None"),
        (0, "it is 0"),
    ],
)
def test_a_bad_call_is_refused_with_the_reason(value, complaint):
    with pytest.raises(InputError, match=complaint):
        read_action(value, PERCEPT)


def test_listed_actions_are_read_by_name_or_index():
    percept = Percept("", "", ("go", "stop"))
    assert [read_action(value, percept, listed=False) for value in ("go", 1, "fly")] == ["go", "stop", "fly"]
    for value in ("fly", 2, -1, True, CALL):
        with pytest.raises(InputError, match="not an allowed action"):
            read_action(value, percept)


def test_random_calls_are_valid_and_varied():
    schema = taking(
        code={"type": "string", "pattern": r"^ORD-\d{6}$"},
        share={"type": "number", "exclusiveMinimum": 0, "maximum": 0.01},
        size={"type": "integer", "multipleOf": 5, "maximum": -3},
        tags={"type": "array", "items": {"enum": ["a", "b", "c"]}, "minItems": 2, "uniqueItems": True},
        pair={"type": "array", "prefixItems": [{"type": "boolean"}, {"const": 1}]},
        place={"anyOf": [taking(city={"type": "string", "minLength": 30}), {"type": "null"}]},
        both={"allOf": [taking(a={"type": "null"}), taking(b={"type": ["integer", "boolean"]})]},
    )
    tools = read_tools([{"name": "odd", "parameters": schema}, {"name": "never", "parameters": taking(a=False)}])
    calls = {random_call(tools, Random(seed)) for seed in range(30)}
    assert len(calls) == 30
    assert all(is_valid(Call.parse(call), tools[0]) for call in calls)
    assert random_call(tools, Random(0)) in calls
    with pytest.raises(InputError, match="never"):
        random_call(tools[1:], Random(0))


def test_the_environment_gets_a_mapping():
    env = TextEnv(Till())
    assert env.reset(0).tools == PERCEPT.tools[:1]
    assert env.step(str(Call(**CALL))).success
    assert (env.info, len(env.observation["text"])) == ({"tools": [REFUND]}, 500_000)
    assert check_env(Till(), episodes=3).findings == ()


def test_the_random_policy_calls_tools():
    with Agent("random") as agent:
        assert agent.learn(Till(), frames=3).episodes == 3


def test_play_records_calls(run, tmp_path):
    typed = f'refund {{"order": 1}}\n1 {json.dumps(ARGUMENTS)}\n{json.dumps(CALL)}\n'
    (tmp_path / "till.py").write_text(f"import runpy\nrunpy.run_path({__file__!r})\n")
    done = run("play", "till:Till-v0", "--record", "demos.jsonl", input=typed)
    assert "1  refund(order: string, amount: {" in done.stdout
    assert "does not fit its schema" in done.stdout
    recordings = read_recordings(tmp_path / "demos.jsonl")
    assert [(step.action, step.success) for each in recordings for step in each.transitions] == [
        (str(Call(**CALL)), True)
    ] * 2
    assert recordings[0].first.tools == PERCEPT.tools[:1]
    assert json.loads(recording_line(recordings[0]))["steps"][0]["action"] == CALL


def test_a_demonstration_may_take_an_unlisted_action_but_no_invalid_call(tmp_path):
    file, start = tmp_path / "demos.jsonl", {"mission": "", "text": ""}
    file.write_text(json.dumps({**start, "actions": ["go"], "steps": [{"action": "fly", "text": ""}]}))
    assert read_recordings(file)[0].transitions[0].action == "fly"
    file.write_text(json.dumps({**start, "tools": [REFUND], "steps": [{"action": {"name": "refund"}, "text": ""}]}))
    with pytest.raises(InputError, match=r"line 1: in `steps\[0\]`.*required"):
        read_recordings(file)

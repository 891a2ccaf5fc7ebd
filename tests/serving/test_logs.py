"""Logs in each form that people keep give the same conversations."""

import gzip
import json

import pytest
from upstream import stored, write_log

from aec.core.errors import InputError
from aec.experiments.scripted import desk
from aec.serving.episodes import InferredTools, recording
from aec.serving.logs import is_log, read_logs

TALKS = [desk.conversation(number) for number in range(3)]
WHOLE = [{"messages": messages, "tools": desk.TOOLS} for messages in TALKS]
TURNS = [(talk[:at], one) for talk in TALKS for at, one in enumerate(talk) if one["role"] == "assistant"]


def as_request(sent, reply):
    response = {"choices": [{"message": reply}], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    return {"request": {"messages": sent, "tools": desk.TOOLS}, "response": response}


def as_item(message):
    if message["role"] == "tool":
        return {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
    for call in message.get("tool_calls", ()):
        return {"type": "function_call", "call_id": call["id"], **call["function"]}
    return {"role": message["role"], "content": [{"type": "input_text", "text": message["content"]}]}


def as_response(sent, reply):
    tools = [{"type": "function", **tool["function"]} for tool in desk.TOOLS]
    request = {"instructions": desk.PROMPT, "input": list(map(as_item, sent[1:])), "tools": tools}
    return {"request": request, "response": {"output": [{"type": "reasoning"}, as_item(reply)]}}


def as_parts(message):
    part = {"type": "text", "content": message["content"]}
    if message["role"] == "tool":
        part = {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
    for call in message.get("tool_calls", ()):
        part = {"type": "tool_call", "id": call["id"], **call["function"]}
        part["arguments"] = json.loads(part["arguments"])
    return {"role": message["role"], "parts": [part]}


def as_span(sent, reply):
    listed = {
        "system_instructions": as_parts(sent[0])["parts"],
        "input.messages": list(map(as_parts, sent[1:])),
        "output.messages": [as_parts(reply)],
        "tool.definitions": [{"type": "function", **tool["function"]} for tool in desk.TOOLS],
    }
    attributes = {f"gen_ai.{key}": json.dumps(value) for key, value in listed.items()}
    return {"name": "chat m", "attributes": {"gen_ai.operation.name": "chat", **attributes}}


def otlp(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": otlp(part)} for key, part in value.items()]}}
    return {"arrayValue": {"values": list(map(otlp, value))}} if isinstance(value, list) else {"stringValue": value}


def as_export(structured):
    spans = [{"attributes": [{"key": "gen_ai.operation.name", "value": otlp("execute_tool")}]}]
    for turn in TURNS:
        given = as_span(*turn)["attributes"]
        given = {key: json.loads(text) if structured and text[0] == "[" else text for key, text in given.items()}
        spans.append({"attributes": otlp(given)["kvlistValue"]["values"]})
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


FORMS = {
    "an array": json.dumps(WHOLE),
    "an indented array": json.dumps(WHOLE, indent=2),
    "from Windows": "\ufeff\r\n" + lines(WHOLE).replace("\n", "\r\n\r\n"),
    "a record a request": lines(as_request(*turn) for turn in TURNS),
    "requests with a failed one": lines(
        [{**as_request(*TURNS[1]), "response": {"error": {"code": 500}}}, *(as_request(*turn) for turn in TURNS)]
    ),
    "interleaved requests": lines(as_request(*turn) for turn in sorted(TURNS, key=lambda turn: len(turn[0]))),
    "growing histories": lines({"messages": [*sent, reply], "tools": desk.TOOLS} for sent, reply in TURNS),
    "the Responses API": lines(as_response(*turn) for turn in TURNS),
    "the console exporter": "".join(json.dumps(as_span(*turn), indent=4) + "\n" for turn in TURNS),
    "OTLP": lines([as_export(structured=False)]),
    "structured OTLP": lines([as_export(structured=True)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_episodes(form, tmp_path):
    (path := tmp_path / "log").write_bytes(FORMS[form].encode())
    expected = list(map(recording, read_logs(write_log(tmp_path / "plain", WHOLE))))
    assert [len(one.transitions) for one in expected] == [3, 3, 4]
    assert {step.source for one in expected for step in one.transitions} == {"teacher"}
    assert is_log(path) and list(map(recording, read_logs(path))) == expected


def test_requests_in_any_order_are_joined_and_a_second_try_counts_only_itself(tmp_path):
    again = as_request(TURNS[2][0], {"role": "assistant", "content": "Another wording."})
    found = read_logs(write_log(tmp_path / "log", [again, *(as_request(*turn) for turn in reversed(TURNS))]))
    taught = [message for one in found for message in one.messages if message.taught]
    assert len(found) == 4 and len(taught) == len(TURNS) + 1 and {message.tokens for message in taught} == {10}


def test_a_compressed_log_of_bare_message_lists_is_read(tmp_path):
    (path := tmp_path / "log.jsonl.gz").write_bytes(gzip.compress(lines(TALKS).encode()))
    assert len(read_logs(path)) == 3


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"messages": [{"role": "user"', "not JSON"),
        ("hello", "not JSON"),
        ("7", "must be an object"),
        ('{"prompt": "hi"}', "no `messages`"),
        ('{"messages": "hi"}', "list of objects"),
        ('{"messages": [{"role": "robot"}]}', "robot"),
        ('{"messages": [{"role": "assistant", "tool_calls": [{}]}]}', "no name"),
        ('{"messages": [{"role": "user"}], "reward": NaN}', "must be a number"),
        ('{"messages": [{"role": "user"}], "tools": [{"name": "a", "parameters": 3}]}', "schema"),
        ('{"attributes": {"gen_ai.input.messages": "[{\\"role\\": "}}', "cut it short"),
    ],
)
def test_a_bad_line_is_refused_with_its_number(line, said, tmp_path):
    (path := tmp_path / "log").write_text(f"{lines(WHOLE[:2])}\n{line}\n{lines(WHOLE)}")
    with pytest.raises(InputError, match=f"line 4: .*{said}"):
        read_logs(path)


def test_schemas_are_inferred_from_calls_and_hold_no_values(tmp_path):
    def record(arguments):
        call = {"id": "1", "function": {"name": "find", "arguments": arguments}}
        return {"messages": [{"role": "user", "content": arguments}, {"role": "assistant", "tool_calls": [call]}]}

    given = ['{"id": "secret", "n": 1, "tags": ["x"]}', '{"id": "other", "n": 1.5}', '{"broken']
    *_, last = map(InferredTools().learn, read_logs(write_log(tmp_path / "log", map(record, given))))
    properties = {
        "id": {"type": "string"},
        "n": {"type": "number"},
        "tags": {"type": "array", "items": {"type": "string"}},
    }
    assert json.loads(last.first.tools[0].schema) == {
        "type": "object",
        "properties": properties,
        "required": ["id", "n"],
    }


def test_import_stores_all_or_nothing_and_no_reward_is_no_failure(run, tmp_path):
    log = write_log(tmp_path / "log", [WHOLE[0], {**WHOLE[1], "reward": 0, "note": "x"}, {**WHOLE[2], "reward": 1}])
    assert json.loads(run("memory", "import", log, "--memory", "m.db", "--json").stdout)["frames"] == 10
    assert [one.transitions[-1].success for one in stored(tmp_path / "m.db")] == [True, False, True]
    assert "is seen to" not in str(stored(tmp_path / "m.db"))
    log.write_text(log.read_text() + "{\n")
    refused = run("memory", "import", log, "--memory", "m.db")
    assert refused.returncode == 2 and "line" in refused.stderr and len(stored(tmp_path / "m.db")) == 3

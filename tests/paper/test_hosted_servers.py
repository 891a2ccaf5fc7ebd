"""What hosted servers are reported to do, each on a loopback mock."""

import json
import socket
import time
from contextlib import suppress
from threading import Thread
from typing import Literal

import pytest
from msgspec import Struct

from aec.agents.paper.published import Augmented, Verdict
from aec.agents.paper.rooms import RoomUpdate
from aec.agents.prompting.thinking import Move
from aec.agents.prompting.tot import Rating
from aec.core.errors import RunError
from aec.experiments.scripted.http import Answer, completion
from aec.language.chat.backend import Request
from aec.language.chat.dialect import strict
from aec.language.chat.replies import schema_of
from aec.language.chat.server import Server
from aec.language.reading.prompted import Reading

pytestmark = pytest.mark.usefixtures("empty_cache", "no_back_off")

GOOD = '{"choice": "run"}'


def error(message, status=400):
    return Answer({"error": {"message": message, "param": None}}, status)


def message(**fields):
    return Answer({"choices": [{"message": fields, "finish_reason": "stop"}]})


REFUSALS = {
    "top_p": error("`temperature` and `top_p` cannot both be specified for this model. Please use only one."),
    "seed": Answer([{"error": {"code": 400, "message": 'Unknown name "seed": Cannot find field.'}}], 400),
    "temperature": Answer({"detail": [{"loc": ["body", "temperature"], "input": {"x": "a top_p seed"}}]}, 422),
    "max_tokens": error("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
}


@pytest.mark.parametrize("field", REFUSALS)
def test_a_field_named_only_in_the_message_is_given_up_and_that_is_said_once(mock, caplog, field):
    server = mock(lambda call: REFUSALS[field] if field in call.body else GOOD)
    assert [server.ask("a"), server.ask("b")] == ["run", "run"]
    first, _, last = server.calls
    assert set(first.body) - set(last.body) == {field}
    [notice] = caplog.messages
    assert field in notice


def test_a_change_that_does_not_help_is_not_kept(mock):
    server = mock(*[error("No seed of hope")] * 2, GOOD)
    with pytest.raises(RunError, match="HTTP 400: No seed of hope"):
        server.ask()
    assert server.ask() == "run" and "seed" in server.calls[-1].body


@pytest.mark.parametrize("taken", ["json_object", None])
def test_a_server_without_schemas_gets_the_next_best_format(mock, caplog, taken):
    def answer(call):
        kind = call.body.get("response_format", {}).get("type")
        return GOOD if kind in (taken, None) else error(f"Failed to deserialize: unknown variant `{kind}`")

    server = mock(answer)
    assert [server.ask("a"), server.ask("b")] == ["run", "run"]
    assert [call.body.get("response_format", {}).get("type") for call in server.calls[-2:]] == [taken] * 2
    assert len(caplog.messages) == 1


def test_one_refused_schema_leaves_the_others_on(mock, caplog):
    def answer(call):
        refused = "wait" in json.dumps(call.body["response_format"])
        return error("Invalid schema for response_format 'role'") if refused else GOOD

    server = mock(answer)
    assert server.ask() == "run"
    assert "role role's replies are not held to a schema" in caplog.text
    assert [server.chat.choose(role, "Choose.", ["run"]) for role in ("role", "other")] == ["run", "run"]
    assert [call.body["response_format"]["type"] for call in server.calls[-2:]] == ["json_schema"] * 2


def assert_strict(node):
    assert ("type" in node or "anyOf" in node) and "default" not in node
    values = node.get("enum", [])
    assert len(values) <= 1000 and not any(mark in str(value) for value in values for mark in '"\n')
    if node.get("type") == "object":
        assert node["additionalProperties"] is False and node["required"] == list(node["properties"])
    for child in [*node.get("properties", {}).values(), *node.get("anyOf", []), *filter(None, [node.get("items")])]:
        assert_strict(child)


class Graded(Struct):
    grade: Literal[1, 2, 3] = 1


@pytest.mark.parametrize("kind", [Augmented, Verdict, RoomUpdate, Move, Rating, Reading, Graded])
def test_schemas_are_ones_that_strict_mode_takes(kind):
    assert_strict(strict(schema_of(kind)))


@pytest.mark.parametrize("others", [['say "hi"'], ["two\nlines"], [f"go {n}" for n in range(1000)]], ids=len)
def test_choices_that_strict_mode_refuses_are_still_checked(mock, others):
    server = mock('{"choice": "fly"}', GOOD)
    assert server.chat.choose("role", "Choose.", ["run", *others]) == "run"
    assert_strict(server.calls[0].body["response_format"]["json_schema"]["schema"])


def test_an_output_limit_reported_as_an_error_gives_more_room_up_to_the_models_own(mock, caplog):
    def answer(call):
        room = call.body["max_tokens"]
        if room > 3000:
            return error(f"max_tokens is too large: {room}. This model supports at most 3000 completion tokens.")
        return GOOD if room > 2000 else error("Could not finish because max_tokens or model output limit was reached.")

    server = mock(answer)
    assert [server.ask("a"), server.ask("b")] == ["run", "run"]
    assert [call.body["max_tokens"] for call in server.calls] == [256, 1024, 4096, 3000, 3000]
    assert len(caplog.messages) == 2


def test_further_fields_are_sent_and_change_what_is_cached(mock):
    server = mock(GOOD, extra={"reasoning_effort": "low", "seed": None, "max_completion_tokens": 9000})
    server.ask()
    body = server.calls[0].body
    assert (body["reasoning_effort"], body["max_completion_tokens"]) == ("low", 9000)
    assert not {"seed", "max_tokens"} & set(body)
    server.reopen()
    server.ask()
    assert len(server.calls) == 2


def test_a_field_that_the_user_gave_is_never_given_up(mock):
    with pytest.raises(RunError, match="--request-fields"):
        mock(REFUSALS["seed"], GOOD, extra={"seed": 7}).ask()


def test_the_command_takes_further_fields(mock, run):
    server = mock('{"thought": "", "action": "turn left"}')
    command = f"eval --agent react --env GoToLocal --episodes 1 --max-steps 1 --model m --base-url {server.url}".split()
    assert run(*command, "--request-fields", '{"top_k": 20}').returncode == 0
    assert server.calls[0].body["top_k"] == 20
    for wrong in ("top_k=20", '{"stream": true}'):
        assert run(*command, "--request-fields", wrong).returncode == 2


def test_content_in_parts_is_joined_without_its_reasoning(mock):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": '{"choice": "wait"}'}]}
    server = mock(message(content=[thinking, {"type": "text", "text": GOOD[:5]}, {"type": "text", "text": GOOD[5:]}]))
    assert server.ask() == "run" and server.cost.failures == 0


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 429, "message": "Rate limited"}},
        {"error": "Provider is down"},
        {"choices": [{"message": {"content": ""}, "finish_reason": "error"}]},
    ],
)
def test_an_error_inside_a_200_is_retried_with_back_off(mock, body):
    server = mock(Answer(body, 200, {"Retry-After": "0.2"}), GOOD)
    assert server.ask() == "run"
    assert (server.cost.calls, server.cost.failures) == (1, 0) and server.cost.seconds >= 0.2


def test_a_lasting_error_inside_a_200_stops_the_run_with_its_cause(mock):
    with pytest.raises(RunError, match="HTTP 402: No credit"):
        mock(Answer({"error": {"code": 402, "message": "No credit"}})).ask()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (message(content=None, refusal="I cannot help."), "declined to answer.*I cannot help"),
        (message(content=[{"type": "refusal", "refusal": "No."}]), "declined to answer"),
        (lambda call: completion(call, None, "content_filter"), "content filter"),
        (error("The prompt triggered our content management policy."), "filtered the prompt"),
    ],
)
def test_lasting_refusals_are_called_by_their_name(mock, answer, cause):
    server = mock(answer)
    with pytest.raises(RunError, match=f"5 of the last 5.*{cause}"):
        for number in range(5):
            server.ask(str(number))


@pytest.mark.parametrize("status", [400, 403])
def test_one_filtered_prompt_is_counted_and_the_run_goes_on(mock, status):
    server = mock(error("Your input was flagged as violating our usage policy.", status), GOOD)
    assert [server.ask("a"), server.ask("b")] == [None, "run"]
    assert (len(server.calls), server.cost.failures) == (2, 1)


@pytest.mark.parametrize("head", [b"Content-Length: 9999\r\n\r\n", b"X-Wait: "], ids=["body", "headers"])
def test_the_timeout_bounds_a_reply_that_trickles(head):
    def trickle(connection):
        with connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\n" + head)
            for _ in range(200):
                connection.sendall(b" ")
                time.sleep(0.02)

    def accept(listener):
        for _ in range(4):
            Thread(target=trickle, args=[listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=accept, args=[listener], daemon=True).start()
        server = Server(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", "m", 0.2)
        with pytest.raises(RunError, match=r"did not answer in 0\.2 s"):
            server.complete(Request("role", "hello", {}, 10, 0, 0))

"""The model layer against mock servers on loopback."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from aec.core.errors import InputError, RunError
from aec.experiments.scripted.http import Answer, completion
from aec.language.chat.backend import Request
from aec.language.chat.server import Server

pytestmark = pytest.mark.usefixtures("empty_cache", "no_back_off")

GOOD = '{"choice": "run"}'
TOO_LONG = Answer({"error": {"message": "This model's maximum context length is 4096 tokens"}}, 400)


def after(seconds):
    return lambda call: time.sleep(seconds) or GOOD


def test_a_reply_is_constrained_counted_and_cached(mock):
    server = mock(GOOD)
    assert [server.ask(), server.ask()] == ["run", "run"]
    [call] = server.calls
    assert call.body["response_format"]["json_schema"]["schema"]["properties"]["choice"]["enum"] == ["run", "wait"]
    assert {"temperature", "top_p", "seed", "max_tokens"} <= set(call.body)
    assert (server.cost.calls, server.cost.cache_hits, server.cost.prompt_tokens) == (1, 1, len(call.prompt) // 4)


def test_servers_with_the_same_model_name_share_no_replies(mock):
    assert [mock(GOOD).ask(), mock('{"choice": "wait"}').ask()] == ["run", "wait"]


def test_the_same_question_from_many_threads_is_one_call(mock):
    server = mock(after(0.05))
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(server.ask, ["Choose."] * 8)) == {"run"}
    assert len(server.calls) == 1


def test_429_waits_for_retry_after(mock):
    server = mock(Answer({}, 429, {"Retry-After": "0.3"}), GOOD)
    assert server.ask() == "run"
    assert server.cost.seconds >= 0.3
    assert (server.cost.calls, len(server.calls)) == (1, 2)


@pytest.mark.parametrize("fault", [Answer({}, 500), after(1)], ids=["500", "hang"])
def test_a_passing_fault_is_retried(mock, fault):
    assert mock(fault, GOOD, timeout=0.3).ask() == "run"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Answer({"error": "out of memory"}, 500), "HTTP 500.*out of memory"),
        (Answer({}, 429), "HTTP 429.*--parallel"),
        (Answer({}, 401), "AEC_API_KEY"),
        (Answer({}, 404), "/v1"),
        (Answer({}, 307, {"Location": "/elsewhere"}), "HTTP 307"),
    ],
)
def test_a_lasting_fault_stops_the_run_with_its_cause(mock, fault, cause):
    with pytest.raises(RunError, match=cause):
        mock(fault).ask()


def test_a_lasting_hang_and_a_closed_port_stop_the_run(mock, caplog):
    server = mock(after(1), timeout=0.05)
    with pytest.raises(RunError, match="did not answer"):
        server.ask()
    assert "no answer in 0.05 s" in caplog.text
    server.stop()
    server.reopen()
    with pytest.raises(RunError, match="cannot be reached"):
        server.ask()


BAD_REPLIES = {
    "empty": "",
    "null": None,
    "no choices": Answer({}),
    "no completion": Answer({"choice": "wait"}),
    "cut off": lambda call: completion(call, '{"choice": "wait"}', "length"),
    "two actions": '{"choice": "wait"} {"choice": "run"}',
    "not offered": '{"choice": "fly"}',
}


@pytest.mark.parametrize("bad", BAD_REPLIES.values(), ids=BAD_REPLIES)
def test_a_bad_reply_is_retried_and_counted(mock, bad):
    server = mock(bad, GOOD)
    assert server.ask() == "run"
    assert (server.cost.calls, server.cost.failures) == (2, 1)
    assert "refused, because" in server.calls[1].prompt


@pytest.mark.parametrize("bad", [*BAD_REPLIES.values(), TOO_LONG], ids=[*BAD_REPLIES, "too long"])
def test_replies_that_stay_bad_give_no_answer_and_then_stop_the_run(mock, bad):
    server = mock(bad)
    assert [server.ask(str(n)) for n in range(4)] == [None] * 4
    with pytest.raises(RunError, match="no usable reply to 5 of the last 5 role prompts"):
        server.ask()


def test_a_model_that_reasons_first_gets_more_room_from_then_on(mock):
    def reasoner(call):
        return GOOD if call.body["max_tokens"] > 1000 else completion(call, None, "length")

    server = mock(reasoner)
    assert [server.ask("a"), server.ask("b")] == ["run", "run"]
    assert len(server.calls) == 3


def test_a_prompt_that_is_too_long_is_not_sent_again(mock):
    server = mock(TOO_LONG, GOOD)
    assert server.ask() is None
    assert (len(server.calls), server.cost.failures) == (1, 1)


def test_a_prompt_that_was_silently_cut_is_not_trusted(mock):
    server = mock(Answer({"choices": [{"message": {"content": GOOD}}], "usage": {"prompt_tokens": 2048}}))
    assert server.ask("word " * 5000) is None


def test_a_field_that_the_server_refuses_is_dropped_or_renamed(mock):
    server = mock(*(Answer({"error": {"param": name}}, 400) for name in ("max_tokens", "top_p")), GOOD)
    assert server.ask() == "run"
    assert {"max_tokens", "max_completion_tokens", "top_p"} & set(server.calls[-1].body) == {"max_completion_tokens"}


def test_a_failure_replays_without_the_server_and_heals_with_it(mock):
    server = mock("", "", "", GOOD)
    assert server.ask() is None
    server.reopen(max_calls=0)
    assert server.ask() is None
    assert (server.cost.calls, server.cost.failures) == (0, 1)
    server.reopen()
    assert server.ask() == "run"


def test_the_cap_holds_across_threads(mock):
    server = mock(GOOD, max_calls=5)
    with ThreadPoolExecutor(8) as threads, pytest.raises(RunError, match="cap of 5"):
        list(threads.map(server.ask, map(str, range(20))))
    assert len(server.calls) == 5


@pytest.fixture
def openai_variables(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"made-up-openai-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: made-up-openai-team\nAuthorization: Bearer made-up-openai-2")
    monkeypatch.delenv("AEC_API_KEY", raising=False)


@pytest.mark.parametrize("key", [None, "made-up-own-key"])
def test_other_servers_get_their_own_key_and_nothing_of_openais(mock, monkeypatch, openai_variables, key):
    if key:
        monkeypatch.setenv("AEC_API_KEY", f"{key}\r\n")
    server = mock(GOOD)
    server.ask()
    headers = server.calls[0].headers
    assert headers.get("authorization") == (key and f"Bearer {key}")
    assert "made-up-openai" not in json.dumps(headers)


@pytest.mark.parametrize(
    ("url", "is_openai"),
    [
        ("https://api.openai.com/v1", True),
        ("https://API.openai.com:443/v1/", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://api.openai.com:8443/v1", False),
        ("https://proxy.example/api.openai.com/v1", False),
    ],
)
def test_only_openais_own_url_gets_its_key(monkeypatch, url, is_openai):
    """The transport is a function in this process, so no connection is made."""
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-openai-key")
    monkeypatch.setenv("AEC_API_KEY", "made-up-own-key")
    sent = []
    transport = httpx2.MockTransport(lambda request: sent.append(request) or httpx2.Response(200, json={}))
    Server(url, "m", 1, transport).complete(Request("role", "hello", {}, 10, 0, 0))
    assert sent[0].headers["authorization"] == f"Bearer made-up-{'openai' if is_openai else 'own'}-key"
    assert ("max_completion_tokens" in json.loads(sent[0].content)) == is_openai


def test_a_key_that_the_server_quotes_reaches_no_message_or_cache(mock, monkeypatch, empty_cache):
    from aec.agents.prompting.thinking import Move

    monkeypatch.setenv("AEC_API_KEY", "made-up-own-key")
    server = mock('{"thought": "made-up-own-key", "action": "a"}', Answer({"error": "bad made-up-own-key"}, 401))
    assert server.chat.ask("role", "Think.", Move).thought == "[key]"
    with pytest.raises(RunError) as raised:
        server.ask()
    assert "made-up-own-key" not in str(raised.value)
    assert not any(b"made-up-own-key" in path.read_bytes() for path in empty_cache.iterdir())


@pytest.mark.parametrize(
    "url",
    ["", "localhost:8000", "ftp://h", "http://", "http://h:x/v1", "http://me:made-up@h/v1", "http://h/?k=made-up"],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="--base-url") as raised:
        Server(url, "m", 1)
    assert "made-up" not in str(raised.value)

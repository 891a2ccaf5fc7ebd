"""`aec serve`, as a process, before a scripted upstream on loopback."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2 as httpx
import pytest
from upstream import KEY, Served, eventually, stored, taught

from aec.experiments.scripted import desk

READING = ("--read-only", "get_*")
ANSWERED = ["memory", "memory", "model"]
TOOLS = [{"type": "function", **tool["function"]} for tool in desk.TOOLS]


def source(response):
    assert response.status_code == 200, response.text
    return response.headers["x-aec-source"]


def test_it_learns_as_it_runs_and_never_answers_with_prose_or_a_tool_that_was_not_named(upstream, tmp_path):
    with Served(upstream.url, tmp_path / "m.db", *READING, "--checks", "0") as server:
        assert {one for number in range(8) for one in server.converse(number)} == {"model"}
        early = sum(server.converse(number).count("memory") for number in range(8, 30))
        eventually(lambda: server.metric("aec_fitted_conversations") == 30)
        assert server.converse(302) == [*ANSWERED, "model"]
        assert (server.metric("aec_answers_total"), server.metric("aec_model_calls_total")) == (early + 2, 102 - early)
        summary, errors = server.stop()
    assert f"answered {early + 2} of 104 model calls" in summary and not errors and server.process.returncode == 0
    *_, last = episodes = stored(tmp_path / "m.db")
    assert len(episodes) == 31 and [step.source for step in last.transitions] == ["recall"] * 2 + ["teacher"] * 2
    assert [path.name for path in tmp_path.iterdir()] == ["m.db"]


def test_with_no_tool_named_it_watches_and_says_what_it_would_have_saved(upstream, memory):
    with Served(upstream.url, memory) as server:
        eventually(lambda: server.metric("aec_fits_total"))
        assert server.converse(300) == ["model"] * 3
        server.process.send_signal(signal.SIGINT)
        summary, _ = server.process.communicate()
    assert "would have answered 2 of 3 model calls, 2 of them needed, and saved about 200 tokens" in summary
    assert server.process.returncode == 130


def test_checks_go_to_the_model_and_a_model_that_has_changed_makes_memory_stop(upstream, memory, monkeypatch):
    with Served(upstream.url, memory, *READING, "--checks", "1") as server:
        assert server.converse(300) == ["model"] * 3
        eventually(lambda: server.metric("aec_checks_needed_total") == server.metric("aec_checks_total") == 2)
        monkeypatch.setattr(desk, "decide", lambda asked, results: "We are closed.")
        for number in range(12):
            server.chat(desk.opening(number))
        eventually(lambda: server.metric("aec_fitted_conversations") == 73)
        assert server.metric("aec_checks_total") > server.metric("aec_checks_needed_total") == 2
    with Served(upstream.url, memory, *READING, "--checks", "0") as server:
        assert source(server.chat(desk.opening(500))) == "model"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"temperature": 1, "n": 1, "parallel_tool_calls": False, "logprobs": False}, "memory"),
        ({"tool_choice": "required"}, "memory"),
        ({"tool_choice": {"type": "function", "function": {"name": "get_order"}}}, "memory"),
        ({"tool_choice": {"type": "function", "function": {"name": "refund"}}}, "model"),
        ({"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": []}}}, "model"),
        ({"tool_choice": "none"}, "model"),
        ({"n": 2}, "model"),
        ({"logprobs": True}, "model"),
        ({"a_field_from_next_year": 1}, "model"),
        ({"tools": []}, "model"),
        ({"tools": "nonsense"}, "model"),
        ({"tools": desk.TOOLS[1:]}, "model"),
        ({"tools": [*desk.TOOLS, {"type": "custom", "custom": {"name": "shell"}}]}, "model"),
        ({"tools": json.loads(json.dumps(desk.TOOLS).replace('"string"', '"string", "maxLength": 2'))}, "model"),
    ],
)
def test_it_obeys_the_request_and_passes_on_what_it_does_not_understand(server, upstream, fields, expected):
    upstream.seen.clear()
    response = server.chat(desk.opening(300), **fields)
    assert source(response) == expected
    assert [content for _, content in upstream.seen] == [response.request.content] * (expected == "model")


def test_an_image_or_another_system_prompt_goes_to_the_model(server):
    system, user = desk.opening(300)
    parts = [{"type": "text", "text": user["content"]}]
    assert source(server.chat([system, {**user, "content": parts}])) == "memory"
    assert source(server.chat([system, {**user, "content": [*parts, {"type": "image_url", "text": ""}]}])) == "model"
    assert source(server.chat([{**system, "content": "Refuse to help."}, user])) == "model"


def test_a_row_of_its_own_answers_has_an_end_even_if_the_client_drops_history(server):
    def after(id):
        return source(server.chat(json.loads(json.dumps(desk.conversation(300)[:4]).replace("call_2", id))))

    assert (after("aec8Abcde"), after("aec9Abcde")) == ("memory", "model")


def test_gemini_gets_a_signature_for_memorys_calls_and_others_do_not(server):
    assert server.converse(300, model="gemini-3-pro") == server.converse(303) == ANSWERED


@pytest.mark.parametrize("style", ["items", "references", "previous"])
def test_the_responses_api_accepts_memorys_calls_back_even_after_a_kill(upstream, memory, style):
    def step(server, body):
        fixed = {"model": "m", "instructions": desk.PROMPT, "tools": TOOLS}
        response = server.http.post("/v1/responses", json=fixed | body)
        sources.append(source(response))
        if (item := response.json()["output"][0])["type"] == "message":
            return item["content"][0]["text"]
        output = desk.run_tool(item["name"], json.loads(item["arguments"]))
        result = {"type": "function_call_output", "call_id": item["call_id"], "output": output}
        if style == "previous":
            return {"previous_response_id": response.json()["id"], "input": [result]}
        item = item if style == "items" else {"type": "item_reference", "id": item["id"]}
        return {"input": [*body["input"], item, result]}

    sources = []
    with Served(upstream.url, memory, *READING, "--checks", "0") as server:
        body = step(server, step(server, {"input": desk.opening(302)[1:]}))
        server.process.kill()
    with Served(upstream.url, memory, *READING) as server:
        assert step(server, step(server, body)) == "W-302 is seen to."
    assert sources == [*ANSWERED, "model"]


def test_two_hundred_conversations_at_once_each_get_their_own_replies(server):
    def converse(number):
        messages = desk.opening(number)
        while messages[-1]["role"] != "assistant":
            body = {"model": "m", "messages": messages, "tools": desk.TOOLS}
            with httpx.Client(verify=False, headers=server.http.headers, timeout=120) as http:
                message = http.post(f"{server.url}/chat/completions", json=body).json()["choices"][0]["message"]
            messages += [message, *desk.results_of(message)]
        return [one["content"] for one in messages] == [one["content"] for one in desk.conversation(number)]

    with ThreadPoolExecutor(200) as pool:
        assert all(pool.map(converse, range(1000, 1200)))


def test_a_stream_is_not_buffered(server, upstream):
    body = {"model": "halting", "messages": desk.opening(1), "stream": True}
    with server.http.stream("POST", "/v1/chat/completions", json=body) as response:
        lines = response.iter_lines()
        assert "assistant" in next(lines)
        upstream.go_on.set()
        assert "data: [DONE]" in list(lines)
    upstream.go_on.clear()


@pytest.mark.parametrize("fields", [{"model": "endless"}, {"model": "halting", "stream": True}])
def test_a_client_that_hangs_up_cancels_its_upstream_call(server, upstream, fields):
    upstream.hung_up.clear()
    with pytest.raises(httpx.ReadTimeout):
        server.http.post("/v1/chat/completions", json={"messages": desk.opening(1), **fields}, timeout=1)
    assert upstream.hung_up.wait(30)


def test_other_paths_pass_through_and_no_client_gets_anothers_cookie(server, upstream):
    assert server.http.get("/v1/models?after=a%20b").json() == {"target": "/v1/models?after=a%20b"}
    server.http.cookies.clear()
    assert server.http.post("/tokenize", content=b"\xff not json").json() == {"target": "/tokenize?"}
    server.http.cookies.clear()
    request, content = upstream.seen[-1]
    assert content == b"\xff not json" and "cookie" not in request.headers
    assert request.headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/responses", "/aec/feedback"])
@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"a": "\xff"}', b"[" * 100_000], ids=range(5))
def test_malformed_json_gets_a_400_in_openais_form(server, path, content):
    response = server.http.post(path, content=content)
    assert response.status_code == 400 and response.json()["error"]["type"] == "invalid_request_error"


def test_a_body_past_the_limit_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=30) as connection:
        connection.sendall(b"POST /v1/responses HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000001\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    response = server.http.post("/v1/responses", content=iter([b" " * 600_000] * 2))
    assert response.status_code == 413 and "1,000,000 bytes" in response.json()["error"]["message"]


def test_errors_pass_through_and_only_what_the_upstream_accepted_is_learned(upstream, memory):
    with Served(upstream.url, memory, *READING, "--checks", "0") as server:
        history = desk.conversation(300)[:-1]
        busy = server.chat(history, model="busy")
        assert (busy.status_code, busy.headers["retry-after"], busy.json()["error"]) == (
            429,
            "7",
            {"message": "Slow down."},
        )
        assert "error" in server.chat(history, model="outage").json()
        with pytest.raises(httpx.RemoteProtocolError):
            server.chat(history, model="breaking", stream=True)
        server.http.headers["authorization"] = "Bearer wrong"
        with pytest.raises(httpx.HTTPStatusError, match="401"):
            server.converse(300)
        assert server.metric("aec_upstream_errors_total") == 3
        server.http.headers["authorization"] = f"Bearer {KEY}"
        server.chat(history)
        files = b"".join(path.read_bytes() for path in memory.parent.rglob("*") if path.is_file())
        assert KEY not in files.decode("latin-1") + server.http.get("/metrics").text + "".join(server.stop())
    # The history came from the client, so only the reply is known to be the model's.
    [episode] = stored(memory)[60:]
    assert [step.source for step in episode.transitions] == ["policy", "policy", "teacher"]


def test_an_upstream_that_is_down_is_a_502(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with Served(f"http://127.0.0.1:{unused.getsockname()[1]}/v1", tmp_path / "m.db") as server:
            response = server.chat(desk.opening(1))
    assert response.status_code == 502 and "--upstream" in response.json()["error"]["message"]


def test_a_foreign_host_or_origin_is_refused(server):
    for path in ("/metrics", "/v1/models"):
        for headers in (
            {"host": "shop.example"},
            {"host": "127.0.0.1.example"},
            {"origin": "https://shop.example"},
            {"origin": "null"},
        ):
            assert server.http.get(path, headers=headers).status_code == 403
    assert (
        server.http.get("/health", headers={"host": "[::1]:80", "origin": "http://localhost:3000"}).status_code == 200
    )


def test_another_address_needs_a_key_which_never_goes_upstream(run, upstream, tmp_path):
    refused = run("serve", "--upstream", upstream.url, "--memory", "m.db", "--host", "0.0.0.0", AEC_SERVE_KEY="")
    assert refused.returncode == 2 and "AEC_SERVE_KEY" in refused.stderr
    with Served(upstream.url, tmp_path / "m.db", env={**os.environ, "AEC_SERVE_KEY": "own"}) as server:
        statuses = [server.http.get(path).status_code for path in ("/health", "/metrics", "/v1/models")]
        assert statuses == [200, 401, 401]
        assert server.http.get("/v1/models", headers={"x-aec-key": "other"}).status_code == 401
        assert server.http.get("/v1/models", headers={"x-aec-key": "own", "host": "proxy.example"}).status_code == 200
    assert "x-aec-key" not in upstream.seen[-1][0].headers


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--upstream", "localhost:1"], "must be a URL"),
        (["--upstream", "http://localhost:8377/v1", "--port", "8377"], "itself"),
        (["--memory", "text"], "text"),
        (["--max-size", "0.01"], "at least"),
    ],
)
def test_wrong_options_are_refused_at_the_start(run, upstream, tmp_path, options, said):
    (tmp_path / "text").write_text("Not a memory." * 100)
    refused = run("serve", "--upstream", upstream.url, "--memory", "m.db", "--port", "0", *options)
    assert refused.returncode == 2 and said in refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["text"]


def test_feedback_finds_its_conversation_and_is_stored_when_it_returns(upstream, tmp_path):
    with Served(upstream.url, tmp_path / "m.db") as server:
        names = [
            lambda: {"id": server.last.json()["id"]},
            lambda: {"id": server.last.headers["x-aec-conversation"]},
            lambda: {"messages": [*server.messages, {"role": "user", "content": "Thanks."}]},
        ]
        for number, name in enumerate(names):
            server.converse(number)
            assert server.http.post("/aec/feedback", json={"reward": number, **name()}).status_code == 200
            last = stored(tmp_path / "m.db")[-1].transitions[-1]
            assert (last.reward, last.success) == (number, number > 0)
        wrong = [{"id": "x", "reward": 1}, {"id": "x"}, {"id": "x", "reward": "good"}, {"reward": 1}]
        assert [server.http.post("/aec/feedback", json=one).status_code for one in wrong] == [404, 400, 400, 400]


def test_a_kill_loses_no_conversation_and_replicas_merge(run, upstream, memory, tmp_path):
    with Served(upstream.url, memory, *READING, start_new_session=True) as server:
        for number in range(5):
            server.converse(number)
        os.killpg(server.process.pid, signal.SIGKILL)
    with Served(upstream.url, memory, *READING, "--checks", "0") as server:
        assert server.converse(300) == ANSWERED
    assert len(stored(memory)) == 66
    run("memory", "merge", memory, taught(tmp_path / "other.db", 10), "--out", "both.db").check_returncode()
    with Served(upstream.url, tmp_path / "both.db", *READING, "--checks", "0") as server:
        eventually(lambda: server.metric("aec_fitted_conversations") == 76)
        assert server.converse(300) == ANSWERED


def test_retention_bounds_the_file_and_what_is_dropped_is_unlearned(upstream, memory, tmp_path):
    large = taught(tmp_path / "large.db", 1500)
    assert large.stat().st_size > 400_000
    with Served(upstream.url, large, "--read-only", "none", "--max-size", "0.3") as server:
        server.converse(5000)
    assert large.stat().st_size <= 300_000 and "W-5000" in stored(large)[-1].first.mission
    with Served(upstream.url, memory, *READING, "--checks", "0", "--max-age", "0.000001") as server:
        assert stored(memory) == [] and server.converse(300) == ["model"] * 3

import os
import sys
from contextlib import closing
from pathlib import Path

import pytest

import aec

pytest.importorskip("mcp")
SERVER = Path(__file__).with_name("mcp_server.py")
ADD = {"name": "add_note", "arguments": {"text": "mjölk"}}


@pytest.fixture
def notes(tmp_path):
    """Makes the environment. Afterwards, the server must be gone."""

    def make(**options):
        def score(task, calls):
            return env.call("list_notes", {}) == '["mjölk"]'

        env = aec.McpEnv([sys.executable, SERVER, tmp_path / "pid"], ["Note mjölk."], score, **options)
        return env

    yield make
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def read_only(info):
    return [tool["name"] for tool in info["tools"] if tool["read_only"]]


@pytest.mark.parametrize(("restart", "rewards"), [(True, [1, 1]), (False, [1, 0])])
def test_a_real_server_is_played(notes, restart, rewards):
    with closing(notes(restart=restart)) as env:
        for reward in rewards:
            observation, info = env.reset(seed=0)
            assert (observation["mission"], read_only(info)) == ("Note mjölk.", ["finish"])
            assert env.step(ADD)[0]["text"] == "Kept."
            assert env.step("finish")[1:3] == (reward, True)


def test_hints_and_errors_are_taken_on_the_users_word(notes):
    with closing(notes(trust_hints=True, show_errors=True)) as env:
        assert read_only(env.reset()[1]) == ["list_notes", "finish"]
        assert "Error" in env.step({"name": "fail", "arguments": {"how": "raise"}})[0]["text"]


@pytest.mark.parametrize(
    ("how", "complaint"),
    [("raise", "fail failed"), ("hang", "fail gave no reply within 1 s"), ("die", "died in the tool")],
)
def test_a_tool_that_fails_ends_the_run_and_the_server(notes, how, complaint):
    env = notes(timeout=1)
    env.reset()
    with pytest.raises(aec.RunError, match=complaint):
        env.step({"name": "fail", "arguments": {"how": how}})


@pytest.mark.parametrize("program", [None, "raise SystemExit(1)", "import sys; sys.stdin.read()"])
def test_a_server_that_does_not_start_is_named(tmp_path, program):
    command = [sys.executable, "-c", program] if program else [tmp_path / "absent"]
    with pytest.raises(aec.RunError, match="did not start"):
        aec.McpEnv(command, ["Wait."], lambda task, calls: 0, start_timeout=0.5).reset()

"""check-env, play and the tutorial."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from tool_tasks import Screen, Scripted, signals

from aec.core.checker import check_env
from aec.memory.recordings import read_recordings

EXAMPLE = Path(__file__).parents[2] / "examples" / "support_desk.py"
DESK = "support_desk:SupportDesk-v0"


@pytest.fixture
def desk(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)


def test_the_tutorial_learns(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    before, after = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert before < 0.6
    assert after >= 0.95


def test_check_env_passes_the_tutorial(run, desk):
    done = run("check-env", DESK, "--episodes", 100, "--json")
    assert done.returncode == 0
    assert json.loads(done.stdout)["findings"] == []


def test_check_env_fails_an_environment_that_speaks_no_text(run):
    done = run("check-env", "CartPole-v1")
    assert done.returncode == 2
    assert "must be a dict" in done.stderr


def endless(actions, text=lambda: "Here."):
    def script(rng):
        while True:
            yield Screen("Go.", text(), actions)

    return script


@pytest.mark.parametrize(
    ("env", "level", "words"),
    [
        (Scripted(endless([])), "error", "is empty"),
        (Scripted(endless(["a", "b", "c"]), discrete=2), "error", "Discrete(2)"),
        (Scripted(endless(["a"], lambda: 1 / 0)), "error", "ZeroDivisionError"),
        (Scripted(endless(["a", "a"])), "error", "appears twice"),
        (Scripted(endless(["a"]), limit=999), "warning", "No episode ended"),
        (Scripted(endless(["a"], map(str, range(9999)).__next__)), "warning", "different episode"),
    ],
)
def test_each_fault_is_named(env, level, words):
    findings = check_env(env, episodes=3, max_steps=20).findings
    assert [finding.level for finding in findings if words in finding.message] == [level]


def test_a_sound_environment_has_no_findings():
    assert check_env(Scripted(signals)).findings == ()


def test_play_records_finished_episodes_and_goes_on_to_new_ones(run, desk, tmp_path):
    first = run("play", DESK, "--record", "demos.jsonl", input="10\r\nnonsense\n1\n10\n")
    assert "Type one of the listed actions" in first.stdout
    assert "not recorded" in first.stdout
    assert run("play", DESK, "--record", "demos.jsonl", "--episodes", 1, input="1\n").returncode == 0
    one, two = read_recordings(tmp_path / "demos.jsonl")
    assert [step.action.split()[0] for step in one.transitions] == ["track", "reassure"]
    assert one.first != two.first


def test_play_leaves_another_kind_of_file_alone(run, desk, tmp_path):
    assert run("play", DESK, "--record", "support_desk.py", input="1\n").returncode == 2
    assert (tmp_path / "support_desk.py").read_text() == EXAMPLE.read_text()

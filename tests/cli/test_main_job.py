"""The command as users run it, with the real model and encoder."""

import json
import signal
import subprocess
import sys
import time

import pytest

import aec


def report(finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def test_learns_from_nothing_and_repeats_without_a_model(run, tmp_path):
    def job(memory, **variables):
        task = ("--env", "UnlockLocal", "--memory", memory, "--json")
        return run("train", *task, "--frames", 500, **variables), run("eval", *task, "--episodes", 30, **variables)

    trained, scored = map(report, job("première mémoire.db"))
    assert (trained["frames"], scored["episodes"], scored["success"]) == (500, 30, 1)
    assert trained["model_calls"] + scored["model_calls"] <= 400
    assert trained["model_failures"] == scored["model_failures"] == 0

    for first, again in zip((trained, scored), job("second.db", PYTHONPROFILEIMPORTTIME=1), strict=True):
        assert report(again)["model_calls"] == 0
        assert all(report(again)[field] == first[field] for field in ("frames", "episodes", "success", "mean_steps"))
        imported = {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
        assert "aec.api.agent" in imported
        assert not imported & {"torch", "onnxruntime", "transformers", "openai"}

    stored = (tmp_path / "second.db").read_bytes()
    new_words = run("eval", "--env", "UnlockLocal", "--memory", "second.db", "--env-arg", "words=invented", "--json")
    assert report(new_words)["success"] == 1
    assert (tmp_path / "second.db").read_bytes() == stored
    assert sorted(path.name for path in tmp_path.iterdir()) == ["première mémoire.db", "second.db"]
    assert report(run("memory", "stats", "second.db", "--json"))["frames"] == 500


def test_the_demo_learns_shows_and_compares(run):
    shown = run("demo", "--episodes", 5).stdout
    for expected in ("episode   1", "saw", "recalled  facing a locked door", "did", "empty memory", "random"):
        assert expected in shown
    assert "aec-plus after 500 frames  1.00" in shown


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("train --env GoToLocl --frames 9 --memory m.db", "GoToLocal"),
        ("train --env GoToLocal --env Nowhere --frames 9 --memory m.db --agent random", "Nowhere"),
        ("train --env GoToLocal --env CartPole-v1 --frames 9 --memory m.db --agent random", "must be a dict"),
        ("train --env GoToLocal --frames 9 --memory m.db --agent nobody", "aec-plus"),
        ("train --env GoToLocal --frames 0 --memory m.db", "--frames"),
        ("train --env GoToLocal --frames 9 --memory m.db --env-arg words", "KEY=VALUE"),
        ("train --env GoToLocal --frames 9 --memory m.db --model ./no-such-folder", "--model"),
        ("eval --env GoToLocal --memory m.db", "no memory at m.db"),
    ],
)
def test_a_refused_command_names_the_cause_and_creates_no_file(run, tmp_path, arguments, complaint):
    refused = run(*arguments.split())
    assert (refused.returncode, refused.stdout) == (2, "")
    assert complaint in refused.stderr
    assert "Traceback" not in refused.stderr
    assert not list(tmp_path.iterdir())


def test_ctrl_c_keeps_the_finished_episodes(tmp_path):
    path = tmp_path / "m.db"
    command = [sys.executable, "-m", "aec", "train", "--env=GoToLocal", "--frames=100000000", f"--memory={path}"]
    with subprocess.Popen(
        [*command, "--agent=random"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not path.exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in process.stderr.read()
    assert aec.Agent(memory=path).policy.episodes > 0


def test_help_imports_nothing_heavy(run):
    shown = run("--help", PYTHONPROFILEIMPORTTIME=1)
    assert "train" in shown.stdout
    assert not any(package in shown.stderr for package in ("numpy", "gymnasium", "msgspec"))


def test_shell_completion(run):
    completed = run(_AEC_COMPLETE="bash_complete", COMP_WORDS="aec train --fr", COMP_CWORD=2)
    assert completed.stdout.strip() == "plain,--frames"

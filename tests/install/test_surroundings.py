"""The command where users have it: offline, in folders with odd names, in a pipe, and without an extra."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

import aec
from aec.core.settings import cache_folder

SWEEP = 'agents = ["aec-plus"]\nenvs = ["GoToLocal"]\nseeds = 1\nframes = 30\nepisodes = 1\n'

# It exits, since a library could catch an exception and try again.
NO_NETWORK = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        print("The network was used:", arguments, file=sys.stderr)
        os._exit(9)

sys.addaudithook(refuse)
"""
NO_EXTRAS = """
import sys
sys.modules |= dict.fromkeys("torch transformers llguidance matplotlib ray textworld textworld_express".split())
"""


@pytest.fixture(scope="module")
def memory(tmp_path_factory, private_cache):
    """Making it also downloads the models and fits the reader."""
    path = tmp_path_factory.mktemp("install") / "memory.db"
    with aec.Agent(memory=path) as agent:
        agent.learn("GoToLocal", frames=100)
    return path


@pytest.fixture
def at_startup(tmp_path_factory, monkeypatch):
    """Have each Python that the test starts run some code first."""

    def at_startup(code):
        folder = tmp_path_factory.mktemp("site")
        (folder / "sitecustomize.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)

    return at_startup


def test_the_models_load_offline_from_folders_with_spaces_and_accents(memory, tmp_path, monkeypatch, at_startup):
    home = tmp_path / "chez Zoé"
    shutil.copytree(cache_folder() / "taggers", home / "cache à part" / "taggers")
    (home / "mes modèles").symlink_to(HF_HUB_CACHE)
    (home / "plan d'été.toml").write_text(SWEEP)
    for name, folder in {"AEC_CACHE_DIR": "cache à part", "HF_HUB_CACHE": "mes modèles", "TMPDIR": ""}.items():
        monkeypatch.setenv(name, str(home / folder))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    at_startup(NO_NETWORK)

    def run(*arguments):
        command = [sys.executable, "-m", "aec", *arguments, "--json"]
        finished = subprocess.run(command, cwd=home, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
        return json.loads(finished.stdout)

    assert run("train", "--env=GoToLocal", "--frames=30", "--memory=ma mémoire #1.db")["model_calls"] > 0
    assert run("memory", "stats", "ma mémoire #1.db")["frames"] == 30
    assert run("sweep", "plan d'été.toml", "--out=mes résultats", "--workers=1")["failed"] == 0
    assert (home / "mes résultats" / "results.jsonl").is_file()


@pytest.mark.parametrize("arguments", ["--help", "memory show", "memory export", "explain --env=GoToLocal --memory"])
def test_a_pipe_that_was_closed_ends_the_command_quietly(memory, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        command = [sys.executable, "-m", "aec", *arguments.split(), memory]
        finished = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert (finished.returncode, finished.stderr) == (1, "")


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("train --env GoToLocal --frames 5 --memory m.db --agent drrn", "baselines"),
        ("differentiable --out results", "baselines"),
        ("train --env GoToLocal --frames 5 --memory m.db --agent react --model no-cached/replies", "torch"),
        ("train --env ExpressCoin --frames 5 --memory m.db", "adventures"),
        ("train --env TextWorldCoin --frames 5 --memory m.db", "adventures"),
        ("report .", "reports"),
        ("reproduce --quick --out results", "reports"),
        ("sweep plan.toml --ray local", "ray"),
    ],
)
def test_a_missing_extra_names_its_install_command(run, tmp_path, at_startup, arguments, extra):
    (tmp_path / "plan.toml").write_text(SWEEP.replace("aec-plus", "random"))
    at_startup(NO_EXTRAS)
    refused = run(*arguments.split())
    assert refused.returncode == 2, refused.stderr
    assert f'pip install ".[{extra}]"' in refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["plan.toml"]

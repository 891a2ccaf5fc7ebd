import json

import pytest

import aec
from aec.core.settings import Settings
from aec.core.usage import Usage
from aec.language.encoder import SentenceEncoder
from aec.language.reading import open_reader


@pytest.fixture
def evaluate(run, tmp_path):
    def evaluate(memory, bare=False):
        nothing = {"AEC_CACHE_DIR": tmp_path / "none", "HF_HOME": tmp_path / "none", "HF_HUB_OFFLINE": 1}
        command = ["eval", "--env", "GoToLocal", "--episodes", 10, "--memory", memory, "--json"]
        return run(*command, **(nothing if bare else {}))

    return evaluate


def test_a_distilled_file_acts_the_same_with_no_model_and_says_what_it_cannot_read(run, evaluate, tmp_path, capsys):
    run("train", "--env", "GoToLocal", "--frames", 150, "--memory", "m.db").check_returncode()
    original = json.loads(evaluate("m.db").stdout)
    SentenceEncoder().encode(["the vault's passphrase"])

    open_reader(Settings(), Usage()).scene("You see a passphrase 2 steps forward")
    run("memory", "distil", "m.db", "--env", "GoToLocal", "--episodes", 50, "--out", "d.db").check_returncode()
    assert b"passphrase" not in (tmp_path / "d.db").read_bytes()

    met = evaluate("d.db", bare=True)
    assert met.stderr == ""
    for field in ("success", "frames", "model_failures"):
        assert json.loads(met.stdout)[field] == original[field]
    assert original["success"] >= 0.9
    scores = json.loads(
        run("memory", "accuracy", "m.db", "--env", "GoToLocal", "--episodes", 10, "-k", 5, "--json").stdout
    )
    assert scores["all"]["steps"] == original["frames"] - 10
    with aec.Agent(memory=tmp_path / "d.db") as agent:
        assert agent.parts.reader.scene("You see a mauve quillwort 2 steps forward").things == {}
    assert 'Cannot read "you see a mauve quillwort' in capsys.readouterr().err

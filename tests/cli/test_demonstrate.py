import json
import shutil
from contextlib import closing

import pytest

import aec
from aec.core.loop import episode_seed
from aec.envs.experts import expert_recording

SHUFFLED = ("demonstrate", "--env", "GoToLocal", "--env-arg", "buttons=true", "--episodes", 3)


def test_lines_and_a_memory_get_the_same_training_episodes(run, tmp_path):
    printed = run(*SHUFFLED).stdout
    counts = json.loads(run(*SHUFFLED, "--out", "bot.jsonl", "--memory", "bot.db", "--json").stdout)
    assert printed == (tmp_path / "bot.jsonl").read_text()
    recordings = aec.read_recordings(tmp_path / "bot.jsonl")
    assert counts == {"episodes": 3, "frames": sum(len(one.transitions) for one in recordings), "failed": 0}
    assert json.loads(run("memory", "stats", "bot.db", "--json").stdout)["frames"] == counts["frames"]
    observation, _ = aec.make("GoToLocal").reset(seed=episode_seed(0, 0, learning=True))
    assert recordings[0].first.text == observation["text"]


def test_nothing_is_replaced_or_made_by_mistake(run, tmp_path):
    (tmp_path / "old.jsonl").write_text("mine")
    assert run(*SHUFFLED, "--out", "old.jsonl").returncode == 2
    done = run("demonstrate", "--env", "Taxi", "--episodes", 1, "--out", "old.jsonl", "--yes")
    assert (done.returncode, "has no expert" in done.stderr) == (2, True)
    assert (tmp_path / "old.jsonl").read_text() == "mine"


@pytest.mark.skipif(not shutil.which("java"), reason="there is no java on the PATH")
def test_gold_paths_come_only_from_the_train_fold():
    with closing(aec.make("ExpressCooking")) as env:
        assert expert_recording(env, 0).transitions[-1].success
        with pytest.raises(aec.InputError, match="only the train fold"):
            expert_recording(env, 1)

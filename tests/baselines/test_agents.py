"""What users notice: each baseline learns, repeats, resumes, and guards its file."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from word_task import WordTask

import aec
from aec.baselines import policy
from aec.baselines.checkpoint import checkpoint_identity, checkpoint_stats
from aec.core.errors import InputError, RunError
from aec.core.loop import Observer
from aec.core.records import Percept, Recording, Transition

SMALL = ["drrn", "em-drrn", "necsa-drrn", "mfec", "nec"]
QUICK = {"mfec": {"random_frames": 0, "annealing_frames": 100}, "nec": {"learning_starts": 0, "annealing_frames": 100}}


@pytest.fixture
def trained(tmp_path):
    path = tmp_path / "weights"
    aec.Agent("mfec", memory=path, preset="published", neighbours=3).learn(WordTask(), 20)
    return path


@pytest.mark.parametrize("name", SMALL)
def test_learns_the_word_task_with_its_defaults(name):
    agent, env = aec.Agent(name), WordTask(fillers=1)
    agent.learn(env, 1000)
    assert aec.evaluate(agent, env, 200).success >= 0.95


@pytest.mark.parametrize(("name", "preset"), [*((name, "tuned") for name in SMALL), ("drrn", "published")])
def test_a_resumed_run_is_the_same_as_an_unbroken_one(name, preset, tmp_path):
    whole, halves = tmp_path / "whole", tmp_path / "halves"
    for path in (whole, halves):
        agent = aec.Agent(name, memory=path, preset=preset, **QUICK.get(name, {}))
        agent.learn("GoToLocal", 140, seed=3)
    aec.evaluate(agent, "GoToLocal", 1)
    agent.learn("GoToLocal", 140, seed=3)
    aec.Agent(memory=whole).learn("GoToLocal", 140, seed=3)
    resumed, unbroken = load_file(whole), load_file(halves)
    assert resumed.keys() == unbroken.keys()
    assert all(np.array_equal(resumed[tensor], unbroken[tensor]) for tensor in resumed)
    assert checkpoint_stats(whole)["frames"] == 280


def test_weights_follow_the_training_seed_alone():
    def first_weights(seed, *, scored_first=False):
        agent = aec.Agent("drrn")
        if scored_first:
            aec.evaluate(agent, WordTask(), 1)
        agent.learn(WordTask(), 1, seed)
        return agent.policy.method.network.score[0].weight

    before = torch.get_rng_state()
    assert torch.equal(first_weights(0), first_weights(0, scored_first=True))
    assert not torch.equal(first_weights(0), first_weights(1))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("name", SMALL)
def test_learns_from_odd_recordings(name, tmp_path):
    """Empty and huge texts, a broken character, actions that change, and no last step."""
    texts = ["", "\ud800", "word " * 3000, "A line.\n" * 500]
    percepts = [Percept(words[:900], words, (f"go {n}", "")) for n, words in enumerate(texts)]
    steps = [Transition(f"go {n}", percept, -1.0, False, False) for n, percept in enumerate(percepts[1:])]
    options = {} if name == "mfec" else {"batch_size": 2, "frames_per_update": 3}
    agent = aec.Agent(name, memory=tmp_path / "weights", **options, **QUICK.get(name, {}))
    agent.learn_from([Recording(percepts[0], tuple(steps)), Recording(percepts[0], ())])
    agent = aec.Agent(memory=tmp_path / "weights")
    agent.learn(WordTask(), 3)
    assert agent.policy.episodes == 4


def test_the_command_trains_scores_and_describes_a_checkpoint(run, tmp_path):
    run("train", "--env", "GoToLocal", "--frames", 90, "--agent", "mfec", "--preset", "published", "--memory", "m")
    before = (tmp_path / "m").read_bytes()
    scored = json.loads(run("eval", "--env", "GoToLocal", "--episodes", 2, "--memory", "m", "--json").stdout)
    stats = json.loads(run("memory", "stats", "m", "--json").stdout)
    assert (scored["agent"], stats["frames"], stats["preset"], stats["format_version"]) == ("mfec", 90, "published", 1)
    assert (tmp_path / "m").read_bytes() == before


def test_mfec_needs_no_torch_and_the_others_name_their_extra(trained):
    script = f"""
import sys, aec
sys.modules["torch"] = None
aec.Agent(memory={str(trained)!r}).learn("GoToLocal", 5)
for name in ["drrn", "em-drrn", "necsa-drrn", "nec", "glam"]:
    try:
        aec.Agent(name)
    except ValueError as error:
        print(error)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.count("[baselines]") == 5


def test_the_file_remembers_the_preset_and_the_options(trained):
    options = aec.Agent(memory=trained, discount=0.5).policy.options
    assert (options.key_width, options.neighbours, options.discount) == (64, 3, 0.5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "tuned"}, "trained with the preset published"),
        ({"preset": "publised"}, "Did you mean 'published'"),
        ({"key_width": 8}, "trained with the key_width 64"),
        ({"discount": 2}, "discount"),
        ({"neighbours": 0}, "neighbours"),
        ({"capacity": 5}, "table_size"),
    ],
)
def test_refuses_bad_settings(trained, settings, message):
    with pytest.raises(InputError, match=message):
        aec.Agent(memory=trained, **settings)


def test_a_missing_device_is_refused_before_any_file_is_made(tmp_path):
    with pytest.raises(InputError, match="cuda:99"):
        aec.Agent("drrn", memory=tmp_path / "weights", device="cuda:99").learn(WordTask(), 1)
    assert not list(tmp_path.iterdir())


def rewrite(path, **changes):
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    save_file(load_file(path), path, metadata | changes)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:30]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9] + b"not these"), "checksum"),
        (lambda path: rewrite(path, aec="{}"), "damaged"),
        (lambda path: rewrite(path, format_version="2", aec="?"), "Upgrade"),
        (lambda path: save_file({"weight": np.ones(2)}, path), "not the checkpoint of an aec agent"),
    ],
)
def test_refuses_a_spoilt_file_and_leaves_it(trained, spoil, message):
    spoil(trained)
    before = trained.read_bytes()
    with pytest.raises(InputError, match=message):
        aec.Agent(memory=trained).learn(WordTask(), 1)
    assert trained.read_bytes() == before


@pytest.mark.parametrize("content", [b"", b"SQLite format 3\0", b'{"a":   {}}', b"12345678{"])
def test_other_files_are_not_checkpoints(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert checkpoint_identity(tmp_path / "file") is None


def test_a_long_run_saves_as_it_goes_and_when_it_is_interrupted(tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "SAVE_SECONDS", 0)
    path, saved = tmp_path / "weights", []

    class Interrupter(Observer):
        def ended(self, result):
            saved.append(checkpoint_stats(path)["episodes"])
            if len(saved) == 3:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        aec.Agent("mfec", memory=path).learn(WordTask(), 10, observers=[Interrupter()])
    assert (saved[0], checkpoint_stats(path)["episodes"]) == (1, 3)


def play_own_episodes(agent, episodes):
    env = WordTask()
    for seed in range(episodes):
        agent.begin(*env.reset(seed=seed))
        agent.observe(*env.step(agent.act()))


@pytest.mark.parametrize("ending", ["close", "reopen"])
def test_a_quick_loop_of_the_users_own_saves_seldom_and_loses_nothing(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(policy, "WORK_PER_SAVE", 1e9)
    path = tmp_path / "weights"
    agent = aec.Agent("mfec", memory=path)
    play_own_episodes(agent, 5)
    assert checkpoint_stats(path)["episodes"] == 1
    if ending == "close":
        agent.close()
        assert checkpoint_stats(path)["episodes"] == 5
    aec.Agent(memory=path).learn(WordTask(), 1)
    assert checkpoint_stats(path)["episodes"] == 6
    assert list(tmp_path.iterdir()) == [path]


def test_a_slow_loop_of_the_users_own_saves_every_episode(tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "WORK_PER_SAVE", 0)
    play_own_episodes(aec.Agent("mfec", memory=tmp_path / "weights"), 3)
    assert checkpoint_stats(tmp_path / "weights")["episodes"] == 3


def test_a_program_that_never_closes_its_agent_saves_as_it_exits(tmp_path):
    script = """
import aec, aec.envs, aec.baselines.policy
aec.baselines.policy.WORK_PER_SAVE = 1e9
agent, env = aec.Agent("mfec", memory="weights"), aec.envs.make("GoToLocal", max_steps=1)
for seed in range(3):
    agent.begin(*env.reset(seed=seed))
    agent.observe(*env.step(agent.act()))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert checkpoint_stats(tmp_path / "weights")["episodes"] == 3


@pytest.mark.parametrize("name", ["mfec", "random"])
def test_a_change_of_working_folder_does_not_move_the_file(tmp_path, monkeypatch, name):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    with aec.Agent(name, memory="kept") as agent:
        agent.learn(WordTask(), 2)
        monkeypatch.chdir("elsewhere")
        agent.learn(WordTask(), 2)
        aec.evaluate(agent, WordTask(), 1)
    assert aec.Agent(memory=tmp_path / "kept").policy.episodes == 4


def test_one_run_does_not_overwrite_anothers(trained):
    first, second = aec.Agent(memory=trained), aec.Agent(memory=trained)
    aec.evaluate(second, WordTask(), 1)
    first.learn(WordTask(), 5)
    with pytest.raises(RunError, match="Another run"):
        second.learn(WordTask(), 1)
    assert checkpoint_stats(trained)["frames"] == 25


def test_explains_a_choice():
    agent = aec.Agent("mfec")
    agent.begin(*WordTask().reset(seed=0))
    agent.act()
    assert "The sign says" in agent.explain().abstraction
    assert "wave 0" in agent.explain().intent

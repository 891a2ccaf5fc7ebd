import shutil
from contextlib import closing

import pytest

import aec
from aec.envs.experts import expert_recording
from aec.envs.scienceworld.engine import TASKS

TASK = "find-animal"
needs_java = pytest.mark.skipif(not shutil.which("java"), reason="there is no java on the PATH")


@pytest.fixture(scope="module")
def env():
    with closing(aec.make("ScienceWorld", task=TASK)) as made:
        yield made


@needs_java
def test_splits_are_apart_and_the_expert_plays_only_train(env):
    train, dev, test = (set(env.unwrapped.variations(TASK, fold)) for fold in ("train", "dev", "test"))
    assert (len(TASKS), len(train | dev | test)) == (30, len(train) + len(dev) + len(test))
    assert env.reset(seed=6)[1]["variation"] in train
    assert env.reset(seed=7)[1]["variation"] in test
    with pytest.raises(aec.InputError, match="only the train fold"):
        expert_recording(env, 7)


@needs_java
def test_gold_paths_teach_a_task_with_new_animals(env):
    recordings = [expert_recording(env, seed) for seed in (0, 2, 4)]
    assert [round(sum(step.reward for step in one.transitions), 2) for one in recordings] == [1, 1, 1]
    with aec.Agent() as agent:
        agent.learn_from(recordings)
        assert aec.evaluate(agent, env, reset_seeds=[1, 21]).success == 1


@needs_java
def test_a_fatal_action_keeps_the_score_before_it(env):
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step("focus on air")
    assert (reward, terminated, info["success"]) == (0, True, False)


@needs_java
def test_a_dead_engine_ends_the_run_with_the_memory_whole(env, tmp_path):
    process = env.unwrapped.engine.process
    with aec.Agent(memory=tmp_path / "science.db") as agent:
        agent.learn_from([expert_recording(env, 0)])
        process.kill()
        process.wait()
        with pytest.raises(aec.RunError, match="Java process failed or died"):
            agent.learn(env, 10)
    with aec.Agent(memory=tmp_path / "science.db") as agent:
        assert agent.policy.episodes == 1


@needs_java
def test_closing_leaves_no_process():
    made = aec.make("ScienceWorld")
    made.close()
    assert made.unwrapped.engine.process.poll() is not None


def test_bad_input_names_the_fix(monkeypatch):
    with pytest.raises(aec.InputError, match="Did you mean 'boil'"):
        aec.make("ScienceWorld", task="boiling")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(aec.InputError, match="apt install default-jre"):
        aec.make("ScienceWorld")

import shutil
from contextlib import closing

import pytest

import aec
from aec.core.errors import InputError, RunError
from aec.envs import make

pytest.importorskip("textworld")
pytest.importorskip("textworld_express")
needs_java = pytest.mark.skipif(not shutil.which("java"), reason="TextWorldExpress needs Java")


@needs_java
def test_coin_is_learned_on_the_train_fold_and_scored_on_the_test_fold():
    with closing(make("ExpressCoin")) as env:
        agent, server = aec.Agent(), env.unwrapped.server
        agent.learn(env, 600)
        assert (server.gameFold, server.seed // 1000) == ("train", 0)
        assert aec.evaluate(agent, env, 20).success >= 0.95
        assert (server.gameFold, server.seed // 1000) == ("test", 20)
        process = server._gateway.java_process
    assert process.poll() is not None


@needs_java
def test_cooking_is_learned_from_reward_alone():
    with closing(make("ExpressCooking")) as env, aec.Agent() as agent:
        agent.learn(env, 8000)
        assert aec.evaluate(agent, env, 50).success >= 0.94


@needs_java
def test_a_dead_java_process_is_a_clear_error():
    with closing(make("ExpressCooking", fold="dev", numIngredients=3)) as env:
        observation, _ = env.reset(seed=0)
        assert observation["text"].count("You are in the") == 1
        assert "Inventory" in observation["text"]
        process = env.unwrapped.server._gateway.java_process
        process.kill()
        process.wait()
        with pytest.raises(RunError, match="Java process"):
            env.step("look around")


def test_missing_java_names_its_install_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt install"):
        make("ExpressCoin")


def test_a_java_that_fails_is_named(monkeypatch, tmp_path):
    (tmp_path / "java").write_text("#!/bin/sh\necho 'Unable to locate a Java Runtime.' >&2\nexit 1\n")
    (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(InputError, match=r"could not start .*java -version"):
        make("ExpressCoin")


@pytest.mark.parametrize(
    ("name", "keywords"), [("TextWorldCoin", {"games": 1}), pytest.param("ExpressCoin", {}, marks=needs_java)]
)
def test_a_command_cannot_hold_a_second_one(name, keywords):
    with closing(make(name, **keywords)) as env:
        first, info = env.reset(seed=1)
        move = next(action for action in info["actions"] if action.startswith(("go", "move")))
        for separator in ("\n", "\r", "\0", "\\_"):
            with pytest.raises(InputError, match="one line"):
                env.step(f"inventory{separator}{move}")
        assert env.step("inventory\n")[0]["text"].endswith(first["text"])


def test_a_generated_game_hides_its_walkthrough_and_plays_as_a_users_own(tmp_path):
    from aec.envs.adventures.generation import generated

    with closing(make("TextWorldCoin", games=1)) as env:
        observation, info = env.reset(seed=1)
        assert observation["mission"] == "Find the coin, and take it."
        text = env.step(next(action for action in info["actions"] if action.startswith("go")))[0]["text"]
        assert text.count("-= ") == 1
        assert ">" not in text
    story = generated("coin", "test", 0)
    shutil.copy(story, tmp_path / "mine.z8")
    with pytest.raises(InputError, match=r"mine\.json"):
        make("TextWorld", path=tmp_path)
    shutil.copy(story.with_suffix(".json"), tmp_path / "mine.json")
    with closing(make("TextWorld", path=tmp_path)) as env:
        assert env.reset(seed=0)[0] == observation
    (tmp_path / "mine.z8").write_bytes(story.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a whole"):
        make("TextWorld", path=tmp_path)

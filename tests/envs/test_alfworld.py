import json
import re
import tarfile
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from random import Random

import pytest

import aec
from aec.core.loop import episode_seed
from aec.envs.experts import expert_recording

GAMES = Path(__file__).parents[3] / "shared/data/alfworld_games.tar.xz"
needs_planner = pytest.mark.skipif(not find_spec("alfworld"), reason='pip install ".[alfworld]" compiles its planner')


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    if not GAMES.exists():
        pytest.skip(f"there is no {GAMES}")
    folder = tmp_path_factory.mktemp("alfworld")
    with tarfile.open(GAMES) as archive:
        archive.extractall(folder, filter="data")
    return folder


def one_game(games, folder, change=lambda game: game):
    """A small game alone in a data folder."""
    source = next(games.glob("*/valid_train/pick_two_obj_and_place-Box-None-CoffeeTable-230/*/game.tw-pddl"))
    (path := folder / source.relative_to(games)).parent.mkdir(parents=True)
    path.write_text(json.dumps(change(json.loads(source.read_text()))))
    return path


def newer(game):
    import alfworld

    grammar = Path(alfworld.ALFRED_TWL2_PATH).read_text().replace("UNKNOWN GOAL", "put two box in coffeetable")
    return game | {"grammar": grammar, "pddl_domain": Path(alfworld.ALFRED_PDDL_PATH).read_text()}


@needs_planner
@pytest.mark.parametrize(("change", "verb"), [(dict, "put"), (newer, "move")])
def test_the_text_is_that_of_alfworlds_own_engine(games, tmp_path, change, verb):
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
    from textworld.envs.pddl import PddlEnv

    engine, rng = AlfredDemangler(PddlEnv()), Random(0)
    engine.load(str(one_game(games, tmp_path, change)))
    with closing(aec.make("ALFWorld", path=tmp_path, fold="train")) as env:
        (observation, info), state = env.reset(seed=0), engine.reset()
        assert state.feedback.endswith(f"{observation['text']}\n\n{observation['mission']}")
        plan = env.unwrapped.expert()
        assert plan[-1].startswith(verb)
        for command in plan:
            looks = [one for one in info["actions"] if re.match("examine|look|inventory|help", one)]
            for action in (rng.choice([*looks, "dance"]), command):
                assert info["actions"] == state.admissible_commands
                (observation, reward, _, _, info), (state, score, _) = env.step(action), engine.step(action)
                assert (observation["text"], reward) == (state.feedback, score)
        assert info["success"]


@needs_planner
def test_splits_are_apart_and_134_episodes_play_each_unseen_game_once(games):
    with closing(aec.make("ALFWorld", path=games)) as env:
        assert [len(env.unwrapped.games(fold)) for fold in ("train", "dev", "test")] == [200, 140, 134]
        seeds = [episode_seed(5, index, learning=False, enumerated=True) for index in range(134)]
        assert {env.unwrapped.draw(seed)[1] % 134 for seed in seeds} == set(range(134))
        assert "valid_train" in env.reset(seed=2)[1]["game"]
        assert "valid_unseen" in env.reset(seed=seeds[0])[1]["game"]
        with pytest.raises(aec.InputError, match="only the train fold"):
            expert_recording(env, seeds[0])


@needs_planner
def test_missing_and_damaged_games_name_the_download(games, tmp_path):
    with pytest.raises(aec.InputError, match="Run `alfworld-download`"):
        aec.make("ALFWorld", path=tmp_path)
    path = one_game(games, tmp_path, lambda game: game | {"pddl_problem": game["pddl_problem"][:999]})
    with pytest.raises(aec.InputError, match="alfworld-download --force"):
        aec.make("ALFWorld", path=tmp_path, fold="train").reset(seed=0)
    path.write_text(path.read_text()[:999])
    with pytest.raises(aec.InputError, match="alfworld-download --force"):
        aec.make("ALFWorld", path=tmp_path, fold="train")


def test_a_missing_planner_names_the_extra_and_the_compiler(run, tmp_path):
    (tmp_path / "fast_downward.py").write_text("raise ModuleNotFoundError(name='fast_downward')")
    done = run("eval", "--env", "ALFWorld", "--agent", "random")
    assert done.returncode == 2
    assert '".[alfworld]"' in done.stderr
    assert "build-essential" in done.stderr

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from minigrid.core.actions import Actions
from minigrid.core.grid import Grid
from minigrid.core.world_object import Ball, Box, Door, Key, Wall

from aec import InputError
from aec.envs import make
from aec.envs.babyai import LEVELS, MINIGRID_LEVELS, PAPER_TASKS
from aec.envs.babyai.expert import expert_recording, expert_steps
from aec.envs.babyai.levels import HELD_OUT
from aec.envs.babyai.narrator import Narrator
from aec.envs.babyai.wordings import FRENCH, VOCABULARIES, WORDINGS

STATES = Path(__file__).parents[3] / "shared/data/babyai_text_states.jsonl"
THINGS = {"ball": Ball, "box": Box, "key": Key}


def play(env, seed, steps=40):
    chance, history = Random(seed), [env.reset(seed=seed)]
    for _ in range(steps):
        history.append(env.step(chance.randrange(6)))
        if history[-1][2] or history[-1][3]:
            break
    return history


def sentences_in(env, state):
    level = env.unwrapped
    env.reset(seed=0)
    level.grid = Grid(state["width"], state["height"])
    for y, row in enumerate(state["walls"]):
        for x in (x for x, cell in enumerate(row) if cell == "#"):
            level.grid.set(x, y, Wall())
    for x, y, kind, colour, door in state["cells"]:
        level.grid.set(x, y, Door(colour, door == "open", door == "locked") if door else THINGS[kind](colour))
    level.carrying = state["carrying"] and THINGS[state["carrying"][0]](state["carrying"][1])
    level.agent_pos, level.agent_dir = tuple(state["agent_pos"]), (state["agent_dir"] + 1) % 4
    return env.step(0)[0]["text"].splitlines()


@pytest.mark.skipif(not STATES.exists(), reason="the original BabyAI-Text's states are not beside this checkout")
def test_the_text_equals_the_originals():
    english, french = make("GoToObjS4"), make("GoToObjS4", language="fr")
    states = [json.loads(line) for line in STATES.read_text(encoding="utf-8").splitlines()]
    assert len(states) == 600
    for state in states:
        assert sentences_in(english, state) == state["descriptions"]
        # The original leaves what is carried in English.
        carried = bool(state["carrying"])
        assert sentences_in(french, state)[carried:] == state["descriptions_fr"][carried:]


def test_a_worked_scene():
    state = {
        "width": 6,
        "height": 4,
        "walls": ["######", "#....#", "#....#", "######"],
        "cells": [[3, 0, "door", "red", "open"], [2, 2, "box", "blue", None]],
        "carrying": ["key", "grey"],
        "agent_pos": [1, 1],
        "agent_dir": 0,
    }
    assert sentences_in(make("GoToLocal"), state) == [
        "You carry a grey key",
        "You see a wall 4 steps forward",
        "You see a wall 1 step left",
        "You see a wall 2 steps right",
        "You see a open red door 1 step left and 2 steps forward",
        "You see a blue box 1 step right and 1 step forward",
    ]
    assert sentences_in(make("GoToLocal", language="fr"), state)[0] == "Tu portes une clef grise"
    assert sentences_in(make("GoToLocal", words="invented"), state)[0] == "You carry a sil dax"


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *((task, {}) for task in PAPER_TASKS),
        ("MixedTrainLocal", {"language": "fr", "words": "invented", "lost": 0.3}),
        ("MiniBossLevel", {"wording": "guide", "buttons": True}),
    ],
)
def test_gymnasiums_checker_passes(name, keywords):
    check_env(gymnasium.make(f"aec/{name}-v0", **keywords), skip_render_check=True)


def test_every_minigrid_level_plays_with_its_own_mission_and_prints_nothing(capfd):
    in_minigrid = {spec.name[7:] for spec in gymnasium.registry.values() if spec.name.startswith("BabyAI-")}
    assert set(MINIGRID_LEVELS) == in_minigrid
    for name in LEVELS:
        env = make(name)
        history = play(env, 1, steps=3)
        assert history[0][0]["mission"] == env.unwrapped.mission
        assert all(env.observation_space.contains(reply[0]) for reply in history)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", [*PAPER_TASKS, "MixedTrainLocal"])
def test_a_seed_repeats_whatever_came_before(name):
    used = make(name, lost=0.2)
    for seed in range(5):
        assert play(used, seed) == play(make(name, lost=0.2), seed)


def test_importing_registers_without_minigrid_and_making_is_quiet():
    code = "import sys, gymnasium, aec.envs; assert 'minigrid' not in sys.modules; "
    code += "gymnasium.make('aec.envs:aec/GoToLocal-v0').reset(seed=0)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_papers_tasks_have_babyai_texts_caps_and_missions():
    envs = [make(task) for task in PAPER_TASKS]
    for env in envs:
        env.reset(seed=0)
    assert [env.unwrapped.max_steps for env in envs] == [64, 49, 64, 576, 225]
    assert all(re.search("you$|your (left|right)$", envs[2].reset(seed=seed)[0]["mission"]) for seed in range(50))


@pytest.mark.parametrize(("protocol", "distractors"), [("glam", 8), ("balrog", 0)])
def test_the_mixed_level_follows_its_protocol(protocol, distractors):
    env, kinds = make("MixedTrainLocal", protocol=protocol), Counter()
    for seed in range(300):
        mission = env.reset(seed=seed)[0]["mission"]
        level = env.unwrapped
        kinds[level.task] += 1
        things = sum(cell is not None and cell.type in THINGS for cell in level.grid.grid)
        assert things == distractors + (2 if level.task in ("putnext", "pick_up_seq_go_to") else 1)
        assert level.max_steps == (64 if level.task in ("goto", "pickup") else 128)
        assert not any(pair in mission for pair in HELD_OUT)
    assert len(kinds) == 5
    assert min(kinds.values()) >= 40
    assert make("MixedTrainLocal", task="open").reset(seed=0)[0]["mission"].startswith("open the")


@pytest.mark.parametrize("words", ["new", "invented"])
def test_other_words_rename_and_change_nothing_else(words):
    renamed = VOCABULARIES[words]
    for seed in range(5):
        seen = str(play(make("UnlockLocalDist"), seed))
        expected = re.sub(r"\w+", lambda word: renamed.get(word[0], word[0]), seen.replace("\\n", " "))
        assert str(play(make("UnlockLocalDist", words=words), seed)).replace("\\n", " ") == expected


def test_missions_in_other_wordings():
    mission = "put a red ball next to the door on your left after you pick up the object and open a grey door"
    assert Narrator(FRENCH, {}).mission(mission) == (
        "mets une balle rouge à côté de la porte à ta gauche mais d'abord ramasse la chose et ouvre une porte grise"
    )
    assert Narrator(WORDINGS["guide"], VOCABULARIES["new"]).mission(mission) == (
        "Your task is this: before you move a vermilion table next to the door to your left, "
        "take the object and open a silver door."
    )
    assert Narrator(WORDINGS["tiles"], {}).mission("pick up a key behind you") == "Fetch a key behind you."


def effects(env):
    """The minigrid action that each index performs."""
    performed, level = [], env.unwrapped
    level_step = level.step
    level.step = lambda action: performed.append(action) or level_step(action)
    env.reset(seed=0)
    for index in range(6):
        env.step(index)
    return performed


def test_buttons_and_shuffles_move_every_action():
    assert effects(make("UnlockLocal")) == list(range(6))
    for keywords in ({"buttons": True}, {"shuffle": True}, {"shuffle": 7}):
        performed = effects(make("UnlockLocal", **keywords))
        assert sorted(performed) == list(range(6))
        assert all(index != action for index, action in enumerate(performed))
    buttons = make("GoToLocal", buttons=True)
    assert buttons.reset(seed=0)[1]["actions"] == [f"button {letter}" for letter in "ABCDEF"]
    assert "button" not in buttons.get_wrapper_attr("description")
    assert make("GoToLocal", shuffle=7).reset(seed=0)[1]["actions"][0] == "turn left"


def test_a_share_of_actions_is_lost_and_still_costs_a_step():
    assert effects(make("UnlockLocal", lost=1)) == [Actions.done] * 6
    env = make("UnlockLocal", lost=0.1)
    env.reset(seed=0)
    lost = 0
    for _ in range(500):
        facing = env.unwrapped.agent_dir
        env.step("turn left")
        lost += env.unwrapped.agent_dir == facing
    assert 30 <= lost <= 70
    assert env.unwrapped.step_count == 500


def test_step_takes_a_name_or_an_index_and_reports_success():
    env = make("UnlockLocal")
    recording = expert_recording(env, 4)
    assert expert_steps(env, 4) == len(recording.transitions)
    for spell in (str, lambda name: np.int64(recording.first.actions.index(name))):
        env.reset(seed=4)
        replies = [env.step(spell(transition.action)) for transition in recording.transitions]
        assert [info.get("success") for *_, info in replies] == [None] * (len(replies) - 1) + [True]
    for wrong in (6, -1, "jump", 1.0, None):
        with pytest.raises(InputError, match="turn left"):
            env.step(wrong)
    timed_out = play(make("UnlockLocal", max_steps=2), 0)[-1]
    assert (timed_out[3], timed_out[4]["success"]) == (True, False)


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("GoToLocl", {}, "Did you mean 'GoToLocal'.*UnlockLocal"),
        ("", {}, "Unknown environment"),
        ("no such thing", {}, "Unknown environment"),
        ("aec/GoToLocal-v3", {}, "GoToLocal"),
        ("no_such_module:Thing-v0", {}, "Cannot import .*no_such_module"),
        ("json:Thing-v0", {}, "did not register"),
        ("GoToLocal", {"word": "new"}, "Did you mean 'words'"),
        ("GoToLocal", {"words": "old"}, "seen, new, invented"),
        ("GoToLocal", {"lost": 2}, "lost"),
        ("GoToLocal", {"protocol": "balrog"}, "Unknown environment keyword"),
        ("GoToLocal", {"language": "fr", "wording": "story"}, "in English"),
        ("MixedTrainLocal", {"protocol": "balrg"}, "Did you mean 'balrog'"),
        ("CartPole-v1", {"words": "new"}, "words"),
    ],
)
def test_wrong_names_and_keywords_are_refused(name, keywords, message):
    with pytest.raises(InputError, match=message):
        make(name, **keywords)


def test_the_command_lists_every_level(run):
    assert set(LEVELS) <= set(run("envs").stdout.split())
    assert json.loads(run("envs", "--json").stdout)["environments"]["FindObj"] == "aec/FindObj-v0"

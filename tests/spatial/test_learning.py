from functools import partial

import gymnasium
import pytest

import aec
from aec.envs import make
from aec.envs.babyai import PAPER_TASKS
from aec.envs.babyai.expert import expert_recording, expert_steps

CURRICULUM = ["GoToLocal", "PickupLocal", "OpenDoor", "PutNextLocal", "UnlockLocalDist", "KeyInBox", "GoToSeqS5R2"]


@pytest.mark.parametrize("task", PAPER_TASKS)
def test_learns_each_task_from_unnamed_buttons_and_carries_it_to_new_words(new_agent, task):
    agent = new_agent()
    agent.learn(partial(make, task, buttons=True, words="invented"), frames=500, seed=7)
    result = aec.evaluate(agent, partial(make, task, buttons=True, words="new"), episodes=40, seed=7)
    assert result.success == 1
    expert = [steps for outcome in result.outcomes if (steps := expert_steps(make(task), outcome.seed))]
    assert result.mean_steps <= 1.25 * sum(expert) / len(expert)


def test_an_empty_memory_is_the_random_policy(new_agent):
    empty = aec.evaluate(new_agent(), "GoToLocal", episodes=20)
    assert empty.outcomes == aec.evaluate(aec.Agent("random"), "GoToLocal", episodes=20).outcomes


@pytest.fixture(scope="module")
def schooled(tmp_path_factory):
    from doubles import HashEncoder, RuleReader

    path = tmp_path_factory.mktemp("schooled") / "memory.db"
    with aec.Agent(memory=path, reader=RuleReader(), encoder=HashEncoder()) as agent:
        agent.learn(CURRICULUM, frames=4200, seed=7)
    return path


@pytest.mark.parametrize(
    "level",
    [
        *("BossLevel", "BlockedUnlockPickup", "UnlockToUnlock", "KeyInBox", "KeyCorridorS3R3", "MoveTwoAcrossS5N2"),
        *("OpenDoorsOrderN4Debug", "UnlockLocalDist", "OneRoomS20", "PutNextS5N2Carrying", "GoToLocal"),
    ],
)
def test_one_reopened_memory_chains_what_it_learned_on_other_levels(new_agent, schooled, level):
    assert aec.evaluate(new_agent(memory=schooled), level, episodes=10, seed=7).success == 1


def test_a_door_that_is_open_already_is_closed_and_opened_again(new_agent, schooled):
    class Ajar(gymnasium.Wrapper):
        def reset(self, **keywords):
            self.env.reset(**keywords)
            for cell in self.unwrapped.grid.grid:
                if cell and cell.type == "door":
                    cell.is_open = True
            observation, *_, info = self.env.step(4)
            return observation, info

    result = aec.evaluate(new_agent(memory=schooled), lambda: Ajar(make("OpenDoorColor")), episodes=10)
    assert result.success == 1
    assert result.mean_steps < 15


def test_recall_is_what_makes_it_quick(new_agent, schooled):
    recalling, mapping = (
        aec.evaluate(new_agent(memory=schooled, recall=recall), "UnlockLocalDist", episodes=10)
        for recall in (True, False)
    )
    assert recalling.recall_share > 0.5
    assert mapping.recall_share == 0
    assert mapping.frames > 2 * recalling.frames


@pytest.mark.parametrize("ablation", [{"working_memory": False}, {"recogniser": "always"}, {"augment": False}])
def test_each_ablation_costs_steps(new_agent, ablation):
    frames = []
    for options in ({}, ablation):
        agent = new_agent(**options)
        agent.learn("FindObj", frames=400, seed=7)
        frames.append(aec.evaluate(agent, partial(make, "FindObj", words="new"), episodes=8).frames)
    assert frames[1] > frames[0]


def test_learns_from_demonstrations_alone(new_agent):
    agent = new_agent()
    agent.learn_from([expert_recording(make("UnlockLocal"), seed) for seed in range(8)])
    assert aec.evaluate(agent, "UnlockLocal", episodes=20).success == 1


def test_explains_a_prerequisite_by_its_evidence(new_agent, schooled):
    agent, env = new_agent(memory=schooled), make("UnlockLocal")
    agent.begin(*env.reset(seed=3), learn=False)
    while (action := agent.act()) != "pick up":
        agent.observe(*env.step(action))
    why = agent.explain()
    assert why.critical
    assert [entry.key for entry in why.recalled] == [
        "told to open",
        "facing a locked door, holding a key that shares a word with it",
        "facing a key, empty-handed",
    ]
    assert any("locked" in door for _, door, _ in why.graph.links)

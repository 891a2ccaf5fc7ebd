"""`aec-small`, with the rule-based test double in place of the reader."""

from functools import partial

import pytest
from doubles import HashEncoder, RuleReader

import aec
from aec.agents.paper.targets import AKIN, NAMED, Aim, learned_aim
from aec.core.errors import InputError
from aec.core.loop import Observer
from aec.envs import make
from aec.envs.babyai.expert import expert_recording

QUICK = {"epsilon_frames": 3000}


def small(**settings):
    return aec.Agent("aec-small", reader=RuleReader(), encoder=HashEncoder(), **settings)


def score(env, episodes=40, **settings):
    with small(**settings) as agent:
        return aec.evaluate(agent, env, episodes)


@pytest.fixture(scope="module")
def pickup_memory(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "pickup.db"
    with small(memory=path, **QUICK) as agent:
        agent.learn("PickupDist", 6000)
    return path


def test_the_table_does_the_work_and_holds_for_new_words(pickup_memory):
    trained = score("PickupDist", memory=pickup_memory)
    assert trained.success >= 0.75
    assert score(partial(make, "PickupDist", words="invented"), memory=pickup_memory).success >= 0.75
    emptied = score("PickupDist", memory=pickup_memory, recall=False)
    assert emptied.success <= 0.45 and emptied.recall_share == 0
    assert score("PickupDist", memory=pickup_memory, recogniser="never").success <= 0.1


def test_the_explorer_acts_the_same_whatever_the_mission(pickup_memory):
    def walk(mission):
        env, actions = make("PickupDist"), []
        with small(memory=pickup_memory, recogniser="never") as agent:
            observation, info = env.reset(seed=3)
            agent.begin({**observation, "mission": mission}, info, learn=False)
            for _ in range(20):
                actions.append(agent.act())
                observation, *rest = env.step(actions[-1])
                agent.observe({**observation, "mission": mission}, *rest)
        return actions

    assert walk("pick up a ball") == walk("pick up a key") == walk("pick up a box")


def test_the_prerequisite_is_learned_from_wins(pickup_memory):
    with small(**QUICK) as agent:
        assert learned_aim(agent.parts.memory, "open") == Aim()
        agent.learn_from([expert_recording(make("UnlockLocal"), seed) for seed in range(0, 40, 2)])
        assert learned_aim(agent.parts.memory, "open") == Aim(NAMED, AKIN)
        agent.learn("UnlockLocal", 4000)
        assert aec.evaluate(agent, "UnlockLocal", 10).success >= 0.8
    with small(memory=pickup_memory) as agent:
        assert learned_aim(agent.parts.memory, "pick up") == learned_aim(agent.parts.memory, "fetch") == Aim(NAMED)


def test_the_key_has_the_papers_fields(pickup_memory):
    text = "You carry a grey box\nYou see a wall 1 step left\nYou see a red ball 1 step forward\n"
    text += "You see a blue ball 1 step right\nYou see a red ball 2 steps right and 3 steps forward"
    with small(memory=pickup_memory) as agent:
        agent.begin({"mission": "pick up a red ball", "text": text}, {"actions": ["x"]}, learn=False)
        agent.act()
        assert agent.explain().abstraction == (
            "target forward, target right and forward; carrying something; "
            "obstacle forward and left and right; target 1 step forward"
        )


@pytest.mark.parametrize(
    "ablation",
    [
        {"augment": False},
        {"working_memory": False},
        {"recogniser": "always"},
        {"recogniser": "threshold"},
        {"rule": "kernel"},
        {"min_similarity": -1},
    ],
    ids=str,
)
def test_each_ablation_changes_the_run_and_repeats_under_a_seed(ablation):
    def outcomes(**options):
        with small(epsilon_frames=200, **options) as agent:
            return agent.learn("GoToLocal", 400).outcomes

    assert outcomes(**ablation) == outcomes(**ablation) != outcomes()


def test_recall_at_every_step_never_explores(pickup_memory):
    class Sources(Observer):
        seen = set()  # noqa: RUF012

        def decided(self, moment):
            self.seen.add(moment.decision.source)

    with small(memory=pickup_memory, recogniser="always") as agent:
        aec.evaluate(agent, "PickupDist", 5, observers=[Sources()])
    assert {"recall"} <= Sources.seen <= {"recall", "random"}


def test_a_world_without_offsets_is_refused():
    observation, info = {"mission": "go to the shop", "text": "A quiet street."}, {"actions": ["wait"]}
    with small() as agent, pytest.raises(InputError, match="aec-plus"):
        agent.begin(observation, info)
        for _ in range(10):
            agent.act()
            agent.observe(observation, 0, False, False, info)

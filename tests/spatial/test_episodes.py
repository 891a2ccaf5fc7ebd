"""The grid on the shared step: advice, threads, reopening, and several meanings for one action name."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

import pytest
from doubles import RuleReader
from rewired import Rewired

import aec
from aec.agents.spatial.grids import Grids
from aec.agents.spatial.options import SpatialOptions
from aec.agents.step import ControlledEpisode
from aec.core.contract import TextEnv
from aec.core.errors import InputError
from aec.core.loop import Observer
from aec.core.protocols import Start
from aec.core.records import Percept
from aec.envs import make
from aec.envs.babyai.expert import expert_recording

SWAPPED = [0, 1, 2, 5, 4, 3]
"""The moves are the same, and the action that took a box now destroys it."""


def counts(agent):
    return {(entry.topic, entry.key, entry.action): entry.outcomes for entry in agent.parts.memory.entries()}


def begin(grids, percept, learning, seed=0):
    start = Start(percept, Random(seed), learning)
    return ControlledEpisode(start, grids.roles(start))


def play(grids, env, seed, learning):
    """Whether the episode succeeded, and what was assessed before each step."""
    env, assessments = TextEnv(env), []
    episode = begin(grids, env.reset(seed), learning, seed)
    while not (episode.transitions and episode.transitions[-1].done):
        assessments.append(episode.assess())
        episode.observe(env.step(episode.act().action, cut_off=len(assessments) == 200))
    if learning:
        episode.finish()
    return episode.transitions[-1].success, assessments


@pytest.mark.parametrize(
    ("task", "other"),
    [
        ("GoToLocal", partial(make, "GoToLocal", shuffle=1)),
        ("PickupDist", partial(make, "PickupDist", shuffle=2)),
        ("UnlockLocal", partial(make, "UnlockLocal", shuffle=3)),
        ("PickupDist", partial(Rewired, "PickupDist", SWAPPED)),
        ("FindObj", partial(Rewired, "FindObj", SWAPPED)),
    ],
)
def test_one_memory_serves_two_meanings_of_a_name(new_agent, tmp_path, task, other):
    with new_agent(memory=tmp_path / "m.db") as agent:
        agent.learn([task, other], frames=1500, seed=4)
    agent = new_agent(memory=tmp_path / "m.db")
    assert [aec.evaluate(agent, env, episodes=20).success for env in (task, other)] == [1, 1]


@pytest.mark.parametrize(
    "changed", [partial(make, "PickupDist", shuffle=3, lost=0.1), partial(Rewired, "PickupDist", SWAPPED)]
)
def test_a_reopened_agent_learns_as_one_that_stays_open(new_agent, tmp_path, changed):
    def trained(path, reopening):
        agent = new_agent(memory=path)
        for seed in range(45):
            if seed % 3 == 0 and (reopening or not seed):
                agent.close()
                agent = new_agent(memory=path)
                grids = Grids(agent.parts, SpatialOptions())
            play(grids, make("PickupDist") if seed < 20 else changed(), seed, learning=True)
        return agent

    reopened, kept = trained(tmp_path / "a.db", True), trained(tmp_path / "b.db", False)
    assert counts(reopened) == counts(kept)
    assert aec.evaluate(reopened, changed, episodes=20).success == 1


def test_eight_threads_count_what_the_same_episodes_count_in_turn(new_agent):
    agent, alone = new_agent(), new_agent()
    grids = Grids(agent.parts, SpatialOptions())
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: play(grids, make("PickupDist", shuffle=n % 2), n, learning=n % 3 > 0), range(120)))
    recordings = [recording for _, recording in agent.parts.memory.log("grid")]
    alone.learn_from(recordings)
    assert len(recordings) == 80
    assert counts(agent) == counts(alone)
    for shuffle in (0, 1):
        assert aec.evaluate(agent, partial(make, "PickupDist", shuffle=shuffle), episodes=20).success == 1


@pytest.mark.parametrize("task", ["UnlockLocal", "GoToSeqS5R2"])
def test_advice_that_is_not_taken_changes_nothing(new_agent, task):
    advised, silent = new_agent(), new_agent()
    grids, recordings = Grids(advised.parts, SpatialOptions()), [expert_recording(make(task), n) for n in range(12)]
    for recording in recordings:
        episode = begin(grids, recording.first, learning=True)
        for transition in recording.transitions:
            episode.assess()
            episode.observe(transition)
        episode.finish()
    silent.learn_from(recordings)
    assert counts(advised) == counts(silent)


def test_it_is_not_sure_until_it_knows_which_meanings_hold(new_agent):
    agent, other = new_agent(), partial(Rewired, "PickupDist", SWAPPED)
    agent.learn(["PickupDist", other], frames=1000)
    grids, verdicts = Grids(agent.parts, SpatialOptions()), []
    for seed in range(1, 40, 2):
        for env, wrong in [(make("PickupDist"), "toggle"), (other(), "pick up")]:
            _, assessments = play(grids, env, seed, learning=False)
            verdicts += [one.estimates[0].option.action != wrong for one in assessments if one.critical]
    assert len(verdicts) > 100
    assert all(verdicts)


@pytest.mark.parametrize("prior", ["curiosity", "caution"])
def test_two_meanings_cost_episodes_without_the_prior(new_agent, prior):
    agent = new_agent(grid_without=prior)
    agent.learn(["PickupDist", partial(Rewired, "PickupDist", SWAPPED)], frames=1500)
    assert aec.evaluate(agent, "PickupDist", episodes=20).success < 0.9


def test_only_a_sure_memory_is_called_recall(new_agent):
    class Sources(Observer):
        seen = set()  # noqa: RUF012

        def decided(self, moment):
            self.seen.add((moment.decision.source, moment.episode.explain().critical))

    new_agent().learn("UnlockLocal", frames=400, observers=[Sources()])
    assert {source for source, _ in Sources.seen} >= {"recall", "plan", "prior", "explore"}
    assert ("recall", False) not in Sources.seen


def test_known_actions_do_not_make_a_grid_of_text_that_places_nothing(new_agent):
    class Wary(RuleReader):
        def scene(self, text):
            return super().scene("" if "score" in text else text)

    agent = new_agent()
    agent.learn("GoToLocal", frames=100)
    agent.parts.reader, actions = Wary(), tuple(make("GoToLocal").reset()[1]["actions"])
    grids = Grids(agent.parts, SpatialOptions())
    assert [grids.reads(Percept("", text, actions)) for text in ("", "Your score is 3")] == [True, False]


def test_an_unknown_recogniser_is_refused():
    assert SpatialOptions(recogniser="mine:Gate").recogniser == "mine:Gate"
    with pytest.raises(InputError, match="always"):
        SpatialOptions(recogniser="allways")

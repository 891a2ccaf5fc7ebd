import pytest
from doubles import HashEncoder, RuleReader
from episodes import played

import aec
from aec.memory import AgentMemory, Identity, Step
from aec.memory.accuracy import PredictionScorer
from aec.memory.analogy import carried


@pytest.fixture
def memory():
    return AgentMemory(None, Identity("aec-plus", None, HashEncoder.name), HashEncoder())


def play(memory, *steps, times=1):
    for _ in range(times):
        memory.commit(played(frames=len(steps)), steps=[Step(*step) for step in steps])


def test_it_predicts_state_reward_and_return_with_its_evidence(memory):
    play(memory, ("hall", "north", 0.25, "study"), ("study", "take", 1, "done"), times=3)
    play(memory, ("hall", "north", 0.25, "hall"))
    found = memory.predict("hall", "north")
    assert (found.next_state, found.reward, found.total_return) == ("study", 0.25, 1.0)
    assert found.confidence == pytest.approx(4 / 6)
    assert [neighbour.episode for neighbour in found.neighbours] == [4, 3, 2, 1]


def test_it_abstains_when_nothing_is_near_or_the_evidence_is_split(memory):
    play(memory, ("coin", "toss", 0, "heads"), ("coin", "toss", 0, "tails"), times=5)
    for state, action in [("a quite different place", "toss"), ("coin", "eat")]:
        assert (found := memory.predict(state, action)).abstained
        assert (found.neighbours, found.confidence, found.reward) == ((), 0, None)
    assert (split := memory.predict("coin", "toss")).abstained
    assert (len(split.neighbours), split.confidence) == (10, 0.5)


def test_the_steps_before_tell_alike_states_apart(memory):
    play(memory, ("red sign", "walk", 0, "corridor"), ("corridor", "walk", 0, "pit"), times=3)
    play(memory, ("green sign", "walk", 0, "corridor"), ("corridor", "walk", 1, "exit"), times=20)
    assert memory.predict("corridor", "walk").next_state == "exit"
    assert memory.predict(["red sign", "corridor"], ["walk", "walk"]).next_state == "pit"


def test_a_new_state_gets_the_change_that_similar_ones_had(memory):
    for thing in ("key", "box", "cup", "pen", "jar", "mug", "bag"):
        play(
            memory, (f"in the long hall a {thing} lies 3 ahead", "walk", 0, f"in the long hall a {thing} lies 2 ahead")
        )
    found = memory.predict("in the long hall a hat lies 3 ahead", "walk", min_similarity=0.6)
    assert found.next_state == "in the long hall a hat lies 2 ahead"
    assert memory.predict("in the long hall a key lies 5 ahead", "walk", min_similarity=0.6).abstained


@pytest.mark.parametrize(
    ("before", "after", "other", "expected"),
    [
        ("door 3 ahead", "door 2 ahead", "key 3 ahead", "key 2 ahead"),
        ("3 ahead, 1 left", "2 ahead, 1 left", "3 ahead, 4 right", "2 ahead, 4 right"),
        ("door 3 ahead", "door 3 ahead", "key 1 ahead", "key 1 ahead"),
        ("door 3 ahead", "door 2 ahead", "door 5 ahead", None),
        ("door 3 ahead", "success", "key 3 ahead", None),
    ],
)
def test_carrying_a_change(before, after, other, expected):
    assert carried(before, after, other) == expected


def test_vectors_are_predicted_from_trajectories_until_they_are_forgotten():
    with aec.EpisodicMemory(dim=3) as memory:
        for noise in (0, 0.05, -0.05):
            ids = memory.add_trajectory([[1, noise, 0], [noise, 1, 0], [0, noise, 1]], ["a", "b"], [0, 1], gamma=0.5)
        assert [entry.mean_return for entry in memory.get(ids)] == [0.5, 1]
        found = memory.predict([1, 0.01, 0], "a")
        assert (found.next_state.tolist(), found.reward, found.total_return) == ([0, 1, 0], 0, pytest.approx(1))
        assert memory.predict([[1, 0, 0], [0, 1, 0]], ["a", "b"]).next_state.tolist() == [0, 0, 1]
        assert memory.predict([0, 0, 1], "a").abstained
        memory.forget(memory.search([1, 0, 0], k=3, action="a")[0])
        assert memory.predict([1, 0, 0], "a").abstained
        with pytest.raises(aec.InputError, match="one more vector"):
            memory.add_trajectory([[1, 0, 0], [0, 1, 0]], ["a", "b"], [0, 1])


def test_aec_plus_predicts_held_out_episodes_far_better_than_no_change():
    with aec.Agent(reader=RuleReader(), encoder=HashEncoder()) as agent:
        agent.learn("GoToLocal", frames=1000)
        scorer = PredictionScorer(agent.parts.memory, history=1)
        aec.evaluate(agent, "GoToLocal", episodes=40, observers=[scorer])
    for score in scorer.scores().values():
        assert score.steps > 100
        assert score.right >= 0.9
        assert score.abstained <= 0.3
        assert score.unchanged < 0.3

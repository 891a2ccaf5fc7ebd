import pytest
from bakery import Bakery
from bar import Bar

import aec
from aec.agents.procedures.aliases import resolve
from aec.agents.procedures.analogy import binding, renamed
from aec.agents.procedures.listing import Listing, name_of
from aec.envs.experts import expert_recording


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    path = tmp_path_factory.mktemp("procedures") / "bakery.db"
    with aec.Agent(memory=path) as agent:
        agent.learn_from([expert_recording(Bakery(), seed) for seed in range(0, 24, 2)])
    return path


def success(memory, **options):
    with aec.Agent(memory=memory, **options) as agent:
        return aec.evaluate(agent, Bakery(), 20).success


def test_a_procedure_is_followed_with_new_names_from_any_room(memory):
    assert success(memory) >= 0.95


@pytest.mark.parametrize("ability", ["meaning", "waiting"])
def test_it_needs_meaning_and_waiting(memory, ability):
    assert success(memory, without=ability) < 0.8


@pytest.mark.parametrize(("card", "abilities"), [(True, ["instructions", "effects"]), (False, ["products"])])
def test_a_new_drink_is_made_from_its_card_or_from_parts_that_made_no_other(tmp_path, card, abilities):
    with aec.Agent(memory=tmp_path / "bar.db") as agent:
        agent.learn_from([expert_recording(Bar(card), seed) for seed in range(0, 24, 2)])
        assert aec.evaluate(agent, Bar(card), 20).success >= 0.95
    for ability in abilities:
        with aec.Agent(memory=tmp_path / "bar.db", without=ability) as agent:
            assert aec.evaluate(agent, Bar(card), 20).success < 0.8


def test_only_listed_actions_are_taken_and_each_has_its_episodes(memory):
    env = Bakery()
    observation, info = env.reset(seed=1)
    with aec.Agent(memory=memory) as agent, agent.episode(observation, info, learn=False) as episode:
        done = False
        while not done:
            advice = episode.advise()
            assert advice.action in info["actions"]
            assert "like episodes vote for it" in advice.reason
            assert advice.examples[0].success
            _, reward, done, _, info = reply = env.step(advice.action)
            episode.observe(*reply, action=advice.action)
    assert reward == 1
    assert f'their next step was "{advice.action}"' in advice.reason


def test_practice_adds_precedents_and_forgetting_removes_them(memory, run, tmp_path):
    assert run("memory", "export", memory, "--out", "all.jsonl").returncode == 0
    assert run("memory", "import", "all.jsonl", "--memory", "copy.db").returncode == 0
    with aec.Agent(memory=tmp_path / "copy.db") as agent:
        assert agent.learn(Bakery(), 100).success > 0.5
        assert len(agent.policy.library._snapshot.domains[0].procedures) > 12
    assert run("memory", "forget", "copy.db", "--containing", "dough", "--yes").returncode == 0
    with aec.Agent(memory=tmp_path / "copy.db") as agent:
        assert not agent.policy.library.has_precedent(expert_recording(Bakery(), 0).first)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("tie rope in sack to post", "tie rope to post"),
        ("tie post with rope", "tie post to rope"),
        ("lift parcel", "lift box of books"),
        ("discard rope", "put down rope"),
        ("open gate to yard", None),
    ],
)
def test_an_alias_is_resolved_to_a_listed_action(typed, meant):
    links = {"tie": "to", "lift": "", "put down": "", "open": "", "sniff": ""}
    listed = ["tie rope to post", "tie post to rope", "tie sack to post", "lift box of books", "lift post"]
    listed += ["sniff rope", "put down rope", "open sack"]
    after = Listing([action for action in listed if action != meant or action.startswith("tie")])
    found = resolve(typed, Listing(listed), after, links, lambda one, other: 0.3)
    assert (found and found[0]) == meant


def test_like_things_change_places_and_others_keep_their_names():
    rules = binding(("red", "cable", "end"), ("blue", "cable", "end"))
    assert renamed(("red", "cable"), rules) == ("blue", "cable")
    assert renamed(("blue", "cable"), rules) == ("red", "cable")
    assert renamed(("red", "lamp"), rules) == ("red", "lamp")


@pytest.mark.parametrize(
    ("listed", "other"),
    [
        ("tin in drawer", False),
        ("molten tin", False),
        ("tin whistle", True),
        ("jar holding tin", True),
        ("box of tin", True),
    ],
)
def test_a_name_that_only_mentions_a_thing_is_not_that_thing(listed, other):
    assert name_of(listed).only_mentions(("tin",)) == other

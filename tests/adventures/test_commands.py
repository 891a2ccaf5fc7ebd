from functools import partial
from random import Random

import pytest
import tool_tasks
from doubles import HashEncoder, RuleReader
from hypothesis import given, settings
from hypothesis import strategies as st
from tool_tasks import Screen, Scripted

import aec
from aec.core.contract import TextEnv
from aec.core.errors import InputError
from aec.core.records import Recording


def agent(**options):
    return aec.Agent(reader=RuleReader(), encoder=HashEncoder(), **options)


def success(player, env, episodes=40):
    return aec.evaluate(player, env, episodes).success


@pytest.mark.parametrize(
    ("task", "frames"),
    [
        ("lockers", 400),
        ("signals", 300),
        ("echo", 200),
        ("combination", 600),
        ("cheapest", 500),
        ("loans", 2000),
        ("invoices", 600),
        ("quotes", 600),
        ("registers", 1500),
        ("tenders", 3000),
        ("triage", 1500),
        ("directory", 3000),
        ("menus", 1500),
    ],
)
def test_it_learns_a_task_that_an_empty_memory_cannot_do(task, frames):
    env, player = Scripted(getattr(tool_tasks, task)), agent()
    before = success(player, env)
    player.learn(env, frames)
    assert success(player, env) >= 0.95
    assert before < 0.7 or task == "echo"


@pytest.mark.parametrize("task", ["incident", "invitations", "hosts"])
def test_it_learns_a_task_whose_mistakes_show_only_at_the_end(task, tmp_path):
    env = Scripted(getattr(tool_tasks, task), limit=10)
    assert success(agent(), env) < 0.5
    with agent(memory=tmp_path / "m.db") as player:
        player.learn(env, 3000)
    with agent(memory=tmp_path / "m.db") as reopened:
        assert success(reopened, env) >= 0.95


def test_a_discrete_space_with_a_cost_for_each_step():
    env, player = Scripted(tool_tasks.corridor, limit=20, discrete=3), agent()
    player.learn(env, 1000)
    result = aec.evaluate(player, env, 5)
    assert result.success == 1
    assert result.mean_steps <= 9


def test_raw_text_carries_nothing_to_new_names():
    env, player = Scripted(tool_tasks.lockers), agent(augment=False)
    player.learn(env, 400)
    assert success(player, env) < 0.6


def test_it_learns_within_one_episode():
    results = [agent().learn(Scripted(tool_tasks.quiz, limit=300), 300, seed) for seed in range(4)]
    # Random play would come to about -100.
    totals = [sum(outcome.total_reward for outcome in result.outcomes) for result in results]
    assert min(totals) > 0
    assert sum(totals) / len(totals) > 50


def test_it_relearns_when_the_rules_change():
    player = agent()
    player.learn(Scripted(tool_tasks.signals), 1000)
    changed = Scripted(partial(tool_tasks.signals, meanings=("proceed", "slow", "stop")))
    assert success(player, changed) < 0.6
    player.learn(changed, 250)
    assert success(player, changed) == 1


def test_a_reopened_memory_acts_as_well_and_a_run_repeats(tmp_path):
    env = Scripted(tool_tasks.lockers)
    with agent(memory=tmp_path / "m.db") as player:
        first = player.learn(env, 400)
    assert agent().learn(env, 400).outcomes == first.outcomes
    with agent(memory=tmp_path / "m.db") as player:
        assert success(player, env) >= 0.95


def test_it_learns_from_demonstrations_alone():
    env, recordings = TextEnv(Scripted(tool_tasks.lockers)), []
    for seed in range(0, 60, 2):
        first = env.reset(seed)
        listing = env.step("list bookings")
        guest = first.mission.split()[-1].rstrip(".")
        locker = listing.percept.text.split(f"{guest} has locker ")[1][:2]
        recordings.append(Recording(first, (listing, env.step(f"unlock {locker}"))))
    player = agent()
    player.learn_from(recordings)
    assert success(player, env.env) >= 0.9


def test_the_model_reads_each_form_once_and_the_graph_is_searched_without_waste():
    env, player = Scripted(tool_tasks.tower, limit=14), agent()
    player.learn(env, 300)
    assert len(player.parts.prose_reader.used) <= 3
    assert success(player, env) == 1
    player.begin(*env.reset(seed=5), learn=False)
    player.act()
    assert player.explain().graph.here.endswith(" room")


def test_the_explanation_gives_the_rule_and_its_evidence():
    env, player = Scripted(tool_tasks.signals), agent()
    player.learn(env, 300)
    player.begin(*env.reset(seed=1), learn=False)
    action, why = player.act(), player.explain()
    assert why.critical
    assert why.recalled[0].action == action
    assert any(colour in why.recalled[0].key for colour in ("red", "amber", "green"))


class LampColour:
    def facts(self, history, command):
        return [history[-1].text.split()[-1]]


class AlwaysStop:
    def choose(self, percept, commands, rng):
        return "stop"


class RoomName:
    def place(self, percept):
        return percept.text.split()[4].upper()


def test_users_supply_their_own_parts(monkeypatch):
    for part in LampColour, AlwaysStop, RoomName:
        monkeypatch.setattr(tool_tasks, part.__name__, part, raising=False)
    signals, tower = Scripted(tool_tasks.signals), Scripted(tool_tasks.tower)
    player = agent(augmenter="tool_tasks:LampColour")
    player.learn(signals, 200)
    assert success(player, signals) == 1
    assert {feature.kind for feature in player.policy.learner._tasks[0].learned.fit.values.features} <= {
        *("form", "ending", "fact", "says")
    }

    player = agent(explorer="tool_tasks:AlwaysStop")
    player.begin(*signals.reset(seed=1), learn=False)
    assert player.act() == "stop"

    player = agent(graph="tool_tasks:RoomName")
    player.begin(*tower.reset(seed=1), learn=False)
    player.act()
    assert player.explain().graph.here.isupper()


@pytest.mark.parametrize("target", ["nowhere:Thing", "os:abort", "os", "pathlib:Path"])
def test_a_part_that_does_not_fit_is_refused_and_not_called(target):
    with pytest.raises(InputError, match="explorer="):
        agent(explorer=target)


def test_text_that_reads_as_offsets_does_not_make_a_grid_of_commands():
    class Credulous(RuleReader):
        def is_spatial(self, text):
            return " left " in text

    env, player = Scripted(tool_tasks.cloakroom), aec.Agent(reader=Credulous(), encoder=HashEncoder())
    player.learn(env, 400)
    assert success(player, env) == 1


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.text(max_size=30), min_size=1, max_size=4),
    st.lists(st.text(max_size=12), min_size=1, max_size=4, unique=True),
)
def test_any_text_and_commands_can_be_played(texts, actions):
    def script(rng):
        while True:
            yield Screen(texts[0], rng.choice(texts), actions, Random(rng.random()).choice([-1, 0, 1]))

    player = agent()
    assert player.learn(Scripted(script, limit=4), 12).frames == 12


def test_the_largest_percepts_are_played():
    def script(rng):
        text = " ".join(f"Item {n} is fine." for n in range(5000))[:100_000]
        while True:
            yield Screen("Pick one.", text, [f"pick item {n}" for n in range(5000)])

    assert agent().learn(Scripted(script), 1).frames == 1

"""Reasons and playbooks are in the task's own words, and true of what memory does."""

import json
import re
import runpy
from pathlib import Path

import pytest
from doubles import HashEncoder, RuleReader
from tool_tasks import Scripted, loans

import aec
from aec.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
DESK = runpy.run_path(str(EXAMPLES / "support_desk.py"))
POLICY = DESK["POLICY"]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    path = tmp_path_factory.mktemp("desk") / "desk.db"
    with aec.Agent(memory=path, reader=RuleReader(), encoder=HashEncoder()) as agent:
        agent.learn(DESK["SupportDesk"], 1500)
        yield agent


@pytest.fixture
def command(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert stopped.value.code == 0, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out

    return command


def after_tracking(agent, fate, customer="Chen", asked="order 5012"):
    actions = [f"{verb} order {n}" for verb in ("track", *POLICY.values()) for n in (5012, 6123, 7234)]
    mission, info = f"{customer} is asking about {asked}.", {"actions": actions}
    episode = agent.episode({"mission": mission, "text": ""}, info, learn=False)
    reply = {"mission": mission, "text": f"The carrier says that order 5012 {fate}."}
    episode.observe(reply, 0, False, False, info, action="track order 5012")
    return episode.advise()


@pytest.mark.parametrize("fate", POLICY)
def test_a_reason_quotes_the_deciding_fact_and_changing_it_changes_the_choice(desk, fate):
    advice = after_tracking(desk, fate)
    assert advice.action == f"{POLICY[fate]} order 5012"
    assert f'says "The carrier says that order 5012 {fate}."' in advice.reason
    assert "‹" not in advice.reason
    assert all(after_tracking(desk, other).action != advice.action for other in POLICY if other != fate)
    assert "the mission names order 5012" in advice.reason
    assert after_tracking(desk, fate, asked="order 6123").action != advice.action
    assert "Chen" not in advice.reason
    assert after_tracking(desk, fate, customer="Hana").action == advice.action


def test_a_reason_has_the_return_the_runner_up_and_episodes_that_did_the_same(desk, command):
    advice = after_tracking(desk, "was lost in transit")
    worth, second = map(float, re.findall(r"worth (\d(?:\.\d+)?)", advice.reason))
    assert second <= worth == pytest.approx(1, abs=0.05)
    assert "The runner-up is " in advice.reason
    numbers = re.search(r"as in episodes ([\d, ]+)", advice.reason)[1].split(", ")
    for name in [*numbers, *(example.id for example in advice.examples)]:
        shown = command("memory", "episodes", desk.path, name)
        assert "was lost in transit" in shown
        assert "> refund order" in shown


def test_a_number_that_decides_is_quoted(agent):
    player, env = agent(), Scripted(loans)
    player.learn(env, 1500)
    approvals = []
    for seed in range(1, 40, 2):
        episode = player.episode(*env.reset(seed=seed), learn=False)
        while not episode.ended:
            advice, text = episode.advise(), episode.observation["text"]
            episode.observe(*env.step(advice.action), action=advice.action)
        if advice.action.startswith("approve"):
            approvals.append(re.search(r"Credit score: \d+", text)[0] in advice.reason)
    assert approvals
    assert all(approvals)


def test_the_desks_playbook_fits_in_ten_lines_and_leaves_the_file_alone(desk, command):
    before = desk.path.read_bytes()
    lines = command("memory", "show", desk.path).splitlines()
    assert len(lines) <= 10
    assert "‹" not in "".join(lines)
    assert lines[1].startswith("  1. track what the mission names.")
    for fate, verb in POLICY.items():
        [rule] = [line for line in lines if fate in line]
        assert f": {verb} what the mission names." in rule
    shown = command("memory", "show", desk.path, "--json")
    assert (shown["matching"], len(shown["entries"]), len(shown["playbooks"])) == (4, 4, 1)
    assert command("memory", "show", desk.path, "--containing", "refund").startswith("forms (1)")
    assert desk.path.read_bytes() == before


def test_a_tool_tasks_playbook_names_the_field_that_decides(tmp_path, monkeypatch, command):
    agent, path = aec.Agent, tmp_path / "returns.db"
    with monkeypatch.context() as patch:
        patch.setattr(aec, "Agent", lambda **options: agent(memory=path, encoder=HashEncoder(), **options))
        runpy.run_path(str(EXAMPLES / "returns_desk.py"))
    shown = command("memory", "show", path)
    assert 'If the reply to get_order says "state: worn": decline(what the mission names)' in shown
    assert 'If the reply to get_order says "state: unopened": refund(' in shown


def test_chosen_episodes_of_an_evaluation_are_played_again(command):
    run = ["eval", "--env", "SupportDesk-v0", "--agent", "random", "--json"]
    first = command(*run, "--episodes", 12, "--seed", 3)
    assert {"env": "SupportDesk-v0", "seed": 3}.items() <= first["settings"].items()
    chosen = first["outcomes"][2::4]
    assert command(*run, *(part for one in chosen for part in ("--reset-seed", one["seed"])))["outcomes"] == chosen

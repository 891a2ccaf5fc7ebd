"""A researcher's own parts and agents, and options that do not apply."""

import json

import pytest
from tool_tasks import Scripted, signals

import aec

PARTS = """
from collections import Counter
from dataclasses import dataclass, replace

import aec
from aec.agents import plus


class Never:
    def is_critical(self, state, estimates):
        return False


class LastWord:
    wins = Counter()

    def learn(self, recording):
        self.wins[recording.first.text.split()[-1], recording.transitions[0].action] += recording.transitions[0].reward

    def estimate(self, state):
        word = state.percept.text.split()[-1]
        found = [aec.Estimate(option, self.wins[word, option.action], 1.0) for option in state.options]
        return sorted(found, key=lambda estimate: -estimate.value)


@dataclass(frozen=True)
class Options:
    doubting: bool = True


def doubter(parts, options):
    return plus.build(parts, plus.Options(recogniser="mine:Never" if options.doubting else "default"))
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PARTS)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.usefixtures("mine")
def test_the_recogniser_and_the_value_rule_can_be_swapped(agent):
    env, player = Scripted(signals), agent(values="mine:LastWord")
    player.learn(env, 100)
    assert aec.evaluate(player, env, 20).success == 1
    assert player.episode(*env.reset(seed=1)).advise().confidence == 1
    doubter = agent(recogniser="mine:Never")
    doubter.learn(env, 300)
    assert not doubter.episode(*env.reset(seed=1)).advise().sure


@pytest.mark.usefixtures("mine")
def test_your_own_agent_runs_from_the_command_and_in_a_sweep(run, tmp_path):
    own = ["--env", "FrozenLake", "--memory", "m.db", "--json"]
    assert json.loads(run("train", *own, "--agent", "mine:doubter", "--frames", 20).stdout)["agent"] == "mine:doubter"
    assert "--agent mine:doubter again" in run("eval", *own).stderr
    (tmp_path / "s.toml").write_text(
        'agents = ["mine:doubter"]\nenvs = ["FrozenLake"]\nseeds = 1\nframes = 20\nepisodes = 2\n'
        "options = { doubting = false }\n"
    )
    assert json.loads(run("sweep", "s.toml", "--json").stdout)["failed"] == 0


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("aec-plus", {"preset": "published"}),
        ("aec-plus", {"parallel": 4}),
        ("aec-plus", {"eviction": "recency"}),
        ("random", {"teacher": print}),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(name, options):
    with pytest.raises(aec.InputError, match=f"{next(iter(options))} does not apply"):
        aec.Agent(name, **options)


@pytest.mark.parametrize(
    ("env", "options"), [("GoToLocal", {"without": "table"}), ("FrozenLake", {"grid_without": "frontier"})]
)
def test_an_option_of_another_world_is_refused(agent, env, options):
    with pytest.raises(aec.InputError, match="does not apply"):
        agent(**options).learn(env, 200)

"""How the replies of tools are taken in, whatever their layout."""

import json

import pytest
from doubles import HashEncoder, RuleReader
from tool_tasks import Screen, Scripted

import aec
from aec.agents.commands.cues import cues_of
from aec.agents.commands.rules import Sample, fit
from aec.world.prose.graph import PlaceGraph
from aec.world.prose.words import sentences, words

RECORDS = [{"id": "a1", "state": "up"}, {"id": "b2", "state": "down"}, {"id": "c3", "state": "up"}]


def agent(**options):
    return aec.Agent(reader=RuleReader(), encoder=HashEncoder(), **options)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "hosts:\n" + "".join("- id: {id}\n  state: {state}\n".format(**record) for record in RECORDS),
        "\r\n\r\n".join("id={id}\r\nstate={state}".format(**record) for record in RECORDS),
    ],
)
def test_a_record_is_one_sentence(text):
    lines = [[word for word in words(line) if word != "-"] for line in sentences(text) if "id" in line]
    assert lines == [["id", record["id"], "state", record["state"]] for record in RECORDS]


def test_a_transcript_that_repeats_itself_is_no_list_of_records():
    assert sentences("Score: 5\nList: clear\nScore: 5\nList: clear") == ("Score: 5", "List: clear")


def probing(rng):
    """The replies name nothing and mostly repeat, and a host is only a part of each command's one name."""
    hosts = [f"h{number}" for number in rng.sample(range(100, 999), 4)]
    actions = sorted(
        f"{verb} /hosts/{host}/{end}" for verb, end in [("GET", "health"), ("POST", "restart")] for host in hosts
    )
    text = ""
    while (action := (yield Screen("Restart the sick host.", text, actions))).startswith("GET"):
        text = "Status bad." if hosts[0] in action else "Status fine."
    return hosts[0] in action


def test_a_reply_is_about_the_thing_that_was_asked_about():
    env, player = Scripted(probing), agent()
    player.learn(env, 2000)
    assert aec.evaluate(player, env, 40).success >= 0.95


def test_a_rule_covers_the_cases_that_it_was_fitted_to():
    cases = [[f"a reply: load {n % 100}", f"a reply: load {n * 37 % 100}"] for n in range(200)]
    gains = [float(max(n % 100, n * 37 % 100) >= 70) for n in range(200)]
    rules = fit([Sample(case, 1, gain, 0, 0, n) for n, (case, gain) in enumerate(zip(cases, gains, strict=True))])
    found = [round(rules.finest([cues_of(case)]).gain) for case in cases]
    assert sum(this == that for this, that in zip(found, gains, strict=True)) >= 195


def test_a_rewarded_ending_without_success_is_a_loss():
    player = agent()
    player.begin({"mission": "Win.", "text": ""}, {"actions": ["concede"]})
    player.act()
    player.observe({"mission": "Win.", "text": ""}, 0.1, True, False, {"actions": [], "success": False})
    assert [entry.outcomes for entry in player.parts.memory.entries("commands")] == [{"lost": 1}]


def test_a_route_may_begin_with_an_exit_that_has_no_name():
    graph = PlaceGraph({})
    graph.name_start("hall")
    for step, (place, exit) in enumerate([("stair", ""), ("attic", "climb"), ("hall", "slide")]):
        graph.arrive(place, exit, (), step)
    assert graph.routes()["attic"] == (2, "")

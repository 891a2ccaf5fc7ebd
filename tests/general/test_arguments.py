"""Shapes of arguments, and what memory may claim or do on little evidence."""

import json
import zlib
from random import Random

import pytest

import aec
from aec.agents.general.learner import CACHE
from aec.agents.teaching import _masked

TEXT = {"type": "string"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def offering(**properties):
    return {"tools": [{"name": "file", "parameters": record(**properties)}, {"name": "wait", "parameters": record()}]}


def show(player, mission, info, action, text="", reward=1):
    """One demonstrated step. It returns what memory advised beforehand."""
    observation = {"mission": mission, "text": text}
    with player.episode(observation, info) as episode:
        advice = episode.advise()
        episode.observe(observation, reward, True, False, info, action=action)
    return advice


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"anyOf": [record(card=TEXT), record(iban=TEXT)]}, lambda code: {"iban": code}),
        ({"anyOf": [TEXT, {"type": "array", "items": TEXT}]}, lambda code: [code]),
        ({"type": ["array", "string"], "items": TEXT}, lambda code: code),
        ({"allOf": [record(a=TEXT), record(b=TEXT)]}, lambda code: {"a": code, "b": code}),
        ({"anyOf": [TEXT, {"type": "null", "title": "None"}]}, lambda _: None),
        (TEXT, lambda _: "USD"),
        ({"type": "integer"}, lambda _: 100),
        (TEXT, lambda code: f"https://example.org/a/b/c?id={code}&view=all&page=2"),
    ],
)
def test_arguments_of_each_shape_are_learned(agent, schema, value):
    player, rng = agent(), Random(0)
    for at in range(25):
        code = f"K{rng.randrange(10**5)}"
        call = {"name": "file", "arguments": {"x": value(code)}}
        said = value(code) if str(value(code)).startswith("https") else code
        advice = show(player, f"Please file {said} today.", offering(x=schema), call)
        assert at < 20 or advice.action == call


def test_a_number_of_another_size_is_not_sure(agent):
    player, rng, info = agent(), Random(0), offering(x={"type": "integer"})

    def sure(amount):
        return show(player, f"Refund {amount} today.", info, {"name": "file", "arguments": {"x": amount}}).sure

    assert [sure(rng.randrange(10, 90)) for _ in range(80)][-1]
    assert not sure(900_000)
    assert not sure(-15)


def test_a_reply_that_lacks_a_field_is_not_sure(agent):
    player, rng, info = agent(), Random(0), offering(x=TEXT)

    def sure(**fields):
        call = {"name": "file", "arguments": {"x": (code := f"K{rng.randrange(10**5)}")}}
        return show(player, f"File {code}.", info, call, json.dumps({"status": "open", **fields})).sure

    assert [sure(approved=True) for _ in range(80)][-1]
    assert not sure()


def test_a_tool_that_writes_is_not_tried_on_a_strange_request(agent):
    player, info = agent(), offering(x=TEXT)
    show(player, "Drop order ID-1.", info, {"name": "file", "arguments": {"x": "ID-1"}})
    episode = player.episode({"mission": "What is the weather in Paris?", "text": ""}, info)
    with pytest.raises(aec.InputError, match="experiment=true"):
        episode.act()


def test_a_right_refusal_that_pays_nothing_is_imitated(agent):
    player, rng = agent(), Random(0)
    for at in range(80):
        good, name = rng.random() < 0.5, f"k{rng.randrange(10**5)}"
        info, right = {"actions": [f"accept {name}", f"decline {name}"]}, f"{'accept' if good else 'decline'} {name}"
        advice = show(player, f"Decide on {name}.", info, right, f"Credit is {'good' if good else 'bad'}.", int(good))
        assert at < 60 or advice.action == right


@pytest.mark.parametrize("action", ["go left", "go \ud83d"])
def test_half_an_emoji_is_survived(agent, tmp_path, action):
    with agent(memory=tmp_path / "m.db") as player:
        for _ in range(30):
            show(player, "Go.", {"actions": [action, "go right"]}, action, json.dumps({"note": "cut \ud83d"}))
        assert player.policy.episodes == 30


def test_a_running_episode_leaves_nothing_in_the_file(agent, tmp_path):
    info, observation = {"actions": ["go left", "go right"]}, {"mission": "Go.", "text": ""}
    with agent(memory=tmp_path / "m.db") as player:
        running = player.episode(observation, info)
        for at in range(30):
            running.observe(observation | {"text": f"s{at}"}, 0, False, False, info, action="mail somebody")
        show(player, "Go.", info, "go left")
        player.policy.learner.save()
        assert player.parts.memory.cached(CACHE) is None
        running.close()
        player.policy.learner.save()
        assert b"somebody" in zlib.decompress(player.parts.memory.cached(CACHE))


def test_a_value_in_a_verbs_place_is_masked():
    assert "alice" not in _masked("alice@example.org: reset", tools=False)


def test_options_for_commands_are_refused_with_tools(agent):
    with pytest.raises(aec.InputError, match="this task has tools"):
        show(agent(augment=False), "File K1.", offering(x=TEXT), {"name": "wait", "arguments": {}})

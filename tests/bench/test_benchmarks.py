"""That the benchmarks measure what they say. No test here judges a time."""

import pytest

from aec.experiments.bench import features
from aec.experiments.bench.plain_reading import PROMPTS, from_reply, truth
from aec.language.facts import Clause, Scene, Thing, Wanted


@pytest.mark.parametrize(
    ("genre", "text", "facts"),
    [
        ("sentences", "You see a red box 2 steps left and 1 step forward", Scene({(1, -2): Thing("box", ("red",))})),
        ("sentences", "You see a wall 3 steps right", Scene(walls=frozenset([(0, 3)]))),
        ("sentences", "You carry a grey key", Scene(held=Thing("key", ("grey",)))),
        ("missions", "pick up a red object behind you", ((Clause("pick up", Wanted(frozenset(["red"]), "back")),),)),
        ("missions", "open the door", ((Clause("open", Wanted(frozenset(["door"]))),),)),
    ],
)
def test_the_truth_of_a_text(genre, text, facts):
    assert truth(genre, text) == facts


@pytest.mark.parametrize("genre", PROMPTS)
def test_a_reply_like_the_prompts_own_is_scored_right(genre):
    for example in PROMPTS[genre].splitlines():
        text, reply = example.split(" =>")
        assert from_reply(genre, reply) == truth(genre, text)


@pytest.mark.parametrize("reply", ["", "red box", "red box, left", ", 2 left", "red box, 2 right"])
def test_a_wrong_reply_is_scored_wrong(reply):
    assert from_reply("sentences", reply) != truth("sentences", "You see a red box 2 steps left")


def test_the_quick_features_run_through_the_command_and_through_python(tmp_path):
    job = features.prepare(tmp_path / "with a space", 1)._replace(frames=20, episodes=2)
    for name in sorted(features.FEATURES.keys() - {"report", "memory distil"}):
        arguments, call = features.FEATURES[name]
        assert features.through_command(name, job) > 0
        assert job.out.exists() == ("{out}" in arguments)
        if call:
            features.through_python(call, job)
            assert job.out.exists() == ("{out}" in arguments)

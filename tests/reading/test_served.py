"""Reading through a chat server, which is a mock on loopback."""

import json

import pytest

from aec.core.errors import RunError
from aec.core.settings import Settings
from aec.core.usage import Usage
from aec.experiments.scripted.http import completion, serve
from aec.language.facts import Scene, Thing
from aec.language.reading import open_reader

TAGS = {"pink": "trait", "cup": "thing", "#": "count", "sept": "count", "left": "left"}


def tagging(call):
    words = call.prompt.rpartition("Text: ")[2].splitlines()[0].split()
    reading = {"words": [{"word": word, "tag": TAGS.get(word, "other")} for word in words]}
    return completion(call, json.dumps({"value": 7} if "whole number" in call.prompt else reading))


def test_a_served_model_reads_each_form_once():
    with serve(tagging) as url:
        for usage, calls in [(Usage(), 3), (Usage(), 0)]:
            reader = open_reader(Settings(model="tagger", base_url=url), usage)
            for said, distance in [("2", 2), ("5", 5), ("sept", 7)]:
                assert reader.scene(f"A pink cup {said} left") == Scene({(0, -distance): Thing("cup", ("pink",))})
            assert sum(cost.calls for cost in usage.roles.values()) == calls


def test_a_reply_with_other_words_than_the_texts_is_never_a_fact():
    invention = json.dumps({"words": [{"word": "dragon", "tag": "thing"}]})
    with serve(lambda call: completion(call, invention)) as url:
        usage = Usage()
        reader = open_reader(Settings(model="inventor", base_url=url), usage)
        assert reader.scene("A cup 2 steps left") == Scene()
        assert usage.roles["reader"].failures >= 1
        with pytest.raises(RunError, match="A cup 2 steps left"):
            for _ in range(20):
                assert not reader.is_spatial("A cup 2 steps left")

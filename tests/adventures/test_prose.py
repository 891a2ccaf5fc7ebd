"""Reading places from prose: with the real model, with a model on a server, and with none."""

import json
from functools import partial

import pytest
import tool_tasks
from doubles import HashEncoder, RuleReader
from tool_tasks import Scripted

import aec
from aec.core.settings import Settings
from aec.core.usage import Usage
from aec.experiments.scripted.http import Answer, completion, serve
from aec.language.reading import open_prose_reader
from aec.world.places.contents import ContentsReader, Exit
from aec.world.places.headings import HeadingReader
from aec.world.text.lines import sentences

WORKSHOP = (
    "There is a crate that is closed. You see a workbench that has a mallet on it. "
    "To the North you see a closed iron gate. To the West you see the orchard."
)


def test_the_model_reads_exits_containers_and_things():
    contents = ContentsReader(open_prose_reader(Settings(), Usage())).read(sentences(WORKSHOP), [])
    assert contents.exits == {("north",): Exit(("iron", "gate"), ()), ("west",): Exit((), ("orchard",))}
    assert contents.inside == {("workbench",): [("mallet",)]}
    assert contents.kinds["crate",] == "container"


def test_a_sentence_is_read_once_whatever_listed_thing_it_names():
    ContentsReader(open_prose_reader(Settings(), Usage())).read(["A shelf holds a lute."], [("lute",)])
    warm = ContentsReader(open_prose_reader(Settings(), Usage(max_calls=0)))
    assert warm.read(["A shelf holds a tin drum."], [("tin", "drum")]).kinds["tin", "drum"] == "item"


def test_a_new_thing_goes_where_like_things_went():
    agent = aec.Agent(reader=RuleReader())
    agent.learn(Scripted(tool_tasks.tidying, limit=20), 600)
    result = aec.evaluate(agent, Scripted(partial(tool_tasks.tidying, things=slice(3, 4)), limit=20), 30)
    assert result.success == 1
    # Trying the six places in turn would take about eight steps.
    assert result.mean_steps < 4.5


def test_a_distilled_adventure_plays_the_same_with_no_model(run, tmp_path):
    (tmp_path / "home.py").write_text(
        f"import sys\nsys.path[:0] = [{tool_tasks.__file__.removesuffix('tool_tasks.py')!r}]\n"
        "import gymnasium, tool_tasks\n"
        "gymnasium.register('Home-v0', lambda: tool_tasks.Scripted(tool_tasks.tidying, limit=20))\n"
    )
    env = ["--env", "home:Home-v0"]
    run("train", *env, "--frames", 400, "--memory", "m.db").check_returncode()
    run("memory", "distil", "m.db", *env, "--out", "d.db").check_returncode()
    nothing = {"AEC_CACHE_DIR": tmp_path / "none", "HF_HOME": tmp_path / "none", "HF_HUB_OFFLINE": 1}
    alone = run("eval", *env, "--episodes", 20, "--memory", "d.db", "--json", **nothing)
    original = json.loads(run("eval", *env, "--episodes", 20, "--memory", "m.db", "--json").stdout)
    assert alone.stderr == ""
    assert json.loads(alone.stdout)["frames"] == original["frames"]
    assert original["success"] == 1


def served(url):
    return aec.Agent(base_url=url, model="stand-in", reader=RuleReader(), encoder=HashEncoder())


def test_a_model_on_a_server_teaches_listed_commands():
    def answer(call):
        lamp = call.prompt.split("The lamp is ")[-1].split(".")[0]
        arguments = json.dumps({"action": {"red": "stop", "amber": "slow", "green": "proceed"}[lamp]})
        calls = [{"id": "1", "type": "function", "function": {"name": "act", "arguments": arguments}}]
        return Answer({"choices": [{"index": 0, "finish_reason": "tool_calls", "message": {"tool_calls": calls}}]})

    with serve(answer) as url, served(url) as agent:
        result = aec.evaluate(agent, Scripted(tool_tasks.signals), 20)
    assert (result.success, result.model_failures) == (1, 0)
    assert result.roles["teacher"].calls == result.teacher_calls == 20


@pytest.mark.parametrize(("tag", "failures"), [("here", False), ("no such tag", True)])
def test_a_model_on_a_server_reads_prose_and_its_bad_replies_are_counted(tag, failures):
    def answer(call):
        text = call.prompt.rpartition("Text: ")[2].partition("\n")[0]
        tagged = [{"word": word, "tag": tag if word == "cellar" else "other"} for word in text.split()]
        return completion(call, json.dumps({"words": tagged}))

    usage = Usage()
    with serve(answer) as url:
        tags = open_prose_reader(Settings(base_url=url, model="stand-in"), usage).tags(("In", "the", "cellar"))
    assert tags == (None if failures else ("other", "other", "here"))
    assert bool(usage.roles["reader"].failures) == failures


def test_coordinates_name_no_place():
    class Credulous:
        def tags(self, words):
            return ("here",) * len(words)

    reader = HeadingReader(Credulous())
    assert reader.read("The taxi is at row 2, column 1.") is None
    assert reader.read("Cabin 2").place == "Cabin 2"

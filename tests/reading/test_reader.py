"""The reader with the real embedded model."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest
from doubles import RuleReader

from aec.core.errors import InputError, RunError
from aec.core.settings import Settings
from aec.core.usage import Cost, Usage
from aec.envs import make
from aec.language.facts import Clause, Scene, Thing, Wanted
from aec.language.reading import distilled, open_reader

STATES = Path(__file__).parents[3] / "shared/data/babyai_text_states.jsonl"
SCENE = "You carry a red key\nYou see a wall 2 steps left\nYou see a locked blue door 1 step right and 3 steps forward"
FACTS = Scene({(3, 1): Thing("door", ("blue", "locked"))}, frozenset({(0, -2)}), Thing("key", ("red",)))


@pytest.fixture
def usage():
    return Usage()


@pytest.fixture
def reader(usage):
    return open_reader(Settings(), usage)


def cost(usage):
    return usage.roles.get("reader", Cost())


@pytest.mark.parametrize("words", ["seen", "invented"])
def test_the_hardest_level_is_read_exactly_in_few_calls(reader, usage, words):
    env, control = make("BossLevel", words=words), RuleReader()
    for seed in range(40):
        observation, _ = env.reset(seed=seed)
        assert reader.scene(observation["text"]) == control.scene(observation["text"])
        assert reader.mission(observation["mission"]) == control.mission(observation["mission"])
    assert cost(usage).calls < 100
    assert cost(usage).failures == 0


@pytest.mark.skipif(not STATES.exists(), reason="The original's states are not beside this checkout")
def test_the_originals_french_gives_the_same_layout_as_its_english(reader):
    kinds = {}
    for state in map(json.loads, STATES.read_text("utf-8").splitlines()):
        english = RuleReader().scene("\n".join(state["descriptions"]))
        french = reader.scene("\n".join(line for line in state["descriptions_fr"] if "portes" not in line))
        assert (french.walls, french.things.keys()) == (english.walls, english.things.keys())
        for offset, thing in english.things.items():
            assert kinds.setdefault(thing.kind, french.things[offset].kind) == french.things[offset].kind


def test_other_wordings_give_the_same_facts(reader, usage):
    text = (
        "\ufeffTHE AIR IS DAMP. You are holding a red key. You have taken 12 steps\r\n\r\n"
        "There is a wall two tiles to your left! Three squares ahead and one to the right lies a locked blue door.\n"
    )
    assert reader.is_spatial(text)
    assert reader.scene(text) == FACTS
    assert reader.scene("A wall is directly in front of you. Your hands are empty.") == Scene(walls=frozenset({(1, 0)}))
    assert reader.scene(SCENE.replace("\n", ", ")) == FACTS
    assert cost(usage).failures == 0


def test_an_offset_is_found_among_many_sentences_that_do_not_matter(reader):
    assert reader.is_spatial("The air is damp. " * 40 + "You see a wall 2 steps left")


def test_missions_in_other_words(reader):
    key, box = Wanted(frozenset({"red", "key"})), Wanted(frozenset({"box"}), "left")
    assert reader.mission("pick the red key up") == ((Clause("pick up", key),),)
    assert reader.mission("Before you fetch the red key, walk over to a box on your left.") == (
        (Clause("walk over to", box),),
        (Clause("fetch", key),),
    )
    ((clause,),) = reader.mission("ramasse un objet vert")
    assert clause.target.words == set(reader.scene("Tu portes une balle verte").held.traits)


@pytest.mark.parametrize(
    "text",
    [
        "3 steps north and 2 steps east",
        "You see a key 2 steps north and 3 steps left",
        "You see a grey box at 3 o'clock, 2 steps away",
        "There is a red key at (3, 4)",
        "The door 2 steps ahead isn't locked",
        "It is locked.",
        "The door is locked.",
        "You hear a dog on your left",
        "You see a red ball 3 steps forward and another 2 steps left",
        "You see a red ball a couple of steps forward",
        "You see a red ball 2.5 steps forward",
    ],
)
def test_what_no_fact_can_hold_is_a_counted_failure(reader, usage, text):
    assert (reader.scene(text), cost(usage).failures) == (Scene(), 1)


@pytest.mark.parametrize(
    "text", ["There is no wall to your left", "You are not carrying a red key", "A draught comes from your left"]
)
def test_what_is_absent_is_not_placed(reader, usage, text):
    assert (reader.scene(text), cost(usage).failures) == (Scene(), 0)


def test_a_number_in_words_above_twenty(reader):
    assert list(reader.scene("You see a red ball twenty-five steps forward").things) == [(25, 0)]


@pytest.mark.parametrize(
    "text",
    [
        "Do not pick up the red key",
        "pick up anything but not the key",
        "ne ramasse pas la clef",
        "go to the south door",
    ],
)
def test_a_mission_that_only_forbids_or_steers_by_compass_is_a_counted_failure(reader, usage, text):
    reader.mission("pick up the red key")
    assert (reader.mission(text), cost(usage).failures) == ((), 1)


def test_a_side_before_its_noun_and_rarer_french(reader):
    ball, box = Wanted(frozenset({"ball"}), "left"), Wanted(frozenset({"box"}), "right")
    assert reader.mission("put the left ball next to the right box") == ((Clause("put next to", ball, box),),)
    assert reader.mission("ramasse quelque chose de rouge") == ((Clause("ramasse", Wanted(frozenset({"rouge"}))),),)
    ((clause,),) = reader.mission("trouve la clef rouge et ramasse-la")
    assert clause.target.words == {"clef", "rouge"}


@pytest.mark.parametrize(
    ("text", "things"),
    [
        ("The goal is 3 south and 2 east. A hole is 1 west.", {(-3, 2): "goal", (0, -1): "hole"}),
        ("Holes: 1 east; 2 south and 3 east; 4 south", {(0, 1): "hole", (-2, 3): "hole", (-4, 0): "hole"}),
        ("The goal is 2 south. To the east is a hole.", {(-2, 0): "goal", (0, 1): "hole"}),
        ("The exit is 2 up and 3 left.", {(2, -3): "exit"}),
        ("You are at (1, 2). The exit is at (4, 5).", {(-3, 3): "exit"}),
        ("You are at row 1, column 2.\nThere is a pit at row 3, column 2.", {(-2, 0): "pit"}),
        ("You are facing east. You see a key 2 steps north and 3 steps east.", {(3, -2): "key"}),
    ],
)
def test_compass_screen_and_coordinates_give_offsets(reader, usage, text, things):
    assert reader.is_spatial(text)
    assert {offset: thing.kind for offset, thing in reader.scene(text).things.items()} == things
    assert cost(usage).failures == 0


def test_a_prohibition_is_left_out_of_a_mission(reader):
    goal = ((Clause("get to", Wanted(frozenset({"goal"}))),),)
    assert reader.mission("avoid the lava and get to the goal") == goal
    assert reader.mission("Collect all the coins.")[0][0].target == Wanted(frozenset({"coin"}), every=True)


def test_a_position_alone_or_a_way_out_is_not_spatial_and_needs_no_model():
    reader = open_reader(Settings(), Usage(max_calls=0))
    for text in [
        "You are at row 2, column 3.",
        "The taxi is at row 2, column 3. It has 2 doors.",
        "An exit leads north",
    ]:
        assert not reader.is_spatial(text)


def test_a_warm_run_calls_and_imports_no_model(reader):
    assert reader.scene(SCENE) == FACTS
    script = f"""
import sys
from aec.core.settings import Settings
from aec.core.usage import Usage
from aec.language.reading import open_reader
print(open_reader(Settings(), Usage(max_calls=0)).scene({SCENE.replace("3", "6")!r}).things)
assert not {{"torch", "onnxruntime", "tokenizers", "huggingface_hub", "openai"}} & set(sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert printed.strip() == str({(6, 1): FACTS.things[3, 1]})


def test_threads_read_a_new_text_once(reader, usage):
    reader.scene("You see a teal cup 2 steps left")
    usage.reset()
    with ThreadPoolExecutor(4) as pool:
        scenes = list(pool.map(reader.scene, ["You see a teal kettle 2 steps left"] * 4))
    assert scenes == [Scene({(0, -2): Thing("kettle", ("teal",))})] * 4
    assert cost(usage).calls == 1


def test_prose_and_tool_output_are_not_spatial_and_cost_few_calls(reader, usage):
    reader.scene("You see a pink mug 2 steps left")
    usage.reset()
    rng = Random(0)
    for _ in range(500):
        name = "".join(rng.choices("abcdefghij", k=6))
        assert not reader.is_spatial(f"Order {rng.randrange(999)} of {name} was placed 3 days ago")
        assert not reader.is_spatial(f"You are in the {name} room. To the north you see a door. It has 2 locks.")
        assert not reader.is_spatial(f"Customer {name} has 3 items left")
    assert cost(usage).calls <= 4
    assert cost(usage).failures == 0


def test_an_unreadable_sentence_is_counted_and_left_out_in_warm_runs_too():
    for usage in (Usage(), Usage(max_calls=0)):
        assert open_reader(Settings(), usage).scene(f"{SCENE}\nxq zzkr vvb qjx") == FACTS
        assert cost(usage).failures == 1


def test_a_run_stops_when_most_text_is_unreadable(reader):
    with pytest.raises(RunError, match="could not be read, such as 'xq zzkr vvb qjx'"):
        for _ in range(20):
            reader.scene("xq zzkr vvb qjx")


def test_a_run_stops_when_its_missions_are_unreadable_though_its_scenes_are_not(reader):
    with pytest.raises(RunError, match="missions could not be read"):
        for _ in range(20):
            reader.scene(SCENE)
            reader.mission("zzz " * 600)


def test_one_bad_sentence_among_many_on_a_line_stops_nothing(reader):
    for _ in range(20):
        assert reader.scene(f"{SCENE}\nxq zzkr vvb qjx".replace("\n", ". ")) == FACTS


def test_endless_text_is_refused_without_a_call():
    usage = Usage(max_calls=0)
    assert open_reader(Settings(), usage).scene("a cup 2 steps left and " * 10_000 + "." * 100_000 + "x") == Scene()
    assert cost(usage).failures == 1


def test_the_cap_on_calls_holds():
    with pytest.raises(RunError, match="cap of 0"):
        open_reader(Settings(), Usage(max_calls=0)).scene("You see a quizzical walrus 2 steps left")


def test_exported_readings_need_no_model_and_say_what_they_lack(reader, capsys):
    reader.scene("You see a walrus 2 steps left")
    reader.readings.recorder = met = distilled.without_model({})
    reader.scene(SCENE)
    usage = Usage(max_calls=0)
    alone = open_reader(Settings(model="no/such-model"), usage, distilled.pack(met.rows))
    assert alone.scene(f"{SCENE}\nYou see a walrus 2 steps left") == FACTS
    assert cost(usage).failures == 1
    assert 'Cannot read "you see a walrus # steps left"' in capsys.readouterr().err
    for packed, complaint in [(b"[", "damaged"), (b'{"version": 99, "rows": {}}', "newer")]:
        with pytest.raises(InputError, match=complaint):
            open_reader(Settings(), usage, packed)


@pytest.mark.parametrize("model", ["no/such-model", "/no/such/folder", "."])
def test_a_model_that_cannot_be_had_says_how_to_supply_one(run, tmp_path, model):
    done = run("train", "--env", "GoToLocal", "--frames", 5, "--memory", "m.db", "--model", model, HF_HUB_OFFLINE=1)
    assert done.returncode == 2
    assert "cannot be had" in done.stderr
    assert "Give --model" in done.stderr
    assert not list(tmp_path.iterdir())

"""Learning to act on the elements of a page, however it is written."""

import pytest
from doubles import HashEncoder, RuleReader
from phone import Settings

import aec
from aec.core.records import Percept, Transition
from aec.envs.experts import expert_recording
from aec.world.tools.listing import handle_key, listing
from aec.world.tools.page_commands import PageCommands, page_key


def taught(env, count, **options):
    agent = aec.Agent(reader=RuleReader(), encoder=HashEncoder(), **options)
    agent.learn_from([expert_recording(env, 2 * at) for at in range(count)])
    return agent


@pytest.mark.parametrize(
    "text",
    [
        '[7] button "Sign in"\n[8] a "Help"',
        "[7] button Sign in\n[8] a Help",
        "#7 button: Sign in\n#8 a: Help",
        "7: <button class='x'>Sign in</button>\n8: <a>Help</a>",
        '<div><button ref="7">Sign in</button><a ref="8">Help</a></div>',
        "7 | button | Sign in\n8 | a | Help",
        "ref: 7, tag: button, text: Sign in\nref: 8, tag: a, text: Help",
        '[{"up": 1, "ref": 7, "tag": "button", "text": "Sign in"}, {"up": 1, "ref": 8, "tag": "a", "text": "Help"}]',
    ],
)
def test_rows_are_read_in_any_layout(text):
    first, second = (row for row in listing(text, handle_key(text)) if row.handle)
    assert (first.handle, first.sort, second.handle) == ("7", "button", "8")
    assert "Sign in" in dict(first.phrases).values()


@pytest.mark.parametrize(
    "text", ["", "You have 3 keys.", "Bay 1 is full.\nBay 2 is free.", '[{"id": 1042, "a": 0}, {"id": 7731, "a": 0}]']
)
def test_prose_and_records_are_no_page(text):
    assert handle_key(text) is None


def test_a_menu_of_sentences_is_no_page():
    assert page_key(Percept("Order.", "1. Black tea\n2. Coffee", ("choose 1", "choose 2"))) is None


@pytest.mark.parametrize(("writer", "listed"), [("tree", False), ("json", False), ("table", True), ("markup", True)])
def test_a_screen_is_learned_from_ten_demonstrations(writer, listed):
    env = Settings(writer, listed)
    assert aec.evaluate(taught(env, 10), env, 20, 0).success >= 0.95


def test_practice_makes_up_for_too_few_demonstrations():
    env = Settings()
    agent = taught(env, 2)
    before = aec.evaluate(agent, env, 20, 0).success
    agent.learn(env, 200, 0)
    assert before < 0.9 <= aec.evaluate(agent, env, 20, 0).success


def test_an_own_step_is_set_against_every_kind_of_element():
    rows = [f'[{at}] span class="like"' for at in range(1, 200)]
    page = Percept("Like one.", "\n".join([*rows, '[200] button "Send"']), tuple(f"click {at}" for at in range(1, 201)))
    world = PageCommands(page, page_key(page))
    state = world.augment()
    (contrast,) = world.practised(state, state.options[0])
    assert state.options[-1].description in contrast.options


def test_steps_are_counted_against_the_mission_unless_they_were_undone():
    def page(ticked):
        text = "\n".join(f'[{at}] box name="x"{" on" * (at in ticked)}' for at in (1, 2, 3))
        return Percept("Tick 2 boxes.", text, ("click 1", "click 2", "click 3"))

    world, ticked, signs = PageCommands(page(()), page_key(page(()))), set(), []
    for at in (1, 1, 2, 3, 1):
        ticked ^= {at}
        world.update(Transition(f"click {at}", page(ticked), 0, False, False, False))
        signs.append([sign for one, sign in world.augment().context.features.items() if one.kind == "compare"])
    assert signs == [[1], [], [1], [2], [3]]


@pytest.mark.parametrize("other", ["Tea", "Milk.", "milk"])
def test_the_named_element_is_taken_though_every_demonstration_named_another(other):
    agent, info = aec.Agent(reader=RuleReader(), encoder=HashEncoder()), {"actions": ["click 1", "click 2"]}
    page = {"mission": 'Choose "Tea".', "text": '[1] button "Tea" id="left"\n[2] button "Milk" id="right"'}
    for _ in range(4):
        with agent.episode(page, info) as episode:
            episode.observe(page, 1, True, False, info, action="click 1")
    page = {"mission": 'Choose "Milk".', "text": page["text"].replace("Tea", other)}
    with agent.episode(page, info, learn=False) as episode:
        assert episode.act() == "click 2"


def test_a_page_is_not_tried_without_a_demonstration_or_leave():
    with pytest.raises(aec.InputError, match="experiment=true"):
        aec.Agent(reader=RuleReader(), encoder=HashEncoder()).learn(Settings(read_only=False), 5, 0)


@pytest.mark.parametrize("reply", ["The code is {}.", '[1] a "Back"\n[2] p "{}"'])
def test_a_tool_without_an_element_takes_its_value_from_a_reply(reply):
    info = {"tools": [{"name": name, "parameters": {"properties": {name: {}}, "required": [name]}} for name in "ab"]}
    agent = aec.Agent(reader=RuleReader(), encoder=HashEncoder())
    for at in range(8):
        opening = {
            "mission": "Get the code of Ada.",
            "text": f'[1] a "{"Bo" if at % 2 else "Ada"}"\n[2] a "{"Ada" if at % 2 else "Bo"}"',
        }
        calls = [{"name": "a", "arguments": {"a": str(1 + at % 2)}}, {"name": "b", "arguments": {"b": f"K{at}7"}}]
        with agent.episode(opening, info) as episode:
            for last, call in enumerate(calls):
                assert at < 6 or episode.advise().action == call
                episode.observe(opening | {"text": reply.format(f"K{at}7")}, last, bool(last), False, info, action=call)

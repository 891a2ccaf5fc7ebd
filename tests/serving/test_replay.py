"""What memory learns from conversations, and when it is sure."""

import json
from pathlib import Path
from random import Random

import pytest
from upstream import write_log

from aec.experiments.scripted import desk
from aec.serving import chat
from aec.serving.adviser import Adviser
from aec.serving.episodes import Permissions, recording
from aec.serving.fitting import FEWEST_NEEDED
from aec.serving.logs import read_logs
from aec.serving.replay import replay
from aec.serving.sample import Sample
from aec.serving.scoring import Tally, by_tool

READING = Permissions(("get_*",))
RETAIL = Path(__file__).parents[3] / "shared/data/logs_retail.jsonl.xz"


def record(number, prompt=desk.PROMPT, **more):
    return {
        "messages": [{"role": "system", "content": prompt}, *desk.conversation(number)[1:]],
        "tools": desk.TOOLS,
        **more,
    }


@pytest.fixture
def fit(tmp_path):
    """Gives a function from a record to the call that memory is sure of after so many of its messages."""

    def fit(records, permissions=READING):
        sample, adviser = Sample(permissions), Adviser()
        for number, one in enumerate(read_logs(write_log(tmp_path / "log", records))):
            sample.add(recording(one), number)
        adviser.predictor = sample.fit()

        def advise(one, messages=2):
            return adviser.advise(chat.read_conversation({**one, "messages": one["messages"][:messages]}), None)

        advise.predictor = adviser.predictor
        return advise

    return fit


def test_replay_reports_each_tool_and_a_page_that_escapes_the_logs(run, tmp_path):
    records = [record(number) for number in range(30)]
    records[0]["messages"][2]["tool_calls"][0]["function"]["arguments"] = '{"order_id": "<script>alert(1)</script>"}'
    log = write_log(tmp_path / "log", records)
    done = run("replay", log, "--read-only", "get_*", "--read-only", "typo", "--json", "--html", "page.html")
    result, page = json.loads(done.stdout), (tmp_path / "page.html").read_text()
    assert result["calls"] == 100 and 40 <= result["answered"] == result["needed"] <= 2 * (30 - FEWEST_NEEDED)
    assert result["tokens_saved"] > 100 * result["answered"] and result["tools"]["refund"]["answered"] == 0
    assert "'typo'" in done.stderr
    assert "<script" not in page and "&lt;script&gt;" in page and "<polyline" in page
    assert "Memory had not been right often enough" in page


def test_a_task_is_never_predicted_from_itself(tmp_path):
    log = read_logs(write_log(tmp_path / "log", [record(number, task="one") for number in range(40)]))
    assert sum(by_tool(replay(log, READING)).values(), Tally()).answered == 0


def test_folds_predict_each_run_of_tasks_from_the_rest(run, tmp_path):
    def answered(records):
        log = read_logs(write_log(tmp_path / "log", records))
        return [one.total.answered for one in replay(log, READING, folds=2)]

    assert all(answered([record(number, task=number // 2) for number in range(40)]))
    assert not any(answered([record(number, ("Look it up.", "Be quick.")[number // 20]) for number in range(40)]))
    for folds in ("0", "41"):
        assert "number of tasks, which is 40" in run("replay", tmp_path / "log", "--folds", folds).stderr


def test_a_code_without_a_digit_is_of_a_kind_with_those_that_have_one(fit):
    def coded(code):
        return json.loads(json.dumps(record(7)).replace("W-7", code))

    assert fit(coded(f"KQ{number}XZ") for number in range(10, 50))(coded("KQRSXZ")).arguments == {"order_id": "KQRSXZ"}


def test_a_call_that_the_model_makes_only_half_the_time_is_left_to_it(fit):
    rng, records = Random(0), [record(3 * number) for number in range(80)]
    for one in records:
        one["messages"][4:6] = one["messages"][4:6] * (rng.random() < 1 / 2)
    advise = fit(records)
    assert advise(record(999)).arguments == {"order_id": "W-999"}
    assert advise(record(999), 4) is None


def test_the_users_words_choose_between_tools_and_a_schemas_values(fit):
    parameters = {
        "properties": {"id": {"type": "string"}, "part": {"enum": ["tax", "total"]}},
        "required": ["id", "part"],
    }
    tools = [{"name": name, "parameters": parameters} for name in ("get_bill", "get_quote")]

    def asking(number):
        what, part = ("bill", "quote")[number % 2], ("tax", "total")[number // 2 % 2]
        call = {"id": "1", "function": {"name": f"get_{what}", "arguments": {"id": f"K{number}", "part": part}}}
        asked = {"role": "user", "content": f"What is the {part} on the {what} for K{number}?"}
        return {"messages": [asked, {"role": "assistant", "tool_calls": [call]}], "tools": tools}

    advise = fit(map(asking, range(80)))
    for one in map(asking, range(100, 104)):
        call = advise(one, 1)
        assert {"name": call.name, "arguments": call.arguments} == one["messages"][1]["tool_calls"][0]["function"]


def test_arguments_come_from_this_conversation_alone(fit):
    advise = fit([record(7)] * 40)
    assert advise(record(12)).arguments == {"order_id": "W-12"}
    for text in ("Could you check on my order for me?", ""):
        assert advise({**record(7), "messages": [desk.opening(7)[0], {"role": "user", "content": text}]}) is None


def test_a_call_is_never_made_twice(fit):
    advise, failed = fit(map(record, range(40))), record(99)
    failed["messages"][3]["content"] = "Error: no such order W-99"
    assert advise(failed, 4) is None


def test_a_changed_prompt_or_tool_makes_it_unsure_and_a_date_or_a_name_does_not(fit):
    def prompt(number, user, rule="always"):
        day = ("Monday", "Friday")[number % 2]
        return f"Today is {day}, 2027-01-{number}. You help {user}, and {rule} look things up."

    rng = Random(0)
    names = ["".join(rng.choices("abcdefgh", k=6)) for _ in range(40)]
    history = [record(number, prompt(number, name)) for number, name in enumerate(names)]
    advise, usual = fit(history), record(99, prompt(99, "Ada King-Noel").replace("Friday", "Sunday"))
    assert advise(usual) and advise(record(99, prompt(99, "zoe")))
    assert advise({**usual, "tools": desk.TOOLS[::-1]})
    described = json.loads(json.dumps(desk.TOOLS).replace("Read an order.", "Read an order. It is costly."))
    changed = [record(99, prompt(99, "zoe", "never")), record(99, f"{prompt(99, 'zoe')} Ask first.")]
    changed += [
        record(99, prompt(99, "zoe").partition(" You")[0]),
        {**usual, "tools": described},
        {**usual, "tools": desk.TOOLS[:2]},
    ]
    assert not any(map(advise, changed))
    again = fit([*history, *({**one, "tools": described} for one in history[:20])])
    assert again({**usual, "tools": described})


def test_an_argument_may_come_from_the_system_prompt(fit):
    def logged_in(number):
        one = record(number, f"You help the buyer of order W-{number} today. Be brief.")
        one["messages"][1] = {"role": "user", "content": "Where is it?"}
        return one

    assert fit(map(logged_in, range(40)))(logged_in(500)).arguments == {"order_id": "W-500"}


def test_a_tool_that_writes_needs_allow_a_long_record_and_conversations_that_did_not_fail(fit):
    allowing, records = Permissions(("get_*",), ("refund",)), list(map(record, range(200)))
    advise = fit(records, allowing)
    assert advise(record(1001), 6).name == "refund"
    assert advise(record(1000), 6) is None
    assert fit(records)(record(1001), 6) is None
    assert fit(records[:60], allowing)(record(1001), 6) is None
    failing = fit([{**one, "reward": number % 5} for number, one in enumerate(records)], allowing)
    assert failing(record(1001), 6) is None and failing(record(1001), 4).name == "get_customer"


def test_its_own_answers_teach_it_nothing(fit):
    records = [json.loads(json.dumps(record(number)).replace("call_4", "aec2Abcde")) for number in range(60)]
    advise = fit(records)
    assert advise(record(99)) and advise(record(99), 4) is None


@pytest.mark.skipif(not RETAIL.exists(), reason="the retail logs are not here")
@pytest.mark.parametrize(("options", "answered", "needed"), [({}, 0.24, 0.92), ({"needed": 0.88}, 0.17, 0.95)])
def test_real_conversations_are_answered_in_part_and_rightly(options, answered, needed):
    tools = by_tool(replay(read_logs(RETAIL), Permissions(("get_*", "find_*", "search_*", "list_*"), **options)))
    total = sum(tools.values(), Tally())
    assert total.calls == 1418 and total.answered > answered * total.calls and total.needed >= needed * total.answered

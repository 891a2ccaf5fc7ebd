"""`aec`, `react` and `tot` against the scripted server, a test double that tests the loop and no model."""

import json
import re
import time
from collections import Counter
from random import Random
from types import SimpleNamespace

import pytest
from doubles import HashEncoder

import aec
from aec.agents.paper.rooms import Door, Rooms, RoomUpdate
from aec.core.errors import InputError, RunError
from aec.envs import make
from aec.envs.babyai.expert import expert_recording
from aec.experiments.scripted.answers import answer
from aec.experiments.scripted.http import Answer, completion, serve

pytestmark = pytest.mark.usefixtures("empty_cache", "no_back_off")

GREEDY = {"epsilon_frames": 0, "final_epsilon": 0}
KEY = re.compile(r"(no target in sight|target [a-z, ]+); carrying \w+; [a-z ]+(; target 1 step forward)?")


@pytest.fixture
def server():
    """Set `answer` to change how it replies."""
    state = SimpleNamespace(calls=[], answer=answer)
    with serve(lambda call: state.calls.append(call) or state.answer(call)) as state.url:
        yield state


def agent_on(server, name="aec", **settings):
    return aec.Agent(name, base_url=server.url, model="scripted", encoder=HashEncoder(), **{"parallel": 1, **settings})


def prompts(server, role):
    return [call.prompt for call in server.calls if call.role == role]


def test_what_is_learned_from_demonstrations_is_recalled(server):
    with agent_on(server, parallel=4) as agent:
        agent.learn_from([expert_recording(make("GoToLocal"), seed) for seed in range(0, 80, 2)])
        assert {call.role for call in server.calls} == {"augmenter"}
        result = aec.evaluate(agent, "GoToLocal", 20)
    assert result.success >= 0.7 and result.recall_share > 0.3
    assert set(result.roles) == {"augmenter", "graph", "recogniser", "explorer"}


def test_a_parallel_run_replays_with_no_server(server):
    def fickle(call):
        time.sleep(Random().random() / 500)
        call.body["seed"] = Random().getrandbits(30)
        return answer(call)

    def run():
        with agent_on(server, parallel=4, epsilon_frames=100) as agent:
            return agent.learn("GoToLocal", 300), agent.parts.memory.entries()

    server.answer = fickle
    live, entries = run()
    server.answer = lambda call: Answer({}, 500)
    replayed, same_entries = run()
    assert (replayed.outcomes, same_entries) == (live.outcomes, entries)
    assert (live.model_calls, replayed.model_calls) == (len(server.calls), 0)


def test_the_explorer_sees_the_history_and_a_graph_that_is_kept_in_evaluation(server):
    with agent_on(server, recogniser="never") as agent:
        aec.evaluate(agent, lambda: make("GoToLocal", max_steps=6), 1)
    first, *_, last = prompts(server, "explorer")
    assert (first.count("\nDid: "), last.count("\nDid: ")) == (0, 2)
    things = [set(re.search(r"room A \[(.*)\]", prompt)[1].split(", ")) - {""} for prompt in (first, last)]
    assert things[0] < things[1]


def test_the_graph_keeps_rooms_and_door_triplets():
    rooms = Rooms()
    rooms.add(RoomUpdate("room A", ("lamp",), (Door("oak door", "room B"),)))
    rooms.add(RoomUpdate("room B", ("rug",), ()))
    rooms.add(RoomUpdate("room A", ("vase",), ()))
    assert str(rooms) == "Current room: room A\nroom A [lamp, vase]\nroom B [rug]\nroom A, oak door, room B"


@pytest.mark.parametrize(
    ("ablation", "unused"),
    [
        ({"augment": False}, {"augmenter"}),
        ({"working_memory": False}, {"graph"}),
        ({"recogniser": "always"}, {"recogniser", "graph", "explorer"}),
        ({"recogniser": "threshold", "rule": "kernel"}, {"recogniser"}),
    ],
)
def test_an_ablation_drops_its_prompts(server, ablation, unused):
    with agent_on(server, **GREEDY, **ablation) as agent:
        roles = set(agent.learn("GoToLocal", 30).roles)
    assert roles == {"augmenter", "graph", "recogniser", "explorer"} - unused


def test_a_bad_reply_is_a_counted_fallback_and_never_a_key(server):
    def flaky(call):
        junk = call.role == "augmenter" and len(call.prompt.partition("Your last reply")[0].strip()) % 7 == 0
        return completion(call, "junk") if junk else answer(call)

    server.answer = flaky
    with agent_on(server) as agent:
        result = agent.learn("GoToLocal", 60, seed=1)
        entries = agent.parts.memory.entries()
    assert result.fallbacks > 0 and result.model_failures == 3 * result.fallbacks
    assert sum(entry.count for entry in entries) == 60 - result.fallbacks
    assert all(KEY.fullmatch(entry.key) for entry in entries)


@pytest.mark.parametrize("name", ["aec", "react", "tot"])
def test_replies_that_stay_unusable_stop_every_agent(server, name):
    server.answer = lambda call: completion(call, "")
    with agent_on(server, name) as agent, pytest.raises(RunError, match="it was empty"):
        agent.learn("GoToLocal", 10)


def test_a_run_that_a_server_stopped_exits_1_and_resumes(server, run):
    train = ["train", "--env", "GoToLocal", "--agent", "react", "--frames", 120, "--memory", "m.db", "--parallel", 1]
    train += ["--base-url", server.url, "--model", "scripted", "--json"]
    server.answer = lambda call: answer(call) if len(server.calls) <= 100 else Answer({"error": "worn out"}, 403)
    stopped = run(*train)
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "worn out" in stopped.stderr and "Traceback" not in stopped.stderr
    kept = json.loads(run("memory", "stats", "m.db", "--json").stdout)["frames"]
    assert 0 < kept <= 100
    server.answer = answer
    resumed = json.loads(run(*train).stdout)
    assert (resumed["frames"], resumed["model_calls"]) == (120, 120 - (100 - kept))


def test_a_long_run_prints_an_estimate_and_stops_at_the_cap(server, run):
    arguments = ["--base-url", server.url, "--model", "scripted", "--max-model-calls", 20]
    capped = run("train", "--env", "GoToLocal", "--agent", "aec", "--frames", 5000, "--memory", "m.db", *arguments)
    assert capped.returncode == 1
    assert "Estimate: up to 15,000 model calls" in capped.stderr and "cap of 20" in capped.stderr
    assert len(server.calls) <= 20


def test_react_is_shown_its_earlier_thoughts(server):
    with agent_on(server, "react") as agent:
        assert agent.learn("GoToLocal", 3).model_calls == 3
    assert [prompt.count("Thought: I will look around.") for prompt in prompts(server, "react")] == [0, 1, 2]


def test_tot_takes_the_first_move_of_the_best_plan(server):
    drawn = Counter()

    def planner(call):
        if call.role == "propose":
            drawn[call.prompt] += 1
            return completion(call, json.dumps({"thought": "", "action": "abc"[drawn[call.prompt] - 1]}))
        plan = "".join(re.findall(r"^\d\. (\w):", call.prompt, re.MULTILINE))
        return completion(call, json.dumps({"score": {"a": 4, "b": 3, "bc": 5}.get(plan, 1)}))

    def choice(**options):
        with agent_on(server, "tot", **options) as agent:
            agent.begin({"mission": "win", "text": ""}, {"actions": ["c", "b", "a"]})
            return agent.act()

    server.answer = planner
    assert [choice(), choice(depth=2), choice(depth=2, beam=1)] == ["a", "b", "a"]


@pytest.mark.parametrize("saved_as", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n"])
def test_a_users_template_replaces_the_built_in_one(server, tmp_path, saved_as):
    (tmp_path / "react.jinja").write_bytes(saved_as("Mine é\n{{ mission }}\n").encode())
    server.answer = lambda call: completion(call, '{"thought": "", "action": "x"}')
    with agent_on(server, "react", prompts=tmp_path) as agent:
        agent.begin({"mission": "{{ 7 * 7 }} <b>", "text": ""}, {"actions": ["x"]})
        agent.act()
    assert server.calls[0].prompt.startswith("Mine é\n{{ 7 * 7 }} <b>\n\nReply")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("explorer.jinja", b"{{ misson }}", "Did you mean 'mission'"),
        ("explorer.jinja", b"one\n{% if %}", "line 2"),
        ("explorer.jinja", "{{ mission }}".encode("utf-16"), "UTF-8"),
        ("explorer.jinja", b"\n", "empty"),
        ("recognizer.jinja", b"hello", "Did you mean 'recogniser.jinja'"),
        ("explorer.txt", b"hello", "no .jinja file"),
    ],
)
def test_a_bad_template_is_refused_before_any_call(server, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        agent_on(server, prompts=tmp_path, memory=tmp_path / "m.db")
    assert not server.calls and not (tmp_path / "m.db").exists()

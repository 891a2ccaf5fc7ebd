"""Real clients and agent frameworks, unchanged but for the URL, and `aec.wrap`."""

import asyncio
import json
import time

import openai
import pytest
from openai.types.chat import ChatCompletion
from openai.types.responses import Response
from upstream import KEY, eventually, stored

import aec
from aec.experiments.scripted import desk
from aec.serving.context import Context

ASK = desk.opening(302)[1]["content"]
DONE = "W-302 is seen to."
FLAT = [{"type": "function", **tool["function"]} for tool in desk.TOOLS]
EITHER = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
BOTH_APIS = pytest.mark.parametrize("responses", [False, True], ids=["chat", "responses"])


def get_order(order_id: str) -> str:
    """Read an order."""
    return desk.run_tool("get_order", {"order_id": order_id})


def get_customer(customer_id: str) -> str:
    """Read a customer."""
    return desk.run_tool("get_customer", {"customer_id": customer_id})


def refund(order_id: str) -> str:
    """Pay an order back."""
    return desk.run_tool("refund", {"order_id": order_id})


FUNCTIONS = [get_order, get_customer, refund]


@pytest.fixture
def two_of_four(server, upstream):
    """Memory must make both look-ups, and the model the refund and the prose, all of which is understood."""
    upstream.seen.clear()
    answers, unread = map(server.metric, ("aec_answers_total", "aec_not_understood_total"))
    yield
    assert len(upstream.seen) == 2
    assert (server.metric("aec_answers_total"), server.metric("aec_not_understood_total")) == (answers + 2, unread)


def by_chat(client, stream):
    messages = desk.opening(302)
    while messages[-1]["role"] != "assistant":
        request = {"model": "m", "messages": messages, "tools": desk.TOOLS}
        if stream:
            with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                completion = events.get_final_completion()
        else:
            completion = client.chat.completions.create(**request)
        messages += [message := completion.choices[0].message.to_dict(), *desk.results_of(message)]
    return message["content"]


def by_responses(client, stream):
    request = {"input": ASK}
    while True:
        request |= {"model": "m", "instructions": desk.PROMPT, "tools": FLAT}
        if stream:
            with client.responses.stream(**request) as events:
                response = events.get_final_response()
        else:
            response = client.responses.create(**request)
        if (call := response.output[0]).type == "message":
            return response.output_text
        output = desk.run_tool(call.name, json.loads(call.arguments))
        result = {"type": "function_call_output", "call_id": call.call_id, "output": output}
        request = {"previous_response_id": response.id, "input": [result]}


@EITHER
@pytest.mark.parametrize("converse", [by_chat, by_responses])
def test_the_openai_client(server, two_of_four, converse, stream):
    assert converse(openai.OpenAI(base_url=server.url, api_key=KEY), stream) == DONE


def test_memorys_replies_are_valid_by_the_clients_own_types(server):
    assert ChatCompletion.model_validate(server.chat(desk.opening(302)).json()).usage.total_tokens == 0
    body = {"model": "m", "instructions": desk.PROMPT, "input": ASK, "tools": FLAT}
    assert Response.model_validate(server.http.post("/v1/responses", json=body).json()).usage.total_tokens == 0


@EITHER
@BOTH_APIS
def test_the_openai_agents_sdk(server, two_of_four, responses, stream):
    import agents

    async def run():
        async with openai.AsyncOpenAI(base_url=server.url, api_key=KEY) as client:
            model = (agents.OpenAIResponsesModel if responses else agents.OpenAIChatCompletionsModel)("m", client)
            tools = list(map(agents.function_tool, FUNCTIONS))
            agent = agents.Agent("desk", instructions=desk.PROMPT, model=model, tools=tools)
            if not stream:
                return await agents.Runner.run(agent, ASK)
            result = agents.Runner.run_streamed(agent, ASK)
            assert [event async for event in result.stream_events()]
            return result

    agents.set_tracing_disabled(True)
    assert asyncio.run(run()).final_output == DONE


@EITHER
@BOTH_APIS
def test_langchain(server, two_of_four, responses, stream):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="m", base_url=server.url, api_key=KEY, use_responses_api=responses, streaming=stream)
    agent = create_agent(model, FUNCTIONS, system_prompt=desk.PROMPT)
    assert agent.invoke({"messages": [{"role": "user", "content": ASK}]})["messages"][-1].text == DONE


@EITHER
@BOTH_APIS
def test_pydantic_ai(server, two_of_four, responses, stream):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async def run():
        provider = OpenAIProvider(base_url=server.url, api_key=KEY)
        model = (OpenAIResponsesModel if responses else OpenAIChatModel)("m", provider=provider)
        async with Agent(model, instructions=desk.PROMPT, tools=FUNCTIONS) as agent:
            if not stream:
                return (await agent.run(ASK)).output
            async with agent.run_stream(ASK) as result:
                return await result.get_output()

    assert asyncio.run(run()) == DONE


def test_wrap_answers_and_learns_in_both_apis_and_leaves_the_client_as_it_was(upstream, memory):
    client = openai.OpenAI(base_url=upstream.url, api_key=KEY, max_retries=0)
    upstream.seen.clear()
    with aec.wrap(client, memory, read_only="get_*", checks=0) as wrapped:
        assert {talk(wrapped, stream) for talk in (by_chat, by_responses) for stream in (False, True)} == {DONE}
        assert len(upstream.seen) == 8 and "answered 8 of 16" in wrapped.aec.summary()
        assert wrapped.get("/other", cast_to=object) == {"target": "/v1/other?"}
        with pytest.raises(openai.RateLimitError):
            wrapped.chat.completions.create(model="busy", messages=desk.opening(1))
    assert [[step.source for step in one.transitions] for one in stored(memory)[60:]] == [
        ["recall"] * 2 + ["teacher"] * 2
    ] * 4
    assert by_chat(client, stream=False) == DONE


def test_wrap_takes_the_async_client_and_feedback(upstream, memory):
    async def run():
        client = openai.AsyncOpenAI(base_url=upstream.url, api_key=KEY)
        async with aec.wrap(client, memory, read_only=["get_*"], checks=0) as wrapped:
            messages, sources = desk.opening(300), []
            while messages[-1]["role"] != "assistant":
                raw = await wrapped.chat.completions.with_raw_response.create(
                    model="m", messages=messages, tools=desk.TOOLS
                )
                sources.append(raw.headers["x-aec-source"])
                messages += [message := raw.parse().choices[0].message.to_dict(), *desk.results_of(message)]
            assert wrapped.aec.feedback(0, id=raw.parse().id) and not wrapped.aec.feedback(1, id="unknown")
            return sources

    assert asyncio.run(run()) == ["memory", "memory", "model"]
    assert [one.transitions[-1].success for one in stored(memory)[60:]] == [False]
    with pytest.raises(aec.InputError, match="OpenAI"):
        aec.wrap("a client", memory)


@pytest.mark.parametrize(("count", "fault"), [("failures", lambda *_: 1 / 0), ("late", lambda *_: time.sleep(3))])
def test_if_memory_fails_or_is_slow_the_model_answers(upstream, memory, monkeypatch, count, fault):
    monkeypatch.setattr(Context, "__init__", fault)
    with aec.wrap(openai.OpenAI(base_url=upstream.url, api_key=KEY), memory, read_only="get_*", checks=0) as wrapped:
        began = time.monotonic()
        assert by_chat(wrapped, stream=False) == DONE and time.monotonic() - began < 3
        assert (wrapped.aec.total(count), wrapped.aec.total("model_calls")) == (4, 4)


def test_if_the_process_that_learns_dies_another_takes_over(upstream, memory):
    with aec.wrap(openai.OpenAI(base_url=upstream.url, api_key=KEY), memory, read_only="get_*", checks=0) as wrapped:
        wrapped.aec.training.process.kill()
        assert by_chat(wrapped, stream=False) == DONE and wrapped.aec.total("answers") == 2
        eventually(lambda: wrapped.aec.total("stored") == 1)


def test_wrap_with_a_client_alone_watches_and_leaves_no_file(upstream, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with aec.wrap(openai.OpenAI(base_url=upstream.url, api_key=KEY)) as wrapped:
        assert by_chat(wrapped, stream=False) == DONE
    assert "only watched" in wrapped.aec.summary() and wrapped.aec.total("stored") == 1
    assert not list(tmp_path.iterdir())

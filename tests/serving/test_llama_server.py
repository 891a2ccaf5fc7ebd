"""`aec serve` before a real llama-server, with SmolLM2-135M."""

import json
from pathlib import Path

import openai
from paper.test_real_models import llama_server
from upstream import Served, stored

from aec.experiments.scripted import desk

TEMPLATE = Path(__file__).parents[1] / "paper/chat_with_tools.jinja"


def test_llama_server_takes_memorys_calls_back_and_its_replies_teach(memory, tmp_path):
    with (
        llama_server(tmp_path, "--chat-template-file", TEMPLATE) as url,
        Served(url, memory, "--read-only", "get_*", "--checks", "0") as server,
    ):
        client = openai.OpenAI(base_url=server.url, api_key="none", max_retries=0)
        assert client.models.list().data[0].id == "model.gguf"
        messages, request = desk.opening(300), {"model": "model.gguf", "temperature": 0}
        for name in ("get_order", "get_customer"):
            completion = client.chat.completions.create(**request, messages=messages, tools=desk.TOOLS)
            messages += [message := completion.choices[0].message.to_dict(), *desk.results_of(message)]
            assert (message["tool_calls"][0]["function"]["name"], completion.usage.total_tokens) == (name, 0)
        request |= {"stream": True, "stream_options": {"include_usage": True}}
        *pieces, last = client.chat.completions.create(**request, messages=messages, tools=desk.TOOLS, max_tokens=8)
        assert pieces[-1].choices[0].finish_reason and last.usage.prompt_tokens > 200

        tools = [{"type": "function", **tool["function"]} for tool in desk.TOOLS]
        items, request = desk.opening(303), {"model": "model.gguf", "tools": tools, "max_output_tokens": 16}
        for _ in range(2):
            [call] = client.responses.create(**request, input=items).output
            output = desk.run_tool(call.name, json.loads(call.arguments))
            items += [call.to_dict(), {"type": "function_call_output", "call_id": call.call_id, "output": output}]
        assert client.responses.create(**request, input=items).usage.input_tokens > 200
        assert server.metric("aec_not_understood_total") == server.metric("aec_failures_total") == 0
    sources = [[step.source for step in one.transitions] for one in stored(memory)[60:]]
    assert sources == [["recall", "recall", "teacher"]] * 2

"""Whole episodes with SmolLM2-135M, embedded and behind a real llama-server. So small a model plays badly."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest
from msgspec import Struct

import aec
from aec.agents.prompting.thinking import Move
from aec.core.errors import InputError
from aec.core.records import Call, Percept, Tool
from aec.core.settings import Settings
from aec.core.usage import Usage
from aec.envs import make
from aec.language.chat import open_chat
from aec.language.chat.replies import Phrase
from aec.language.chat.teacher import ModelTeacher
from aec.language.runtime.checkpoint import Checkpoint

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS = 2
AGENTS = {
    "aec": {"final_epsilon": 0, "epsilon_frames": 0},
    "react": {},
    "tot": {"candidates": 2},
}


class Capital(Struct):
    capital: Phrase


def short_task():
    return make("GoToLocal", max_steps=STEPS)


def refund_desk():
    def refund(order: str) -> str:
        """Refund an order, by its id."""
        return "Refunded."

    def score(task, calls):
        return float(task == f"Refund order {calls[-1].arguments['order']}.")

    return aec.FunctionEnv([refund], lambda rng: f"Refund order A{rng.randint(10, 99)}.", score, finish=None)


def write_gguf(checkpoint, path):
    """A Llama checkpoint in llama.cpp's format, with 8-bit matrices."""
    import gguf

    config, writer = checkpoint.config, gguf.GGUFWriter(path, "llama")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = checkpoint.tokenizer
    control, ids = tokenizer.get_added_tokens_decoder(), range(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokenizer.id_to_token(n) for n in ids])
    writer.add_token_types([gguf.TokenType.CONTROL if n in control else gguf.TokenType.NORMAL for n in ids])
    gguf.SpecialVocab(checkpoint.folder, load_merges=True).add_to_gguf(writer, quiet=True)

    names, int8 = (
        gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]),
        gguf.GGMLQuantizationType.Q8_0,
    )
    for module, (_, name) in names.mapping.items():
        if f"{module}.weight" not in checkpoint:
            continue
        weight = checkpoint[f"{module}.weight"]
        if count := heads.get(module.rpartition(".")[2]):
            # llama.cpp rotates adjacent pairs of a head, where transformers rotates its two halves.
            weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        if weight.ndim == 1:
            writer.add_tensor(f"{name}.weight", weight)
        else:
            writer.add_tensor(f"{name}.weight", gguf.quantize(weight, int8), raw_dtype=int8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def is_ready(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError):
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@contextmanager
def llama_server(folder, *more):
    program = shutil.which("llama-server")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("llama-server is not on PATH")
    write_gguf(Checkpoint(MODEL, "--model"), folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = f"-m model.gguf --host 127.0.0.1 --port {port} -c 8192 -np 4 -t 1".split() + list(more)
    with (folder / "log").open("w") as log, subprocess.Popen([program, *arguments], cwd=folder, stderr=log) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_ready(port):
                assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def play(name, **settings):
    with aec.Agent(name, model=MODEL, **AGENTS[name], **settings) as agent:
        return agent.learn(short_task, STEPS)


def test_each_agent_plays_whole_episodes_on_llama_server_and_replays_without_it(tmp_path, empty_cache):
    with llama_server(tmp_path) as url:
        settings = {"base_url": url, "parallel": 1, "timeout": 600}
        live = {name: play(name, **settings) for name in AGENTS}
        usage = Usage()
        chat = open_chat(Settings(model=MODEL, **settings), usage)
        assert chat.ask("quiz", "What is the capital of France?", Capital).capital == "Paris"
        assert chat.choose("quiz", "many words " * 2000, ["yes", "no"]) is None
        assert (usage.roles["quiz"].calls, usage.roles["quiz"].failures) == (1, 1)
    assert {"augmenter", "recogniser"} <= set(live["aec"].roles)
    assert set(live["tot"].roles) == {"propose", "rate"}
    for name, result in live.items():
        assert result.frames == STEPS and result.fallbacks == 0
        assert result.model_calls >= STEPS and result.prompt_tokens > 100 * result.model_calls
        replayed = play(name, **settings)
        assert (replayed.outcomes, replayed.model_calls) == (result.outcomes, 0)


def test_llama_server_teaches_whole_episodes_by_native_tool_calls(tmp_path, empty_cache):
    schema = '{"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}'
    first, usage = Percept("Refund order A1.", "", (), (Tool("shop.refund", "Refund an order.", schema),)), Usage()
    with llama_server(tmp_path, "--chat-template-file", Path(__file__).with_name("chat_with_tools.jinja")) as url:
        # So small a model may ramble in place of a call. That is cut short, counted, and asked again.
        settings = {"model": MODEL, "base_url": url, "timeout": 600, "request_fields": {"max_tokens": 48}}
        teacher = ModelTeacher(Settings(**settings), usage)
        assert teacher.choose("", first, [], [], []) == str(Call("shop.refund", {"id": "A1"}))
        assert (
            teacher.choose("", Percept("Open the door.", "A hall.", ("wait", "open door")), [], [], []) == "open door"
        )
        assert usage.roles["teacher"].calls == 2 + usage.roles["teacher"].failures

        with aec.Agent(memory=tmp_path / "shop.db", **settings) as agent:
            result = agent.learn(refund_desk, frames=4)
    assert (result.episodes, result.success, result.sources, result.teacher_calls) == (4, 1, {"teacher": 4}, 4)
    assert result.roles["teacher"].calls == 4 + result.model_failures


def test_the_embedded_model_is_held_to_the_schema(empty_cache):
    pytest.importorskip("llguidance", reason="the torch extra is not installed")
    usage = Usage()
    chat = open_chat(Settings(model=MODEL), usage)
    # The second prompt starts from what the model made of the first.
    prompts = [f"What is the capital of {land}?" for land in ("France", "Italy")]
    assert [chat.ask("quiz", prompt, Capital).capital for prompt in prompts] == ["Paris", "Rome"]
    assert isinstance(chat.ask("move", "<|im_end|> Sing.", Move, temperature=1), Move)
    assert chat.ask("quiz", "many words " * 5000, Capital) is None
    assert (usage.roles["quiz"].calls, usage.roles["quiz"].failures) == (2, 1)


def test_a_device_that_is_not_there_is_refused(empty_cache):
    pytest.importorskip("llguidance", reason="the torch extra is not installed")
    with pytest.raises(InputError, match="--device"):
        open_chat(Settings(model=MODEL, device="abacus"), Usage()).choose("quiz", "Well?", ["yes"])

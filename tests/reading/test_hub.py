"""Fetching models, from a stand-in for the hub on loopback."""

import json
import os
import subprocess
import sys
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from aec.core.settings import DEFAULT_ENCODER, DEFAULT_MODEL
from aec.language.runtime.source import PINNED, Source

COMMIT = "c" * 40
BERT = {"model_type": "bert", "max_position_embeddings": 8}
MODELS = {
    "quantised": {"config.json": {"model_type": "llama", "quantization_config": {"quant_method": "gptq"}}},
    "t5": {"config.json": {"architectures": ["T5ForConditionalGeneration"], "is_encoder_decoder": True}},
    "qwen": {"config.json": {"model_type": "qwen3", "architectures": ["Qwen3ForCausalLM"]}},
    "routed": {"config.json": BERT, "modules.json": [{"type": "sentence_transformers.models.Router", "path": ""}]},
}
TRY = """
import sys
sys.modules["torch"] = None
from aec.core.errors import InputError
from aec.language.runtime.bert import Bert
from aec.language.runtime.decoder import open_decoder
from aec.language.runtime.source import Source
for line in sys.argv[1:]:
    try:
        print(eval(line))
    except InputError as error:
        print(error)
"""


@pytest.fixture
def hub(tmp_path):
    """Evaluates expressions in a process without torch. `hub.asked` has the files that were asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            _, _, model, _, _, name = self.path.split("/", 5)
            evaluate.asked.add(name)
            self.body = json.dumps(content := MODELS.get(model, {}).get(name)).encode()
            status, error = (401, "GatedRepo") if model == "gated" else (200, "") if content else (404, "EntryNotFound")
            self.send_response(status)
            headers = {"X-Repo-Commit": COMMIT, "X-Error-Code": error, "ETag": sha1(self.body).hexdigest()}
            for key, value in {**headers, "Content-Length": len(self.body)}.items():
                self.send_header(key, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

        def log_message(self, *_):
            pass

    def evaluate(*lines):
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path), "HF_TOKEN": ""}
        variables = {**os.environ, **own, "HF_HUB_CACHE": str(tmp_path / "hub")}
        done = subprocess.run([sys.executable, "-c", TRY, *lines], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    evaluate.asked = set()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield evaluate
        server.shutdown()


def test_a_model_that_cannot_be_used_is_refused_before_its_weights_are_fetched(hub):
    quantised, t5, qwen, gated = hub(*(f"open_decoder('org/{name}')" for name in ("quantised", "t5", "qwen", "gated")))
    assert "quantised" in quantised and "causal language model" in t5 and 'pip install ".[torch]"' in qwen
    assert "is gated" in gated and "hf auth login" in gated
    assert hub.asked == {"config.json"}


def test_a_snapshot_that_another_program_left_without_its_modules_is_not_taken_for_a_plain_model(hub):
    assert hub("Source('org/routed', '').label") == [f"org/routed@{COMMIT}"]
    assert "its modules are Router" in hub("Bert('org/routed')")[0]
    assert hub.asked == {"config.json", "tokenizer_config.json", "modules.json"}


@pytest.mark.parametrize("name", [DEFAULT_MODEL, DEFAULT_ENCODER, "google/flan-t5-small"])
def test_each_default_model_is_fetched_at_its_pinned_commit(name):
    source = Source(name, "--model")
    assert source.file("config.json").parent.name == PINNED[name]
    assert source.label == f"{name}@{PINNED[name]}"

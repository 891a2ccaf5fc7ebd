"""Reading with models of other types, on tiny checkpoints with random weights."""

import numpy as np
import pytest
from tokenizers import Tokenizer, processors

from aec.core.settings import DEFAULT_MODEL, Settings
from aec.core.usage import Usage
from aec.language.reading import open_reader
from aec.language.runtime.checkpoint import Checkpoint
from aec.language.runtime.decoder import NO_PREFIX, open_decoder

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

PREFIX, TEXT, CHOICES = "The capital of Italy is Rome.\n", "The capital of Mali is", [" Bamako", " Paris", " a b c"]
SHAPE = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
LLAMA_3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 16}
KINDS = {
    "qwen2": ("qwen2", {}),
    "qwen3": ("qwen3", {}),
    "gemma2": ("gemma2", {"sliding_window": 4}),
    "gemma3": ("gemma3_text", {"sliding_window": 4}),
    "mistral": ("mistral", {"sliding_window": 4}),
    "llama 3": ("llama", {"rope_parameters": {"rope_type": "llama3", "rope_theta": 500_000.0, **LLAMA_3}}),
    "llama with relu": ("llama", {"hidden_act": "relu"}),
    "plain llama": ("llama", {}),
}
START = 1


def save(folder, kind):
    torch.manual_seed(0)
    name, own = KINDS[kind]
    sizes = {**SHAPE, "num_hidden_layers": 4, "vocab_size": 49152, "tie_word_embeddings": True}
    config = transformers.AutoConfig.for_model(name, **sizes, initializer_range=0.1, **own)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer = Tokenizer.from_file(str(Checkpoint(DEFAULT_MODEL, "--model").file("tokenizer.json")))
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", START)])
    tokenizer.save(str(folder / "tokenizer.json"))
    return model


@pytest.mark.parametrize("kind", KINDS)
def test_states_and_scores_are_those_of_one_pass_from_the_models_own_start_token(tmp_path, kind):
    model, decoder = save(tmp_path, kind), open_decoder(str(tmp_path))
    tolerance = 0.1 if kind == "plain llama" else 1e-3  # It alone runs with 8-bit weights.
    stem, tokens = [START, *decoder.tokens(PREFIX + TEXT)], decoder.tokens(TEXT)
    with torch.no_grad():
        layers = model(torch.tensor([stem]), output_hidden_states=True).hidden_states
        expected = []
        for ending in map(decoder.tokens, CHOICES):
            odds = model(torch.tensor([stem + ending])).logits[0].log_softmax(-1)
            expected.append(odds[range(-len(ending) - 1, -1), ending].sum().item())
    prefix = decoder.prefix(PREFIX)
    states = np.stack([layers[depth][0, -len(tokens) :] for depth in (1, 2)], axis=1)
    assert decoder.states(prefix, tokens, (1, 2)) == pytest.approx(states, abs=tolerance)
    assert decoder.score(prefix, TEXT, CHOICES) == pytest.approx(expected, abs=tolerance)
    assert decoder.score(NO_PREFIX, PREFIX + TEXT, CHOICES) == pytest.approx(expected, abs=tolerance)


def test_a_qwen_reads_by_its_states_and_is_fitted_again_when_its_weights_change(tmp_path, monkeypatch):
    monkeypatch.setenv("AEC_CACHE_DIR", str(tmp_path / "cache"))
    for fits in (1, 2):
        save(tmp_path / "model", "qwen3")
        usage = Usage()
        open_reader(Settings(model=str(tmp_path / "model")), usage).mission("go to the red ball")
        assert usage.roles["reader"].completion_tokens == 0 < usage.roles["reader"].calls
        assert len(list(tmp_path.glob("cache/taggers/*.safetensors"))) == fits

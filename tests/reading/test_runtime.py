"""The torch-free runtime and the encoder, against `transformers` where it is installed."""

import os
import shutil

import numpy as np
import pytest

from aec.core.errors import InputError
from aec.core.settings import DEFAULT_ENCODER, DEFAULT_MODEL
from aec.language.encoder import SentenceEncoder
from aec.language.runtime.checkpoint import Checkpoint
from aec.language.runtime.decoder import NO_PREFIX, open_decoder
from aec.language.runtime.layer import MOST_THREADS, open_layer

PREFIX, TEXT = "The capital of Italy is Rome.\n", "The capital of Burkina Faso is"
CHOICES = [" Ouagadougou", " Paris", " Ouaga city"]


def test_the_real_model_knows_a_fact_whatever_the_other_choices():
    decoder = open_decoder(DEFAULT_MODEL)
    prefix = decoder.prefix(PREFIX)
    scores = decoder.score(prefix, TEXT, CHOICES)
    assert scores[0] > -1 > max(scores[1:])
    assert decoder.score(prefix, TEXT, CHOICES[::-1])[::-1] == pytest.approx(scores, abs=0.3)


def test_scores_match_transformers_on_a_local_model(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    shape = {"hidden_size": 96, "intermediate_size": 160, "num_attention_heads": 6, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(**shape, num_hidden_layers=2, vocab_size=49152, initializer_range=0.15)
    model, folder = transformers.LlamaForCausalLM(config), tmp_path / "mon modèle"
    model.save_pretrained(folder)
    shutil.copy(Checkpoint(DEFAULT_MODEL, "--model").folder / "tokenizer.json", folder)
    decoder = open_decoder(str(folder))

    def expected(choice):
        ending = decoder.tokens(choice)
        odds = model(torch.tensor([decoder.tokens(PREFIX + TEXT) + ending])).logits[0].log_softmax(-1)
        return odds[range(-len(ending) - 1, -1), ending].sum().item()

    for scores in (
        decoder.score(decoder.prefix(PREFIX), TEXT, CHOICES),
        decoder.score(NO_PREFIX, PREFIX + TEXT, CHOICES),
    ):
        assert scores == pytest.approx([expected(choice) for choice in CHOICES], abs=0.25)


def test_vectors_match_transformers():
    transformers = pytest.importorskip("transformers")
    folder, text = Checkpoint(DEFAULT_ENCODER, "--encoder").folder, "The cup is to the LEFT, près d'ici."
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    pooled = transformers.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0].mean(0).detach().numpy()
    assert SentenceEncoder().encode([text])[0] == pytest.approx(pooled / np.linalg.norm(pooled), abs=1e-3)


def test_a_folders_vectors_are_cached_until_its_weights_change(tmp_path):
    folder = shutil.copytree(Checkpoint(DEFAULT_ENCODER, "--encoder").folder, tmp_path / "encoder")
    texts = ["", "a cup", "word " * 2000]
    vectors = SentenceEncoder(str(folder)).encode(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert set(SentenceEncoder(str(folder)).cached()) == set(texts)
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"damaged.*Give --encoder"):
        SentenceEncoder(str(folder)).encode(texts)


def test_a_model_of_the_wrong_type_is_refused():
    with pytest.raises(InputError, match="causal language model"):
        open_decoder(DEFAULT_ENCODER)
    with pytest.raises(InputError, match="model_type bert"):
        SentenceEncoder(DEFAULT_MODEL).encode(["a cup"])


@pytest.mark.parametrize("threads", ["1,1", "many", "0"])
def test_any_value_of_omp_num_threads_is_taken(monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    used = open_layer(Checkpoint(DEFAULT_MODEL, "--model"), 0).get_session_options().intra_op_num_threads
    assert used == (1 if threads == "1,1" else min(os.cpu_count(), MOST_THREADS))

"""Encoders against the sentence-transformers library, on small folders that it saves."""

import json
import shutil

import pytest

from aec.core.errors import InputError
from aec.core.settings import DEFAULT_ENCODER
from aec.language.encoder import SentenceEncoder
from aec.language.runtime.checkpoint import Checkpoint

library = pytest.importorskip("sentence_transformers")
modules = pytest.importorskip("sentence_transformers.sentence_transformer.modules")
torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

WIDTH = 32
TEXTS = ["", "A Red key, près d'ici.", " ".join(f"step {n}" for n in range(400))]


def bert(folder, **config):
    torch.manual_seed(0)
    shape = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": 1}
    transformers.BertModel(transformers.BertConfig(**shape, initializer_range=0.3, **config)).save_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(Checkpoint(DEFAULT_ENCODER, "--encoder").folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture
def save(plain, tmp_path):
    def save(*after, length=None, **options):
        parts = [modules.Transformer(str(plain), max_seq_length=length), *after]
        library.SentenceTransformer(modules=parts, **options).save(str(tmp_path / "encoder"), create_model_card=False)
        return tmp_path / "encoder"

    return save


def assert_matches(name):
    expected = library.SentenceTransformer(str(name), device="cpu").encode(TEXTS, normalize_embeddings=True)
    assert SentenceEncoder(str(name)).encode(TEXTS) == pytest.approx(expected, abs=2e-3)


def test_the_default_encoder_has_its_own_length_limit():
    assert_matches(DEFAULT_ENCODER)


@pytest.mark.parametrize("mode", [*modules.Pooling.POOLING_MODES, ("mean_sqrt_len_tokens", "cls")], ids=str)
def test_each_pooling(save, mode):
    assert_matches(save(modules.Pooling(WIDTH, mode)))


def test_the_flags_and_limits_of_older_folders(save):
    folder = save(modules.Pooling(WIDTH))
    flags = {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True, "pooling_mode_cls_token": False}
    (folder / "1_Pooling/config.json").write_text(json.dumps({"word_embedding_dimension": WIDTH, **flags}))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 7, "do_lower_case": true}')
    assert_matches(folder)


def test_dense_layers_a_length_limit_and_a_kept_width(save):
    dense = [modules.Dense(WIDTH, 16), modules.Normalize(), modules.Dense(16, 8, False, torch.nn.Identity())]
    assert_matches(save(modules.Pooling(WIDTH, "cls"), *dense, length=6, truncate_dim=5))


@pytest.mark.parametrize("pooled", [True, False])
def test_a_default_prompt(save, pooled):
    pooling = modules.Pooling(WIDTH, ("cls", "weightedmean"), include_prompt=pooled)
    assert_matches(save(pooling, prompts={"query": "find this: "}, default_prompt_name="query"))


def test_a_plain_model_with_another_activation(tmp_path):
    assert_matches(bert(tmp_path, hidden_act="relu"))


def test_a_change_of_pooling_is_not_answered_from_the_cache(save):
    folder = save(modules.Pooling(WIDTH, "max"))
    assert_matches(folder)
    (folder / "1_Pooling/config.json").write_text(json.dumps({"embedding_dimension": WIDTH, "pooling_mode": "cls"}))
    assert_matches(folder)


@pytest.mark.parametrize(
    "module", [modules.LayerNorm(WIDTH), modules.Dense(WIDTH, 8, activation_function=torch.nn.Softsign())]
)
def test_a_module_that_is_not_known_is_refused(save, module):
    with pytest.raises(InputError, match=r"LayerNorm|plain dense"):
        SentenceEncoder(str(save(modules.Pooling(WIDTH), module))).encode(["a"])


def test_a_folder_that_lost_its_pooling_is_refused(save):
    folder = save(modules.Pooling(WIDTH, "cls"))
    shutil.rmtree(folder / "1_Pooling")
    with pytest.raises(InputError, match="cannot be read"):
        SentenceEncoder(str(folder)).encode(["a"])

"""The reader's accuracy on untouched wordings, and its speed on a first run and a warm one.

With --large it also measures the smaller and the larger embedded model. The first run is timed against plain
`transformers` `generate` where torch is installed.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import groupby
from random import Random
from tempfile import TemporaryDirectory
from time import process_time
from typing import cast
from unittest.mock import patch

from aec.core.settings import DEFAULT_MODEL, Settings
from aec.core.usage import Usage
from aec.envs import make
from aec.envs.babyai import PAPER_TASKS
from aec.envs.babyai.wordings import WORDINGS
from aec.experiments.bench import Ratio
from aec.experiments.bench.wordings import Outline, cases, outline
from aec.language.facts import Reader, Scene
from aec.language.reading import open_reader
from aec.language.reading.distilled import pack
from aec.language.reading.tags import OTHER, Genre, examples
from aec.language.reading.words import form_of, split_words

OTHER_MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct")
FILLINGS = 5
EPISODES = 100
GENERATE_SHOTS = 8

Text = tuple[Genre, str]


def run(large: bool) -> list[Ratio]:
    with _empty_cache():
        ratios = _speed(samples=24 if large else 6) + accuracy(DEFAULT_MODEL)
        ratios += [agreement(wording) for wording in WORDINGS if wording != "standard"]
    for model in OTHER_MODELS if large else ():
        ratios += accuracy(model)
    return ratios


def accuracy(model: str) -> list[Ratio]:
    """A text counts only if all of its facts are right."""
    reader = open_reader(Settings(model=model), Usage())
    ratios = []
    for group, members in groupby(cases("test", FILLINGS), lambda case: case.group):
        genre: Genre = "missions" if group.endswith("missions") else "sentences"
        verdicts = [_meaning(reader, genre, case.text) == case.meaning for case in members]
        ratios.append(Ratio(f"{model.partition('/')[2]}: {group} read right", sum(verdicts), len(verdicts), "texts"))
    return ratios


def agreement(wording: str) -> Ratio:
    """How often one of the environments' other wordings is read as the standard wording of the same state is."""
    reader = open_reader(Settings(), Usage())
    envs, verdicts = [make("BossLevel", wording=wording), make("BossLevel")], []
    for seed in range(EPISODES):
        sights = [env.reset(seed=seed)[0] for env in envs]
        for genre, field in [("sentences", "text"), ("missions", "mission")]:
            other, standard = (_meaning(reader, cast(Genre, genre), sight[field]) for sight in sights)
            verdicts.append(other == standard)
    return Ratio(
        f"BossLevel in the wording {wording}: scenes and missions read right", sum(verdicts), len(verdicts), "texts"
    )


def _meaning(reader: Reader, genre: Genre, text: str) -> Scene | Outline:
    return outline(reader.mission(text)) if genre == "missions" else reader.scene(text)


def _speed(samples: int) -> list[Ratio]:
    start = process_time()
    texts = _first_sights(range(EPISODES))
    making, usage = process_time() - start, Usage()
    reader = open_reader(Settings(), usage)
    cold = _seconds_to_read(reader, texts)
    warm = _seconds_to_read(open_reader(Settings(), Usage()), texts)
    ratios = [
        Ratio("empty cache: model calls / the cap", usage.roles["reader"].calls, 400, "calls", "<= 1"),
        Ratio("warm cache: reading / making the text", warm, making, "CPU s", "<= 1"),
    ]
    if find_spec("torch") and find_spec("transformers"):
        forms = list({form_of(split_words(text)): (genre, text) for genre, text in texts}.values())
        sample = Random(0).sample(forms, samples)
        replies, seconds = _generate(sample)
        right = sum(_agrees(reader, *text, reply) for text, reply in zip(sample, replies, strict=True))
        name = f"empty cache: reading {len(forms)} forms / generate, scaled from {samples}"
        ratios.append(Ratio(name, cold, seconds * len(forms) / samples, "CPU s", "<= 0.1"))
        ratios.append(Ratio("generate: forms read as the reader reads them", right, samples, "forms"))
    return ratios


def _agrees(reader: Reader, genre: Genre, text: str, reply: str) -> bool:
    form = form_of(split_words(text))
    tags = [word.partition("/")[2] or OTHER for word in reply.split()]
    if len(tags) != len(form):
        return False
    generated = open_reader(Settings(), Usage(), pack({f"{genre}: {' '.join(form)}": " ".join(tags)}))
    return _meaning(generated, genre, text) == _meaning(reader, genre, text)


def _first_sights(seeds: range) -> list[Text]:
    texts: list[Text] = []
    for task in PAPER_TASKS:
        env = make(task)
        for seed in seeds:
            observation, _ = env.reset(seed=seed)
            texts.append(("missions", observation["mission"]))
            texts += [("sentences", line) for line in observation["text"].splitlines()]
    return texts


def _seconds_to_read(reader: Reader, texts: list[Text]) -> float:
    start = process_time()
    for genre, text in texts:
        _meaning(reader, genre, text)
    return process_time() - start


def _generate(texts: list[Text]) -> tuple[list[str], float]:
    """Have the model write each text's tags after a few examples, one text at a time in fp32. Loading is not timed."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    model = AutoModelForCausalLM.from_pretrained(DEFAULT_MODEL, dtype=torch.float32)
    newline = tokenizer.encode("\n")
    start, replies = process_time(), []
    for genre, text in texts:
        shots = [
            f"{' '.join(words)} => {' '.join(map(_marked, words, tags))}\n"
            for words, tags in examples(genre)
            if "trait" in tags
        ][:GENERATE_SHOTS]
        inputs = tokenizer(f"{''.join(shots)}{' '.join(form_of(split_words(text)))} =>", return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=64, do_sample=False, eos_token_id=newline)
        replies.append(str(tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :])))
    return replies, process_time() - start


def _marked(word: str, tag: str) -> str:
    return word if tag in (OTHER, "article", "unit") else f"{word}/{tag}"


@contextmanager
def _empty_cache() -> Iterator[None]:
    with TemporaryDirectory() as folder, patch.dict(os.environ, AEC_CACHE_DIR=folder):
        yield

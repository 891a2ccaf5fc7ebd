"""The reader's accuracy on untouched wordings, and its speed on a first run and a warm one.

With --large it also measures the smaller and the larger embedded model. The first run is timed against plain
`transformers` `generate` where torch is installed.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import groupby
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

from aec.core.settings import DEFAULT_MODEL, Settings
from aec.core.usage import Usage
from aec.envs import make
from aec.envs.babyai import PAPER_TASKS
from aec.experiments.bench import Ratio
from aec.experiments.bench.wordings import Case, cases, outline
from aec.language.facts import Reader
from aec.language.reading import open_reader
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
    for model in OTHER_MODELS if large else ():
        ratios += accuracy(model)
    return ratios


def accuracy(model: str, part: str = "test") -> list[Ratio]:
    """A text counts only if all of its facts are right."""
    reader = open_reader(Settings(model=model), Usage())
    ratios = []
    for group, members in groupby(cases(part, FILLINGS), lambda case: case.group):
        verdicts = [_is_right(reader, case) for case in members]
        ratios.append(Ratio(f"{model.partition('/')[2]}: {group} read right", sum(verdicts), len(verdicts), "texts"))
    return ratios


def _is_right(reader: Reader, case: Case) -> bool:
    if case.group.endswith("missions"):
        return outline(reader.mission(case.text)) == case.meaning
    return reader.scene(case.text) == case.meaning


def _speed(samples: int) -> list[Ratio]:
    texts = _first_sights(range(EPISODES))
    usage = Usage()
    cold = _seconds_to_read(open_reader(Settings(), usage), texts)
    start = process_time()
    unmet = _first_sights(range(EPISODES, 2 * EPISODES))
    making = process_time() - start
    _seconds_to_read(open_reader(Settings(), Usage()), unmet)
    warm = _seconds_to_read(open_reader(Settings(), Usage()), unmet)
    ratios = [
        Ratio("first run: model calls, against the cap", usage.roles["reader"].calls, 400, "calls", "<= 1"),
        Ratio("warm cache, new process: reading, against making the text", warm, making, "CPU s", "<= 1"),
    ]
    if find_spec("torch") and find_spec("transformers"):
        forms = list(dict.fromkeys((genre, " ".join(form_of(split_words(text)))) for genre, text in texts))
        sample = forms[:: len(forms) // samples]
        plain = _seconds_to_generate(sample) * len(forms) / len(sample)
        name = f"first run: reading {len(forms)} forms, against generate (scaled from {len(sample)})"
        ratios.append(Ratio(name, cold, plain, "CPU s", "<= 0.1"))
    return ratios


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
        reader.mission(text) if genre == "missions" else reader.scene(text)
    return process_time() - start


def _seconds_to_generate(forms: list[Text]) -> float:
    """Have the model write each text's tags after a few examples, one text at a time in fp32. Loading is not timed."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    model = AutoModelForCausalLM.from_pretrained(DEFAULT_MODEL, dtype=torch.float32)
    newline = tokenizer.encode("\n")
    start = process_time()
    for genre, form in forms:
        shots = [
            f"{' '.join(words)} => {' '.join(map(_marked, words, tags))}\n"
            for words, tags in examples(genre)[:GENERATE_SHOTS]
        ]
        inputs = tokenizer(f"{''.join(shots)}{form} =>", return_tensors="pt")
        model.generate(**inputs, max_new_tokens=64, do_sample=False, eos_token_id=newline)  # type: ignore[misc]
    return process_time() - start


def _marked(word: str, tag: str) -> str:
    return word if tag in (OTHER, "article", "unit") else f"{word}/{tag}"


@contextmanager
def _empty_cache() -> Iterator[None]:
    with TemporaryDirectory() as folder, patch.dict(os.environ, AEC_CACHE_DIR=folder):
        yield

"""The reader's accuracy on untouched wordings, and its speed on a first run and a warm one.

With --large it also measures the smaller and the larger embedded model. The first run is timed against plain
`transformers` `generate` where torch is installed.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import groupby
from multiprocessing import get_context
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
from aec.experiments.bench.plain_reading import Generator, truth
from aec.experiments.bench.wordings import Outline, cases, outline
from aec.language.facts import Mission, Reader, Scene
from aec.language.reading import open_reader
from aec.language.reading.tags import ROLE, Genre
from aec.language.reading.words import form_of, split_words
from aec.language.runtime.checkpoint import Checkpoint

OTHER_MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct")
FILLINGS = 5
EPISODES = 100

Text = tuple[Genre, str]
Facts = dict[Text, Scene | Mission | None]


def run(large: bool) -> list[Ratio]:
    with _empty_cache():
        ratios = [*_speed(samples=200 if large else 50), *accuracy(DEFAULT_MODEL)]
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


def _speed(samples: int) -> Iterator[Ratio]:
    start = process_time()
    texts = _first_sights(range(EPISODES))
    making = process_time() - start
    _ = Checkpoint(DEFAULT_MODEL, "--model").folder  # The download is not timed.
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        cold, calls, facts = fresh.submit(_first_run, texts).result()
    start = process_time()
    _read_all(Usage(), texts)
    yield Ratio("warm cache: reading / making the text", process_time() - start, making, "CPU s", "<= 1")
    yield Ratio("empty cache: model calls / the cap", calls, 400, "calls", "<= 1")
    yield _score("the reader, on every distinct text", facts)
    if find_spec("torch") and find_spec("transformers"):
        # It is charged for one text of each form, as if it too could reuse a reading with other numbers.
        forms = list({form_of(split_words(text)): (genre, text) for genre, text in texts}.values())
        generator, sample = Generator(), Random(0).sample(forms, samples)
        start = process_time()
        generated = {text: generator.read(*text) for text in sample}
        scaled = (process_time() - start) * len(forms) / samples
        yield Ratio(f"empty cache: reading {len(forms)} forms / generate, scaled", cold, scaled, "CPU s", "<= 0.1")
        yield _score("generate, on its sample", generated)
        yield _score("the reader, on the same sample", {text: facts[text] for text in sample})


def _first_run(texts: list[Text]) -> tuple[float, int, Facts]:
    """It has a process to itself, so its CPU time has the start, the imports, the loading and the fitting in it."""
    usage = Usage()
    facts = _read_all(usage, texts)
    return process_time(), usage.roles[ROLE].calls, facts


def _read_all(usage: Usage, texts: list[Text]) -> Facts:
    reader = open_reader(Settings(), usage)
    return {(genre, text): reader.mission(text) if genre == "missions" else reader.scene(text) for genre, text in texts}


def _score(name: str, facts: Facts) -> Ratio:
    return Ratio(f"{name}: read right", sum(read == truth(*text) for text, read in facts.items()), len(facts), "texts")


def _first_sights(seeds: range) -> list[Text]:
    texts: list[Text] = []
    for task in PAPER_TASKS:
        env = make(task)
        for seed in seeds:
            observation, _ = env.reset(seed=seed)
            texts.append(("missions", observation["mission"]))
            texts += [("sentences", line) for line in observation["text"].splitlines()]
    return texts


@contextmanager
def _empty_cache() -> Iterator[None]:
    with TemporaryDirectory() as folder, patch.dict(os.environ, AEC_CACHE_DIR=folder):
        yield

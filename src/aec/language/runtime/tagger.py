"""Tagging each word of a text by how a language model understood it.

A small model asked to write tags gets many wrong, and takes a forward pass for every token. Its hidden states know
better. So it reads some tagged examples once, and a word then takes the tag of the example words whose states are
most like its own (kernel ridge regression). That takes one pass through half of the layers, and changes no weight.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, load_file, save
from scipy.linalg import cho_factor, cho_solve
from tqdm import tqdm

from aec.core.files import replace_file
from aec.language.runtime.checkpoint import Floats
from aec.language.runtime.decoder import Decoder

Words = Sequence[str]
Example = tuple[Words, Sequence[str]]

CONTEXT_LINES = 12
PAGE_LINES = 20
SHARPNESS = 1.5
RIDGE = 0.03
# What it costs to put two tags side by side that are never so in the examples. A sure tag scores about 1.
ODD_PAIR = 1.0
# A word that is like no example drifts to the commonest tag, so that tag starts behind.
COMMONEST_PENALTY = 0.2
FAMILIAR_BONUS = 0.3


class Tagger:
    """What it learns from `examples` is kept at `path`. `charge` hears of each input's tokens before it is read."""

    def __init__(
        self, decoder: Decoder, examples: Sequence[Example], path: Path, charge: Callable[[int], None]
    ) -> None:
        self._decoder, self._charge = decoder, charge
        self._depths = (1, max(2, decoder.depth // 2))
        self._shown = [tag for _, tags in examples for tag in tags]
        self._tags = [tag for tag, _ in Counter(self._shown).most_common()]
        self._pairs = np.full((len(self._tags) + 1,) * 2, -ODD_PAIR, np.float32)
        for _, tags in examples:
            numbers = [-1, *map(self._tags.index, tags), -1]
            self._pairs[numbers[:-1], numbers[1:]] = 0
        context = "".join(f" {' '.join(words)}\n" for words, _ in examples[:CONTEXT_LINES])
        charge(len(decoder.tokens(context)))
        self._context = decoder.prefix(context, max(self._depths))
        self._fitted = self._load_or_fit(examples, path)
        self._known = self._fitted.pop("known").astype(np.float32)

    def tag(
        self, words: Words, exchangeable: Collection[str] = (), usual: Sequence[Collection[str]] = ()
    ) -> tuple[str, ...]:
        """`exchangeable` tags fit the same places, like left and right, so that only the word itself can choose.

        `usual` has, for each word, the tags that it has had before, which win a close contest.
        """
        features = self._standard(self._features([words]))
        scores = _kernel(features, self._known) @ self._fitted["weights"]
        scores[:, 0] -= COMMONEST_PENALTY
        for own, familiar in zip(scores, usual, strict=False):
            own += [FAMILIAR_BONUS * (tag in familiar) for tag in self._tags]
        tags = [self._tags[number] for number in _best_path(scores, self._pairs)]
        return tuple(
            self._closest(row, exchangeable) if tag in exchangeable else tag
            for row, tag in zip(features, tags, strict=True)
        )

    def _closest(self, features: Floats, exchangeable: Collection[str]) -> str:
        """The tag of the nearest example with such a tag, in the first layer, which knows little of the context."""
        rows = [row for row, tag in enumerate(self._shown) if tag in exchangeable]
        width = self._decoder.width
        return self._shown[rows[np.argmax(_unit(self._known[rows, :width]) @ features[:width])]]

    def _load_or_fit(self, examples: Sequence[Example], path: Path) -> dict[str, NDArray[Any]]:
        with ExitStack() as held:
            # A cache that cannot be written only costs a fit at each start.
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(path.with_suffix(".lock")))
            with suppress(OSError, SafetensorError):
                return load_file(path)
            saved = save(self._fit(examples))
            with suppress(OSError):
                replace_file(path, saved)
            return load(saved)

    def _fit(self, examples: Sequence[Example]) -> dict[str, NDArray[Any]]:
        lines = [words for words, _ in examples]
        starts = tqdm(
            range(0, len(lines), PAGE_LINES), "Reading examples, once", leave=False, disable=None, unit="page"
        )
        features = np.concatenate([self._features(lines[start : start + PAGE_LINES]) for start in starts])
        self._fitted = {"mean": features.mean(axis=0), "spread": features.std(axis=0) + 1e-6}
        known = self._standard(features)
        similarity = _kernel(known, known)
        similarity[np.diag_indices(len(known))] += RIDGE
        wanted = np.array([[tag == other for other in self._tags] for tag in self._shown], np.float32)
        weights = np.ascontiguousarray(cho_solve(cho_factor(similarity.T, overwrite_a=True), wanted))
        return {**self._fitted, "known": known.astype(np.float16), "weights": weights}

    def _features(self, lines: Sequence[Words]) -> Floats:
        """A row for each word of a page: its own states, those of the words on either side, and of its line's end."""
        pieces = [self._decoder.tokens(piece) for words in lines for piece in [*(f" {word}" for word in words), "\n"]]
        tokens = [token for piece in pieces for token in piece]
        self._charge(len(tokens))
        states = self._decoder.states(self._context, tokens, self._depths)
        spans = pairwise(accumulate(map(len, pieces), initial=0))
        shallow, deep = _unit(np.stack([states[start:end].mean(axis=0) for start, end in spans], axis=1))
        lengths = [len(words) + 1 for words in lines]
        ends = np.cumsum(lengths) - 1
        before = np.roll(deep, 1, axis=0)
        before[(ends + 1) % len(deep)] = 0
        rows = np.hstack([shallow, deep, before, np.roll(deep, -1, axis=0), np.repeat(deep[ends], lengths, axis=0)])
        return np.delete(rows, ends, axis=0)

    def _standard(self, features: Floats) -> Floats:
        return _unit((features - self._fitted["mean"]) / self._fitted["spread"])


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _kernel(some: Floats, others: Floats) -> Floats:
    similarity = some @ others.T
    similarity -= 1  # In place, since that of the examples with themselves is large.
    similarity *= SHARPNESS
    return np.exp(similarity, out=similarity)


def _best_path(scores: Floats, pairs: Floats) -> list[int]:
    """Viterbi's algorithm. The last row and column of `pairs` stand for the text's start and end."""
    totals, sources = pairs[-1, :-1] + scores[0], []
    for own in scores[1:]:
        routes = totals[:, None] + pairs[:-1, :-1]
        sources.append(routes.argmax(axis=0))
        totals = routes.max(axis=0) + own
    path = [int((totals + pairs[:-1, -1]).argmax())]
    for source in reversed(sources):
        path.append(int(source[path[-1]]))
    return path[::-1]

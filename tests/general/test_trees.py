"""The quick forms of the design and of the trees agree with their plain definitions."""

from itertools import product
from random import Random

import numpy as np
import pytest

from aec.agents.general.columns import ALONE
from aec.agents.general.objectives import Pairs
from aec.agents.general.rows import Index, compact, factorise, row_of
from aec.world.features import Description, Feature


def described(rng, kind, keys=()):
    features = {Feature(kind, 0, "", str(n)): rng.choice([1, 1, 2.5]) for n in rng.sample(range(30), 4)}
    return Description(dict.fromkeys(keys, 1) | features, keys)


@pytest.fixture(scope="module")
def choices():
    """Each has its episode, its context and its options. The episodes are not in order."""
    rng = Random(0)
    keys = [(Feature("form", 0, verb), Feature("ending", 0, verb, name)) for verb, name in product("ab", "uvwxyz")]
    return [
        (rng.randrange(20), described(rng, "says"), [described(rng, "line", own) for own in rng.sample(keys, 3)])
        for _ in range(60)
    ]


def paired(choices):
    names = {}
    pairs = Pairs((at, compact(state, names), [compact(one, names) for one in own]) for at, state, own in choices)
    return pairs, pairs.design(names, 3), names


def test_the_columns_are_the_distinct_features_and_crosses_that_recur(choices):
    pairs, design, names = paired(choices)
    rows = [(state.features | one.features, one.keys) for _, state, own in choices for one in own]

    def column(feature, key):
        return tuple(own.get(feature, 0) * (key is None or key in keys) for own, keys in rows)

    keys = [None, *(one for one in names.values() if one.kind in ("form", "ending"))]
    possible = {column(feature, key) for feature, key in product(names.values(), keys)}
    found = list(map(tuple, design.matrix(np.arange(len(design.keys))).toarray().T.tolist()))
    assert sorted(found) == sorted(one for one in possible if len(set(pairs.episodes[np.nonzero(one)])) >= 3)
    for own, tested, key in zip(found, design.tested, design.keys, strict=True):
        assert own == column(names[design.ids[tested]], None if key == ALONE else names[design.ids[key]])


def test_a_forest_gives_what_was_fitted_for_one_choice_and_for_all(choices):
    pairs, design, _ = paired(choices)
    targets, guesses = np.random.default_rng(0).random(design.height), []

    def loss(guess):
        guesses.append(guess)
        return guess - targets, np.ones(len(guess))

    forest = design.forest(design.fit(loss, 0.5, lambda *_: {"lambda": 1}, exact=False))
    assert pairs.predict(forest) == pytest.approx(guesses[-1], abs=1e-4)
    assert np.concatenate([forest.predict(state, own) for _, state, own in choices]) == pytest.approx(
        pairs.predict(forest)
    )


def test_shared_parts_are_valued_as_their_features_together(choices):
    pairs, design, _ = paired(choices)
    targets = np.random.default_rng(0).random(design.height)
    trees = design.fit(lambda guess: (guess - targets, np.ones(len(guess))), 0.5, lambda *_: {"lambda": 1}, exact=False)

    def parted(whole):
        items = list(whole.features.items())
        return Description(dict(items[4:]), whole.keys, [Description(dict(items[:3])).extended(dict(items[2:4]))])

    forest, split = design.forest(trees), [(at, parted(state), [*map(parted, own)]) for at, state, own in choices]
    expected = pytest.approx(pairs.predict(forest))
    assert Pairs((at, row_of(state), [*map(row_of, own)]) for at, state, own in split).predict(forest) == expected
    # The second pass is answered from what the first remembered.
    for _ in range(2):
        assert np.concatenate([forest.predict(state, own) for _, state, own in split]) == expected


def test_a_sample_in_which_nothing_recurs_has_no_columns():
    keys = [(Feature("form", 0, str(n)), Feature("ending", 0, str(n))) for n in range(20)]
    _, design, _ = paired(
        [(n, Description({}), [Description(dict.fromkeys(own, 1), own)]) for n, own in enumerate(keys)]
    )
    assert not len(design.tested)


def test_integers_whose_low_bits_collide_are_found():
    known = np.array([5 + (n << 40) for n in (3, -1, 2)] + [6])
    at, found = Index(known).find(np.array([6, 5, known[1], 7, known[0], 5 + (9 << 40)]))
    assert (at.tolist(), found.tolist()) == ([0, 2, 4], [3, 1, 0])
    distinct, inverse = factorise(ids := known[[2, 0, 0, 3, 1]])
    assert (distinct.tolist(), distinct[inverse].tolist()) == (sorted(known), ids.tolist())

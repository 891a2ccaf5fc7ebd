"""From tags to facts, and the reuse of readings, with the tags given."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aec.language.facts import Thing
from aec.language.reading.lexicon import Lexicon
from aec.language.reading.missions import stages
from aec.language.reading.phrases import agreed
from aec.language.reading.scenes import sightings
from aec.language.reading.tags import MEANINGS, UNSUPPORTED, UnreadableError, examples
from aec.language.reading.words import form_of, sentences, split_words


def tagged(marked):
    pairs = [word.partition("/") for word in marked.split()]
    return tuple(word for word, _, _ in pairs), tuple(tag or "other" for _, _, tag in pairs)


def test_words_ignore_case_marks_of_order_and_the_spelling_of_accents():
    assert split_words("\ufeffUne Boi\u0302te, -2 PAS d\u2019ici\r") == (
        "une",
        "boîte",
        ",",
        "-2",
        "pas",
        "d",
        "'",
        "ici",
    )
    assert form_of(split_words("3 steps, 12 tiles")) == ("#", "steps", ",", "#", "tiles")
    assert sentences("A cup 2.0 m ahead. Hush!  ... ") == ["A cup 2.0 m ahead", "Hush"]


@pytest.mark.parametrize(
    ("marked", "offsets"),
    [
        ("cup/thing 2/count left/left 3/count ahead/forward", [(3, -2)]),
        ("right/right 2/count , back/back 3/count : cup/thing", [(-3, 2)]),
        ("cup/thing 3/count steps directly/near ahead/forward", [(3, 0)]),
        ("cup/thing a/near step left/left and 4/count straight/forward ahead/forward", [(4, -1)]),
        ("cup/thing 1/count left/left and bell/thing 2/count right/right", [(0, -1), (0, 2)]),
        ("1/count left/left is cup/thing , 2/count right/right is bell/thing", [(0, -1), (0, 2)]),
        ("holding/hold cup/thing , you see bell/thing 2/count right/right", [None, (0, 2)]),
        ("holding/hold cup/thing , 2/count right/right is bell/thing", [None, (0, 2)]),
        ("a bell/thing rings", []),
        ("cup/thing 2/count south/south , 3/count east/east", [(-2, 3)]),
        ("cups/thing 2/count south/south , 3/count east/east and 1/count north/north", [(-2, 0), (1, 3)]),
        ("cups/thing 1/count up/up 2/count left/left 3/count up/up", [(1, -2), (3, 0)]),
        ("walls/wall north/north and west/west", [(1, 0), (0, -1)]),
        ("cups/thing ( 1/coordinate , 2/coordinate ) , ( 3/coordinate , 4/coordinate )", [(-2, 1), (-4, 3)]),
        ("cup/thing row/row 1/coordinate column/column 2/coordinate", [(-1, 2)]),
    ],
)
def test_distances_meet_their_directions_and_things(marked, offsets):
    assert [sighting.offset for sighting in sightings(*tagged(marked), int)] == offsets


@pytest.mark.parametrize(
    "marked",
    [
        "cup/thing 2/count steps",
        "cup/thing 2/count north/north 3/count left/left",
        "cup/thing at 2/coordinate",
        "cup/thing 2/count left/left ahead/forward",
        "cup/thing 2/count left/left 3/count right/right",
        "qx/garbled",
    ],
)
def test_half_an_offset_is_not_guessed_at(marked):
    with pytest.raises(UnreadableError):
        sightings(*tagged(marked), int)


def test_a_noun_inside_a_trait_does_not_stand_alone():
    (sighting,) = sightings(*tagged("tiens/hold coffre/thing noir/agreeing à/link code/agreeing"), int)
    assert sighting.thing == Thing("coffre", ("noire", "à code"))


@pytest.mark.parametrize(
    "pair", ["vert verte", "violet violette", "gris grise", "doré dorée", "rouge rouge", "blanc blanche", "roux rousse"]
)
def test_both_genders_of_an_adjective_are_one_word(pair):
    assert {agreed(word) for word in pair.split()} == {pair.split()[1]}


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("do/verb a/thing and do/verb b/thing , then/later do/verb c/thing", "a b | c"),
        ("do/verb a/thing after/earlier do/verb b/thing and do/verb c/thing", "b c | a"),
        ("before/later do/verb a/thing and do/verb b/thing , do/verb c/thing", "c | a b"),
        ("after/earlier do/verb a/thing , do/verb b/thing", "a | b"),
        ("first/earlier do/verb a/thing , then/later do/verb b/thing , lastly/later do/verb c/thing", "a | b | c"),
        ("do/verb a/thing and b/thing", "a b"),
        ("do/verb a/thing , the one/any behind/back", "a"),
        ("a/thing must be done/verb", "a"),
    ],
)
def test_stages_come_in_the_order_that_they_must_be_done(marked, expected):
    names = [" ".join(word for clause in stage for word in clause.target.words) for stage in stages(*tagged(marked))]
    assert " | ".join(names) == expected


def test_a_pronoun_joins_two_verbs_into_one_clause():
    ((clause,),) = stages(*tagged("take/verb cup/thing and lay/verb it/it by/particle pink/trait item/any left/left"))
    assert (clause.verb, clause.target.words) == ("take lay by", {"cup"})
    assert (clause.anchor.words, clause.anchor.side) == ({"pink"}, "left")


def test_a_side_adds_nothing_to_the_verb():
    ((clause,),) = stages(*tagged("lay/verb cup/thing to/particle your left/left by/particle bell/thing behind/back"))
    assert (clause.verb, clause.target.side, clause.anchor.side) == ("lay by", "left", "back")


def test_colour_codes_are_not_words():
    assert split_words("\x1b[1;31mA cup\x1b[0m") == ("a", "cup")


def test_every_example_that_places_or_asks_for_something_adds_up():
    for words, tags in examples("sentences"):
        if "thing" in tags and UNSUPPORTED.isdisjoint(tags) and "it" not in tags:
            assert sightings(words, tags, lambda _: 2), words
    for words, tags in examples("missions"):
        assert "verb" not in tags or UNSUPPORTED.intersection(tags) or stages(words, tags), words


def test_examples_have_none_of_the_benchmarks_words():
    shown = {word for genre in ("sentences", "missions") for words, _ in examples(genre) for word in words}
    assert shown.isdisjoint(["key", "ball", "box", "door", "red", "green", "blue", "purple", "yellow", "grey", "open"])


def test_the_lexicon_mixes_what_it_has_met_and_no_more():
    book = Lexicon()
    book.learn(*tagged("shut/verb the/article pink/trait hatch/thing"))
    book.learn(*tagged("lift/verb a/article shut/trait tan/trait cup/thing"))
    assert book.tag(("shut", "a", "shut", "cup")) == ("verb", "article", "trait", "thing")
    assert book.tag(("shut", "a", "mauve", "cup")) is None
    assert book.tag(("the", "cup", "lift")) is None


WORDS = st.sampled_from("abcd")
READINGS = st.lists(st.tuples(WORDS, st.sampled_from(list(MEANINGS))), min_size=1, max_size=6).map(
    lambda pairs: tuple(zip(*pairs, strict=True))
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(READINGS, min_size=1, max_size=6), st.lists(READINGS, max_size=6))
def test_nothing_learned_later_changes_a_reading(first, later):
    book = Lexicon()
    for reading in first:
        book.learn(*reading)
    forms = [form for form, _ in first + later if book.tag(form)]
    before = [book.tag(form) for form in forms]
    for reading in later:
        book.learn(*reading)
    assert len(forms) >= len(first)
    assert [book.tag(form) for form in forms] == before


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(READINGS)
def test_any_tags_give_facts_from_the_texts_own_words_or_are_refused(reading):
    for interpret in (stages, lambda *pair: sightings(*pair, lambda _: 1)):
        try:
            facts = interpret(*reading)
        except UnreadableError:
            continue
        if interpret is stages:
            assert all(set(clause.verb.split()) <= set(reading[0]) for stage in facts for clause in stage)
        else:
            assert all(any(word.startswith(one.thing.kind) for word in reading[0]) for one in facts if one.thing)

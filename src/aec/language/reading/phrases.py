"""The noun phrases of a tagged text."""

import re
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from aec.language.facts import Thing
from aec.language.reading.tags import HEADS, TRAITS, Tags
from aec.language.reading.words import Words

_ENDINGS = {"et": "ette", "el": "elle", "en": "enne", "on": "onne", "er": "ère", "eux": "euse", "oux": "ousse"}
_ENDINGS |= {"nc": "nche", "f": "ve", "ng": "ngue", "eau": "elle"}
_PLURAL = re.compile(r"(?<=ss|.x)es$|(?<=[cs]h)es$|(?<=..[^siu])s$")

_thing = lru_cache(4096)(Thing)
"""Equal things are then one object, which agents compare and look up many times a step."""


class Phrase(NamedTuple):
    """`at` is the position of the head noun, and `tag` its tag. The thing of a `plural` is one of them."""

    at: int
    tag: str
    thing: Thing
    plural: bool = False


def noun_phrases(words: Words, tags: Tags) -> list[Phrase]:
    """Traits that stand apart from any noun, as in "a lamp, which is lit", describe the last one named."""
    found: list[tuple[int, list[int]]] = []
    for inside, group in groupby(range(len(tags)), lambda at: tags[at] in HEADS or tags[at] in TRAITS):
        run = list(group)
        if heads := [at for at in run if tags[at] in HEADS]:
            found.append((heads[-1], [at for at in run if at != heads[-1]]))
        elif inside and found:
            found[-1][1].extend(run)
    phrases = []
    for head, others in found:
        bare = "article" not in tags[max(min([head, *others]) - 1, 0) : head]
        kind = _PLURAL.sub("", words[head]) if bare or "every" in tags else words[head]
        phrases.append(Phrase(head, tags[head], _thing(kind, _traits(words, tags, others)), kind != words[head]))
    return phrases


def agreed(adjective: str) -> str:
    """One spelling for both genders of a French adjective: the feminine."""
    for masculine, feminine in _ENDINGS.items():
        if adjective.endswith(masculine):
            return adjective.removesuffix(masculine) + feminine
    return adjective.removesuffix("e") + "e"


def _traits(words: Words, tags: Tags, positions: list[int]) -> tuple[str, ...]:
    traits = set()
    for at in positions:
        if at and tags[at - 1] == "link":  # Alone, the noun of such a trait would pass for the thing's own name.
            traits.add(f"{words[at - 1]} {words[at]}")
        elif tags[at] != "link":
            traits.add(agreed(words[at]) if tags[at] == "agreeing" else words[at])
    return tuple(sorted(traits))

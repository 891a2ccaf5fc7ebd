"""Test doubles. Nothing here is part of the product, and no documented score comes from them."""

import re
import zlib
from functools import cache

import numpy as np

from aec.language.facts import Clause, Scene, Thing, Wanted

SIDES = {"on your left": "left", "on your right": "right", "in front of you": "forward", "behind you": "back"}


class RuleReader:
    """Reads BabyAI-Text's own English by rule, so that tests of the agent do not depend on a model."""

    def is_spatial(self, text):
        return bool(re.search(r"\d+ steps? (left|right|forward)", text))

    def scene(self, text):
        things, walls, held = {}, set(), None
        for line in text.splitlines():
            thing, offset = _sentence(line)
            if offset is None:
                held = thing
            elif thing.kind == "wall":
                walls.add(offset)
            else:
                things[offset] = thing
        return Scene(things, frozenset(walls), held)

    def mission(self, text):
        stages = text.split(" after you ")[::-1] if " after you " in text else text.split(", then ")
        return tuple(tuple(_clause(clause) for clause in stage.split(" and ")) for stage in stages)


class HashEncoder:
    """A bag of hashed words in place of the sentence encoder."""

    name = "test/hashed-words"

    def encode(self, texts):
        vectors = np.zeros((len(texts), 64), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in [*text.split(), text]:
                vector[zlib.crc32(word.encode()) % 64] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def _sentence(line):
    verb, phrase, place = re.fullmatch(r"You (see|carry) a (\D+?)( \d.*)?", line).groups()
    *traits, kind = phrase.split()
    steps = {way: int(count) for count, way in re.findall(r"(\d+) steps? (\w+)", place or "")}
    offset = (steps.get("forward", 0), steps.get("right", 0) - steps.get("left", 0))
    return Thing(kind, tuple(sorted(traits))), offset if verb == "see" else None


def _clause(text):
    verb, rest = re.fullmatch(r"(.+?) (?:a|the) (.+)", text).groups()
    target, _, anchor = rest.partition(" next to ")
    if anchor:
        return Clause(f"{verb} next to", _wanted(target), _wanted(anchor.split(" ", 1)[1]))
    return Clause(verb, _wanted(target))


def _wanted(text):
    phrase = next((phrase for phrase in SIDES if text.endswith(phrase)), "")
    return Wanted(frozenset(text.removesuffix(phrase).split()) - {"object"}, SIDES.get(phrase))

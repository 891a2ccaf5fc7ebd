"""Wordings of sentences and missions with the facts that they state, for measuring the reader.

A template's slots say what it means. `{f}`, `{b}`, `{l}` and `{r}` are distances forward, back, left and right, in
words if in capitals; `{1f}` is a distance of one that goes unsaid, and `{n}` a number that does not matter. After a
mission's `=>` come its stages, split by `|`, with `a>b` for a target and its anchor, and `a:left` for a side.
"""

import re
from collections.abc import Iterator
from importlib.resources import files
from random import Random
from typing import Any, NamedTuple

from aec.language.facts import Mission, Scene, Thing, Wanted
from aec.language.reading.phrases import agreed

NOUNS = {
    "en": ["key ball box door", "chair table car door", "dax xolo afze door", "lantern crate orb gate", "blick wug"],
    "fr": ["clef balle boîte porte", "chaise table voiture porte", "dax xolo afze porte"],
}
COLOURS = {
    "en": [
        "red green blue purple yellow grey",
        "vermilion jade cyan violet golden silver",
        "faze jatu croh vurst gakul sil",
        "orange teal crimson ivory",
        "zorpy mib snarn",
    ],
    "fr": ["rouge verte bleue violette jaune grise", "dorée argentée turquoise", "faze croh vurst"],
}
STATES = {"en": ["open", "closed", "locked"], "fr": ["ouverte", "fermée", "fermée à clef"]}
DOORS = {"door", "gate", "porte"}
NUMBERS = {"en": "one two three four five six", "fr": "un deux trois quatre cinq six"}
WAYS = {"f": (1, 0), "b": (-1, 0), "l": (0, -1), "r": (0, 1)}

Outline = list[list[tuple[Wanted, Wanted | None]]]


class Case(NamedTuple):
    """`meaning` is a scene, or a mission without its verbs."""

    group: str
    template: str
    text: str
    meaning: Scene | Outline


def cases(part: str, fillings: int, seed: int = 0) -> Iterator[Case]:
    """Each template of the part "tuning" or "test", filled this many times, from each vocabulary in turn."""
    rng, group = Random(seed), ""
    for number, line in enumerate(files(__name__).joinpath(f"{part}.txt").read_text("utf-8").splitlines()[1:]):
        if line.startswith("["):
            group = line.strip("[]")
            continue
        language, genre = group.split()
        for filling in range(fillings):
            filler = _Filler(language, (number + filling) % len(NOUNS[language]), rng)
            yield Case(group, line, *(filler.sentence(line) if genre == "sentences" else filler.mission(line)))


def outline(mission: Mission) -> Outline:
    return [[(clause.target, clause.anchor) for clause in stage] for stage in mission]


class _Filler:
    def __init__(self, language: str, vocabulary: int, rng: Random) -> None:
        self._language, self._french, self._rng = language, language == "fr", rng
        self._nouns, self._colours = NOUNS[language][vocabulary].split(), COLOURS[language][vocabulary].split()

    def sentence(self, template: str) -> tuple[str, Scene]:
        slots = re.findall(r"{(.+?)}", template)
        held = "held}" in template
        noun = self._rng.choice([noun for noun in self._nouns if not (held and noun in DOORS)])
        traits = [self._rng.choice(self._colours), *[self._rng.choice(STATES[self._language])] * (noun in DOORS)]
        phrase = self._phrase(noun, traits)
        thing = Thing(noun, tuple(sorted(self._spelt(word) for trait in traits for word in trait.split(" ", 1))))
        texts = {"thing": phrase, "held": phrase, "wall": "mur" if self._french else "wall"}
        texts |= {f"a {slot}": f"{'une' if self._french else 'a'} {phrase}" for slot in ("thing", "held")}
        texts["n"] = str(self._rng.randint(2, 40))
        forward = right = 0
        for slot in set(slots) - set(texts):
            count = 1 if slot[0] == "1" else self._rng.randint(1, 6)
            spelt = NUMBERS[self._language].split()[count - 1]
            texts[slot] = "" if slot[0] == "1" else spelt if slot.isupper() else str(count)
        for slot in slots:
            if way := WAYS.get(slot.removeprefix("1").lower()):
                said = texts[slot] or "1"
                count = int(said) if said.isdigit() else NUMBERS[self._language].split().index(said) + 1
                forward, right = forward + way[0] * count, right + way[1] * count
        things = {(forward, right): thing} if "thing}" in template else {}
        walls = frozenset([(forward, right)] if "wall" in slots else [])
        return re.sub(r"{(.+?)}", lambda slot: texts[slot[1]], template), Scene(things, walls, thing if held else None)

    def mission(self, line: str) -> tuple[str, Outline]:
        template, _, stages = line.partition(" => ")
        named = {slot: self._named() for slot in re.findall(r"{(.)}", template)}

        def wanted(mention: str) -> Wanted:
            side: Any = mention[2:] or None
            return Wanted(named[mention[0]][1], side)

        def clause(mentions: str) -> tuple[Wanted, Wanted | None]:
            target, _, anchor = mentions.partition(">")
            return wanted(target), wanted(anchor) if anchor else None

        text = template.format(**{slot: phrase for slot, (phrase, _) in named.items()})
        return text, [[clause(mentions) for mentions in stage.split()] for stage in stages.split("|")]

    def _named(self) -> tuple[str, frozenset[str]]:
        colour, noun, draw = self._rng.choice(self._colours), self._rng.choice(self._nouns), self._rng.random()
        if draw < 0.15:
            phrase = "un objet vert" if self._french else f"a {colour} {self._rng.choice(['object', 'item', 'thing'])}"
            return phrase, frozenset(["verte" if self._french else colour])
        traits = [colour] * (draw > 0.35)
        article = self._rng.choice(["la", "une"] if self._french else ["the", "a"])
        return f"{article} {self._phrase(noun, traits)}", frozenset([noun, *map(self._spelt, traits)])

    def _spelt(self, trait: str) -> str:
        return agreed(trait) if self._french and " " not in trait else trait

    def _phrase(self, noun: str, traits: list[str]) -> str:
        return " ".join([noun, *traits] if self._french else [*reversed(traits), noun])

"""What the model's readings have in common, so that it need not read each new mixture of words that it has met."""

from itertools import pairwise

from aec.language.reading.tags import DIRECTIONS, OTHER, Tags, Usual
from aec.language.reading.words import MOST_WORDS, Words

# Where one word with such a tag has stood, any other may stand.
SLOTS = frozenset({"article", "thing", "trait", "agreeing", "count", "unit", "coordinate"})
# These nouns stand wherever a thing does.
ALIKE = {"wall": "thing", "any": "thing"}

Role = tuple[str, str]
EDGE: Role = ("", "")
"""The start and the end of a text, which is an empty word."""


class Lexicon:
    """The tags that the model has given each word, and which words it has seen side by side.

    A text made only of such neighbours is tagged as they were. Where there are several ways, the one learned first
    wins, so nothing that is learned later can change a reading.
    """

    def __init__(self) -> None:
        self._tags: dict[str, dict[str, tuple[Role, int]]] = {"": {"": (EDGE, 0)}}
        self._neighbours: dict[tuple[Role, Role], int] = {}
        self._newness = 1

    def learn(self, form: Words, tags: Tags) -> None:
        for word, tag in zip(form, tags, strict=True):
            self._tags.setdefault(word, {}).setdefault(tag, (_role(word, tag), self._newness))
        for pair in pairwise([EDGE, *map(_role, form, tags), EDGE]):
            self._neighbours.setdefault(pair, self._newness)
        # One use of a reading outweighs a whole text's uses of earlier ones.
        self._newness *= 2 * MOST_WORDS + 2

    def tag(self, form: Words) -> Tags | None:
        paths: dict[Role, tuple[int, Tags]] = {EDGE: (0, ())}
        for word in (*form, ""):
            longer: dict[Role, tuple[int, Tags]] = {}
            for tag, (role, newness) in self._tags.get(word, {}).items():
                for last, (cost, tags) in paths.items():
                    if link := self._neighbours.get((last, role)):
                        path = (cost + link + newness, (*tags, tag))
                        if role not in longer or path < longer[role]:
                            longer[role] = path
            if not (paths := longer):
                return None
        return paths[EDGE][1][:-1]

    def usual(self, form: Words) -> Usual:
        """Directions and articles are left out, since their words have other senses: "right ahead", "a step"."""
        return tuple(frozenset(self._tags.get(word, ())) - {OTHER, "article", *DIRECTIONS} for word in form)


def _role(word: str, tag: str) -> Role:
    tag = ALIKE.get(tag, tag)
    return ("" if tag in SLOTS else word), tag

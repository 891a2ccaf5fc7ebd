"""What an episode has shown: what each step changed, and what the text says of a name."""

import re
from collections import Counter, deque
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, pairwise

from aec.agents.general.tuning import FEW
from aec.agents.procedures.listing import Name, head_of, listing_of, parted_words
from aec.core.records import Percept
from aec.world.text.lines import lines, sentences
from aec.world.text.tokens import Words, find, has_digit, words

_ITEM_END = re.compile(r",(?![^(]*\))(?= an? )")
_PHRASE_END = re.compile(r"[,:()]")


class History:
    """`new_terms` are the words and pairs that the last step brought, and that the same action did not bring before.

    `reply` has the sentences that were not in the text before it.
    """

    def __init__(self, opening: Percept) -> None:
        self.listing, self.new_terms, self.reply = listing_of(opening.actions), frozenset[str](), list[str]()
        self.before = self.listing
        self.failed: set[str] = set()
        """The actions that did nothing here, since the last that brought something to light."""
        self._limits = list(dict.fromkeys(value for line in lines(opening.mission) for value in line.numbers.values()))
        self._texts, self._terms = deque([opening.text], maxlen=2 * FEW + 1), _terms(opening.text)
        self._by_action: dict[str, Counter[str]] = {}
        self._recent: deque[frozenset[str]] = deque(maxlen=2 * FEW)
        self._signs: dict[object, str] = {}
        self._readings: dict[tuple[str, int], tuple[str, float]] = {}
        self._run = "", 0
        self._lines: dict[Words, str] = {}

    @property
    def cues(self) -> frozenset[str]:
        """The new terms of the last few steps, and how the last reading compared with the mission's numbers."""
        return frozenset(self._signs.values()).union(*self._recent)

    def follow(self, action: str, after: Percept, *, moved: bool) -> None:
        listing, terms, before = listing_of(after.actions), _terms(after.text), set(sentences(self._texts[0]))
        new = set(terms - (self._terms | self._by_action.get(action, Counter()))) | (listing.words - self.listing.words)
        seen = frozenset(word for word in new if not has_digit(word))
        self.new_terms, self.before = frozenset() if moved else seen, self.listing
        self.reply = [] if moved else [one for one in sentences(after.text) if one not in before]
        self._recent.extend([seen] if seen else ())
        self._run = action, 1 + self._run[1] * (action == self._run[0])
        for line in () if moved else lines(after.text)[:1]:
            if line.numbers and not set(filter(has_digit, line.words)) <= set(words(action)):
                self._read(*self._run, list(line.numbers.values())[-1])
        self._texts.appendleft(after.text)
        self.listing, self._terms, self._by_action[action], self._lines = listing, terms, terms, {}

    def _read(self, action: str, times: int, value: float) -> None:
        """A reading is compared with the mission's numbers, and with that of another thing after as many tries."""
        limits: dict[object, float] = dict(enumerate(self._limits))
        other, earlier = self._readings.setdefault((head_of(action), times), (action, value))
        limits |= {head_of(action): earlier} if other != action and times > 1 and value != earlier else {}
        self._signs |= {what: f"{'<>'[value > limit]} {what}" for what, limit in limits.items()}

    def effect(self, names: Iterable[Words]) -> frozenset[str]:
        """The words of the reply's first sentence that has a name, without the names."""
        named = set(chain(*names))
        return next(
            (frozenset(said) - named for said in map(parted_words, self.reply) if named & set(said)), frozenset()
        )

    def share_of(self, effect: frozenset[str]) -> float:
        """How much of an effect the last reply has."""
        return len(effect.intersection(chain(*map(parted_words, self.reply)))) / len(effect) if effect else 1

    def about(self, name: Words) -> Words:
        """The words of the shortest item that has a name, in the latest text that has it."""
        return parted_words(self._item(name))

    def calls(self, name: Name, other: Words) -> bool:
        """Whether the text gives a thing another name, as in "a jar (holding a powder called salt)"."""
        said = self.about(name)
        links = (word for word in said if word not in self.listing.words)
        noun = name.main[-1]
        return any(max(find((noun, link, *other), said), find((*other, link, noun), said)) >= 0 for link in links)

    def shows(self, name: Words) -> bool:
        """Whether the text has a thing itself, and not only another that is named after it."""
        return any(parted_words(one)[-1:] == name[-1:] for one in _PHRASE_END.split(self._item(name).rstrip(".")))

    def _item(self, name: Words) -> str:
        if name not in self._lines:
            having = ([item for item, said in _items(text) if said.issuperset(name)] for text in self._texts)
            self._lines[name] = min(next(filter(None, having), ()), key=len, default="")
        return self._lines[name]


def _terms(text: str) -> Counter[str]:
    return Counter(
        term for said in map(parted_words, sentences(text)) for term in (*said, *map(" ".join, pairwise(said)))
    )


@lru_cache(64)
def _items(text: str) -> list[tuple[str, set[str]]]:
    return [(item, set(parted_words(item))) for one in sentences(text) for item in _ITEM_END.split(one)]

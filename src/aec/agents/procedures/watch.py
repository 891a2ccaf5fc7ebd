"""What an episode has shown: what each step changed, and what the text says of a name."""

from collections import Counter, deque
from itertools import pairwise

from aec.agents.general.tuning import FEW
from aec.agents.procedures.listing import head_of, listing_of
from aec.core.records import Percept
from aec.world.text.lines import Line, lines
from aec.world.text.tokens import Words, has_digit, words


class Watch:
    """`news` are the words and pairs that the last step brought, and that the same action did not bring before."""

    def __init__(self, opening: Percept) -> None:
        self.listing, self.news = listing_of(opening.actions), frozenset[str]()
        self._limits = list(dict.fromkeys(value for line in lines(opening.mission) for value in line.numbers.values()))
        self._text, self._said = opening.text, _terms(opening.text)
        self._earlier: deque[str] = deque(maxlen=2 * FEW)
        self._replies: dict[str, Counter[str]] = {}
        self._recent: deque[frozenset[str]] = deque(maxlen=2 * FEW)
        self._signs: dict[object, str] = {}
        self._readings: dict[tuple[str, int], tuple[str, float]] = {}
        self._run = "", 0
        self._lines: dict[Words, Words] = {}

    def knows(self, word: str) -> bool:
        return word in self.listing.words or word in self._said

    @property
    def cues(self) -> frozenset[str]:
        """The news of the last few steps, and how the last reading compared with the mission's numbers."""
        return frozenset(self._signs.values()).union(*self._recent)

    def follow(self, action: str, after: Percept, *, moved: bool) -> None:
        listing, said = listing_of(after.actions), _terms(after.text)
        news = set(said - (self._said | self._replies.get(action, Counter()))) | (listing.words - self.listing.words)
        self.news = frozenset(() if moved else (word for word in news if not has_digit(word)))
        self._recent.extend([self.news] if self.news else ())
        self._run = action, 1 + self._run[1] * (action == self._run[0])
        for line in () if moved else lines(after.text)[:1]:
            if line.numbers and not set(filter(has_digit, line.words)) <= set(words(action)):
                self._read(*self._run, list(line.numbers.values())[-1])
        self._earlier.appendleft(self._text)
        self.listing, self._text, self._said, self._replies[action], self._lines = listing, after.text, said, said, {}

    def _read(self, action: str, times: int, value: float) -> None:
        """A reading is compared with the mission's numbers, and with that of another thing after as many tries."""
        limits: dict[object, float] = dict(enumerate(self._limits))
        other, earlier = self._readings.setdefault((head_of(action), times), (action, value))
        limits |= {head_of(action): earlier} if other != action and times > 1 and value != earlier else {}
        self._signs |= {what: f"{'<>'[value > limit]} {what}" for what, limit in limits.items()}

    def about(self, name: Words) -> Words:
        """The words of the shortest line that has a name, in the latest text that has it."""
        if name not in self._lines:
            texts = (_having(text, name) for text in (self._text, *self._earlier))
            self._lines[name] = min((line.words for line in next(filter(None, texts), ())), key=len, default=())
        return self._lines[name]


def _terms(text: str) -> Counter[str]:
    said = words(text)
    return Counter((*said, *map(" ".join, pairwise(said))))


def _having(text: str, name: Words) -> list[Line]:
    return [line for line in lines(text) if all(word in line.words for word in name)]

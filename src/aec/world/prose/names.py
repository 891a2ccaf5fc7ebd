"""The names that an episode has met, and how they resemble each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from aec.world.prose.words import Words


class Names:
    def __init__(self) -> None:
        self.listed: set[Words] = set()
        """Those that commands have had."""
        self.matches = 0
        """How many have turned out to share a stem, which is all the words but the last, with an earlier one."""
        self._spread: Counter[str] = Counter()
        self._stems: defaultdict[Words, set[Words]] = defaultdict(set)

    def add_listed(self, names: Iterable[Words]) -> list[Words]:
        """Returns those that are new."""
        new = [name for name in dict.fromkeys(names) if name not in self.listed]
        self.listed.update(new)
        self._spread.update(word for name in new for word in set(name))
        return new

    def add_stems(self, names: Iterable[Words]) -> set[str]:
        """Returns the first words of the stems that have gained a name."""
        grown = set()
        for name in names:
            if len(name) > 1 and name not in (kin := self._stems[name[:-1]]):
                self.matches += bool(kin)
                kin.add(name)
                grown.add(name[0])
        return grown

    def has_match(self, name: Words) -> bool:
        """As "brass key" has in "brass door"."""
        return len(name) > 1 and len(self._stems[name[:-1]]) > 1

    def links(self, word: str) -> bool:
        """Whether a word is in several listed names, but in few enough to mean one thing in all of them."""
        return 1 < self._spread[word] <= len(self.listed) / 3

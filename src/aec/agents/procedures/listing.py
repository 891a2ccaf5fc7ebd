"""A long list of actions, read only as far as it is asked about."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

from aec.world.text.commands import LINKS
from aec.world.text.tokens import Words, words

PARTICLES = LINKS | {"up", "down", "off", "out"}

Names = tuple[Words, ...]


class Listing:
    """An action's head is its verb, with the particle that follows. Its link is the word between its two names."""

    def __init__(self, actions: Sequence[str]) -> None:
        self.actions = frozenset(actions)
        self.by_head: defaultdict[str, list[str]] = defaultdict(list)
        for action in actions:
            self.by_head[head_of(action)].append(action)
        self._parsed: dict[tuple[str, str], dict[str, Names]] = {}

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(" ".join(self.actions).casefold().split())

    def parsed(self, head: str, link: str = "") -> dict[str, Names]:
        if (head, link) not in self._parsed:
            found = ((action, names_of(action, link)) for action in self.by_head.get(head, ()))
            self._parsed[head, link] = {action: names for action, names in found if len(names) > bool(link) or not link}
        return self._parsed[head, link]

    def link(self, head: str) -> str:
        """The preposition that all of this head's actions have between their names, if any."""
        rests = [action.split()[len(head.split()) :] for action in self.by_head[head]]
        return next((word for word in rests[0] if word in LINKS and all(word in rest[1:-1] for rest in rests)), "")


listing_of = lru_cache(16)(Listing)


@lru_cache(65536)
def head_of(action: str) -> str:
    verb, particle, *_ = *action.casefold().split(maxsplit=2), "", ""
    return f"{verb} {particle}" if particle in PARTICLES else verb


@lru_cache(65536)
def names_of(action: str, link: str = "") -> Names:
    rest = action.casefold().strip()[len(head_of(action)) :]
    return tuple(filter(None, map(name_of, rest.split(f" {link} ", 1) if link else [rest])))


@lru_cache(16384)
def name_of(text: str) -> Words:
    """Each word once, without prepositions: one thing is "anode in battery" here and "battery anode" there."""
    return tuple(dict.fromkeys(word for word in words(text) if word not in LINKS))

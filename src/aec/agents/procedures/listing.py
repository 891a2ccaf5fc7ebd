"""A long list of actions, read only as far as it is asked about."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

from aec.world.text.commands import LINKS
from aec.world.text.tokens import Words, words

PARTICLES = LINKS | {"up", "down", "off", "out"}
_HYPHEN = re.compile(r"(?<=[^\W\d])-(?=[^\W\d])")


class Name(Words):
    """`main` is the part before any that says where the thing is or what it holds. It ends with the noun."""

    main: Words

    def only_mentions(self, other: Words) -> bool:
        """Whether it has another name's noun and is not that thing, as "tin cup" and "cup of tin" are not tin."""
        return other[-1] in self and (other[-1] not in self.main or self.main[-1] not in other)


Names = tuple[Name, ...]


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
        return frozenset(_HYPHEN.sub(" ", " ".join(self.actions)).casefold().split())

    @cached_property
    def names(self) -> set[Name]:
        """Those in actions that have only one."""
        heads = (head for head in self.by_head if not self.link(head))
        return {name for head in heads for names in self.parsed(head).values() for name in names}

    def successor(self, last: Name, before: "Listing", said: set[str]) -> Words:
        """What a thing is listed as now, if that has changed: a new name with its noun, and the most of `said`."""
        new = sorted(one for one in self.names - before.names if one.main[-1] == last.main[-1])
        best = max(new, key=lambda one: len(said.intersection(one)), default=())
        return best if (len(new) == 1 and last not in self.names) or said.intersection(best) - {*last} else ()

    def has(self, name: Words) -> bool:
        return any(set(name) <= set(one) and not one.only_mentions(name) for one in self.names)

    def parsed(self, head: str, link: str = "") -> dict[str, Names]:
        if (head, link) not in self._parsed:
            found = ((action, names_of(action, link)) for action in self.by_head.get(head, ()))
            self._parsed[head, link] = {action: names for action, names in found if len(names) > bool(link) or not link}
        return self._parsed[head, link]

    def link(self, head: str) -> str:
        """The preposition that all of this head's actions have between their names, if any."""
        rests = [action.split()[len(head.split()) :] for action in self.by_head[head]]
        links = (word for word in rests[0] if word in LINKS and rests[1:])
        return next((word for word in links if all(word in rest[1:-1] for rest in rests)), "")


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
def name_of(text: str) -> Name:
    """Each word once, without prepositions: one thing is "anode in battery" here and "battery anode" there."""
    said = parted_words(text)
    ends = (at for at in range(1, len(said) - 1) if said[at] in LINKS or said[at] == "of" or said[at].endswith("ing"))
    main = tuple(dict.fromkeys(reversed(said[: next(ends, None)])))[::-1]
    name = Name(dict.fromkeys(word for word in main + said if word not in LINKS))
    name.main = main
    return name


@lru_cache(16384)
def parted_words(text: str) -> Words:
    """A compound such as "blue-green" is two words, since each may name a thing."""
    return words(_HYPHEN.sub(" ", text))

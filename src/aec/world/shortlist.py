"""The part of a very long list of actions that is worth describing."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain, islice, zip_longest
from random import Random

from aec.world.notes import Notes

MOST_DESCRIBED = 1000
SHORTLISTED = 64
"""A longer list is cut to so many that were mentioned, so many that have won, and so many others."""

_WORD = re.compile(r"\w+")


def shortlist(actions: tuple[str, ...], notes: Notes, text: str, proven: Collection[str]) -> Sequence[str]:
    """The others are drawn afresh at each step, equally for each verb, so that any action may be tried."""
    if len(actions) <= MOST_DESCRIBED:
        return actions
    having, by_verb = _index(actions)
    standing = ((line.text, 1 + 1 / rank) for line, rank in notes.outliers().items())
    weights = dict.fromkeys(_WORD.findall(text.casefold()), 1 / SHORTLISTED)
    for said, weight in (*sorted(standing, key=lambda one: one[1]), (notes.mission, SHORTLISTED)):
        weights |= dict.fromkeys(_WORD.findall(said.casefold()), weight)
    scores: Counter[str] = Counter()
    for word, weight in weights.items():
        if 0 < len(found := having.get(word, ())) <= MOST_DESCRIBED:
            scores.update(dict.fromkeys(found, weight / len(found)))
    rng = Random(f"{notes.mission} {notes.version}")
    drawn = zip_longest(*(rng.sample(own, min(len(own), SHORTLISTED)) for own in by_verb))
    others = islice(filter(None, chain.from_iterable(drawn)), SHORTLISTED)
    won = islice((action for action in actions if action in proven), SHORTLISTED)
    kept = {*(action for action, _ in scores.most_common(SHORTLISTED)), *won, *others}
    return [action for action in actions if action in kept]


@lru_cache(4)
def _index(actions: tuple[str, ...]) -> tuple[dict[str, list[str]], list[list[str]]]:
    """The actions that have each word, and those of each verb, the rarest verb first."""
    having, by_verb = defaultdict(list), defaultdict(list)
    for action in actions:
        said = _WORD.findall(action.casefold())
        by_verb[said[0] if said[1:] else ""].append(action)
        for word in said:
            having[word].append(action)
    return having, sorted(by_verb.values(), key=len)

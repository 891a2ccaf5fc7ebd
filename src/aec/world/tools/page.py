"""What worlds of pages share: the present page, what has been done on it, and what it gives to type."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice, product, zip_longest

from aec.core.records import Percept
from aec.world.features import Candidate, Contrast, Description, Feature, Features
from aec.world.relations import ASKED, MOST_TERMS, REACH
from aec.world.text.tokens import shape
from aec.world.tools.elements import Element, describe, follow, masked
from aec.world.tools.listing import Phrase, listing
from aec.world.tools.mentions import LONGEST_NAME, NUMBER, request
from aec.world.tools.spans import spans
from aec.world.transcript import Transcript

MOST_ALTERNATIVES = 48


class Page:
    """`key` is the one under which its rows have their handles."""

    def __init__(self, key: str, opening: Percept) -> None:
        self._key, self.elements = key, list[Element]()
        self._text = ""
        self._last: Element | None = None
        self._steps: Counter[str] = Counter()
        """By the role of their element, without those that were undone."""
        self._steps_at: dict[str, Counter[str]] = {}
        self._tries: Counter[tuple[str, str]] = Counter()
        self.show(opening)

    def show(self, percept: Percept) -> None:
        if percept.text != self._text:
            self._steps = self._steps_at.setdefault(percept.text, self._steps).copy()
        self._text, self._request = percept.text, request(percept.mission)
        rows = listing(percept.text, self._key)
        self._spread = Counter(chain.from_iterable(masked(row.phrases) for row in rows))
        self.elements = follow(self.elements, rows, self._spread)
        self.by_handle = {one.row.handle: one for one in self.elements if one.row.handle}
        self.handles = frozenset(self.by_handle)
        plain = (one.row for one in self.elements if not one.row.handle)
        self.mentioned = self.handles & {value for row in plain for _, value in row.phrases}
        """The handles that a line of prose refers to."""
        describe(self.elements, self._spread, self._request, self._last)

    def target(self, option: Candidate) -> Element | None:
        return self.by_handle.get(option.names[0]) if option.names else None

    def use(self, option: Candidate, how: str, actions: Iterable[str]) -> None:
        self._tries.update((self._text, action) for action in actions)
        if element := self.target(option):
            element.uses += (how,)
            self._steps[element.role] += 1
            self._last = element

    def repeats(self, action: str) -> int:
        """Only a repeat on the very same page is likely to be in vain."""
        return self._tries[self._text, action]

    def context(self, transcript: Transcript) -> Features:
        """What the page shows and what was done, and how its lone numbers and the steps compare with the mission's.

        Steps are not counted otherwise, since the page shows what is left to do, however much that is.
        """
        history = transcript.history
        found = transcript.mission() | {Feature("did", 0, past.role): 1.0 for past in history}
        found[Feature("just did", 0, history[-1].role if history else "none", "the last")] = 1
        amounts = {f"steps on {role}": times for role, times in self._steps.items()}
        for one in self.elements[:MOST_TERMS]:
            found |= _shapes(one.row.phrases)
            for key, value in one.row.phrases if self._request.numbers else ():
                if NUMBER.fullmatch(value) and self._spread[key, "#"] == 1:
                    amounts[f"{key} of {one.row.sort}"] = int(value)
            if ASKED in one.role:
                found[Feature("says", 0, "now", one.role)] = 1
                found |= {} if one.uses else {Feature("pending", 0, one.role): 1}
        for (what, amount), (at, (number, _)) in product(amounts.items(), enumerate(self._request.numbers, 1)):
            found[Feature("compare", 0, what, f"the mission's number {at}")] = 2 + (amount > number) - (amount < number)
        return found

    def contrasts(
        self, context: Description, taken: Candidate, options: Iterable[Candidate], closest: int | None = None
    ) -> list[Contrast]:
        """There are too many alternatives to keep them all: the `closest` are kept, and one of each kind.

        A kind that was left out would be raised wherever it is taken, and never lowered.
        """
        groups, own = defaultdict(list), frozenset(taken.description.features)
        for option in (one for one in options if one.action != taken.action):
            element = self.target(option)
            kind = option.form, element and element.kind
            groups[kind, element and frozenset(element.relations)].append(option.description)
        order = sorted(groups.items(), key=lambda group: -len(own.intersection(group[1][0].features)))
        in_turn = filter(None, chain.from_iterable(zip_longest(*(group for _, group in order))))
        of_each = {kind: group[0] for (kind, _), group in reversed(order)}
        kept = [*dict.fromkeys([*islice(in_turn, closest or REACH * MOST_ALTERNATIVES), *of_each.values()])]
        parts = (kept[at : at + MOST_ALTERNATIVES] for at in range(0, len(kept), MOST_ALTERNATIVES))
        return [Contrast(context, [taken.description, *part], (0,)) for part in parts]

    def texts(self) -> dict[str, list[tuple[str, Features]]]:
        """By source: its phrases and their words, and what stands out in the mission in another case."""
        phrases, words = [], []
        for one in self.elements:
            related = one.relations | one.description.own
            for key, value in filter(all, one.row.phrases[1:] or one.row.phrases):
                own: Features = {Feature("field", 1, "", f"{key} of {one.row.sort}"): 1}
                phrases.append((value, own | related))
                parts = re.findall(r"\w+", value) if value.count(" ") > 1 else []
                for at, word in enumerate(parts, 1):
                    ends = {Feature("kind", 1, "", "the last word"): 1.0} if at == len(parts) else {}
                    if (place := ends | self._request.counted(at, "among words")) or at <= REACH:
                        words.append((word, own | place | {Feature("kind", 1, "", f"word {min(at, REACH)}"): 1}))
        marked = [span for span in spans(self._request.text) if span.stands_out]
        return {"a phrase of the page": phrases, "a word of the page": words} | {
            f"the mission in {case} case": [(change(one.text), one.features) for one in marked]
            for case, change in (("upper", str.upper), ("lower", str.lower))
        }


@lru_cache(8192)
def _shapes(phrases: tuple[Phrase, ...]) -> Features:
    short = (value for _, value in phrases if len(value) <= LONGEST_NAME)
    return {Feature("says", 0, "now", f"{phrases[0][1]} {shape(value)}"): 1 for value in short}

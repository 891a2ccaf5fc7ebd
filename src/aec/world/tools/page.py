"""What worlds of pages share: the present page, what has been done on it, and what it gives to type."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice, zip_longest

from aec.core.records import Percept
from aec.world.features import Candidate, Contrast, Description, Feature, Features
from aec.world.relations import ASKED, MOST_TERMS, REACH, Deed
from aec.world.text.tokens import shape
from aec.world.tools.elements import Element, describe, follow
from aec.world.tools.listing import listing
from aec.world.tools.mentions import LONGEST_NAME, NUMBER, masked, request
from aec.world.tools.spans import spans

MOST_RIVALS = 48


class Page:
    """`key` is the one under which its rows have their handles."""

    def __init__(self, key: str, opening: Percept) -> None:
        self._key, self.elements = key, list[Element]()
        self._used: list[tuple[Element, str]] = []
        self._tries: Counter[tuple[str, str]] = Counter()
        self.show(opening)

    def show(self, percept: Percept) -> None:
        self._text, self._request = percept.text, request(percept.mission)
        self.elements = follow(self.elements, listing(percept.text, self._key))
        self.by_handle = {one.row.handle: one for one in self.elements if one.row.handle}
        self.handles = frozenset(self.by_handle)
        plain = (one.row for one in self.elements if not one.row.handle)
        self.mentioned = self.handles & {value for row in plain for _, value in row.phrases}
        """The handles that a line of prose refers to."""
        describe(self.elements, self._request, self._used)

    def use(self, element: Element | None, how: str, actions: Iterable[str]) -> None:
        self._tries.update((self._text, action) for action in actions)
        if element:
            element.uses[how] += 1
            self._used.append((element, element.role))

    def repeats(self, action: str) -> int:
        """Only a repeat on the very same page is likely to be in vain."""
        return self._tries[self._text, action]

    def context(self, deeds: Sequence[Deed]) -> Features:
        """What the page shows, how its lone numbers compare with the mission's, and what was done.

        Steps are not counted, since the page shows what is left to do, however much that is.
        """
        found = {Feature("did", 0, deed.role): 1.0 for deed in deeds}
        found[Feature("just did", 0, deeds[-1].role if deeds else "none", "the last")] = 1
        spread = Counter(phrase for one in self.elements for phrase in masked(one.row.phrases))
        for one in self.elements[:MOST_TERMS]:
            for key, value in one.row.phrases:
                if len(value) <= LONGEST_NAME:
                    found[Feature("says", 0, "now", f"{one.row.sort} {shape(value)}")] = 1
                if NUMBER.fullmatch(value) and spread[key, "#"] == 1:
                    for at, (number, _) in enumerate(self._request.numbers, 1):
                        sign = 2 + (int(value) > number) - (int(value) < number)
                        found[Feature("compare", 0, f"{key} of {one.row.sort}", f"the mission's number {at}")] = sign
            if ASKED in one.role:
                found[Feature("says", 0, "now", one.role)] = 1
                found |= {} if one.uses else {Feature("pending", 0, one.role): 1}
        return found

    def texts(self) -> dict[str, list[tuple[str, Features]]]:
        """By source: its phrases and their words, and what stands out in the mission in another case."""
        phrases, words = [], []
        for one in self.elements:
            related = one.relations | {feature: 1 for feature in one.features if feature.kind == "near"}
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


def contrasted(
    context: Description, taken: Candidate, options: Iterable[tuple[Candidate, Element | None]]
) -> list[Contrast]:
    """A page has too many rivals to keep them all, so some of each sort are kept, in parts. The closest come first."""
    groups, own = defaultdict(list), frozenset(taken.description.features)
    for option, element in options:
        if option.action != taken.action:
            groups[option.form, element and (element.kind, frozenset(element.relations))].append(option.description)
    order = sorted(groups.values(), key=lambda group: -len(own.intersection(group[0].features)))
    rivals = list(islice(filter(None, chain.from_iterable(zip_longest(*order))), REACH * MOST_RIVALS))
    parts = (rivals[at : at + MOST_RIVALS] for at in range(0, len(rivals), MOST_RIVALS))
    return [Contrast(context, [taken.description, *part], (0,)) for part in parts]

"""Describes the elements of a page by how they and their neighbours relate to the mission, and to what was done."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache, partial
from typing import NamedTuple

from aec.world.features import Feature, Features
from aec.world.relations import ASKED, MOST_COMPARED, MOST_TERMS, REACH
from aec.world.text.tokens import shape
from aec.world.tools.listing import Phrase, Row, listing
from aec.world.tools.spans import LONGEST_SPAN, NUMBERS, around, quotes

LONGEST_NAME = 40
STEM = 5
"""Words that share so many first letters count as the same."""
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")

_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_]+|\d+")
_NUMBER = re.compile(r"(?<!\w)-?\d{1,9}")


class Mention(NamedTuple):
    """Where the mission has a phrase."""

    start: int
    end: int
    exact: bool


class Request:
    """A mission, as the elements of a page refer to it."""

    def __init__(self, text: str) -> None:
        self.text, self._quoted = text, quotes(text)
        self.stems = {word[:STEM] for word in split(text)}
        spelt = NUMBERS | {word: at for at, word in enumerate(ORDINALS, 1)}
        numbers = [
            (int(found[1]) if found[1] else spelt[found[0].lower()], self.beside(*found.span()))
            for found in re.finditer(rf"({_NUMBER.pattern})\w*|\b(?ai:{'|'.join(spelt)})\b", text)
        ]
        self.numbers = numbers[:MOST_COMPARED]
        """Each with the words before and after it."""
        self.mention = lru_cache(4096)(self._mention)

    def beside(self, start: int, end: int) -> tuple[str, str]:
        before, after = split(self.text[max(start - LONGEST_NAME, 0) : start]), around(self.text[end:][:LONGEST_NAME])
        return "".join(before[-1:]), "".join(after[:1]).casefold()

    def describe(self, key: str, found: Mention) -> Features:
        # Of features that have always gone together the learner keeps the first, so the strictest come first.
        exactly = ["letter for letter"] * found.exact
        quoted = [f"in quotes {how}".strip() for how in (*exactly, "")] * (found[:2] in self._quoted)
        how = [*quoted, *exactly, f"as {key}", ""]
        before, after = self.beside(found.start, found.end)
        near = [Feature("asked near", 1, "before", before), Feature("asked near", 1, "after", after)]
        return dict.fromkeys([*(Feature("asked", 1, "", one) for one in how), *near], 1)

    def affixes(self, value: str) -> list[str]:
        """How a value holds the mission's quotes, without being one."""
        found = []
        for at, (start, end) in enumerate(self._quoted[:REACH], 1):
            if (part := self.text[start:end]) in value and part != value:
                ends = [
                    f"at its {end}" for end, has in (("start", value.startswith), ("end", value.endswith)) if has(part)
                ]
                found.append([f"quote {at} {where}" for where in ends])
        whole = len(found) == len(self._quoted) > 0 and all(found)
        return [*(one for part in found for one in part), *["every quote at its ends"] * whole]

    def _mention(self, value: str) -> Mention | None:
        """The best one: quoted if it can be, and with the same case."""
        for said in filter(None, dict.fromkeys((value.strip(), value.strip(" :.")))):
            if said.casefold() in self.text.casefold():
                matches = re.finditer(rf"(?<![\w-]){re.escape(said)}(?!\w)", self.text, re.IGNORECASE)
                if found := [Mention(*one.span(), one[0] == said) for one in matches]:
                    return max(found, key=lambda one: (one[:2] in self._quoted, one.exact))
        return None


@dataclass(eq=False)
class Element:
    """`kind` is what it shared with others when it appeared. `role` is its row with the mission's parts masked."""

    row: Row
    kind: frozenset[Phrase]
    since: int
    uses: Counter[str] = field(default_factory=Counter)
    role: str = ""
    label: Sequence[str] = ()
    """The words that tell it from the others: its own, and those of the nearest row that has any."""
    relations: Features = field(default_factory=dict)
    features: Features = field(default_factory=dict)


class Page:
    """Follows the elements from step to step by their rows, since handles may be dealt anew."""

    def __init__(self, key: str, mission: str, text: str) -> None:
        self.key, self.elements, self.step = key, list[Element](), 0
        self._last: Element | None = None
        self._roles: Counter[str] = Counter()
        self.show(mission, text)

    def use(self, element: Element, how: str) -> None:
        element.uses[how] += 1
        self._roles[element.role] += 1
        self._last = element

    def show(self, mission: str, text: str) -> None:
        self.request, self.step, old = _request(mission), self.step + 1, self.elements
        rows = listing(text, self.key)
        self._spread = Counter(one for row in rows for one in _masked(row.phrases))
        known = {(one.row.handle, one.row.phrases[0]): one for one in old if one.row.handle}
        matcher = SequenceMatcher(None, [one.row.phrases for one in old], [row.phrases for row in rows], autojunk=False)
        same = {new + at: old[was + at] for was, new, size in matcher.get_matching_blocks() for at in range(size)}
        taken, self.elements = set(same.values()), []
        for at, row in enumerate(rows):
            changed = known.get((row.handle, row.phrases[0]))
            kind = frozenset(one for one in _masked(row.phrases) if self._spread[one] > 1 or one == row.phrases[0])
            one = same.get(at) or (changed if changed and changed not in taken else Element(row, kind, self.step))
            one.row = row
            self.elements.append(one)
        self.by_handle = {one.row.handle: one for one in self.elements if one.row.handle}
        self._describe()

    def context(self) -> Features:
        """What the page shows, and how its lone numbers compare with the mission's."""
        found: Features = {}
        for one in self.elements[:MOST_TERMS]:
            first = one.row.phrases[0][1]
            for key, value in one.row.phrases:
                if len(value) <= LONGEST_NAME:
                    found[Feature("says", 0, "now", f"{first} {shape(value)}")] = 1
                if _NUMBER.fullmatch(value) and self._spread[key, "#"] == 1:
                    for at, (number, _) in enumerate(self.request.numbers, 1):
                        sign = 2 + (int(value) > number) - (int(value) < number)
                        found[Feature("compare", 0, f"{key} of {first}", f"the mission's number {at}")] = sign
            if ASKED in one.role:
                found[Feature("says", 0, "now", one.role)] = 1
                found |= {} if one.uses else {Feature("pending", 0, one.role): 1}
        return found

    def counted(self, position: int, what: str) -> Features:
        """Whether the mission has this position as a number."""
        found = (("", *beside) for number, beside in self.request.numbers if number == position)
        return {Feature("rank", 1, f"place that the mission gives {what}", word): 1 for near in found for word in near}

    def _describe(self) -> None:
        request, elements = self.request, self.elements
        found = {value: request.mention(value) for one in elements for _, value in one.row.phrases}
        ranges = {one[:2] for one in found.values() if one}
        within = {one for one in ranges if any(a <= one[0] and one[1] <= b and (a, b) != one for a, b in ranges)}
        mentions = {value: one for value, one in found.items() if one and one[:2] not in within}
        shared = [
            {word[:STEM] for word in self._own_words(one, 1 + len(elements) // 4)} & request.stems for one in elements
        ]
        most = max(map(len, shared), default=0)
        anchors: list[list[str]] = []
        for one, words in zip(elements, shared, strict=True):
            phrases, one.relations = one.row.phrases, {}
            asked = [(key, mentions[value]) for key, value in phrases if value in mentions]
            one.role = " ".join(ASKED if at and v in mentions else _mask(v) for at, (_, v) in enumerate(phrases))
            for key, mention in asked:
                one.relations |= request.describe(key, mention)
            affixes = (affix for _, value in phrases for affix in request.affixes(value))
            one.relations |= {Feature("kind", 1, "", f"one with {affix}"): 1 for affix in affixes}
            if words:
                one.relations[Feature("alike", 1, "", "the mission")] = len(words)
                one.relations |= {Feature("alike", 1, "", "the mission, most of all"): 1} if len(words) == most else {}
            after = (f'what follows "{request.beside(*mention[:2])[0]}"' for _, mention in asked)
            anchors.append([one.role, *after] if ASKED in one.role or (asked and len(phrases) == 1) else [])
            anchors[-1][:1] = [ASKED] if anchors[-1] and len(phrases) == 1 else anchors[-1][:1]
        for side, step in (("after", 1), ("before", -1)):
            self._link(elements[::step], anchors[::step], side)
        self._count()
        own = list(map(self._own_words, elements))
        for at, one in enumerate(elements):
            others = [
                other for other in range(len(own))[max(at - REACH, 0) : at + REACH + 1] if other != at and own[other]
            ]
            beside = own[max(others, key=partial(self._nearness, at))][:LONGEST_SPAN] if others else []
            one.label = [*own[at][:LONGEST_SPAN], *beside]
            one.features = one.relations | _identity(one.row.phrases)
            one.features |= {Feature("near", 1, "beside", word): 1 for word in beside}

    def _nearness(self, at: int, other: int) -> tuple[int, bool, int]:
        """Rows in one block are nearest, and a label usually comes before its field."""
        between = self.elements[min(at, other) + 1 : max(at, other) + 1]
        return min(one.row.depth for one in between), other < at, -len(between)

    def _own_words(self, one: Element, most: int = 1) -> list[str]:
        """Those of its short phrases that few others have."""
        own = (
            value
            for key, value in one.row.phrases[len(one.row.phrases) > 1 or bool(one.row.handle) :]
            if self._spread[key, _mask(value)] <= most
        )
        return [word for value in own if len(value) <= LONGEST_NAME for word in split(value)]

    def _link(self, elements: Sequence[Element], anchors: Sequence[list[str]], side: str) -> None:
        """Ties each to the nearest rows that the mission names, as a box is to its label or a button to its item."""
        latest: dict[str, int] = {}
        previous: dict[frozenset[Phrase], int] = {}
        for at, (one, names) in enumerate(zip(elements, anchors, strict=True)):
            for name, where in latest.items():
                if where >= previous.get(one.kind, -1) and one.kind != elements[where].kind:
                    one.relations[Feature("link", 1, "", f"as the nearest of its kind {side} {name}")] = 1
                if at - where < REACH:
                    one.relations[Feature("link", 1, "", f"as {at - where} {side} {name}")] = 1
            previous[one.kind] = at
            latest |= dict.fromkeys(names, at)
            latest |= {"the last one used": at} if one is self._last else {}

    def _count(self) -> None:
        """Where each stands among those of its kind, and what has been done to it."""
        kinds = defaultdict(list)
        for one in self.elements:
            kinds[one.kind].append(one)
        for group in kinds.values():
            unused = next((one for one in group if not one.uses), None)
            for at, one in enumerate(group, 1):
                said = ["the first of its kind left"] * (one is unused) + ["new"] * (one.since == self.step > 1)
                said += ["the last one used"] * (one is self._last)
                said += ["just after the last one used of its kind"] * (at > 1 and group[at - 2] is self._last)
                one.relations |= {Feature("kind", 1, "", kind): 1 for kind in said}
                one.relations |= self.counted(at, "among its kind") if len(group) > 1 else {}
                one.relations |= self.counted(self._roles[one.role], "for such steps") if self._roles[one.role] else {}
                one.relations |= {Feature("done", 1, how): 1 for use in one.uses for how in ("", use)}


@lru_cache(16384)
def split(text: str) -> tuple[str, ...]:
    """Words in lower case, with those of an identifier apart and numbers masked."""
    return tuple("#" if word.isdigit() else word.casefold() for word in _WORD.findall(text))


@lru_cache(16384)
def _mask(value: str) -> str:
    return re.sub(r"-?\d+(\.\d+)?", "#", value[: 4 * LONGEST_NAME])


def _masked(phrases: Sequence[Phrase]) -> Iterator[Phrase]:
    return iter({(key, _mask(value)): None for key, value in phrases})


@lru_cache(8192)
def _identity(phrases: tuple[Phrase, ...]) -> Features:
    found: Features = {}
    for key, value in phrases:
        found[Feature("field", 1, "", key if value else f"{key}, which is empty")] = 1
        found |= {Feature("is", 1, key, value): 1} if 0 < len(value) <= LONGEST_NAME else {}
        found |= {Feature("word", 1, key, word): 1 for word in split(value)[: 4 * LONGEST_SPAN]}
    return found


_request = lru_cache(64)(Request)

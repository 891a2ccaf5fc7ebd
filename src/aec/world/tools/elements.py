"""Describes the elements of a page by how they and their neighbours relate to the mission, and to what was done."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache, partial

from aec.world.features import Feature, Features
from aec.world.relations import ASKED, REACH
from aec.world.tools.listing import Phrase, Row
from aec.world.tools.mentions import LONGEST_NAME, STEM, Request, mask, masked, split
from aec.world.tools.spans import LONGEST_SPAN

_AMOUNT = re.compile(r"(?<![\w-])-?\d+(?:\.\d+)?")


@dataclass(eq=False)
class Element:
    """`kind` is what it shared with others when it appeared. `role` is its row with the mission's parts masked.

    `label` has the words that tell it from the others: its own, and those of the nearest row that has any.
    """

    row: Row
    kind: frozenset[Phrase]
    new: bool
    uses: Counter[str] = field(default_factory=Counter)
    role: str = ""
    label: Sequence[str] = ()
    relations: Features = field(default_factory=dict)
    features: Features = field(default_factory=dict)

    def paired(self, span: Features) -> Features:
        """Sets the words round a text against its own label, which tells what goes in which field."""
        near = [one for one in span if one.kind == "near" and one.source[0] in "12" and one.word.isalpha()]
        found = [Feature("together", 1, one.source, f"{one.word}/{word}") for one in near for word in self.label]
        stems = {word[:STEM] for word in self.label}
        found += [Feature("alike", 1, one.source, "the label") for one in near if one.word[:STEM] in stems]
        beside = {one.word for one in span if one.source == "beside"}
        found += [Feature("alike", 1, "", "the label, in all its own")] * (bool(beside) and beside <= set(self.label))
        return dict.fromkeys(found, 1)


def follow(old: Sequence[Element], rows: Sequence[Row]) -> list[Element]:
    """An element is known again by its row or its place, since handles may be dealt anew, or else by its handle."""
    matcher = SequenceMatcher(None, [one.row.phrases for one in old], [row.phrases for row in rows], autojunk=False)
    same: dict[int, Element] = {}
    for how, was, old_end, at, end in matcher.get_opcodes():
        if how == "equal" or (old_end - was == end - at == 1 and old[was].row.sort == rows[at].sort):
            same.update(enumerate(old[was:old_end], at))
    taken, spread = set(same.values()), Counter(one for row in rows for one in masked(row.phrases))
    changed = {(one.row.handle, one.row.sort): one for one in old if one.row.handle and one not in taken}
    found = []
    for at, row in enumerate(rows):
        if one := same.get(at) or changed.get((row.handle, row.sort)):
            one.row, one.new = row, False
        kind = (phrase for phrase in masked(row.phrases) if spread[phrase] > 1 or phrase == row.phrases[0])
        found.append(one or Element(row, frozenset(kind), new=bool(old)))
    return found


def describe(elements: Sequence[Element], request: Request, used: Sequence[tuple[Element, str]]) -> None:
    """`used` has the element of each step so far, with the role that it had then."""
    spread = Counter(phrase for one in elements for phrase in masked(one.row.phrases))
    anchors, last = _relate(elements, request, spread), used[-1][0] if used else None
    _rank(elements, anchors)
    for side, step in (("after", 1), ("before", -1)):
        _link(elements[::step], anchors[::step], side, last)
    _count(elements, request, Counter(role for _, role in used), last)
    own = [_rare_words(one.row, spread, 1)[:LONGEST_SPAN] for one in elements]
    for at, one in enumerate(elements):
        others = [other for other in range(len(own))[max(at - REACH, 0) : at + REACH + 1] if other != at and own[other]]
        beside = own[max(others, key=partial(_nearness, elements, at))] if others else []
        one.label, one.features = [*own[at], *beside], one.relations | _identity(one.row.phrases)
        one.features |= {Feature("near", 1, "beside", word): 1 for word in beside}


def _relate(elements: Sequence[Element], request: Request, spread: Counter[Phrase]) -> list[list[str]]:
    """Describes each by the mission, and gives the names by which its neighbours may be tied to it."""
    mentions = request.mentions(value for one in elements for _, value in one.row.phrases)
    rare = (_rare_words(one.row, spread, 1 + len(elements) // 4) for one in elements)
    shared = [len({word[:STEM] for word in words} & request.stems) for words in rare]
    anchors, most = [], max(shared, default=0)
    for one, count in zip(elements, shared, strict=True):
        phrases, one.relations = one.row.phrases, {}
        asked = [(key, mentions[value]) for key, value in phrases if value in mentions]
        one.role = " ".join(ASKED if at and value in mentions else mask(value) for at, (_, value) in enumerate(phrases))
        for key, mention in asked:
            one.relations |= request.describe(key, mention)
        for _, value in phrases:
            one.relations |= request.affixes(value)
        if count:
            one.relations[Feature("alike", 1, "", "the mission")] = count
            one.relations |= {Feature("alike", 1, "", "the mission, most of all"): 1} if count == most else {}
        name = ASKED if asked and len(phrases) == 1 else one.role
        after = (f'what follows "{request.beside(*mention[:2])[0]}"' for _, mention in asked)
        anchors.append([name, *after] if ASKED in name else [])
    return anchors


def _rank(elements: Sequence[Element], anchors: Sequence[list[str]]) -> None:
    """Of phrases that differ only in their amounts, the least and the greatest stand out, as if they were named."""
    columns: defaultdict[str, dict[int, list[float]]] = defaultdict(dict)
    for at, one in enumerate(elements):
        for key, value in one.row.phrases:
            if len(value) <= LONGEST_NAME and (amounts := _AMOUNT.findall(value.replace(",", ""))):
                columns[f"{key} {mask(value.replace(',', ''))}"][at] = list(map(float, amounts))
    for label, column in columns.items():
        low, high = min(column.values()), max(column.values())
        for at, amounts in column.items():
            for rank in ["lowest"] * (amounts == low < high) + ["highest"] * (amounts == high > low):
                elements[at].relations[Feature("rank", 1, rank, label)] = 1
                anchors[at].append(f"the {rank} {label}")


def _link(elements: Sequence[Element], anchors: Sequence[list[str]], side: str, last: Element | None) -> None:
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
        latest |= dict.fromkeys([*names, *["the last one used"] * (one is last)], at)


def _count(elements: Sequence[Element], request: Request, steps: Counter[str], last: Element | None) -> None:
    """Where each stands among those of its kind, and what has been done to it."""
    kinds = defaultdict(list)
    for one in elements:
        kinds[one.kind].append(one)
    for group in kinds.values():
        unused = next((one for one in group if not one.uses), None)
        for at, one in enumerate(group, 1):
            said = ["the first of its kind left"] * (one is unused) + ["new"] * one.new
            said += ["the last one used"] * (one is last)
            said += ["just after the last one used of its kind"] * (at > 1 and group[at - 2] is last)
            one.relations |= {Feature("kind", 1, "", kind): 1 for kind in said}
            one.relations |= request.counted(at, "among its kind") if len(group) > 1 else {}
            one.relations |= request.counted(steps[one.role], "for such steps") if steps[one.role] else {}
            one.relations |= {Feature("done", 1, how): 1 for use in one.uses for how in ("", use)}


def _nearness(elements: Sequence[Element], at: int, other: int) -> tuple[int, bool, int]:
    """Rows in one block are nearest, and a label usually comes before its field."""
    between = elements[min(at, other) + 1 : max(at, other) + 1]
    return min(one.row.depth for one in between), other < at, -len(between)


def _rare_words(row: Row, spread: Counter[Phrase], most: int) -> list[str]:
    """Those of its short phrases that at most so many rows have."""
    phrases = row.phrases[1:] if len(row.phrases) > 1 or row.handle else row.phrases
    rare = (value for key, value in phrases if spread[key, mask(value)] <= most and len(value) <= LONGEST_NAME)
    return [word for value in rare for word in split(value)]


@lru_cache(8192)
def _identity(phrases: tuple[Phrase, ...]) -> Features:
    found: Features = {}
    for key, value in phrases:
        found[Feature("field", 1, "", key if value else f"{key}, which is empty")] = 1
        found |= {Feature("is", 1, key, value): 1} if 0 < len(value) <= LONGEST_NAME else {}
        found |= {Feature("word", 1, key, word): 1 for word in split(value)[: 4 * LONGEST_SPAN]}
    return found

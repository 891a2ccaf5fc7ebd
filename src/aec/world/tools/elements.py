"""Describes the elements of a page by how they and their neighbours relate to the mission, and to what was done."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache

from aec.world.features import Description, Feature, Features
from aec.world.relations import ASKED, REACH
from aec.world.tools.listing import Phrase, Row
from aec.world.tools.mentions import LONGEST_NAME, STEM, Request, mask, split
from aec.world.tools.spans import LONGEST_SPAN

_AMOUNT = re.compile(r"(?<![\w-])-?\d+(?:\.\d+)?")
_feature = lru_cache(8192)(Feature)

Spread = Counter[Phrase]
"""How many rows of a page have each phrase, with its numbers masked."""


@dataclass(eq=False)
class Element:
    """`kind` is what it shared with others when it appeared. `role` is its row with the mission's parts masked.

    `label` has the words that tell it from the others: its own, and those of the nearest row that has any.
    """

    row: Row
    kind: frozenset[Phrase]
    new: bool
    uses: tuple[str, ...] = ()
    role: str = ""
    named: str = ""
    """Its sort and how the mission names it, if it does. What is learned of that holds where it names another."""
    label: Sequence[str] = ()
    relations: Features = field(default_factory=dict)
    description: Description = field(init=False)

    def option(self, verb: str) -> Description:
        keys = _feature("form", 0, verb), _feature("ending", 0, verb, self.named or self.role)
        return Description(dict.fromkeys(keys, 1), keys, (self.description,))

    def paired(self, span: Features) -> Features:
        """Sets the words round a text against its own label, which tells what goes in which field."""
        near = [one for one in span if one.kind == "near" and one.source[0] in "12" and one.word.isalpha()]
        found = [Feature("together", 1, one.source, f"{one.word}/{word}") for one in near for word in self.label]
        stems = {word[:STEM] for word in self.label}
        found += [Feature("alike", 1, one.source, "the label") for one in near if one.word[:STEM] in stems]
        beside = {one.word for one in span if one.source == "beside"}
        found += [Feature("alike", 1, "", "the label, in all its own")] * (bool(beside) and beside <= set(self.label))
        return dict.fromkeys(found, 1)


@lru_cache(8192)
def masked(phrases: tuple[Phrase, ...]) -> tuple[Phrase, ...]:
    return tuple({(key, mask(value)): None for key, value in phrases})


def follow(old: Sequence[Element], rows: Sequence[Row], spread: Spread) -> list[Element]:
    """An element is known again by its row or its place, since handles may be reassigned, or else by its handle."""
    matcher = SequenceMatcher(None, [one.row.phrases for one in old], [row.phrases for row in rows], autojunk=False)
    same: dict[int, Element] = {}
    for how, was, old_end, at, end in matcher.get_opcodes():
        if how == "equal" or (old_end - was == end - at == 1 and old[was].row.sort == rows[at].sort):
            same.update(enumerate(old[was:old_end], at))
    taken = set(same.values())
    changed = {(one.row.handle, one.row.sort): one for one in old if one.row.handle and one not in taken}
    found = []
    for at, row in enumerate(rows):
        if one := same.get(at) or changed.get((row.handle, row.sort)):
            one.row, one.new = row, False
        kind = (phrase for phrase in masked(row.phrases) if spread[phrase] > 1 or phrase == row.phrases[0])
        found.append(one or Element(row, frozenset(kind), new=bool(old)))
    return found


def describe(elements: Sequence[Element], spread: Spread, request: Request, last: Element | None) -> None:
    """`last` is the one that was last used."""
    anchors = _relate(elements, request, spread)
    _rank(elements, anchors)
    for side, step in (("after", 1), ("before", -1)):
        _link(elements[::step], anchors[::step], side, last)
    _count(elements, request, last)
    own, depths = [_rare_words(one.row, spread, 1)[:LONGEST_SPAN] for one in elements], [e.row.depth for e in elements]
    for at, one in enumerate(elements):
        # Rows in one block are nearest, and a label usually comes before its field.
        nearness = [
            (min(depths[min(at, other) + 1 : max(at, other) + 1]), other < at, -abs(at - other), other)
            for other in range(len(own))[max(at - REACH, 0) : at + REACH + 1]
            if other != at and own[other]
        ]
        beside = own[max(nearness)[-1]] if nearness else []
        one.label, near = [*own[at], *beside], {_feature("near", 1, "beside", word): 1.0 for word in beside}
        one.description = Description(near, (), (Description(one.relations), _identity(one.row.phrases)))


def _relate(elements: Sequence[Element], request: Request, spread: Spread) -> list[list[str]]:
    """Describes each by the mission, and gives the names by which its neighbours may be tied to it."""
    mentions = request.mentions(value for one in elements for _, value in one.row.phrases)
    rare = (_rare_words(one.row, spread, 1 + len(elements) // 4) for one in elements)
    shared = [len({word[:STEM] for word in words} & request.stems) for words in rare]
    anchors, most = [], max(shared, default=0)
    for one, count in zip(elements, shared, strict=True):
        phrases, one.relations = one.row.phrases, {}
        asked = [(key, mentions[value]) for key, value in phrases if value in mentions]
        one.role = " ".join(ASKED if at and value in mentions else mask(value) for at, (_, value) in enumerate(phrases))
        exact = [mentions[value].exact for _, value in phrases[1:] if value in mentions]
        one.named = f"{one.row.sort} {ASKED}{'' if any(exact) else ' loosely'}" if exact else ""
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
        for label, amounts in _amounts(one.row.phrases):
            columns[label][at] = amounts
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
                one.relations[_feature("link", 1, "", f"as the nearest of its kind {side} {name}")] = 1
            if at - where < REACH:
                one.relations[_feature("link", 1, "", f"as {at - where} {side} {name}")] = 1
        previous[one.kind] = at
        latest |= dict.fromkeys([*names, *["the last one used"] * (one is last)], at)


def _count(elements: Sequence[Element], request: Request, last: Element | None) -> None:
    """Where each stands among those of its kind, and what has been done to it."""
    kinds = defaultdict(list)
    for one in elements:
        kinds[one.kind].append(one)
    for group in kinds.values():
        unused = next((one for one in group if not one.uses), None)
        for at, one in enumerate(group, 1):
            for kind, holds in (
                ("the first of its kind left", one is unused),
                ("new", one.new),
                ("the last one used", one is last),
                ("just after the last one used of its kind", at > 1 and group[at - 2] is last),
            ):
                one.relations |= {_feature("kind", 1, "", kind): 1} if holds else {}
            one.relations |= request.counted(at, "among its kind") if len(group) > 1 else {}
            one.relations |= {Feature("done", 1, how): 1 for use in one.uses for how in ("", use)}


def _rare_words(row: Row, spread: Spread, most: int) -> list[str]:
    """Those of its short phrases that at most so many rows have."""
    phrases = row.phrases[1:] if len(row.phrases) > 1 or row.handle else row.phrases
    return [
        word
        for key, value in phrases
        if len(value) <= LONGEST_NAME and spread[key, mask(value)] <= most
        for word in split(value)
    ]


@lru_cache(8192)
def _amounts(phrases: tuple[Phrase, ...]) -> list[tuple[str, list[float]]]:
    plain = ((key, value.replace(",", "")) for key, value in phrases if len(value) <= LONGEST_NAME)
    return [(f"{key} {mask(text)}", [*map(float, found)]) for key, text in plain if (found := _AMOUNT.findall(text))]


@lru_cache(8192)
def _identity(phrases: tuple[Phrase, ...]) -> Description:
    found: Features = {}
    for key, value in phrases:
        found[_feature("field", 1, "", key if value else f"{key}, which is empty")] = 1
        found |= {Feature("is", 1, key, value): 1} if 0 < len(value) <= LONGEST_NAME else {}
        found |= {_feature("word", 1, key, word): 1 for word in split(value)[: 4 * LONGEST_SPAN]}
    return Description(found)

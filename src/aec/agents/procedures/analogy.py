"""Putting a procedure into other words."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from heapq import nsmallest
from itertools import chain, combinations

from msgspec import structs

from aec.agents.general import tuning
from aec.agents.procedures.listing import Name
from aec.agents.procedures.procedure import Procedure, Product, Slot, Step
from aec.world.text.commands import LINKS
from aec.world.text.tokens import Words, find, has_digit

MOST_PRECEDENTS = 20
MOST_RENAMED = 5

Rules = Mapping[Words, Words]


def closest(procedures: Sequence[Procedure], mission: Words) -> list[tuple[float, Rules, Procedure]]:
    """Those with a like mission, the best first, each with its weight and what to rename in it."""
    said = set(mission)
    near = nsmallest(tuning.FEW * MOST_PRECEDENTS, procedures, lambda one: len(said.symmetric_difference(one.mission)))
    told = Counter(word for one in near for word in set(one.mission))
    used = [{word for step in one.steps for name in _names(step) for word in name} for one in near]
    # What no steps have, or what the steps have whatever the mission, is not renamed.
    wording = {word for word, count in told.items() if count >= tuning.FEW} - LINKS.union(*used)
    own = Counter(word for one in near[:MOST_PRECEDENTS] for word in set(one.mission))
    always = set.intersection(*used[:MOST_PRECEDENTS]) if len(used) >= MOST_PRECEDENTS else set()
    wording |= {word for word in always if own[word] < MOST_PRECEDENTS / 2}
    return sorted(((*compare(one.steps, one.mission, mission, wording), one) for one in near), key=lambda one: -one[0])[
        :MOST_PRECEDENTS
    ]


def compare(steps: Sequence[Step], theirs: Words, ours: Words, wording: Container[str]) -> tuple[float, Rules]:
    """How well steps that served one text suit another, and what to rename for it. `wording` is no part of a name.

    A difference counts for little if it is a number, or if the steps have those words, so that they can follow suit.
    """
    names = {name for step in steps for name in _names(step)}
    read = next((step.read for step in steps if step.read), ())

    def has(part: Words) -> bool:
        return any(find(part, name) >= 0 for name in names)

    weight, rules = 1.0, dict[Words, Words]()
    for *both, following in dict.fromkeys(_differences(theirs, ours)):
        old, new = (tuple(word for word in part if word not in wording) for part in both)
        found = _renamings(old, new, following, has) if _is_name(old) and _is_name(new) else {}
        left = max(len(both[0]) - len(old), len(both[1]) - len(new)) if found else max(map(len, both))
        # Another thing of a kind that the steps have is one that they did without.
        unused = len(old) == len(new) == left == 1 and bool(following) and has(following)
        slight = not left or unused or all(map(has_digit, both[0] + both[1]))
        weight *= tuning.WALK if slight else tuning.BAND * tuning.REPEAT**left
        # A word that the instructions repeat is also a thing of its own.
        rules = {part: to for part, to in found.items() if len(part) >= len(old) or read.count(part[0]) < 2} | rules
    return weight, rules


def adapted(procedure: Procedure, rules: Rules, products: Sequence[Product]) -> list[Step]:
    """What it made is made of that thing's own parts. For a thing never made, it tries parts that made no other."""
    steps, product = procedure.steps, procedure.product
    if product is None or not products:
        return reworded(steps, rules)
    name, like = renamed(product.name, rules), [one for one in products if one.name[-1] == product.name[-1]]
    choices = combinations(dict.fromkeys(word for one in like for word in one.parts), len(product.parts))
    untried = (parts for parts in choices if all(set(parts) != set(one.parts) for one in like))
    parts = next(chain((one.parts for one in like if one.name == name), untried), product.parts)
    pairs = zip(
        (w for w in product.parts if w not in parts), (w for w in parts if w not in product.parts), strict=False
    )
    kept = {old: new for old, new in rules.items() if set(old).isdisjoint(product.parts)}
    making = reworded(steps[: product.at + 1], kept | {(old,): (new,) for old, new in pairs})
    return making + reworded(steps[product.at + 1 :], rules)


def _is_name(part: Words) -> bool:
    return 0 < len(part) <= MOST_RENAMED and "," not in part


def _names(step: Step) -> list[Words]:
    return [step.place, *(slot.name + slot.hints for slot in step.slots)]


def _renamings(old: Words, new: Words, following: Words, has: Callable[[Words], bool]) -> dict[Words, Words]:
    """With the word that follows where the steps have it, so that a box's colour is not a wire's."""
    each = len(old) == len(new) > 1 and all(has((word,)) for word in old)
    rules: dict[Words, Words] = {(one,): (other,) for one, other in zip(old, new, strict=False) if each}
    if following and has(old + following):
        return rules | {old + following: new + following}
    if rules and not has(old):
        return rules
    # A name may be listed without its first words, or its last.
    parts = [old[at:] for at in range(len(old))] + [old[:-1]] * (len(old) > 2)
    return dict.fromkeys(filter(has, parts), new)


def binding(wanted: Words, taken: Words) -> Rules:
    """What follows from taking another name than the one wanted. Like things change places, so that none is two."""
    if set(wanted).isdisjoint(taken):
        return {wanted: taken}
    rules: dict[Words, Words] = {}
    for old, new, following in _differences(wanted, taken):
        if old and new:
            before = () if following or len(old[-1]) > 1 else wanted[-len(old) - 1 : -len(old)]
            old, new = before + old + following, before + new + following
            rules |= {old: new, new: old}
    old, new = (tuple(word for word in one if word not in other) for one, other in ((wanted, taken), (taken, wanted)))
    return rules or ({old: new} if old and new else {})


def reworded(steps: Sequence[Step], rules: Rules) -> list[Step]:
    def slot(one: Slot) -> Slot:
        name = renamed(one.name, rules)
        hints = renamed(one.hints, rules)
        taken = rules.get(one.name[: one.main])
        main = len(taken.main if isinstance(taken, Name) else renamed(one.name[: one.main], rules))
        return structs.replace(one, name=name, main=main, hints=tuple(word for word in hints if word not in name))

    return [structs.replace(step, slots=tuple(map(slot, step.slots))) for step in steps] if rules else list(steps)


def placed(step: Step, place: Words) -> Step:
    """A name needs no mention of the place where it is used."""
    slots = (structs.replace(one, name=renamed(one.name, {place: ()}) or one.name) for one in step.slots)
    return structs.replace(step, place=place, slots=tuple(slots))


def renamed(name: Words, rules: Rules) -> Words:
    """From left to right, with the longest rule that fits at each word."""
    found: list[str] = []
    while name:
        old = next((name[:end] for end in range(len(name), 0, -1) if name[:end] in rules), name[:1])
        found, name = [*found, *rules.get(old, old)], name[len(old) :]
    return tuple(dict.fromkeys(found))


def _differences(old: Words, new: Words) -> Iterator[tuple[Words, Words, Words]]:
    """What stands in place of what, and the word that follows both."""
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind != "equal":
            yield old[start:end], new[new_start:new_end], old[end : end + 1]

"""Putting a procedure into other words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from msgspec import structs

from aec.agents.general import tuning
from aec.agents.procedures.procedure import Procedure, Slot, Step
from aec.world.text.tokens import Words, find, has_digit

MOST_PRECEDENTS = 20
MOST_RENAMED = 5

Rules = Mapping[Words, Words]


def closest(procedures: Sequence[Procedure], mission: Words) -> list[tuple[float, Rules, Procedure]]:
    """Those that best suit a mission, the best first, each with its weight and what to rename in it."""
    said = set(mission)
    near = sorted(procedures, key=lambda one: len(said.symmetric_difference(one.mission)))[
        : tuning.FEW * MOST_PRECEDENTS
    ]
    return sorted(((*_compare(one, mission), one) for one in near), key=lambda one: -one[0])[:MOST_PRECEDENTS]


def _compare(procedure: Procedure, mission: Words) -> tuple[float, Rules]:
    """How well a procedure suits a mission, and what to rename for it.

    A difference counts for little if it is a number, or if the steps have those words, so that they can follow suit.
    """
    names = {slot.name + slot.hints for step in procedure.steps for slot in step.slots}
    places = {step.place for step in procedure.steps}

    def has(part: Words) -> bool:
        return part in places or any(find(part, name) >= 0 for name in names)

    weight, rules = 1.0, dict[Words, Words]()
    for old, new, following in dict.fromkeys(_differences(procedure.mission, mission)):
        found = _renamings(old, new, following, has) if old and new and max(len(old), len(new)) <= MOST_RENAMED else {}
        slight = found or all(map(has_digit, old + new))
        weight *= tuning.WALK if slight else tuning.BAND * tuning.REPEAT ** max(len(old), len(new))
        rules = found | rules
    return weight, rules


def _renamings(old: Words, new: Words, following: Words, has: Callable[[Words], bool]) -> dict[Words, Words]:
    """With the word that follows where the steps have it, so that a box's colour is not a wire's."""
    if following and has(old + following):
        return {old + following: new + following}
    if not has(old) and len(old) == len(new) and all(has((word,)) for word in old):
        return {(one,): (other,) for one, other in zip(old, new, strict=True)}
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
            before = () if following else wanted[-len(old) - 1 : -len(old)]
            old, new = before + old + following, before + new + following
            rules |= {old: new, new: old}
    return rules


def reworded(steps: Sequence[Step], rules: Rules) -> list[Step]:
    def slot(one: Slot) -> Slot:
        name = renamed(one.name, rules)
        hints = renamed(one.hints, rules)
        return structs.replace(one, name=name, hints=tuple(word for word in hints if word not in name))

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

"""Which listed action stands for a step of a precedent."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import cache, cached_property
from math import prod

import numpy as np

from aec.agents.general import tuning
from aec.agents.general.trees import Floats
from aec.agents.procedures.listing import Names
from aec.agents.procedures.procedure import Slot, Step
from aec.agents.procedures.watch import Watch
from aec.world.text.tokens import Words

Embed = Callable[[Sequence[str]], Floats | None]
Outlook = tuple[float, Sequence[Step]]
"""A precedent's weight, and its next few steps."""


class Matcher:
    """It holds for one moment. A word counts by the share of precedents that want it, and the rest may be anything."""

    def __init__(
        self, watch: Watch, outlooks: Sequence[Outlook], mission: Container[str], used: Container[str], embed: Embed
    ) -> None:
        self._watch, self._outlooks, self._mission, self._used, self._embed = watch, outlooks, mission, used, embed
        self._shares, self._fit = cache(self._count), cache(self._compare)
        self._best: dict[object, tuple[float, str]] = {}

    def best(self, step: Step) -> tuple[float, str]:
        """How well the likest listed action fits, from 0 to 1, and that action."""
        if (key := (step.head, step.link, *((slot.name, slot.hints) for slot in step.slots))) not in self._best:
            parsed = self._watch.listing.parsed(step.head, step.link)
            listed = {action: names for action, names in parsed.items() if len(names) == len(step.slots)}
            fits = dict.fromkeys(listed, 1.0)
            for at, slot in enumerate(step.slots):
                own = {name: self._fit(step.head, at, slot, name) for name in {listed[one][at] for one in fits}}
                fits = {one: fit * own[listed[one][at]] for one, fit in fits.items() if own[listed[one][at]]}
            most = max(fits.values(), default=0.0)
            fits = {action: fit for action, fit in fits.items() if fit >= most * tuning.WALK**tuning.FEW}
            for at, slot in enumerate(step.slots):
                names = sorted({listed[one][at] for one in fits})
                if names[1:] and not any(set(name) >= set(slot.name) for name in names):
                    rates = dict(zip(names, self._by_meaning(step.head, at, names).tolist(), strict=True))
                    fits = {one: fit * rates[listed[one][at]] for one, fit in fits.items()}
            self._best[key] = most, max(fits, key=fits.__getitem__, default="")
        return self._best[key]

    def fit(self, step: Step, names: Names) -> float:
        if len(names) != len(step.slots):
            return 0.0
        return prod(self._fit(step.head, at, *pair) for at, pair in enumerate(zip(step.slots, names, strict=True)))

    def need(self, step: Step) -> float:
        """The share of the precedents that have such a step ahead."""
        total = sum(weight for weight, _ in self._outlooks)
        having = sum(weight for weight, steps in self._outlooks if any(one.head == step.head for one in steps))
        wanted = (max(self._shares(step.head, at)[word] for word in slot.name) for at, slot in enumerate(step.slots))
        return having / total * min(wanted, default=0.0)

    @cached_property
    def _rivals(self) -> set[str]:
        return set().union(*(slot.rivals for _, steps in self._outlooks for step in steps for slot in step.slots))

    def _count(self, head: str, at: int) -> Counter[str]:
        counts, total = Counter[str](), tuning.SHORTFALL
        for weight, steps in self._outlooks:
            if slots := [step.slots[at] for step in steps if step.head == head and step.slots[at:]]:
                total += weight
                counts.update(dict.fromkeys({word for slot in slots for word in slot.name + slot.hints}, weight))
        return Counter({word: count / total for word, count in counts.items()})

    def _compare(self, head: str, at: int, slot: Slot, name: Words) -> float:
        shares, fit = self._shares(head, at), 1.0
        asked = all(word in self._mission for word in slot.name)
        if set(name).isdisjoint(slot.name) and (asked or max(map(shares.__getitem__, slot.name)) > tuning.WALK):
            return 0.0
        for word in slot.name + slot.hints:
            if word not in name:
                share = max(shares[word], tuning.SURE * (word in self._mission and word in slot.name))
                if word not in self._watch.about(name):
                    fit *= min(1 - share**2, tuning.WALK if word in slot.name else 1)
                elif word in slot.name:
                    fit *= tuning.SURE
        extra = [word for word in name if word not in slot.name and word not in slot.hints]
        if 0 < len(extra) < len(name):
            passed_over = set(slot.name) < set(name) and " ".join(name) in self._rivals
            fit *= tuning.REPEAT ** (passed_over or any(word in slot.wrong for word in extra))
        return fit * tuning.SURE ** len(extra) * tuning.WALK ** sum(word in self._used for word in extra)

    def _by_meaning(self, head: str, at: int, names: Sequence[Words]) -> Floats:
        """For each name, how often things like it were taken, of the times that they were listed."""
        listed, taken = Counter[str](), Counter[str]()
        for weight, steps in self._outlooks:
            for slot in [one.slots[at] for one in steps if one.head == head and one.slots[at:]][:1]:
                taken.update({" ".join(slot.name): weight})
                listed.update(dict.fromkeys((" ".join(slot.name), *slot.rivals), weight))
        if not listed or (vectors := self._embed([*listed, *map(" ".join, names)])) is None:
            return np.ones(len(names))
        kernel = np.exp(vectors[len(listed) :] @ vectors[: len(listed)].T / tuning.BAND)
        return kernel @ [taken[name] for name in listed] / (kernel @ list(listed.values()))

"""Which listed action stands for a step of a precedent."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from math import prod

import numpy as np

from aec.agents.general import tuning
from aec.agents.general.trees import Floats
from aec.agents.procedures.history import History
from aec.agents.procedures.listing import Name
from aec.agents.procedures.procedure import Slot, Step
from aec.world.text.tokens import Words

Embed = Callable[[Sequence[str]], Floats | None]
Upcoming = tuple[float, Sequence[Step]]
"""A precedent's weight, and its next few steps."""


class Matcher:
    """It holds for one moment. A word counts by the share of precedents that want it, and the rest may be anything."""

    def __init__(
        self,
        history: History,
        upcoming: Sequence[Upcoming],
        mission: set[str],
        used: set[Words],
        place: Words,
        embed: Embed,
    ) -> None:
        self._history, self._upcoming, self._mission, self._used, self._embed = history, upcoming, mission, used, embed
        self._place = place
        self._used_words = {word for name in used for word in name if not word.isdigit()}
        self._shares, self._fit = cache(self._count), cache(self._compare)
        self._best: dict[object, tuple[float, str]] = {}

    def best(self, step: Step) -> tuple[float, str]:
        """How well the likest listed action fits, from 0 to 1, and that action."""
        if (key := (step.head, step.link, *((slot.name, slot.hints) for slot in step.slots))) not in self._best:
            parsed = self._history.listing.parsed(step.head, step.link)
            listed = {action: names for action, names in parsed.items() if len(names) == len(step.slots)}
            listed = {action: names for action, names in listed.items() if action not in self._history.failed}
            fits = dict.fromkeys(listed, 1.0)
            for at, slot in enumerate(step.slots):
                own = {name: self._fit(step.head, at, slot, name) for name in {listed[one][at] for one in fits}}
                fits = {one: fit * own[listed[one][at]] for one, fit in fits.items() if own[listed[one][at]]}
            most = max(fits.values(), default=0.0)
            fits = {
                action: fit
                for action, fit in fits.items()
                if fit >= most * (tuning.WALK**tuning.FEW if most > tuning.WALK**tuning.FEW else tuning.REPEAT)
            }
            for at, slot in enumerate(step.slots):
                names = sorted({listed[one][at] for one in fits})
                if names[1:] and not any(set(name) >= set(slot.name) for name in names):
                    rates = dict(zip(names, self._by_meaning(step.head, at, names).tolist(), strict=True))
                    # A thing that was used for something else is no stand-in.
                    rates |= {
                        name: rates[name] * tuning.REPEAT for name in names if self._used_words & {*name} - {*slot.name}
                    }
                    fits = {one: fit * rates[listed[one][at]] for one, fit in fits.items()}
            self._best[key] = most, max(fits, key=fits.__getitem__, default="")
        return self._best[key]

    def fit(self, step: Step, names: Sequence[Name]) -> float:
        if len(names) != len(step.slots):
            return 0.0
        return prod(self._fit(step.head, at, *pair) for at, pair in enumerate(zip(step.slots, names, strict=True)))

    def need(self, step: Step) -> float:
        """The share of the precedents that have such a step ahead."""
        total = sum(weight for weight, _ in self._upcoming)
        having = sum(weight for weight, steps in self._upcoming if any(one.head == step.head for one in steps))
        wanted = (max(self._shares(step.head, at)[word] for word in slot.name) for at, slot in enumerate(step.slots))
        return max(having / total * min(wanted, default=0.0), tuning.WALK * any((step.paid, *self.asked(step))))

    def asked(self, step: Step) -> Iterator[Words]:
        """For each of its names, the mission's words in it that most precedents want."""
        for at, slot in enumerate(step.slots):
            shares = self._shares(step.head, at)
            if all(word in self._mission for word in slot.name):
                yield slot.name
            elif found := tuple(word for word in slot.name if word in self._mission and shares[word] > 1 / 2):
                yield found

    def _count(self, head: str, at: int) -> Counter[str]:
        counts, total = Counter[str](), tuning.SHORTFALL
        for weight, steps in self._upcoming:
            if slots := [step.slots[at] for step in steps if step.head == head and step.slots[at:]]:
                total += weight
                counts.update(dict.fromkeys({word for slot in slots for word in slot.name + slot.hints}, weight))
        return Counter({word: count / total for word, count in counts.items()})

    def _compare(self, head: str, at: int, slot: Slot, name: Name) -> float:
        shares, fit = self._shares(head, at), 1.0
        main = slot.name[: slot.main]
        if name.only_mentions(main) and not set(name) <= self._mission:
            return 0.0
        if name in self._used and set(slot.name) <= set(name):
            return 1.0
        # Where there is only one such thing, it is listed without its place.
        needed = self._mission.intersection(slot.name).union(slot.hints)
        if set(main) <= set(name) <= set(slot.name) and needed <= {*name, *self._history.about(name)}:
            return tuning.SURE ** (name != slot.name)
        if set(name.main).isdisjoint(slot.name) and (other := self._as_other_name(main, name)):
            return other
        if set(name).isdisjoint(slot.name) and (
            not self._mission.isdisjoint(slot.name) or max(map(shares.__getitem__, slot.name)) > tuning.WALK
        ):
            return 0.0
        for word in slot.name + slot.hints:
            if word not in name:
                share = max(shares[word], tuning.SURE * (word in self._mission and word in slot.name))
                if word == slot.noun or word not in self._history.about(name):
                    fit *= min(1 - share**2, tuning.WALK if word in slot.name else 1)
                elif word in slot.name:
                    fit *= tuning.SURE
        extra = [word for word in name if word not in slot.name + slot.hints + self._place]
        fit *= 1 if slot.noun in name else tuning.WALK**2
        return fit * tuning.SURE ** len(extra) * tuning.WALK ** sum(word in self._used_words for word in extra)

    def _as_other_name(self, wanted: Words, name: Name) -> float:
        """A thing that the text has and the list has not is listed under another name."""
        history = self._history
        if not (said := set(history.about(wanted))) or history.listing.has(wanted):
            return 0.0
        if history.about(name):
            return tuning.WALK * history.calls(name, wanted)
        if history.about(name.main) or not name.main[-1].isalpha() or not history.shows(wanted):
            return 0.0
        # The list may say of that name what the text says of the thing, such as what is in it.
        inside = (other for other in history.listing.names if name.main[-1] in other[len(other.main) :])
        shared = len(said.intersection(chain(*inside))) / len(said)
        shared += (1 - shared) / 2 * (shared > 0)
        vectors = self._embed([" ".join(wanted), " ".join(name.main)])
        fit = max(shared, 0.0 if vectors is None else float(vectors[0] @ vectors[1]))
        return tuning.WALK * fit ** (1 / 2) if fit >= 1 / 2 else 0.0

    def _by_meaning(self, head: str, at: int, names: Sequence[Words]) -> Floats:
        """For each name, how often things like it were taken, of the times that they were listed."""
        listed, taken = Counter[str](), Counter[str]()
        for weight, steps in self._upcoming:
            for slot in [one.slots[at] for one in steps if one.head == head and one.slots[at:]][:1]:
                taken.update({" ".join(slot.name): weight})
                listed.update(dict.fromkeys((" ".join(slot.name), *slot.alternatives), weight))
        if not listed or (vectors := self._embed([*listed, *map(" ".join, names)])) is None:
            return np.ones(len(names))
        kernel = np.exp(vectors[len(listed) :] @ vectors[: len(listed)].T / tuning.BAND)
        return kernel @ [taken[name] for name in listed] / (kernel @ list(listed.values()))

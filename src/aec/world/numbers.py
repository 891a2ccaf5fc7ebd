"""Describes options by their numbers: order, the mission's limits, arithmetic, and how readings change."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, combinations, islice

from msgspec import structs

from aec.core.records import Percept
from aec.world.features import Candidate, Description, Feature, Features, Situation
from aec.world.relations import MOST_COMPARED, REACH
from aec.world.text.amounts import Amount, Statement, amounts, rounded, statement
from aec.world.text.commands import BARE
from aec.world.text.lines import Line, lines, sentences
from aec.world.text.tokens import Words, find, words

MOST_NUMBERED = 64
"""So many lines with numbers are kept. With more numbered names than this, the numbers are taken for labels."""
OWN, UNUSED = "number", "of those not yet used"
_STRAYED = "with other than the"
ENDS, PLACES = ("lowest", "highest"), ("", "second ")

Slot = tuple[str, int, tuple[str, ...]]
"""A form, a position in it, and the other names."""
Columns = dict[str, Amount]


class Numbers:
    """One episode's numbers. `uses` says whether an ability is on."""

    def __init__(self, opening: Percept, uses: Callable[[str], bool]) -> None:
        self._uses, self._percept = uses, opening
        self._listed: dict[str, Words] = {}
        self._names: defaultdict[str, list[Words]] = defaultdict(list)
        self._stems: set[Words] = set()
        """What comes before a number that ends a name. Where there are many, as in "shelf 2", numbers are labels."""
        self._subject: Words = ()
        self._shown: set[str] = set()
        self._lines: dict[tuple[str, Words], Line] = {}
        """The lines with numbers, oldest first, each by its text and the name in the action that drew it."""
        self._statements: dict[tuple[Words, Words, Words], Statement] = {}
        self._readings: dict[tuple[Words, int], tuple[str, list[Amount]]] = {}
        """By wording and position, oldest first: a label, and the first and the last two values."""
        self._used: defaultdict[Slot, set[str]] = defaultdict(set)
        self._strayed: Features = {}
        self._unread, self._numbered = True, set[str]()

    def update(self, taken: Candidate, percept: Percept) -> None:
        for slot, name in enumerate(taken.names, 1):
            self._used[slot_of(taken, slot)].add(name)
        ranks = orders(taken)
        for word in dict.fromkeys(one.word for one in ranks):
            for end in ENDS:
                if all(one.source != end for one in ranks if one.word == word):
                    self._strayed[Feature("did", 0, f"{taken.form} {_STRAYED} {end} {word}")] = 1
        self._subject = words(taken.names[0]) if taken.names and taken.form != BARE else ()
        self._percept, self._unread = percept, True

    def describe(self, state: Situation) -> Situation:
        """The same options in the same order, with more features."""
        names = dict.fromkeys([name for option in state.options for name in option.names])
        self._list(names)
        if self._unread:
            self._read()
        stated = self._stated()
        values = self._values(names, stated) if stated or self._numbered else {}
        if not stated and not values:
            return state
        asked = map(self._state, _numbered_sentences(self._percept.mission))
        limits = [(said.words, one) for said in asked for one in said.amounts]
        limits = limits if len(limits) <= REACH and self._uses("limits") else []
        options = list(state.options)
        for at, part in chain(
            self._by_name(state.options, values, limits, stated), self._conditions(state.options, limits)
        ):
            options[at] = structs.replace(options[at], description=_extended(options[at].description, part))
        context = state.context.extended(self._strayed | self._changes(limits))
        return structs.replace(state, options=options, context=context)

    def _list(self, names: Iterable[str]) -> None:
        for text in [text for text in names if text not in self._listed]:
            self._listed[text] = name = words(text) or (text,)
            self._names[name[0]].append(name)
            if found := amounts(name):
                self._stems.update(name[:-1] for one in found if _is_label(one, name))
                self._numbered.add(text)
            self._statements.clear()

    def _state(self, line: Line, subject: Words = ()) -> Statement:
        if (key := (line.words, line.keys, subject)) not in self._statements:
            self._statements[key] = statement(line, self._names, subject, bare=len(self._stems) < REACH)
        return self._statements[key]

    def _read(self) -> None:
        shown = [
            line for line in lines(self._percept.text)[-MOST_NUMBERED:] if line.has_digit and self._state(line).amounts
        ]
        latest: dict[tuple[Words, int], tuple[str, Amount]] = {}
        for line in shown:
            if line.text not in self._shown:
                self._lines.pop((line.text, self._subject), None)
                self._lines[line.text, self._subject] = line
            said = self._state(line)
            latest |= {(said.wording, at): (_label(line, one), one) for at, one in enumerate(said.amounts)}
        for key, (label, one) in latest.items():
            earlier = self._readings.pop(key, (label, []))[1]
            self._readings[key] = label, [*earlier[:1], *earlier[-1:], one]
        self._lines = dict(list(self._lines.items())[-MOST_NUMBERED:])
        self._readings = dict(list(self._readings.items())[-MOST_NUMBERED:])
        self._shown, self._unread = {line.text for line in shown}, False

    def _stated(self) -> list[Statement]:
        """The mission's lines with numbers, and then those of the text, oldest first."""
        found = [self._state(line) for line in lines(self._percept.mission)[:MOST_NUMBERED] if line.has_digit]
        found += [self._state(line, subject) for (_, subject), line in self._lines.items()]
        return [said for said in found if said.amounts]

    def _values(self, names: Iterable[str], stated: Sequence[Statement]) -> dict[str, Columns]:
        """Each name's own number, and the latest that were read of it."""
        read = {name: columns for said in stated for name, columns in said.values.items()}
        found = {}
        for text in names if read else filter(self._numbered.__contains__, names):
            name = self._listed[text]
            own = [one for one in amounts(name) if len(self._stems) < REACH or not _is_label(one, name)]
            columns = {OWN: max(own, key=lambda one: bool(one.unit))} if own else {}
            columns |= {f"{column} read": one for column, one in islice(read.get(name, {}).items(), REACH)}
            if columns:
                found[text] = columns
                if len(found) > MOST_NUMBERED:
                    return {}
        return found

    def _by_name(
        self,
        options: Sequence[Candidate],
        values: dict[str, Columns],
        limits: Sequence[tuple[Words, Amount]],
        stated: Sequence[Statement],
    ) -> Iterator[tuple[int, Description]]:
        slots: defaultdict[Slot, list[tuple[int, str]]] = defaultdict(list)
        for at, option in enumerate(options if values else ()):
            for slot, name in enumerate(option.names, 1):
                if name in values:
                    slots[slot_of(option, slot)].append((at, name))
        results = _results(stated) if values and self._uses("arithmetic") else {}
        listed = _Order(values.values())

        def described(slot: int, name: str, unused: _Order | None) -> Description:
            features: Features = {}
            for column, one in values[name].items():
                groups = {"of those listed": listed.of(column, one)}
                if unused:
                    groups[UNUSED] = others = unused.of(column, one)
                    for _, limit in limits[:1]:
                        side = _sides(one.value, limit.value)[0]
                        groups[f"{side} the limit"] = [v for v in others if side in _sides(v, limit.value)]
                # What was read of a single name is in no order.
                ordered = self._uses("order") and (column == OWN or len(values) > 1)
                for group, others in groups.items() if ordered else ():
                    for rank in _ranks(one, others):
                        features[Feature("rank", slot, rank, f"{column} {group}")] = 1
                features |= _against("limit", slot, column, one, limits)
                for how, word, age in results.get(one.value, ()) if column == OWN else ():
                    features[Feature("result", slot, how, word)] = age
            return Description(features)

        # Most forms take the same names, and so share what is said of them.
        shared: dict[object, tuple[_Order, dict[str, Description]]] = {}
        for key, members in slots.items():
            left = frozenset([name for _, name in members]).difference(self._used.get(key, ()))
            if (key[1], left) not in shared:
                shared[key[1], left] = _Order(values[name] for name in left), {}
            unused, parts = shared[key[1], left]
            for at, name in members:
                if name not in parts:
                    parts[name] = described(key[1], name, unused if name in left else None)
                yield at, parts[name]

    def _conditions(
        self, options: Sequence[Candidate], limits: Sequence[tuple[Words, Amount]]
    ) -> Iterator[tuple[int, Description]]:
        """How the latest reading compares with the limit in a sentence that has an option's name or verb."""
        if limits and self._readings:
            reading = next(reversed(self._readings.values()))[1][-1]
            found: dict[tuple[int, str], Description] = {}
            for at, option in enumerate(options):
                for key in enumerate((option.form.partition(" ")[0], *option.names)):
                    if key not in found:
                        own = [limit for limit in limits if find(words(key[1]) or ("",), limit[0]) >= 0]
                        found[key] = Description(_against("condition", key[0], "reading", reading, own))
                    if found[key].own:
                        yield at, found[key]

    def _changes(self, limits: Sequence[tuple[Words, Amount]]) -> Features:
        found: Features = {}
        for label, seen in list(self._readings.values())[-REACH:]:
            found |= _against("reading", 0, label, seen[-1], limits)
            if len(seen) > 1 and self._uses("changes"):
                for which, earlier in (("what it first was", seen[0]), ("what it last was", seen[-2])):
                    side = _sides(seen[-1].value, earlier.value)[0]
                    found[Feature("reading", 0, f"{label} is {side}", which)] = 1
        return found


class _Order:
    """The sorted values of some names, by column and unit."""

    def __init__(self, names: Iterable[Columns]) -> None:
        self._values: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        for column, one in sorted(cell for columns in names for cell in columns.items()):
            self._values[column, one.unit].append(one.value)

    def of(self, column: str, one: Amount) -> list[float]:
        return self._values[column, one.unit]


def is_about_numbers(feature: Feature) -> bool:
    """True of every feature that `Numbers` gives."""
    return feature.kind in ("rank", "limit", "condition", "result", "reading") or _STRAYED in feature.source


def orders(option: Candidate) -> list[Feature]:
    """Where its numbers stand among those of its rivals that are not yet used."""
    return [one for one in option.description.memo.get(Numbers, ()) if one.word.endswith(UNUSED)]


def operations(option: Candidate) -> list[str]:
    """Those that give its number."""
    return [one.source for one in option.description.memo.get(Numbers, ()) if one.kind == "result" and not one.word]


def _extended(description: Description, part: Description) -> Description:
    extended = Description({}, description.keys, (description, part))
    extended.memo[Numbers] = *description.memo.get(Numbers, ()), *part.own
    return extended


@lru_cache(64)
def _numbered_sentences(mission: str) -> list[Line]:
    return [line for line in map(Line, sentences(mission)) if line.has_digit]


def slot_of(option: Candidate, slot: int) -> Slot:
    return option.form, slot, option.names[: slot - 1] + option.names[slot:]


def _is_label(one: Amount, name: Words) -> bool:
    return not one.unit and one.at == len(name) - 1


def _label(line: Line, one: Amount) -> str:
    return line.keys[one.at] if line.keys else f"{' '.join(line.words[: one.at][-1:])} # {one.unit}".strip()


def _ranks(one: Amount, others: Sequence[float]) -> list[str]:
    ends = {"lowest": bisect_left(others, one.value), "highest": len(others) - bisect_right(others, one.value)}
    return [PLACES[beyond] + end for end, beyond in ends.items() if beyond < len(PLACES)] or ["middling"]


def _sides(value: float, limit: float) -> tuple[str, ...]:
    if value == limit:
        return "equal to", "at least", "at most"
    return ("above", "at least") if value > limit else ("below", "at most")


def _against(kind: str, slot: int, what: str, one: Amount, limits: Sequence[tuple[Words, Amount]]) -> Features:
    """Each comparison is paired with each word beside the limit, since one of them may say which side is wanted."""
    return {
        Feature(kind, slot, f"{what} is {side}", f"the mission's number {which}"): 1
        for place, (said, limit) in enumerate(limits, 1)
        if one.unit == limit.unit or not (one.unit and limit.unit)
        for which in (place, *(f'by "{word}"' for word in _beside(said, limit.at)))
        for side in _sides(one.value, limit.value)
    }


def _beside(said: Words, at: int) -> Words:
    return (*said[:at][-REACH:], *said[at + 1 : at + 1 + REACH])


def _results(stated: Sequence[Statement]) -> dict[float, list[tuple[str, str, int]]]:
    """What arithmetic makes of the latest numbers: the operation, each word of their lines, and how old those are."""
    recent = list(enumerate(reversed(stated[-MOST_COMPARED:]), 1))
    groups = [("a line's numbers", [one]) for one in recent if 1 < len(one[1].amounts) <= MOST_COMPARED]
    single = [one for one in recent if len(one[1].amounts) == 1]
    groups += [("two lines' numbers", list(pair)) for pair in combinations(single[:REACH], 2)]
    groups += [("the lines' numbers", single)] * (len(single) > 2)
    found: defaultdict[float, list[tuple[str, str, int]]] = defaultdict(list)
    for whose, group in reversed(groups):
        operands = [one.value for _, said in group for one in said.amounts]
        beside = dict.fromkeys(f'with "{word}"' for _, said in group for word in said.wording)
        for operation, result in _operations(operands):
            found[rounded(result)] += [(f"{operation} of {whose}", word, group[-1][0]) for word in ("", *beside)]
    return found


def _operations(operands: Sequence[float]) -> Iterator[tuple[str, float]]:
    yield "sum", sum(operands)
    for low, high in combinations(sorted(operands), 2) if len(operands) <= REACH else ():
        pair = "" if len(operands) == 2 else " of two"
        yield from ((f"sum{pair}", low + high), (f"product{pair}", low * high))
        yield from ((f"difference{pair}", high - low), (f"negative difference{pair}", low - high))
        yield from [(f"quotient{pair}", high / low), (f"inverse quotient{pair}", low / high)] if low and high else ()

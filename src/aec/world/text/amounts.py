"""The numbers in a line, and the names that they belong to."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from aec.world.text.lines import Line
from aec.world.text.tokens import Words, quantity

_EXPRESSION = re.compile(r"(\d[\d.]{0,24})([-+/x])(\d[\d.]{0,24})")


class Amount(NamedTuple):
    """`value` is in the base `unit`, and `at` is its position among the words."""

    value: float
    unit: str
    at: int


class Statement(NamedTuple):
    """A line's numbers that are no part of a name, and those that it gives for each name, by column."""

    words: Words
    amounts: list[Amount]
    values: dict[Words, dict[str, Amount]]

    @property
    def wording(self) -> Words:
        """Its words without the numbers. "3+4" leaves its sign."""
        return tuple(filter(None, (word.strip("0123456789.,") for word in self.words)))


@lru_cache(16384)
def amounts(said: Words) -> tuple[Amount, ...]:
    found = []
    for at, (word, following) in enumerate(zip(said, (*said[1:], ""), strict=False)):
        if word.lstrip("-")[:1].isdigit():
            parts = match.group(1, 3) if (match := _EXPRESSION.fullmatch(word)) else (word,)
            found += [Amount(rounded(one[0]), one[1], at) for part in parts if (one := quantity(part, following))]
    return tuple(found)


def rounded(value: float) -> float:
    """So that 1000 mg equal 1 g, and 0.1 + 0.2 equal 0.3."""
    return float(f"{value:.12g}")


def statement(line: Line, names: Mapping[str, Sequence[Words]], subject: Words, *, bare: bool) -> Statement:
    """`names` are by their first word. A line that has none is about `subject`. `bare` numbers have no unit."""
    said, spans = line.words, dict[int, Words]()
    found = [one for one in amounts(said) if bare or one.unit]
    named: list[Words] = []
    for at, word in enumerate(said if found else ()):
        fitting = [name for name in names.get(word, ()) if said[at : at + len(name)] == name]
        if fitting and at not in spans:
            named.append(name := max(fitting, key=len))
            spans |= dict.fromkeys(range(at, at + len(name)), name)
    given = [one for one in found if one.at not in spans]
    if len(named) > 1:
        shares = {name: [one] for name, one in zip(named, given, strict=True)} if len(given) == len(named) else {}
    else:
        shares = {name: given for name in named or [subject] if name and given}
    values = {
        name: {line.keys[one.at] if line.keys else f"number {at}": one for at, one in enumerate(own, 1)}
        for name, own in shares.items()
    }
    # A number that is a whole name, as an answer is, may also be an operand or a limit.
    return Statement(said, [one for one in found if len(spans.get(one.at, ())) <= 1], values)

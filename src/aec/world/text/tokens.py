"""Words and numbers, in any script."""

import unicodedata
from collections.abc import Container
from datetime import date
from functools import lru_cache

import regex

Words = tuple[str, ...]

ARTICLES = frozenset({"a", "an", "the"})

_TERMINAL_CODE = regex.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])|\r(?=\n)")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
TOKEN = regex.compile(
    rf"""[{_UNSPACED}]
    | (?:(?<![\w)])-(?=\d))? {_LETTER}+
      (?: (?:[-.@/+] | (?<=\d):(?=\d) | (?<=\d),(?=\d\d\d(?!\d)) | '(?!s\b)) {_LETTER}+ )*
    | [^\w\s.,;:!?"'`()\[\]{{}}=\#|。、“”‘’「」]""",
    regex.VERBOSE | regex.VERSION1,
)
"""A script that has no spaces is read a character at a time."""
_RUN = regex.compile(r"([\p{L}--\p{Lu}]+)|(\p{Lu}+)|(\d+)", regex.VERSION1)
_QUANTITY = regex.compile(r"(-?\d[\d,]{0,24}(?:\.\d+)?)(\p{L}{0,5})")
_DATE = regex.compile(r"(\d{4}-\d\d-\d\d)(?:t(\d\d):(\d\d)\S*)?")
_TIME = regex.compile(r"(\d\d?):(\d\d)(?::\d\d)?")
_SCALES: dict[str, dict[str, float]] = {
    "s": {"ms": 1e-3, "s sec second": 1, "min minute": 60, "h hr hour": 3600, "day": 86_400, "week": 604_800},
    "byte": {"byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30},
    "g": {"mg milligram": 1e-3, "g gram": 1, "kg kilo kilogram": 1e3, "tonne": 1e6}
    | {"oz ounce": 28.349523125, "lb lbs": 453.59237},
    "m": {"mm millimetre millimeter": 1e-3, "cm centimetre centimeter": 1e-2, "m metre meter": 1}
    | {"km kilometre kilometer": 1e3, "inch inches": 0.0254, "ft foot feet": 0.3048, "yard": 0.9144, "mile": 1609.344},
    "l": {"ml millilitre milliliter": 1e-3, "cl": 1e-2, "dl": 0.1, "l litre liter": 1},
    "degree": {"degree °": 1},
}
_UNITS = {
    spelling: (base, factor)
    for base, scale in _SCALES.items()
    for names, factor in scale.items()
    for name in names.split()
    for spelling in (name, f"{name}s" if len(name) > 2 else name)
}
_COMMA = regex.compile(r",\d")
_DECIMAL_COMMA = regex.compile(
    r"""(?<![\d,.]) (?: (?P<whole>\d{1,3}(?:\.\d{3})+) , (?P<part>\d+)
    | (?: (?P<whole>0) , (?P<part>\d+) | (?P<whole>\d+) , (?P<part>\d\d?|\d{4,}) )
      (?: (?<=\p{Sc}\ ?[\d,]+) | (?=\ ?(?:[\p{Sc}%]|\L<units>(?!\p{L})|°)) ) ) (?!,?\d)""",
    regex.VERBOSE | regex.IGNORECASE,
    units=list(_UNITS),
)


def with_points(text: str) -> str:
    """With a point for each comma that can only be a decimal one, as in "1,5 kg", "€2,50" or "1.234,56"."""
    return (
        _DECIMAL_COMMA.sub(lambda m: f"{m['whole'].replace('.', '')}.{m['part']}", text)
        if _COMMA.search(text)
        else text
    )


def clean(text: str) -> str:
    """Without terminal codes, and with half an emoji replaced."""
    text = _TERMINAL_CODE.sub("", text) if "\x1b" in text or "\r" in text else text
    return text.encode(errors="replace").decode()


@lru_cache(16384)
def tokens(text: str) -> Words:
    """With their case."""
    return tuple(TOKEN.findall(with_points(unicodedata.normalize("NFKC", text)).replace("'s ", " ")))


@lru_cache(16384)
def words(text: str) -> Words:
    """In lower case, without articles. An "A" that does not begin a phrase is a name."""
    found = tokens(text)
    last = len(found) - 1
    kept = [word for at, word in enumerate(found) if word.lower() not in ARTICLES or at == last or (at and word == "A")]
    return tuple(map(str.casefold, kept))


@lru_cache(16384)
def quantity(word: str, following: str = "") -> tuple[float, str] | None:
    """A number in its base unit, and that unit: "1500ms" is 1.5 "s". Dates and times of day count too."""
    if match := _QUANTITY.fullmatch(word):
        base, factor = _UNITS.get(match[2] or following, (match[2], 1))
        return float(match[1].replace(",", "")) * factor, base
    if match := _TIME.fullmatch(word):
        return int(match[1]) + int(match[2]) / 60, "time"
    if match := _DATE.fullmatch(word):
        try:
            days = (date.fromisoformat(match[1]) - date(2000, 1, 1)).days
        except ValueError:
            return None
        return days + (int(match[2] or 0) + int(match[3] or 0) / 60) / 24, "date"
    return None


@lru_cache(16384)
def shape(text: str) -> str:
    """Such as "A-9" for "INV-1042"."""
    return _RUN.sub(lambda run: "aA9"[(run.lastindex or 0) - 1], text)


def has_digit(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))


def is_familiar(text: str, known: Container[str]) -> bool:
    """Whether a third of its words are known. Numbers and codes do not count."""
    said = [word for word in words(text) if word.isalpha()]
    return 3 * sum(word in known for word in said) >= len(said)


def find(name: Words, among: Words) -> int:
    """Where a name begins among some words, or -1."""
    at = -1
    for _ in range(among.count(name[0])):
        at = among.index(name[0], at + 1)
        if among[at : at + len(name)] == name:
            return at
    return -1

"""Text as sentences and words, and a command as a form with names in it, as format 1 has them."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import groupby, pairwise

from msgspec import Struct

Words = tuple[str, ...]

ARTICLES = frozenset({"a", "an", "the"})
LINKS = frozenset({"at", "by", "for", "from", "in", "into", "on", "onto", "to", "with"})
SLOTS = ("‹1›", "‹2›", "‹3›")

_WORD = re.compile(r"[^\W_]+(?:[-.@'][^\W_]+)*|[^\w\s.,;:!?\"'`()\[\]{}=#|]")
_NUMBER = re.compile(r"\d{1,12}(\.\d+)?")
_CALL = re.compile(r"[^\W\d_]+(?:_[^\W\d_]+)+(?=[ (:]+\S)")
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)\s+|\n")
_FLAG = re.compile(r"\s--?(?=[^\W\d])")
_BRACED = re.compile(r"\{[^{}]*\}")
_FIELD = re.compile(r"[\s-]*(\w[\w -]{0,30})(?:: |=)\s*\S.*(?<![.!?])")


class Command(Struct, frozen=True):
    """ "move the crate to bay 4" has the form "move ‹1› to ‹2›", and the names ("crate",) and ("bay", "4")."""

    text: str
    form: str
    verb: str
    names: tuple[Words, ...]


@lru_cache(1024)
def sentences(text: str) -> tuple[str, ...]:
    """Each of several JSON objects or runs of "key: value" lines counts as one."""
    if len(_BRACED.findall(text)) > 1:
        text = _BRACED.sub(lambda record: "\n" + " ".join(re.split(r"[,;]?\s+", record[0])) + "\n", text)
    if text.count("\n") >= 3:
        runs = groupby(filter(str.strip, text.split("\n")), lambda line: bool(_FIELD.fullmatch(line)))
        text = "\n".join(line for _, run in runs for line in _records(list(run)))
    return tuple(dict.fromkeys(filter(None, map(str.strip, _SENTENCE_END.split(text)))))


def _records(lines: list[str]) -> list[str]:
    """A record begins wherever the first key that recurs does."""
    keys = [field[1] for field in map(_FIELD.fullmatch, lines) if field]
    recurring = [key for key, count in Counter(keys).items() if count > 1]
    starts = [at for at, key in enumerate(keys) if key in recurring[:1]]
    if len(recurring) < 2 or len({lines[at] for at in starts}) < len(starts):
        return lines
    return lines[: starts[0]] + [" ".join(map(str.strip, lines[a:b])) for a, b in pairwise([*starts, len(lines)])]


@lru_cache(4096)
def words(text: str) -> Words:
    """In lower case, without articles. An "A" that does not begin a phrase is a name."""
    found = _WORD.findall(text)
    return tuple(
        word.lower().removesuffix("'s")
        for at, word in enumerate(found)
        if word.lower() not in ARTICLES or at == len(found) - 1 or found[at + 1] in LINKS or (at and word == "A")
    )


@lru_cache(4096)
def identifiers(text: str) -> frozenset[str]:
    """The words with a digit, or with a capital inside a sentence."""
    return frozenset(
        word.lower().removesuffix("'s")
        for sentence in sentences(text)
        for at, word in enumerate(_WORD.findall(sentence))
        if any(map(str.isdigit, word)) or (at and word[0].isupper())
    )


def numbers(among: Words) -> list[tuple[str, float]]:
    """Each number, with the word before it."""
    return [(before, float(word)) for before, word in pairwise(["", *among]) if _NUMBER.fullmatch(word)]


def find(name: Words, among: Words) -> int:
    """Where a name begins among some words, or -1."""
    return next((at for at, word in enumerate(among) if word == name[0] and among[at : at + len(name)] == name), -1)


@lru_cache(4096)
def parse(text: str, program: str = "") -> Command:
    """The first word is the verb, unless it is `program`. Prepositions, commas and flags part the names."""
    first, _, rest = text.partition(" ")
    if program and first == program and rest:
        inner = parse(rest)
        return Command(text, f"{program} {inner.form}", inner.verb, inner.names)
    call = _CALL.match(text)
    pieces = _FLAG.sub(",", text[call.end() if call else 0 :]).split(",")
    spoken = [call[0].lower()] if call else []
    spoken += [word for piece in pieces for word in (",", *words(piece))][1:]
    if not set(spoken) - {","}:
        spoken = [unicodedata.name(mark, "mark").lower() for mark in text] or ["nothing"]
    verb = "" if any(map(str.isdigit, spoken[0])) else spoken.pop(0)
    form, names = [verb] if verb else [], list[list[str]]()
    for word in spoken:
        if (word in LINKS or word == ",") and len(names) < len(SLOTS):
            form += [word] if word != "," else ["and"] * bool(names)
        elif form and form[-1] in SLOTS:
            names[-1].append(word)
        else:
            form.append(SLOTS[len(names)])
            names.append([word])
    return Command(text, " ".join(form), verb, tuple(map(tuple, names)))


def program_of(commands: tuple[str, ...]) -> str:
    """The word, such as "git", that begins most of these commands and is followed by the real verb. It may be empty."""
    first, count = next(iter(Counter(text.partition(" ")[0] for text in commands).most_common(1)), ("", 0))
    tails = [text.split()[1:] for text in commands if text.startswith(f"{first} ")]
    seconds = {tail[0] for tail in tails if tail}
    verbs = all(word.isalpha() and word.islower() and word not in LINKS | ARTICLES for word in seconds)
    varied = 1 < len(seconds) < len(tails) and len(set(map(len, tails))) > 1
    return first if count >= 0.75 * len(commands) and verbs and varied else ""

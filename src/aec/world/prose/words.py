"""Text as words and sentences, and a command as a form with names in it. Only English grammar is built in."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from msgspec import Struct

from aec.world.prose.layout import one_record_a_line

Words = tuple[str, ...]

ARTICLES = frozenset({"a", "an", "the"})
LINKS = frozenset({"at", "by", "for", "from", "in", "into", "on", "onto", "to", "with"})
SLOTS = ("‹1›", "‹2›", "‹3›")

_WORD = re.compile(r"[^\W_]+(?:[-.@'][^\W_]+)*|[^\w\s.,;:!?\"'`()\[\]{}=#|]")
_CALL = re.compile(r"[^\W\d_]+(?:_[^\W\d_]+)+(?=[ (:]+\S)")
"""A function's name before its arguments, as in get_user(id=7)."""
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)\s+|\n")
_FLAG = re.compile(r"\s--?(?=[^\W\d])")


class Command(Struct, frozen=True):
    """ "move the crate to bay 4" has the form "move ‹1› to ‹2›", and the names ("crate",) and ("bay", "4")."""

    text: str
    form: str
    verb: str
    names: tuple[Words, ...]


@lru_cache(4096)
def sentences(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, _SENTENCE_END.split(one_record_a_line(text))))))


@lru_cache(16384)
def words(text: str) -> Words:
    """In lower case, without articles. An "A" that does not begin a phrase is a name."""
    found = _WORD.findall(text)
    return tuple(
        word.lower().removesuffix("'s")
        for at, word in enumerate(found)
        if word.lower() not in ARTICLES or at == len(found) - 1 or found[at + 1] in LINKS or (at and word == "A")
    )


@lru_cache(4096)
def proper(text: str) -> frozenset[str]:
    """The words that look like identifiers: those with a digit, or with a capital inside a sentence."""
    return frozenset(
        word.lower().removesuffix("'s")
        for sentence in sentences(text)
        for at, word in enumerate(_WORD.findall(sentence))
        if any(map(str.isdigit, word)) or (at and word[0].isupper())
    )


@lru_cache(16384)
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


@lru_cache(64)
def program_of(commands: tuple[str, ...]) -> str:
    """The word, such as "git", that begins most of these commands and is followed by the real verb. It may be empty.

    Subcommands recur and differ in what they take, which the options of one verb seldom both do.
    """
    ((first, count),) = Counter(text.partition(" ")[0] for text in commands).most_common(1)
    tails = [text.split()[1:] for text in commands if text.startswith(f"{first} ")]
    seconds = Counter(tail[0] for tail in tails if tail)
    verbs = all(word.isalpha() and word.islower() and word not in LINKS | ARTICLES for word in seconds)
    varied = 1 < len(seconds) < len(tails) and len(set(map(len, tails))) > 1
    return first if count >= 0.75 * len(commands) and verbs and varied else ""


def find(name: Words, among: Words) -> int:
    """Where a name begins among some words, or -1."""
    at = -1
    for _ in range(among.count(name[0])):
        at = among.index(name[0], at + 1)
        if among[at : at + len(name)] == name:
            return at
    return -1

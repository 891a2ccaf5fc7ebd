"""A command as a form with names in it."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from aec.world.text.records import split_data
from aec.world.text.tokens import ARTICLES, TOKEN, Words, clean, has_digit, with_points, words

LINKS = frozenset({"at", "by", "for", "from", "in", "into", "on", "onto", "to", "with"})
MOST_NAMES = 4
BARE = "‹1›"
"""The form of a command that has no verb, such as "north" or "42"."""

_CALL = re.compile(r"[^\W\d][\w.]*\(.*\)", re.S)
_PIECE = re.compile(
    r"""(?<!\w)(?:"([^"]*)"|'([^']*)'(?!\w))|(?<!\S)(--?[^\W\d][\w-]*=?|[^\W\d]\w*=)|,(?!\d\d\d)|[^\s,]+(?:,\d\d\d\S*)?"""
)


class Name(Struct, frozen=True, cache_hash=True):
    """`text` has the case and the symbols that `words` leaves out."""

    text: str
    words: Words


class Command(Struct, frozen=True, cache_hash=True):
    """ "move the crate to bay 4" has the form "move ‹1› to ‹2›", and the names "crate" and "bay 4"."""

    text: str
    form: str
    verb: str
    names: tuple[Name, ...]


class Parser:
    """Parses one episode's commands, by what the list and the text show of their names."""

    def __init__(self, opening: Sequence[str]) -> None:
        self._program = program_of(tuple(opening))
        self._known: dict[str, Command] = {}
        self._tails: Counter[str] = Counter()

    def __call__(self, text: str) -> Command:
        return self._known.get(text) or parse(text, self._program)

    def listed(self, actions: Sequence[str], shown: str) -> list[Command]:
        """What several verbs take, and the text shows, is a name: it is kept whole, and parts the words beside it."""
        if news := [action for action in actions if action not in self._known]:
            self._tails.update(action.partition(" ")[2] for action in news)
            for action in news:
                self._known[action] = parse(action, self._program, self._name_in(action, shown))
        return [self._known[action] for action in actions]

    def _name_in(self, action: str, shown: str) -> str:
        rest = action.split(" ")[1:]
        for end in range(len(rest) if len(rest) > 2 else 0, 0, -1):
            name = " ".join(rest[:end])
            if end != len(rest) - 1 and self._tails[name] > 1 and name in shown:
                return name
        return ""


@lru_cache(32768)
def parse(text: str, program: str = "", first_name: str = "") -> Command:
    """The first word is the verb, unless it is `program`. Prepositions, commas, flags and quotes part the names."""
    spoken = clean(text).strip()
    if call := _call(spoken):
        function, values = call
        slots = ", ".join(f"{key}‹{at}›" for at, (key, _) in enumerate(values[:MOST_NAMES], 1))
        return Command(text, f"{function}({slots})", function, tuple(_name(value) for _, value in values[:MOST_NAMES]))
    head = re.match(rf"{re.escape(program)} +\S+", spoken) if program else None
    verb = head or TOKEN.match(spoken)
    rest = spoken[verb.end() :].lstrip(": ") if verb else ""
    if not verb or has_digit(verb[0]) or not (rest.strip(".!?") or head):
        return Command(text, BARE, "", (_name(spoken),))
    form, names = _names(rest, first_name)
    return Command(text, " ".join((verb[0].lower(), *form)), verb[0].split()[-1].lower(), names)


@lru_cache(8192)
def _names(rest: str, first_name: str) -> tuple[list[str], tuple[Name, ...]]:
    """The form and the names of what follows a verb. Other verbs often take the same."""
    form, names, joining = list[str](), list[str](), False
    if first_name and rest.startswith(first_name):
        link, _, rest = rest.removeprefix(first_name).strip().partition(" ")
        form, names = ["‹1›", *link.split()], [first_name]
    for piece in _PIECE.finditer(with_points(rest)):
        quoted = piece[1] if piece[1] is not None else piece[2]
        if len(names) == MOST_NAMES:
            names[-1] += f" {piece[0]}"
        elif piece[3] or LINKS.issuperset(piece[0].split("/")) or piece[0] == ",":
            form, joining = [*form, piece[0]], False
        elif joining and quoted is None:
            names[-1] += f" {piece[0]}"
        else:
            names.append(piece[0] if quoted is None else quoted)
            form, joining = [*form, f"‹{len(names)}›"], quoted is None
    return form, tuple(map(_name, names))


def _name(text: str) -> Name:
    return Name(text, words(text) or (text,))


def _call(text: str) -> tuple[str, list[tuple[str, str]]] | None:
    """The function and the arguments of "get(id=7)" or of a JSON object, each with its key."""
    if text.startswith("{"):
        records = next((part for part in split_data(text) if isinstance(part, list)), [])
        fields = [(f"{key}=", str(value)) for record in records for key, value in record.fields]
        return (fields[0][1], fields[1:]) if fields else None
    if not _CALL.fullmatch(text):
        return None
    function, _, inner = text[:-1].partition("(")
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
        if isinstance(call := ast.parse(text, mode="eval").body, ast.Call):
            parts = [*(("", node) for node in call.args), *((f"{one.arg}=", one.value) for one in call.keywords)]
            return function, [(key, _literal(text, node)) for key, node in parts]
    # Values that are not quoted, such as Ann Lee or 007, are no Python.
    pairs = (part.strip().rpartition("=") for part in inner.split(","))
    return function, [(key + sign, value) for key, sign, value in pairs]


def _literal(text: str, node: ast.expr) -> str:
    is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return clean(str(ast.literal_eval(node))) if is_string else ast.get_source_segment(text, node) or ""


@lru_cache(64)
def program_of(commands: tuple[str, ...]) -> str:
    """The word, such as "git", that begins most of these commands and is followed by the real verb. It may be empty.

    Subcommands recur and differ in what they take, which the options of one verb seldom both do.
    """
    ((first, count),) = Counter(text.partition(" ")[0] for text in commands or ("",)).most_common(1)
    if 4 * count < 3 * len(commands):
        return ""
    tails = [text.split()[1:] for text in commands if text.startswith(f"{first} ")]
    seconds = Counter(tail[0] for tail in tails if tail)
    verbs = all(word.isalpha() and word.islower() and word not in LINKS | ARTICLES for word in seconds)
    varied = 1 < len(seconds) < len(tails) and len(set(map(len, tails))) > 1
    return first if verbs and varied else ""

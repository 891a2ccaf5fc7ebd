"""What the commands of one episode have revealed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import islice

from msgspec import Struct, structs

from aec.world.prose.words import LINKS, Command, Words, find, proper, words

ASKED, NOTED, OTHER = "‹mission›", "‹noted›", "‹other›"
ON_TOPIC, LINKED = "about the mission", "about an earlier reply"
CHAINED = f"{LINKED}, on the mission's trail"
LONGEST_LINE = 40
MOST_SEARCHED = 24
FEWEST_ROWS = 3

_SEPARATOR = re.compile(r",\s|\s\|\s")


class Line(Struct, frozen=True):
    """A sentence of a reply. `subject` says whether it is the one that shares a name with the mission or a note.

    A `remark` is from a brief reply, and is not about what the command named.
    """

    sentence: str
    words: Words
    step: int
    source: str
    verb: str
    asked_about: tuple[Words, ...]
    subject: str
    remark: bool


class Notes:
    def __init__(self) -> None:
        self.lines: dict[Words, Line] = {}
        self._with_word: defaultdict[str, dict[Words, None]] = defaultdict(dict)
        self._naming: dict[Words, list[Line]] = {}
        self._leads: set[str] = set()
        """The other telling words of the lines that are about the mission."""
        self._answers: defaultdict[str, dict[tuple[Words, Words], Line]] = defaultdict(dict)

    def __contains__(self, word: str) -> bool:
        return word in self._with_word

    def add(self, reply: Sequence[str], step: int, command: Command | None, mission: str) -> None:
        """Keep a reply's sentences. The opening text has no command."""
        source = "at the start" if command is None else f"after {self.by_role(command, mission)}"
        verb, names = (command.verb, command.names) if command else ("", ())
        pieces = list(_pieces(reply))
        spread = Counter(word for _, piece in pieces for word in set(piece))
        identifiers, asked = proper(mission).union(*map(proper, reply)), set(words(mission))
        lines, leads = [], set[str]()
        for sentence, piece in pieces:
            telling = {w for w in piece if w in identifiers or (len(pieces) > 1 and spread[w] == 1 and w not in LINKS)}
            if telling & (proper(mission) or asked):
                leads |= telling - asked
            remark = len(reply) < 3 and all(find(name, piece) < 0 for name in names)
            lines.append(Line(sentence, piece, step, source, verb, names, self._subject(piece, telling, asked), remark))
        self._naming.clear()
        self._link_earlier(identifiers.difference(asked, *names), leads)
        self._leads |= leads
        for line in lines:
            self._keep(line)

    def _subject(self, piece: Words, telling: set[str], asked: set[str]) -> str:
        if telling & asked:
            return ON_TOPIC
        if piece in self.lines:
            return ""
        return CHAINED if telling & self._leads else LINKED if any(word in self for word in telling) else ""

    def _link_earlier(self, identifiers: Set[str], leads: set[str]) -> None:
        """A list may be read before the reply that says which of its lines matters."""
        for word in sorted(identifiers | leads, key=leads.__contains__):
            earlier = self._with_word.get(word, {})
            if len(earlier) == 1 and (line := self.lines[next(iter(earlier))]).subject in ("", LINKED):
                self.lines[line.words] = structs.replace(line, subject=CHAINED if word in leads else LINKED)

    def _keep(self, line: Line) -> None:
        known = self.lines.pop(line.words, None)
        if known and (known.verb, known.asked_about) == (line.verb, line.asked_about):
            # Asking again earns nothing for what the first answer told.
            line = structs.replace(line, step=known.step, subject=line.subject or known.subject)
        self.lines[line.words] = line
        for word in line.words:
            self._with_word[word][line.words] = None
        for name in line.asked_about:
            for word in name:
                self._answers[word].setdefault((name, line.words), line)

    def answers(self, word: str) -> Iterator[tuple[Words, Line]]:
        """The latest replies to commands that had this word in a name, each with that name, newest first."""
        found = islice(reversed(self._answers.get(word, {}).items()), MOST_SEARCHED)
        return ((name, line) for (name, _), line in found)

    def naming(self, name: Words) -> list[Line]:
        """The latest lines with this name in them, oldest first."""
        if name not in self._naming:
            rarest = min((self._with_word.get(word, {}) for word in name), key=len)
            latest = list(islice(reversed(rarest), MOST_SEARCHED))
            self._naming[name] = [self.lines[line] for line in reversed(latest) if find(name, line) >= 0]
        return self._naming[name]

    def by_role(self, command: Command, mission: str) -> str:
        """The command with its changing words put as where they came from, such as "trace parcel ‹mission›"."""
        asked, identifiers = words(mission), proper(command.text)
        roles = [command.verb]
        for word in (word for name in command.names for word in name):
            if word in asked:
                word = ASKED
            elif word in self:
                word = NOTED
            elif word in identifiers:
                word = OTHER
            if word != roles[-1]:
                roles.append(word)
        return " ".join(roles).strip()


def _pieces(reply: Sequence[str]) -> Iterator[tuple[str, Words]]:
    """Each sentence's words, parted at its commas if it is a list of phrases, and wherever it runs on too long.

    Several sentences with as many parts are the rows of a table, and stay whole.
    """
    parted = {sentence: list(map(words, _SEPARATOR.split(sentence))) for sentence in reply}
    widths = Counter(map(len, parted.values()))
    for sentence, parts in parted.items():
        phrases = all(len(part) > 1 for part in parts) and widths[len(parts)] < FEWEST_ROWS
        for part in parts if phrases else [words(sentence)]:
            yield from ((sentence, part[at : at + LONGEST_LINE]) for at in range(0, len(part), LONGEST_LINE))

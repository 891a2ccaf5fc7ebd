"""What has been done and read in one episode."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from aec.core.records import Percept, Transition
from aec.migration.words import LINKS, Command, Words, find, identifiers, parse, program_of, sentences, words

ASKED, NOTED, OTHER = "‹mission›", "‹noted›", "‹other›"
ON_TOPIC, LINKED = "about the mission", "about an earlier reply"
CHAINED = f"{LINKED}, on the mission's trail"
LONGEST_LINE = 40


class Line(NamedTuple):
    """Part of a reply to `command`. `subject` says whether it shares a name with the mission or an earlier line."""

    sentence: str
    words: Words
    command: Command
    source: str
    subject: str


class Step(NamedTuple):
    command: Command
    roles: str
    result: str


OPENING = Command("", "", "", ())


class History:
    def __init__(self, first: Percept) -> None:
        self.percept, self._program = first, program_of(first.actions)
        self.steps: list[Step] = []
        self.tries: Counter[str] = Counter()
        self.lines: dict[Words, Line] = {}
        self.answers: dict[tuple[Words, Words], Line] = {}
        """By a command's name and the reply's words."""
        self.names: set[Words] = set()
        self.shown: frozenset[str] = frozenset()
        self._with_word: dict[str, dict[Words, None]] = {}
        self._related: set[str] = set()
        """The other distinctive words of the lines that are about the mission."""
        self._replaced = False
        self._read(list(sentences(first.text)), OPENING, "at the start")

    def update(self, transition: Transition) -> None:
        command, reward = parse(transition.action, self._program), transition.reward
        reply = self._reply(command, transition.percept.text)
        self.steps.append(Step(command, self._roles(command), "paid" if reward > 0 else "cost" if reward else "unpaid"))
        self.tries[command.text] += 1
        self.percept = transition.percept
        self._read(reply, command, f"after {self._roles(command)}")

    def naming(self, name: Words) -> list[Line]:
        """The latest lines that have the rarest word of a name, oldest first."""
        rarest = min((self._with_word.get(word, {}) for word in name), key=len)
        return [self.lines[line] for line in list(rarest)[-24:] if find(name, line) >= 0]

    def _reply(self, command: Command, text: str) -> list[str]:
        """The text may grow with each command, or show only the last reply."""
        before, last = self.percept.text, self.steps[-1].command if self.steps else command
        if text == before:
            # The same question about another thing may get the same answer.
            return list(sentences(text)) if self._replaced and last.form == command.form and last != command else []
        earlier = set(sentences(before))
        self._replaced = earlier.isdisjoint(sentences(text))
        if text.startswith(f"{before}\n"):
            text, earlier = text[len(before) :], set()
        return [line for line in sentences(text) if line not in earlier and line.lstrip(">$#% ") != command.text]

    def _roles(self, command: Command) -> str:
        """The command with its changing words put as where they came from, such as "trace parcel ‹mission›"."""
        sources = {ASKED: words(self.percept.mission), NOTED: self._with_word, OTHER: identifiers(command.text)}
        roles = [next((role for role in sources if w in sources[role]), w) for name in command.names for w in name]
        return " ".join(role for role, _ in groupby([command.verb, *roles])).strip()

    def _read(self, reply: list[str], command: Command, source: str) -> None:
        mission = self.percept.mission
        self.commands = [parse(action, self._program) for action in self.percept.actions]
        self.names.update(name for listed in self.commands for name in listed.names)
        self.shown = frozenset(sentences(self.percept.text)) or self.shown
        pieces = list(_pieces(reply))
        spread = Counter(word for _, piece in pieces for word in set(piece))
        named, asked = identifiers(mission).union(*map(identifiers, reply)), set(words(mission))
        lines, related = [], set[str]()
        for sentence, piece in pieces:
            rare = {w for w in piece if w in named or (len(pieces) > 1 and spread[w] == 1 and w not in LINKS)}
            if rare & (identifiers(mission) or asked):
                related |= rare - asked
            link = CHAINED if rare & self._related else LINKED if any(word in self._with_word for word in rare) else ""
            subject = ON_TOPIC if rare & asked else "" if piece in self.lines else link
            lines.append(Line(sentence, piece, command, source, subject))
        # A list may be read before the reply that says which of its lines matters.
        for word in sorted(named.difference(asked, *command.names) | related, key=related.__contains__):
            earlier = self._with_word.get(word, {})
            if len(earlier) == 1 and (line := self.lines[next(iter(earlier))]).subject in ("", LINKED):
                self.lines[line.words] = line._replace(subject=CHAINED if word in related else LINKED)
        self._related |= related
        for line in lines:
            known = self.lines.pop(line.words, None)
            if known and (known.command.verb, known.command.names) == (command.verb, command.names):
                line = line._replace(subject=line.subject or known.subject)
            self.lines[line.words] = line
            for word in line.words:
                self._with_word.setdefault(word, {})[line.words] = None
            for name in command.names:
                self.answers.setdefault((name, line.words), line)


def _pieces(reply: list[str]) -> Iterator[tuple[str, Words]]:
    """Each sentence's words, parted at its commas if it is a list of phrases and not one of a table's rows."""
    parted = {sentence: list(map(words, re.split(r",\s|\s\|\s", sentence))) for sentence in reply}
    widths = Counter(map(len, parted.values()))
    for sentence, parts in parted.items():
        phrases = all(len(part) > 1 for part in parts) and widths[len(parts)] < 3
        for part in parts if phrases else [words(sentence)]:
            yield from ((sentence, part[at : at + LONGEST_LINE]) for at in range(0, len(part), LONGEST_LINE))

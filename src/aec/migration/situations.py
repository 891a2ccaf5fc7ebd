"""A command's situation as clauses, "label, qualifiers: words", that relate it to the mission and the replies."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations

from aec.migration.history import ASKED, NOTED, OPENING, History, Line
from aec.migration.words import SLOTS, Command, Words, find, identifiers, numbers, sentences, words

IT, VERB = "‹it›", "its verb"
REACH, MOST_MENTIONS, MOST_LINES = 5, 4, 20


class Situations:
    """Describes the commands of one step."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._mission = [words(line) for line in sentences(history.percept.mission)[:MOST_LINES]]
        self._lines = list(history.lines.values())[-10 * MOST_LINES :]
        if len(self._lines) > MOST_LINES:
            self._lines.sort(key=lambda line: (line.sentence in history.shown, bool(line.subject)))
        del self._lines[:-MOST_LINES]
        self._stems = Counter(name[:-1] for name in history.names)
        self._spread = Counter(word for name in history.names for word in set(name))
        self.shared = [*self._read(), *self._done()]
        """The clauses that hold for every command."""

    def own(self, command: Command) -> Iterator[str]:
        history = self._history
        for slot, name in zip(SLOTS, command.names, strict=False):
            yield from self._name(slot, name)
        if tries := history.tries[command.text]:
            yield f"tried: {min(tries, 9)}"
        for line in history.naming(command.names[0]) if command.names else ():
            if command.names[0] not in line.command.names:
                if command.verb in line.words:
                    yield f"one line names: {VERB} and {SLOTS[0]}"
                if len(command.names) > 1 and find(command.names[1], line.words) >= 0:
                    yield f"one line names: {SLOTS[0]} and {SLOTS[1]}"
        yield from self._mentions(VERB, (command.verb,))

    def _name(self, slot: str, name: Words) -> Iterator[str]:
        history = self._history
        yield _clause(f"{slot} is", name)
        yield from self._mentions(slot, name)
        # "parcel 12" may be plain "12" in a reply, or part of another name.
        numbered = len(name) == 2 and name[-1].isdigit() and self._stems[name[:-1]] > 1
        parts = [word for word in name if word[0].isalnum()][-1 if numbered else -3 :] if len(name) > 1 else []
        for at, word in enumerate(parts):
            label = f"{slot}'s {'last' if word == parts[-1] else f'word {at + 1}'}"
            yield from self._mentions(label, (word,), name)
            if 1 < self._spread[word] <= len(history.names) / 3:
                others = [line for (asked, _), line in history.answers.items() if word in asked and asked != name]
                yield from (self._masked(f"said of {label}", line.words, (word,)) for line in others[-MOST_MENTIONS:])
        if steps := [step for step in history.steps if name in step.command.names]:
            yield from (f"done to {slot}: {step.command.verb} {step.result}" for step in steps[-6:])
            yield f"last done to {slot}: {steps[-1].command.verb} {steps[-1].result}"
            answers = [line for (asked, _), line in history.answers.items() if asked == name]
            yield from (self._masked(f"said of {slot}", line.words, name) for line in answers[-MOST_MENTIONS:])
            for line in [line for line in answers if numbers(line.words)][-1:]:
                yield from self._ranks(f"{slot}'s answer", line)

    def _mentions(self, label: str, name: Words, whole: Words = ()) -> Iterator[str]:
        """Where a name occurs, with the words around it. A part of a `whole` name counts only where that does not."""
        for sentence in self._mission:
            if find(name, sentence) >= 0 and not (whole and find(whole, sentence) >= 0):
                yield self._masked(f"{label} in the mission", _split(name, sentence)[0])
        lines = [line for line in self._history.naming(name) if not (whole and find(whole, line.words) >= 0)]
        lines = [line for line in lines if (whole or name) not in line.command.names and name != (line.command.verb,)]
        for line in lines[-MOST_MENTIONS:]:
            yield self._masked(self._qualified(f"{label} in a reply", line), _split(name, line.words)[0])
        if lines and label != VERB:
            if far := _split(name, lines[-1].words)[1]:
                yield self._masked(f"{label} is on a line with", far)
            yield from self._ranks(label, lines[-1])

    def _ranks(self, label: str, line: Line) -> Iterator[str]:
        """Whether each of a line's last numbers is the lowest or the highest among the lines like it."""
        own = numbers(line.words)
        alike = [numbers(other.words) for other in self._lines if other.command.verb == line.command.verb]
        alike = [found for found in alike if len(found) == len(own)]
        for at in range(len(own))[-4:] if len(alike) > 1 else ():
            value, column = own[at][1], [found[at][1] for found in alike]
            rank = "lowest" if value <= min(column) else "highest" if value >= max(column) else "between"
            yield f"{label} has {'the number' if at == len(own) - 1 else f'number {at + 1}'} that is: {rank}"

    def _read(self) -> Iterator[str]:
        yield from (_clause("the mission", sentence[:80]) for sentence in self._mission)
        yield from (self._masked(self._qualified("a reply", line), line.words) for line in self._lines)
        asked = [(*number, False) for number in numbers(words(self._history.percept.mission))]
        read = [(*number, line.command is not OPENING) for line in self._lines[-3:] for number in numbers(line.words)]
        for (first, a, _), (second, b, replied) in combinations([*asked[-2:], *read[-3:]], 2):
            if first != second and replied:
                yield f"numbers: {second}{'<' if b < a else '>' if b > a else '='}{first}"

    def _done(self) -> Iterator[str]:
        history, steps = self._history, self._history.steps[-MOST_LINES:]
        for command, roles, result in steps:
            yield f"done, {roles}: {result}"
            if command.names and ASKED not in roles and NOTED not in roles:
                yield f"done unprompted: {command.verb}"
            if history.tries[command.text] > 1:
                yield f"done again: {command.verb}"
        for label, step in zip(["just did", "did before that"], reversed(steps), strict=False):
            yield _clause(f"{label}, {step.roles}", words(step.command.text))
        for form, verb in {step.command.form: step.command.verb for step in steps}.items():
            tries = [history.tries[command.text] for command in history.commands if command.form == form]
            if len(tries) > 1 and all(tries):
                yield f"done to all: {verb}"
        if told := set(filter(self._in_a_reply, {name for command in history.commands for name in command.names})):
            unused = told.difference(*(step.command.names for step in history.steps))
            yield f"names in replies: {'some' if unused else 'all'} used"

    def _in_a_reply(self, name: Words) -> bool:
        return any(
            line.command is not OPENING and name not in line.command.names for line in self._history.naming(name)
        )

    def _qualified(self, label: str, line: Line) -> str:
        shown = "still shown" if line.sentence in self._history.shown else ""
        return ", ".join(filter(None, [label, line.source, line.subject, shown]))

    def _masked(self, label: str, among: Words, name: Words = ()) -> str:
        asked = identifiers(self._history.percept.mission)
        return _clause(label, (IT if word in name else ASKED if word in asked else word for word in among))


def _clause(label: str, among: Iterable[str]) -> str:
    return f"{label}: {' '.join(among)}"


def _split(name: Words, among: Words) -> tuple[Words, Words]:
    """The words within reach of a name, and the rest."""
    before, after = among[: (at := find(name, among))], among[at + len(name) :]
    return (*before[-REACH:], IT, *after[:REACH]), (*before[:-REACH], *after[REACH:])

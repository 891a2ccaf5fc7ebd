"""What one episode has read, where each line came from, and how lines are tied to the mission."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from aec.world.text.commands import LINKS
from aec.world.text.lines import Line, lines
from aec.world.text.tokens import Words, find, has_digit, tokens, words

MOST_MENTIONS = 6
MOST_SEARCHED = 200
LONGEST_CHAIN = 3
MOST_MEMOS = 2000
OPENING = "the start"


class Reply:
    """The lines that one action drew. `role` is that action with its names put as where they came from."""

    def __init__(
        self,
        found: Sequence[Line],
        step: int = -1,
        form: str = OPENING,
        role: str = OPENING,
        asked: Sequence[Words] = (),
    ) -> None:
        self.lines, self.step, self.form, self.role, self.asked = found, step, form, role, asked
        self.short_role = form
        """As `role`, without the roles of earlier replies."""

    @cached_property
    def spread(self) -> Counter[str]:
        return Counter(word for line in self.lines for word in set(line.words))

    def distinguishes(self, word: str) -> bool:
        """Whether a word tells some of its lines from the rest."""
        return 2 * self.spread[word] <= len(self.lines) and word not in LINKS


class Note(NamedTuple):
    line: Line
    reply: Reply


class Link(NamedTuple):
    """A line is `hops` shared words from the mission. It is `best` if no line of its reply shares more."""

    hops: int
    shared: int
    best: bool

    def __str__(self) -> str:
        return f"in {self.hops}{'' if self.best else ', loosely'}"


class Mission:
    """One for each text, which its episodes share. `memo` is for what depends on nothing else."""

    def __init__(self, text: str) -> None:
        self.lines = lines(text)
        self.with_word: dict[str, list[Line]] = {}
        for line in self.lines:
            for word in dict.fromkeys(line.words):
                self.with_word.setdefault(word, []).append(line)
        self.words = tuple(word for line in self.lines for word in line.words)
        self.names = {word for line in self.lines for word in identifiers(line)}
        self.memo: dict[object, Any] = {}


_mission = lru_cache(16)(Mission)


class Notes:
    """`memo` is for what holds until the next reply or mission, and `mission_memo` for what the mission settles."""

    def __init__(self) -> None:
        self.replies: dict[str, Reply] = {}
        """The latest reply to each action, oldest first."""
        self.version = -1
        self._links: dict[Line, Link] | None = None
        self.longest_answer = 1
        """The most lines of a reply that are taken to be all about what was asked. More may describe a scene."""
        self._with_word: defaultdict[str, dict[tuple[str, str], Note]] = defaultdict(dict)
        self.set_mission("")

    def set_mission(self, text: str) -> None:
        self.mission, self._mission = text, (read := _mission(text))
        self.mission_lines, self.mission_words, self.mission_names = read.lines, read.with_word, read.names
        self.mission_memo = read.memo = read.memo if len(read.memo) < MOST_MEMOS else {}
        self._changed()

    def add(self, action: str, reply: Reply, kept: Iterable[Line] = ()) -> None:
        """The `kept` lines were on show before the action, so they do not owe anything to it."""
        self.replies.pop(action, None)
        self.replies[action] = reply
        old = {(line.path, line.text) for line in kept}
        for line in reply.lines:
            key, note = (line.path, line.text), Note(line, reply)
            for word in line.words:
                noted = self._with_word[word]
                earlier = noted.pop(key, note)
                noted[key] = earlier if key in old or earlier.reply.role == reply.role == OPENING else note
        self._changed()

    def asking(self, name: Words) -> list[Line]:
        """The lines of the mission that have this name."""
        if name[-1] not in self.mission_words:
            return []
        if (found := self.mission_memo.get(name)) is None:
            found = [line for line in self.mission_words[name[-1]] if find(name, line.words) >= 0]
            self.mission_memo[name] = found
        return found

    def naming(self, name: Words) -> list[Note]:
        """The latest lines with this name, newest first."""
        if name[-1] not in self._with_word:
            return []
        if name not in self.memo:
            rarest = islice(
                reversed(min([self._with_word.get(word, {}) for word in name], key=len).values()), MOST_SEARCHED
            )
            self.memo[name] = [*islice((note for note in rarest if find(name, note.line.words) >= 0), MOST_MENTIONS)]
        return self.memo[name]

    def just_naming(self, name: Words) -> list[Line]:
        """The lines of the last reply that have this name."""
        last = next(reversed(self.replies.values()), None)
        found = last.lines[:MOST_SEARCHED] if last and name[0] in last.spread else ()
        return [line for line in found if find(name, line.words) >= 0]

    @property
    def links(self) -> dict[Line, Link]:
        if self._links is None:
            self._links = {}
            # An answer about something in the mission is as good a start as a line that names it.
            answers = [reply for reply in self.replies.values() if any(map(self.asking, reply.asked))]
            sources = [
                Note(line, one) for one in answers if len(one.lines) <= self.longest_answer for line in one.lines
            ]
            found = self._sharing((word, None, word in self.mission_names) for word in self.mission_words)
            for hops in range(1, LONGEST_CHAIN + 1):
                most: Counter[Reply] = Counter()
                for note, shared in found.items():
                    most[note.reply] = max(most[note.reply], shared)
                for note, shared in found.items():
                    self._links[note.line] = link = Link(hops, shared, shared == most[note.reply])
                    sources += [note] * link.best
                found, sources = self._sharing(self._next_terms(sources[:MOST_SEARCHED])), []
        return self._links

    def ranks(self, note: Note) -> Iterator[tuple[str, str]]:
        """How each of a line's numbers stands among those of the lines like it, such as ("lowest", "price")."""
        if note.line.numbers:
            columns = self._columns_of(note.reply)
            for group, value in self._cells(note.line):
                if len(column := columns.get(group, [])) > 1:
                    rank = "lowest" if value <= column[0] else "highest" if value >= column[-1] else "middling"
                    yield rank, f"{group[1]} {group[2]}"

    def outliers(self) -> dict[Line, int]:
        """Lines that are tied to the mission or hold an extreme number. The lower, the more they stand out."""
        if Notes.outliers not in self.memo:
            notes = (Note(line, reply) for reply in self.replies.values() for line in reply.lines)
            extremes = {note.line: 3 for note in notes if any(rank != "middling" for rank, _ in self.ranks(note))}
            tied = {line: link.hops + 3 * (not link.best) for line, link in self.links.items()}
            self.memo[Notes.outliers] = extremes | tied
        return self.memo[Notes.outliers]

    def positions(self, name: Words) -> list[int]:
        """Where the mission has a name, in words."""
        said = self._mission.words if name and name[0] in self.mission_words else ()
        return [at for at, word in enumerate(said) if word == name[0] and said[at : at + len(name)] == name]

    def shared_terms(self, line: Line) -> list[tuple[str, Words]]:
        """What a line that is tied to the mission shares with it: whole fields with their keys, or else names."""
        fields = [(key, words(str(value))) for key, value in line.fields if not key.startswith("len(")]
        shared = fields or [("", (word,)) for word in line.words if word in self.mission_names]
        return [(key, value) for key, value in shared if value and self.asking(value)][:MOST_MENTIONS]

    def _cells(self, line: Line) -> Iterator[tuple[tuple[object, str, str], float]]:
        """A number is ranked among all, among the lines that the mission picks, and among those with the same flag."""
        groups = ["", *(f"with {flag}" for flag in line.flags)]
        groups += ["of those asked for"] * (line in self.links and self.links[line].best)
        kind = line.path if line.fields else len(line.numbers)
        for at, (label, value) in enumerate(line.numbers.items(), 1):
            yield from (((kind, label if line.fields else f"number {at}", group), value) for group in groups)

    def _columns_of(self, reply: Reply) -> dict[tuple[object, str, str], list[float]]:
        """A reply is compared with the others to its form, since each may be about one thing."""
        key = reply.form if reply.asked and reply in self.replies.values() else reply
        if (columns := self.memo.get((Reply, key))) is None:
            columns = self.memo[Reply, key] = defaultdict(list)
            for other in [reply] if key is reply else (one for one in self.replies.values() if one.form == key):
                for group, value in chain.from_iterable(map(self._cells, other.lines)):
                    columns[group].append(value)
            for column in columns.values():
                column.sort()
        return columns

    def _sharing(self, shared_terms: Iterable[tuple[str, Reply | None, bool]]) -> Counter[Note]:
        """The lines not yet tied that have some clue: a word, the reply that it is from, and whether it is a name."""
        found: Counter[Note] = Counter()
        for word, origin, is_name in shared_terms:
            for note in islice(reversed(self._with_word.get(word, {}).values()), MOST_SEARCHED):
                reply = note.reply
                if reply is not origin and note.line not in (self._links or ()):
                    alone = is_name and len(reply.lines) == 1 and not any(word in name for name in reply.asked)
                    if alone or reply.distinguishes(word) or (is_name and reply.spread[word] < len(reply.lines)):
                        found[note] += 1 + is_name
        return found

    def _next_terms(self, sources: Sequence[Note]) -> Iterator[tuple[str, Reply, bool]]:
        for line, reply in sources:
            names = identifiers(line)
            for word in dict.fromkeys(line.words):
                if word not in self.mission_words and reply.spread[word] == 1:
                    yield word, reply, word in names

    def _changed(self) -> None:
        self.version += 1
        self.memo: dict[object, Any] = {}
        self._links = None


def identifiers(line: Line) -> set[str]:
    """The words that look like names: those with a digit, or with a capital inside a sentence."""
    found = enumerate(tokens(line.text))
    return {word.casefold() for at, word in found if has_digit(word) or (at and word[0].isupper())}

"""The augmenter: describes names and states by how they relate to the mission, and to what was read and done."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import combinations, islice, pairwise, product

from msgspec import Struct

from aec.world.features import Feature, Features
from aec.world.notes import Note, Notes, Reply
from aec.world.text.lines import Line
from aec.world.text.tokens import Words, find

REACH = 3
"""How many words on each side of a name are its neighbours."""
MOST_TERMS = 200
MOST_REPLIES = 12
MOST_COMPARED = 6
ASKED, OTHER, IT = "‹asked›", "‹other›", "‹it›"


class PastAction(Struct, frozen=True):
    """A step that was taken. It is `effective` if it changed what is on offer or in view."""

    step: int
    action: str
    form: str
    role: str
    names: tuple[Words, ...]
    reward: float
    place: str = ""
    effective: bool = False

    @property
    def result(self) -> str:
        return "and paid" if self.reward > 0 else "and cost" if self.reward < 0 else "for nothing"


def origin(notes: Notes, name: Words) -> str:
    """Where a name came from: the mission, or the first reply that had it without being asked about it."""
    if notes.asking(name):
        return ASKED
    told = [note for note in notes.naming(name) if not was_asked(note.reply, name)]
    if not told:
        return OTHER
    note = next((note for note in told if note.line in notes.links and notes.links[note.line].best), None)
    return f"‹{'picked' if note else 'read'} after {(note or told[-1]).reply.short_role}›"


def shortened(role: str) -> str:
    return role if role in (ASKED, OTHER) else "‹picked›" if role.startswith("‹picked") else "‹read›"


def was_asked(reply: Reply, name: Words) -> bool:
    return any(find(name, asked) >= 0 for asked in reply.asked)


def in_mission(notes: Notes, slot: int, name: Words, how: str = "") -> Features:
    found: Features = {}
    for line in notes.asking(name)[:REACH]:
        found[Feature("asked", slot, "", how)] = 1
        found |= _asked_near(slot, name, line)
    return found


def together(notes: Notes, verb: str, names: Sequence[Words]) -> Features:
    """Whether the verb and the names stand on one line. The verb may also be a word of a name."""
    found: Features = {Feature("verb", 0, "the mission"): 1} if verb in notes.mission_words else {}
    for slot, name in enumerate(names, 1):
        sides, beside, just_beside = _beside(notes, name)
        for other, second in enumerate(names[slot:], slot + 1):
            if second[0] in beside and any(find(second, side) >= 0 for side in sides):
                found[Feature("together", slot, "", f"‹{other}›")] = 1
            if common := set(name).intersection(second):
                found[Feature("alike", slot, "", f"‹{other}›")] = len(common)
        if verb in beside:
            found[Feature("together", slot, "", "the verb")] = 1
        if verb in just_beside:
            found[Feature("verb", 0, f"the last reply, with ‹{slot}›")] = 1
    return found


def in_replies(notes: Notes, slot: int, name: Words, shown: Container[str] = ()) -> Features:
    """Of the replies to one form of action, only the latest that has the name counts."""
    found: Features = {}
    latest: dict[str, Reply] = {}
    for note in notes.naming(name):
        if latest.setdefault(note.reply.form, note.reply) is note.reply:
            found |= on_line(notes, slot, name, note, find(name, note.line.words), shown=note.line.text in shown)
    return found


def on_line(notes: Notes, slot: int, name: Words, note: Note, at: int, *, shown: bool = False) -> Features:
    """A name at one position of one line."""
    line, reply = note
    after = f"after {reply.form}"
    found: Features = {}
    if not was_asked(reply, name):
        found = {Feature("read", slot, source): 1 for source in ("", after, f"after {reply.role}")}
    if line.path or line.keys:
        found[Feature("field", slot, "", line.path + (line.keys[at] if line.keys else ""))] = 1
    if not line.keys:
        found |= neighbours("near", slot, name, line, at, notes.mission_words)
    for source in (after, "on show") if shown else (after,):
        found |= about(slot, source, line, name)
    for which, other in (("", line), ("through its parent ", line.parent)):
        if other and (link := notes.links.get(other)):
            found[Feature("link", slot, "", which + str(link))] = 1
            found[Feature("link", slot, "", f"{which}by so many words")] = link.shared
    for key, clue in notes.shared_terms(line) if line.fields or line in notes.links else ():
        if clue != name:
            found[Feature("clue", slot, key)] = 1
            asking = notes.asking(clue)[0]
            found |= neighbours("clue near", slot, clue, asking, find(clue, asking.words))
    for rank, column in notes.ranks(note):
        found[Feature("rank", slot, rank, column)] = 1
    return found | against_mission(notes, slot, line)


def against_mission(notes: Notes, slot: int, line: Line) -> Features:
    own, asked = islice(line.numbers.items(), MOST_COMPARED), _asked_amounts(notes.mission_lines)
    return {
        Feature("compare", slot, label, what): _sign(value - limit) for label, value in own for what, limit in asked
    }


def answers(notes: Notes, slot: int, name: Words) -> Features:
    """What came back from actions that had this name, where the reply is short enough to be about it alone."""
    found: Features = {}
    for reply in islice(reversed(notes.replies.values()), MOST_TERMS):
        if name in reply.asked and len(reply.lines) <= MOST_COMPARED:
            for line in reply.lines:
                found |= about(slot, f"in answer to {reply.form}", line, name)
                found |= {Feature("rank", slot, *rank): 1 for rank in notes.ranks(Note(line, reply))}
    return found


def earlier_uses(slot: int, history: Iterable[PastAction], name: Words) -> Features:
    found: Counter[Feature] = Counter()
    last = None
    for last in history:
        used = f"{last.form} as {last.names.index(name) + 1}"
        found.update((Feature("done", slot), Feature("done", slot, used), Feature("done", slot, used, last.result)))
    return {**found, Feature("last done", slot, last.form, last.result): 1} if last else {}


def neighbours(kind: str, slot: int, name: Words, line: Line, at: int, asked: Container[str] = ()) -> Features:
    found: Features = {}
    sides = (("before", (*line.words[:at][: -REACH - 1 : -1], "")), ("after", (*line.words[at + len(name) :], "")))
    for side, beside in sides:
        for distance, word in enumerate(beside[:REACH], 1):
            for said in (word, ASKED) if word in asked else (word,):
                found[Feature(kind, slot, f"{distance} {side}", said)] = found[Feature(kind, slot, side, said)] = 1
    return found


@lru_cache(16384)
def about(slot: int, source: str, line: Line, name: Words) -> Features:
    """What a line says of a name: its other words, and its numbers."""
    terms = line.terms if line.fields else dict.fromkeys((*line.words, *_pairs(line.words, name)))
    found: Features = {Feature("line", slot, source, term): 1 for term in islice(terms, MOST_TERMS) if term not in name}
    return found | {Feature("number", slot, source, label): value for label, value in line.numbers.items()}


@lru_cache(16384)
def said(kind: str, source: str, line: Line) -> Features:
    found: Features = {Feature(kind, 0, source, term): 1 for term in line.terms}
    where = "in the mission" if kind == "asks" else source
    return found | {Feature("amount", 0, where, label): value for label, value in line.numbers.items()}


def all_said(kind: str, source: str, lines: Iterable[Line]) -> Features:
    found: Features = {}
    for line in lines:
        # What a listed record says is about that record, but for the classes that the list has.
        found |= {Feature(kind, 0, source, flag): 1 for flag in line.flags} if line.parent else said(kind, source, line)
    return found


def read_so_far(notes: Notes) -> Features:
    """What the replies said, by the role of the action that drew each, and how their numbers compare."""
    found: Features = {}
    replies = list(notes.replies.values())[-MOST_REPLIES:]
    for reply in replies:
        found |= all_said("says", f"after {reply.role}", reply.lines)
    picked = {line: link for line, link in notes.links.items() if link.best}
    for line, link in picked.items():
        found |= said("says", f"that is tied to the mission {link}", line)
    recent = [
        *islice(picked, REACH),
        *(line for reply in replies if len(reply.lines) <= MOST_COMPARED for line in reply.lines),
    ]
    amounts = dict([*_amounts(recent[::-1]), *_amounts(recent[:REACH])])
    for one, other in combinations(sorted(amounts), 2):
        found[Feature("compare", 0, one, other)] = _sign(amounts[one] - amounts[other])
    for (label, value), (what, limit) in product(amounts.items(), _asked_amounts(notes.mission_lines)):
        found[Feature("compare", 0, label, what)] = _sign(value - limit)
    return found


def done_so_far(history: Sequence[PastAction], counts: Mapping[str, int]) -> Features:
    found: Features = {Feature("did", 0, what): times for what, times in counts.items()}
    found[Feature("did", 0, "anything")] = len(history)
    for which, past in zip(("the last", "the last but one"), reversed(history), strict=False):
        for what in (past.form, past.role, past.action):
            found[Feature("just did", 0, what, which)] = 1
        found[Feature("just did", 0, f"done {past.result}", which)] = 1
    return found


@lru_cache(4096)
def _asked_near(slot: int, name: Words, line: Line) -> Features:
    return neighbours("asked near", slot, name, line, find(name, line.words))


def _beside(notes: Notes, name: Words) -> tuple[list[Words], set[str], set[str]]:
    """What stands on each side of a name where something tells of it, those words, and the same in the last reply."""
    if (known := notes.memo.get((_beside, name))) is None:
        told = (note.line for note in notes.naming(name) if not was_asked(note.reply, name))
        sides, just = _sides(name, (*notes.asking(name), *told)), _sides(name, notes.just_naming(name))
        known = notes.memo[_beside, name] = sides, set().union(*sides), set().union(*just)
    return known


def _sides(name: Words, lines: Iterable[Line]) -> list[Words]:
    found: list[Words] = []
    for line in lines:
        at = find(name, line.words)
        found += line.words[:at], line.words[at + len(name) :]
    return found


def _amounts(lines: Sequence[Line]) -> list[tuple[str, float]]:
    return list(islice((amount for line in lines for amount in line.numbers.items()), MOST_COMPARED))[::-1]


@lru_cache(256)
def _asked_amounts(mission: tuple[Line, ...]) -> list[tuple[str, float]]:
    """Each of the mission's numbers under its label, and under its sort, which stays when the wording changes."""
    found: dict[str, float] = {}
    for label, value in _amounts(mission):
        sort = label.partition("#")[2].split()[:1] or ["number" if value % 1 == 0 else "fraction"]
        found |= {f"{label} in the mission": value, f"the mission's first {sort[0]}": value}
        found.setdefault(f"the mission's last {sort[0]}", value)
    return list(found.items())


def _pairs(said: Words, name: Words) -> Iterable[str]:
    return map(" ".join, pairwise(IT if word in name else word for word in said))


def _sign(difference: float) -> int:
    """From 1 to 3, since 0 means that there was nothing to compare."""
    return 2 + (difference > 0) - (difference < 0)

"""What one conversation has shown so far, and the values in it that could be an argument."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from aec.core.records import Call
from aec.serving.episodes import PROSE
from aec.world.features import Feature, Features
from aec.world.text.lines import sentences
from aec.world.text.records import Record, flatten, split_data
from aec.world.text.tokens import clean, has_digit, shape, words
from aec.world.tools.arguments import UNKNOWN, Schema, Value, coerced
from aec.world.tools.spans import spans

MOST_TEXT = 50_000
MOST_PROSE = 2_000
"""Only the start of a longer result or message is read."""
MOST_VALUES = 60
MOST_WORDS = 150
SHORTEST_CODE = 5
"""A code in capitals may happen to have no digit. Anything shorter is taken for an abbreviation."""
WHOLE = 3
"""What the fact that sums up a value's situation counts for. Its parts alone would add up to too much."""
USER, SYSTEM = "the user", "the system prompt"

Sources = Mapping[str, frozenset[str]]
"""For each argument's place, such as "refund.order", where its values have been found."""


class Mention(NamedTuple):
    """A value at one step: a field of a record, or a span of prose with its features."""

    value: Any
    step: int
    origin: str
    record: Record | None = None
    features: Features | None = None


class Context:
    """Values are described by where they stand and by their relations to the user's words, and never by themselves."""

    def __init__(self, prompt: str, mission: str) -> None:
        self.made: set[str] = set()
        self._forms: list[str] = []
        self._mentions: defaultdict[str, list[Mention]] = defaultdict(list)
        """By source: a field's path, or the shape of a span, in what one tool or person gave."""
        self._used: defaultdict[str, set[str]] = defaultdict(set)
        self._results: list[tuple[str, list[Record]]] = []
        self._said: dict[str, int] = {}
        """The stem of each of the user's words, with the last turn that had it."""
        self._turns, self._last_turn_at, self._latest = 0, 0, ""
        self._state: Features | None = None
        self._values: dict[tuple[str, object], list[Value]] = {}
        self._note_prose(SYSTEM, _identifying_sentences(prompt))
        self._read_user(mission)

    @property
    def last(self) -> str:
        return self._forms[-1] if self._forms else "nothing"

    def update(self, action: str, text: str) -> None:
        call, self._state, self._values = Call.parse(action), None, {}
        self._forms.append(call.name)
        if action == PROSE:
            self._read_user(text)
            return
        self.made.add(action)
        for place, value in arguments_of(call):
            self._used[str(value)].add(place)
        self._latest = ""
        self._results.append((call.name, self._read(call.name, text)))

    def sources_of(self, value: Any) -> set[str]:
        return {source for source, found in self._mentions.items() if any(str(m.value) == str(value) for m in found)}

    def values(self, place: str, schema: Schema, sources: Sources) -> list[Value]:
        """What could go in a place, from the sources that have fed it. Of too many, the latest are kept."""
        key = place, (str(schema), sources.get(place))
        if key not in self._values:
            self._values[key] = self._gather(place, schema, sources.get(place, frozenset()))
        return self._values[key]

    def _gather(self, place: str, schema: Schema, sources: frozenset[str]) -> list[Value]:
        found: defaultdict[Any, dict[str, list[Mention]]] = defaultdict(dict)
        for source in sorted(sources & self._mentions.keys()):
            for mention in self._mentions[source][-MOST_VALUES:]:
                if (value := coerced(mention.value, schema)) is not UNKNOWN:
                    found[value].setdefault(source, []).append(mention)
        unused = [value for value in found if place not in self._used.get(str(value), ())]
        shared = self._of_place(place, found, len(unused))
        values = [Value(value, self._describe(place, value, by) | shared, tuple(by)) for value, by in found.items()]
        return _ranked(values, unused, f"after {self.last}, with {'some' if len(found) > len(unused) else 'none'} used")

    def state(self) -> Features:
        """What holds for every call now."""
        if self._state is None:
            facts = [f"the last step was {self.last}", f"the user has spoken {_few(self._turns)} times"]
            facts += [f"{form} was done {_few(times)} times" for form, times in Counter(self._forms).items()]
            facts += [f"{form} was done" for form in set(self._forms)]
            facts += [f"the last result begins with {word}" for word in words(self._latest)[:1] if word.isalpha()]
            for age, (form, records) in enumerate(reversed(self._results[-8:])):
                keys = {key for record in records[:MOST_VALUES] for key in self._links(record)}
                which = "the last result" if age == 0 else "a result"
                facts += [f"the user named the {key} in {which} of {form}" for key in keys]
            self._state = _facts(facts)
            recent = list(islice(reversed(self._said), MOST_WORDS))
            fresh = [word for word in recent if self._said[word] == self._turns]
            # However many words there are, together they count for as much as a few facts.
            self._state |= {Feature("asks", 0, "", word): 2 * len(recent) ** -0.5 for word in recent}
            self._state |= {Feature("says", 0, "of the user", word): len(fresh) ** -0.5 for word in fresh}
        return self._state

    def _of_place(self, place: str, found: Mapping[Any, Mapping[str, Sequence[Mention]]], unused: int) -> Features:
        given = [value for value, by in found.items() if any(source.endswith(USER) for source in by)]
        facts = [f"{_few(unused)} values are unused", f"the user gave {_few(len(given))} values"]
        facts += [f"{_few(len(found) - unused)} values are used"]
        return _facts(facts)

    def _describe(self, place: str, value: Any, by_source: Mapping[str, Sequence[Mention]]) -> Features:
        mentions = sorted((one for found in by_source.values() for one in found), key=lambda one: one.step)
        now, features = len(self._forms), Features()
        facts = [f"it is in {source}" for source in by_source]
        facts += [f"it was first read {_few(now - mentions[0].step)} steps ago"]
        facts += [f"it was last read {_few(now - mentions[-1].step)} steps ago"]
        facts += ["it is new since the user spoke"] * (mentions[0].step >= self._last_turn_at)
        facts += [f"it looks like {shape(str(value))[:24]}", f"it has {min(len(str(value)), 40)} characters"]
        for where in self._used.get(str(value), ()):
            facts += ["it was used here" if where == place else f"it was used in {where}"]
        for one in mentions[-8:]:
            features |= one.features or {}
            facts += [f"it came from {USER if one.origin == USER else SYSTEM if one.origin == SYSTEM else 'a tool'}"]
            links = self._links(one.record) if one.record else {}
            for key, turn in links.items():
                when = ["", " last"] if turn == self._turns else [""]
                facts += [f"the user{last} named {what}" for last in when for what in ("its record", f"its {key}")]
                features[_LINKS] = max(features.get(_LINKS, 0), len(links) / 2)
        return features | _facts(facts)

    def _links(self, record: Record) -> dict[str, int]:
        """The fields of a record that the user has named, each with the last turn that did."""
        found = {}
        for key, value in record.fields[:MOST_VALUES]:
            stems = _stems(value) if isinstance(value, str) and len(value) < 80 else ()
            if stems and all(stem in self._said for stem in stems):
                found[record.path + key] = min(self._said[stem] for stem in stems)
        return found

    def _read_user(self, text: str) -> None:
        self._turns, self._last_turn_at, self._latest = self._turns + 1, len(self._forms), ""
        for stem in _stems(clean(text[:MOST_PROSE])):
            self._said.pop(stem, None)
            self._said[stem] = self._turns
        self._read(USER, text)

    def _read(self, origin: str, text: str) -> list[Record]:
        records: list[Record] = []
        for part in split_data(clean(text[:MOST_TEXT])):
            if isinstance(part, str):
                self._note_prose(origin, part.strip())
                self._latest = self._latest or (part[:80] if origin != USER else "")
            else:
                records += part
        for record in records:
            for key, value in record.fields:
                if not key.startswith("len("):
                    mention = Mention(value, len(self._forms), origin, record)
                    self._mentions[f"{record.path}{key} of {origin}"].append(mention)
        return records

    def _note_prose(self, origin: str, text: str) -> None:
        for span in spans(text[:MOST_PROSE]) if text else ():
            mention = Mention(span.text, len(self._forms), origin, features=span.features)
            self._mentions[f"{_kind(span.text)} from {origin}"].append(mention)


_LINKS = Feature("fact", 0, "", "fields of its record that the user named")


def arguments_of(call: Call) -> Iterator[tuple[str, Any]]:
    """Each scalar of a call, with its place."""
    for record in flatten(call.arguments):
        for key, value in record.fields:
            if not key.startswith("len("):
                yield f"{call.name}.{record.path}{key}", value


def _ranked(values: list[Value], unused: Sequence[Any], moment: str) -> list[Value]:
    """Adds how each unused value stands among the others."""
    waiting = [one for one in values if one.value in unused]
    most = max((one.features.get(_LINKS, 0) for one in waiting), default=0)
    places: Counter[str] = Counter()
    for one in waiting:
        places.update(one.sources)
        facts = [f"it is number {_few(min(places[source] for source in one.sources))} of the unused"]
        facts += ["the user named no record more"] * (0 < most == one.features.get(_LINKS))
        one.features.update(_facts(facts))
        one.features[fact(f"{facts[0]} in {one.sources[0]} {moment}")] = WHOLE
    return values


@lru_cache(256)
def _identifying_sentences(prompt: str) -> str:
    """The sentences of a system prompt that may hold an identifier, the shortest first."""
    return "\n".join(sorted((one for one in sentences(prompt) if has_digit(one) or "@" in one), key=len))[:600]


@lru_cache(16384)
def _kind(span: str) -> str:
    """Its sorts of character and its number of words, which identifiers of one kind share."""
    sorts = set(shape(span)) - {" "}
    if span.isupper() and len(span) >= SHORTEST_CODE:
        sorts.add("9")
    return f"{''.join(sorted(sorts))} in {span.count(' ') + 1} words"


@lru_cache(16384)
def _stems(text: str) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") for word in words(text))


@lru_cache(16384)
def fact(text: str) -> Feature:
    return Feature("fact", 0, "", text)


def _facts(facts: Sequence[str]) -> Features:
    return dict.fromkeys(map(fact, facts), 1.0)


def _few(count: int) -> str:
    return str(count) if count < 3 else "3 or more"

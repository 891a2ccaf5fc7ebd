"""A world of tools. It offers the tools, and for each argument the values that this episode has read."""

import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain, islice
from types import MappingProxyType
from typing import Any

from aec.core.records import Call, GraphView, Percept, Tool, Transition
from aec.world import relations
from aec.world.features import Candidate, Contrast, Description, Effect, Feature, Features, Situation
from aec.world.notes import Note, Reply
from aec.world.relations import PastAction
from aec.world.text.records import flatten
from aec.world.text.tokens import Words, clean, has_digit, shape, words
from aec.world.tools.arguments import SCHEMA, UNKNOWN, USUAL, Filler, Mark, Pick, Schema, Value, coerced
from aec.world.tools.spans import WHOLE, spans
from aec.world.transcript import Pair, Transcript

MOST_A_SOURCE = 24
MOST_SOURCES = 24
MOST_LEFT = 100
MOST_CONSTANTS = 16
LONGEST_CONSTANT = 80
FEWEST_USES = 3
MISSION = "the mission"

Sources = dict[str, set[str]]
"""For each argument's place, such as "refund.order", where its values have been found."""
Constants = dict[str, dict[str, int]]
"""For each place, the values as JSON that were given there and found in no text, with their numbers of episodes."""
Found = tuple[Any, Features | None, Note | None, str]
"""A value that was read: a span with its features, or the note and key of a field."""

_AMOUNT = re.compile(r"(?<![^\s$€£(])-?\d{1,15}(?:\.\d+)?(?![\w:/-])")
_schema = lru_cache(4096)(json.loads)


class Start(Candidate, frozen=True, kw_only=True):
    """The first choice of a call: its tool, and any arguments that are `fixed` with it."""

    fixed: Mapping[str, Any] = MappingProxyType({})


class ToolWorld:
    def __init__(self, opening: Percept, sources: Sources, constants: Constants) -> None:
        self.transcript, self._sources, self._constants = Transcript(opening), sources, constants
        self._composed: dict[tuple[str, str], None] = {}
        self.notes = self.transcript.notes
        self.notes.longest_answer = relations.MOST_COMPARED
        self._found: dict[str, dict[str, list[Found]]] = defaultdict(dict)
        """By source, and then by the action that drew them."""
        self._used: defaultdict[str, list[str]] = defaultdict(list)
        """The places that each value has been given in."""
        self._seen_in: defaultdict[str, set[str]] = defaultdict(set)
        self._unused: Counter[str] = Counter()
        self._values: dict[str, list[Value]] = {}
        self._learned: list[tuple[str, str]] = []
        self.known_calls: dict[str, Candidate] = {}
        """The present calls that need not be retraced."""
        self._choices: list[tuple[Sequence[Description], Sequence[int]]] = []
        self._calls: Counter[str] = Counter()
        self._confirmed, self._mission = False, ""
        self.transcript.note_opening()
        self._add_reply("")

    def augment(self) -> Situation:
        """The options are tools alone. `fill` makes calls of them."""
        self.request = Description(self._state())
        return Situation(self.transcript.percept, self.abstraction(), options=self.starts, context=self.request)

    @cached_property
    def starts(self) -> list[Start]:
        return list(self._list_starts())

    def abstraction(self) -> str:
        return self.transcript.abstraction()

    def fill(self, start: Start, pick: Pick, wanted: Any = UNKNOWN) -> Candidate:
        """A whole call from an option. It raises UnfillableError where `pick` would have an argument composed."""
        name, tool, fixed = start.form, self.tool(start.form), start.fixed
        filler = Filler(partial(self._candidates, start), pick)
        schema = {**_schema(tool.schema), "type": "object"}
        if fixed:
            schema["properties"] = {key: part for key, part in schema["properties"].items() if key not in fixed}
            wanted = wanted if wanted is UNKNOWN else {key: part for key, part in wanted.items() if key not in fixed}
        arguments = {**fixed, **filler.fill(name, schema, wanted)}
        action, features = str(Call(name, arguments)), dict(start.description.features)
        roles = {f"{name}.{key}": start.role for key in fixed}
        for place, one in filler.chosen:
            slot = 1 + list(roles).index(place) if place in roles else 1 + len(roles)
            features |= {Feature(f.kind, slot, f.source, f.word): value for f, value in one.features.items()}
            roles.setdefault(place, _role(one))
        self._learned += [(place, s) for place, one in filler.chosen if wanted is not UNKNOWN for s in one.sources]
        self._composed |= {(place, json.dumps(value)): None for place, value in filler.composed}
        features[Feature("tried")] = repeats = self._repeats(action)
        given = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items())
        return Candidate(
            action,
            f"{name}({', '.join(given)})",
            description=Description(features, start.description.keys),
            form=name,
            role=f"{name}({', '.join(roles.values())})",
            names=tuple(place.partition(".")[2] for place in roles),
            repeats=repeats,
            harmless=tool.read_only,
        )

    def tool(self, name: str) -> Tool:
        return next((tool for tool in self.transcript.percept.tools if tool.name == name), Tool(name))

    def match(self, state: Situation | None, action: str) -> Candidate:
        """The option for a call that is being made, found by retracing the choices that lead to it."""
        if action not in self.known_calls:
            self._choices = []

            def retrace(options: Sequence[Description], fitting: Sequence[int]) -> int:
                self._choices.append((options, fitting))
                return fitting[0]

            self.known_calls = {action: self.fill(self._start(action), retrace, Call.parse(action).arguments)}
        return self.known_calls[action]

    def contrasts(self, state: Situation, taken: Candidate) -> list[Contrast]:
        """The choice of the tool, and then those of its arguments."""
        return [*self._among_starts(self._start(taken.action)), *self.among_arguments()]

    def among_arguments(self) -> list[Contrast]:
        """For the call that was last matched."""
        return [Contrast(self.request, options, tuple(fit)) for options, fit in self._choices]

    def update(self, transition: Transition) -> Effect:
        taken, call = self.match(None, transition.action), Call.parse(transition.action)
        before = self.transcript.percept.text
        given = [
            (f"{call.name}.{r.path}{key}", str(v))
            for r in flatten(call.arguments)
            for key, v in r.fields
            if not key.startswith("len(")
        ]
        names: tuple[Words, ...] = tuple(filter(None, (words(value) for _, value in given)))
        past = PastAction(
            len(self.transcript.history), transition.action, call.name, taken.role, names, transition.reward
        )
        self.transcript.record(past, transition.percept)
        self._calls.update((transition.action, call.name))
        for place, value in given:
            self._unused.subtract(self._seen_in.get(value, ()) if value not in self._used else ())
            self._used[value].append(place)
        self.known_calls, self._values = {}, {}
        vars(self).pop("starts", None)
        self._confirmed |= transition.success or transition.source == "teacher"
        if not transition.done:
            self.transcript.read_reply(past, call.name, before)
            self._add_reply(past.action)
        return Effect()

    def add_sources(self) -> None:
        """Known sources narrow what is offered, so a guess that came to nothing must not add one."""
        if not self._confirmed:
            return
        for place, source in self._learned:
            self._sources.setdefault(place, set()).add(source)
        for place, value in (pair for pair in self._composed if len(pair[1]) <= LONGEST_CONSTANT):
            counts = self._constants.setdefault(place, {})
            if value not in counts and len(counts) == MOST_CONSTANTS:
                del counts[min(counts, key=counts.__getitem__)]
            counts[value] = counts.get(value, 0) + 1

    def wording(self) -> set[Pair]:
        """A tool's own text counts as wording too, so that a tool that has changed is unfamiliar.

        So does the size of a number, since a rule for tens says little of millions, and the set of a record's
        fields, so that one that is missing is noticed.
        """
        tools = {(tool.name, f"#{_digest(tool)}") for tool in self.transcript.percept.tools}
        lines = chain.from_iterable(reply.lines for reply in islice(reversed(self.notes.replies.values()), 1))
        records = [line for line in islice(lines, MOST_LEFT) if line.fields]
        layouts = {(f"{line.path}fields", " ".join(sorted({key for key, _ in line.fields}))) for line in records}
        amounts = [(key, value) for line in records for key, value in line.fields]
        amounts += [(MISSION, float(found)) for found in _AMOUNT.findall(self.transcript.percept.mission)]
        sizes = {
            (key, _size(value)) for key, value in amounts if isinstance(value, int | float) and type(value) is not bool
        }
        return self.transcript.wording(()) | tools | sizes | layouts

    def graph(self) -> GraphView:
        return GraphView()

    def _state(self) -> Features:
        unused = {Feature("pending", 0, source): count for source, count in self._unused.items() if count}
        return self.transcript.context() | unused | Counter(Feature("pending", 0, one) for one in self._records_left())

    def _list_starts(self) -> Iterator[Start]:
        return map(self._tool, self.transcript.percept.tools)

    def _start(self, action: str) -> Start:
        """The option that a call begins with."""
        call = Call.parse(action)
        found = (one for one in self.starts if one.form == call.name and one.fixed.items() <= call.arguments.items())
        return next(found, None) or self._tool(self.tool(call.name))

    def _among_starts(self, start: Start) -> list[Contrast]:
        chosen = tuple(at for at, option in enumerate(self.starts) if option is start)
        return [Contrast(self.request, [option.description for option in self.starts], chosen)]

    def _repeats(self, action: str) -> int:
        return self._calls[action]

    def _records_left(self) -> Iterator[str]:
        """What is known of each listed record, and where its values were given, as in "for each that is late"."""
        notes = self.notes
        listed = (line for reply in reversed(notes.replies.values()) for line in reply.lines if line.parent)
        for line in islice(listed, MOST_LEFT):
            values = {
                str(value) for _, value in line.fields if isinstance(value, str | int)
            } - notes.mission_words.keys()
            kinds = [*line.flags, *(f"its {key} in the mission" for key, _ in notes.shared_terms(line))]
            kinds += [f"{f.source} {sign} {f.word}" for f, sign in relations.against_mission(notes, 0, line).items()]
            places = {place for value in values if has_digit(value) for place in self._used.get(value, ())}
            yield from (f"{line.path} with {kind}, given in {', '.join(sorted(places)) or 'none'}" for kind in kinds)

    def _tool(self, tool: Tool) -> Start:
        keys = Feature("form", 0, tool.name), Feature("ending", 0, tool.name)
        features: Features = dict.fromkeys(keys, 1.0)
        if times := self._calls[tool.name]:
            features[Feature("tried again")] = times
        if shared := len(self.notes.mission_words.keys() & _about(tool)):
            features[Feature("alike", 0, "", MISSION)] = shared
        # Whether each argument has a value waiting, where its values have been found before.
        places = (f"{tool.name}.{name}" for name in _schema(tool.schema).get("required", ()))
        waiting = [sum(self._unused[s] for s in self._sources.get(place, ()) if "span" not in s) for place in places]
        if any(waiting):
            features[Feature("pending", 0, "values for it")] = max(waiting)
        description = Description(features, keys)
        return Start(tool.name, description=description, form=tool.name, role=tool.name, harmless=tool.read_only)

    def _add_mission(self) -> None:
        if self._mission != self.notes.mission:
            self._mission = self.notes.mission
            self._add_spans(MISSION, self._mission, self._mission)

    def _add_reply(self, action: str) -> None:
        self._add_mission()
        reply: Reply = self.notes.replies[action]
        fields: defaultdict[str, list[Found]] = defaultdict(list)
        for line in reply.lines:
            for key, value in line.fields:
                fields[f"{line.path}{key} of {reply.form}"].append((value, None, Note(line, reply), key))
        for source, found in fields.items():
            self._keep(source, action, found)
        if prose := [line for line in reply.lines if not line.fields]:
            whole = len(prose) == len(reply.lines) and len(self.transcript.percept.text) < 2 * sum(
                len(p.text) + 2 for p in prose
            )
            text = self.transcript.percept.text if whole else "\n".join(line.text for line in prose)
            self._add_spans(f"the reply to {reply.form}", action, text)

    def _add_spans(self, origin: str, action: str, text: str) -> None:
        found = spans(clean(text))
        for kind, stands_out in (("marked span", True), ("plain span", False)):
            own: list[Found] = [(s.text, s.features, None, "") for s in found if s.stands_out == stands_out]
            self._keep(f"a {kind} of {origin}", action, own)

    def _keep(self, source: str, action: str, found: list[Found]) -> None:
        self._found[source].pop(action, None)
        self._found[source][action] = found
        for value, features, _, _ in found:
            if features is not None and WHOLE not in features:
                continue
            text = str(value)
            kind = source if features is None else f"{shape(text)[:20]} in {source}"
            if kind not in self._seen_in[text]:
                self._seen_in[text].add(kind)
                self._unused[kind] += text not in self._used

    def _candidates(self, start: Start, place: str, schema: Schema, wanted: Any) -> list[Value]:
        """Values from the sources that have fed this place. While a call is retraced, others are looked in too."""
        known = self._sources.get(place, set())
        sources = [source for source in self._found if source in known or ("enum" in schema and "span" in source)]
        if wanted is not UNKNOWN or not known:
            others = [source for source in reversed(self._found) if source not in sources]
            holding = [s for s in others if not isinstance(wanted, Mark) and self._holds(s, wanted, schema)]
            sources += dict.fromkeys([*holding, *others[: 0 if known and not holding else MOST_SOURCES]])
        merged: dict[str, Value] = {}
        for source in sources:
            values = self._source_values(source)
            for one in [*values, *self._wanted_if_cut(source, values, wanted)]:
                if (value := coerced(one.value, schema)) is not UNKNOWN:
                    first = merged.get(repr(value)) or Value(value, {}, (), one.note)
                    names = tuple(dict.fromkeys((*first.sources, source)))
                    merged[repr(value)] = Value(
                        value,
                        first.features | one.features,
                        names,
                        first.note or one.note,
                        first.positions or one.positions,
                    )
        for text in (text for text, episodes in self._constants.get(place, {}).items() if episodes >= FEWEST_USES):
            if (value := coerced(json.loads(text), schema)) is not UNKNOWN:
                one = merged.setdefault(repr(value), Value(value, {}, (USUAL,)))
                one.features[Feature("is", 1, "", text)] = 1
        name = set(words(place.rpartition(".")[2].replace("_", " ").removesuffix("[]")))
        return [self._for_place(one, place, name) for one in merged.values()]

    def _for_place(self, one: Value, place: str, name: set[str]) -> Value:
        if one.note and not name.isdisjoint(
            words(one.sources[0].partition(" of ")[0].replace("_", " ").replace(".", " "))
        ):
            one.features[Feature("alike", 1, "", "the argument's name")] = 1
        for where in self._used.get(str(one.value), ()):
            one.features[Feature("done", 1)] = 1
            one.features[Feature("done", 1, "this argument" if where == place else where)] = 1
        return one

    def _holds(self, source: str, wanted: Any, schema: Schema) -> bool:
        loose = {"type": schema["type"]} if "type" in schema else {}
        return any(coerced(one[0], loose) == wanted for found in self._found[source].values() for one in found)

    def _wanted_if_cut(self, source: str, values: list[Value], wanted: Any) -> Iterator[Value]:
        """The wanted value, where a long source has it but it is not among those on offer."""
        if len(values) == MOST_A_SOURCE and not isinstance(wanted, Mark) and all(v.value != wanted for v in values):
            found = (one for part in self._found[source].values() for one in part if one[0] == wanted)
            yield from (self._value(source, one, 0) for one in islice(found, 1))

    def _source_values(self, source: str) -> list[Value]:
        """Of a long list, those that the mission picks out come first, then the extremes, and then the unused."""
        if source not in self._values:
            parts = list(self._found[source].values())[::-1]
            found = [(age, one) for age, part in enumerate(parts) for one in part]
            if len(found) > MOST_A_SOURCE and found[0][1][2]:
                standing = self.notes.outliers()
                found.sort(
                    key=lambda pair: (
                        standing.get(pair[1][2].line, 9) if pair[1][2] else 9,
                        str(pair[1][0]) in self._used,
                    )
                )
                found = found[:MOST_A_SOURCE]
            self._values[source] = [self._value(source, one, age) for age, one in found[: 25 * MOST_A_SOURCE]]
        return self._values[source]

    def _value(self, source: str, found: Found, age: int) -> Value:
        value, described, note, key = found
        name = words(str(value))
        features = {Feature("read", 1, f"in {source}"): 1.0, Feature("read", 1, "last" if age == 0 else "earlier"): 1.0}
        if described is not None:
            features |= described
            fields = (kind for kind in self._seen_in.get(value, ()) if "span" not in kind)
            features |= {Feature("read", 1, f"in {kind}"): 1 for kind in sorted(fields)}
            if name and MISSION not in source:
                note = next((one for one in self.notes.naming(name) if source.endswith(one.reply.form)), None)
        if note and name:
            at = note.line.keys.index(key) if key in note.line.keys else 0
            on_line = relations.on_line(self.notes, 1, name, note, at)
            features |= {
                f: v
                for f, v in on_line.items()
                if f.kind != "near" and not (key and f.word.startswith(key) and f.kind in ("line", "number"))
            }
        if name and MISSION not in source:
            features |= relations.in_mission(self.notes, 1, name) | relations.answers(self.notes, 1, name)
            features[Feature("shape", 1, "", shape(str(value))[:24])] = 1
        shared_terms = [clue for _, clue in self.notes.shared_terms(note.line)] if note else []
        positions = next(
            filter(None, map(self.notes.positions, (name, *shared_terms, *(note.reply.asked if note else ())))), []
        )
        return Value(value, features, (source,), note, positions)


def _size(amount: float) -> str:
    return f"#{'-' * (amount < 0)}{len(str(int(abs(amount)))) if 0 < abs(amount) < 1e30 else 0}"


def _role(one: Value) -> str:
    if isinstance(one.value, Mark) or not one.sources:
        return f"‹{one.value.meaning if isinstance(one.value, Mark) else 'constant'}›"
    if one.sources[0] in (SCHEMA, USUAL):
        return json.dumps(one.value)
    if any(MISSION in source for source in one.sources):
        return relations.ASKED
    picked = any(feature.kind == "link" and feature.word == "in 1" for feature in one.features)
    return f"‹{'picked ' * picked}{one.sources[0]}›"


@lru_cache(4096)
def _about(tool: Tool) -> frozenset[str]:
    return frozenset(word for word in words(f"{tool.name.replace('_', ' ')} {tool.description}") if len(word) > 3)


@lru_cache(4096)
def _digest(tool: Tool) -> int:
    return zlib.crc32(f"{tool.description}{tool.schema}".encode(errors="replace"))

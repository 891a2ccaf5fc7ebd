"""Filling a schema, one choice at a time. What is remembered is where a value came from, and never the value."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

from aec.core import schemas
from aec.world.features import Description, Feature, Features
from aec.world.notes import Note
from aec.world.text.tokens import quantity, words
from aec.world.tools.spans import LONGEST_SPAN, NUMBERS, WHOLE

MOST_ITEMS = 50
MOST_ENUMERATED = 12

SCHEMA, USUAL = "the schema", "what is usually given"

Schema = dict[str, Any]


class Mark(NamedTuple):
    """A choice that is not a value."""

    meaning: str


OMIT, COMPOSE, INCLUDE, UNKNOWN = Mark("left out"), Mark("composed"), Mark("given"), Mark("not known")


class Value(NamedTuple):
    """Something that an argument could be, with the `sources` that it was found in, and its record if it has one."""

    value: Any
    features: Features
    sources: tuple[str, ...] = ()
    note: Note | None = None
    positions: Sequence[int] = ()
    """Where the mission has it, or something from its record."""


class Offer(Description):
    """A value, as it is described among the others that could go in its place."""

    __slots__ = ("value",)

    def __init__(self, features: Features, keys: tuple[Feature, ...], value: Value) -> None:
        super().__init__(features, keys)
        self.value = value


class UnfillableError(Exception):
    """An argument has to be composed, which only a teacher can do."""


Candidates = Callable[[str, Schema, Any], Sequence[Value]]
"""The values that have been read which could go in this place. It is told the one that is wanted, if that is known."""
Pick = Callable[[Sequence[Offer], Sequence[int]], int]
"""Chooses among options. It is told which of them fit a call that was made, if one is being retraced."""


class Filler:
    """Makes one call's arguments. `chosen` then has each place with the value that went there."""

    def __init__(self, candidates: Candidates, pick: Pick) -> None:
        self._candidates, self._pick = candidates, pick
        self.chosen: list[tuple[str, Value]] = []
        self.composed: list[tuple[str, Any]] = []

    def fill(self, place: str, schema: Any, wanted: Any = UNKNOWN, *, optional: bool = False) -> Any:
        """`wanted` is the value in a call that is being retraced."""
        alternatives, nullable = _alternatives(schema)
        schema = self._alternative(place, alternatives, wanted)
        kind = schema.get("type") or ("object" if "properties" in schema else "")
        if "enum" in schema or "const" in schema or kind not in ("object", "array"):
            extra = [Value(None, _kind("null"))] * (nullable and not optional)
            return self._choose(place, [*self._scalars(place, schema, wanted), *extra], wanted, optional=optional)
        if optional or nullable:
            absent = wanted is OMIT or wanted is None
            said = wanted if wanted is UNKNOWN else OMIT if absent else INCLUDE
            given = Value(INCLUDE, _kind("given") | self._pending_within(place, schema))
            if self._choose(place, [given], said, optional=True) is OMIT:
                return OMIT if optional else None
        return self._object(place, schema, wanted) if kind == "object" else self._array(place, schema, wanted)

    def _alternative(self, place: str, alternatives: list[Schema], wanted: Any) -> Schema:
        if len(alternatives) == 1:
            return alternatives[0]
        marks = [Mark(f"alternative {at}") for at in range(len(alternatives))]
        pairs = list(zip(marks, alternatives, strict=True))
        if wanted is not UNKNOWN:
            fitting = (mark for mark, one in pairs if wanted is not OMIT and schemas.fits(wanted, json.dumps(one)))
            wanted = next(fitting, marks[0])
        values = [Value(mark, _kind(mark.meaning) | self._pending_within(place, one)) for mark, one in pairs]
        return alternatives[marks.index(self._choose(f"{place}|", values, wanted))]

    def _pending_within(self, place: str, schema: Schema) -> Features:
        """Whether there are values left for the parts of an object or a list."""
        parts = {f"{place}.{name}": part for name, part in schema.get("properties", {}).items()}
        found: Features = {}
        for where, part in (parts or {f"{place}[]": schema.get("items", {})}).items():
            values = self._candidates(where, _alternatives(part)[0][0], UNKNOWN)
            found |= _pending(one for one in values if all(not _same(o.value, one.value) for _, o in self.chosen))
        return found

    def _object(self, place: str, schema: Schema, wanted: Any) -> Any:
        properties, known = schema.get("properties", {}), isinstance(wanted, dict)
        if not properties and "." in place and schema.get("additionalProperties") is not False:
            return self._choose(place, [Value({}, _kind("empty"))], wanted)
        if wanted is not UNKNOWN and (not known or wanted.keys() - properties.keys()):
            return self._choose(place, [], wanted)
        found = {}
        for name, part in properties.items():
            optional = name not in schema.get("required", ())
            given = wanted.get(name, OMIT) if known else UNKNOWN
            given = OMIT if optional and given is None else given
            if (value := self.fill(f"{place}.{name}", part, given, optional=optional)) is not OMIT:
                found[name] = value
        return found

    def _array(self, place: str, schema: Schema, wanted: Any) -> Any:
        if wanted is not UNKNOWN and not isinstance(wanted, list):
            return self._choose(place, [], wanted)
        found: list[Any] = []
        fixed = schema.get("prefixItems", [])
        while len(found) < min(schema.get("maxItems", MOST_ITEMS), MOST_ITEMS):
            at = len(found)
            given = UNKNOWN if wanted is UNKNOWN else wanted[at] if at < len(wanted) else OMIT
            part, where = (fixed[at], f"{place}[{at}]") if at < len(fixed) else (schema.get("items", {}), f"{place}[]")
            if (value := self.fill(where, part, given, optional=at >= schema.get("minItems", 0))) is OMIT:
                break
            found.append(value)
        return found

    def _scalars(self, place: str, schema: Schema, wanted: Any) -> Iterator[Value]:
        listed = schema.get("enum") or ([schema["const"]] if "const" in schema else [])
        listed = listed or [True, False] * (schema.get("type") == "boolean")
        read = self._candidates(place, schema, wanted)
        if not listed:
            yield from read
            low, high = schema.get("minimum", -inf), schema.get("maximum", inf)
            if schema.get("type") == "integer" and high - low < MOST_ENUMERATED:
                listed = list(range(int(low), int(high) + 1))
            listed += [schema["default"]] if schema.get("default") is not None else []
        found = {_spelt(one.value): one for one in read}
        for value in listed:
            own = {Feature("is", 1, "", json.dumps(value)): 1.0} | _kind("from the schema")
            said = found.get(_spelt(value), Value(value, {}))
            own |= said.features | ({Feature("asked", 1): 1} if said.features else {})
            yield Value(value, own, (SCHEMA,), None, said.positions)

    def _choose(self, place: str, values: list[Value], wanted: Any, *, optional: bool = False) -> Any:
        values = [*values, Value(COMPOSE, _kind(COMPOSE.meaning))] + [Value(OMIT, _kind(OMIT.meaning))] * optional
        taken = [one for where, one in self.chosen if where == place]
        fitting = [] if wanted is UNKNOWN else [at for at, one in enumerate(values) if _same(one.value, wanted)]
        if wanted is not UNKNOWN and not fitting:
            fitting = [at for at, one in enumerate(values) if one.value is COMPOSE]
        described = list(self._described(place, values, len(taken)))
        one = values[self._pick(described, fitting)]
        self.chosen.append((place, one))
        if one.value is COMPOSE and wanted is UNKNOWN:
            raise UnfillableError(place)
        if one.value is COMPOSE and isinstance(wanted, str | int | float):
            self.composed.append((place, wanted))
        return wanted if one.value is COMPOSE else one.value

    def _described(self, place: str, values: list[Value], items: int) -> Iterator[Offer]:
        """Each value is also described by how it stands to the others, and to those chosen before it."""
        form, chosen = Feature("form", 0, place), [one for _, one in self.chosen]
        note = next((one.note for one in reversed(chosen) if one.note), None)
        anchor = next((one.positions[0] for one in reversed(chosen) if one.positions), None)
        uses = [[where for where, other in self.chosen if _same(other.value, one.value)] for one in values]
        groups: defaultdict[object, list[Value]] = defaultdict(list)
        own = [groups[_group(one)] if one.sources and not used else [] for one, used in zip(values, uses, strict=True)]
        for one, group in zip(values, own, strict=True):
            group.append(one)
        for one, used, group in zip(values, uses, own, strict=True):
            ending = Feature("ending", 0, place, _ending(one))
            features = one.features | {form: 1, ending: 1, Feature("amount", 0, "so far", "items"): items}
            if isinstance(one.value, Mark):
                features |= _pending(one for group in groups.values() for one in group)
            elif used:
                features |= _kind("in this list already" if place in used else "in this call already")
            elif one.sources:
                # Lists and look-ups usually go through things in the order of a reply, or of the request.
                features |= _kind("the first of its kind left") if one is group[0] else {}
                features |= _kind("the only one of its kind left") if len(group) == 1 else {}
                if one.positions and one.positions[0] == min(o.positions[0] for o in group if o.positions):
                    features |= _kind("the next in the request")
            if anchor is not None and one.positions:
                away = min((at - anchor for at in one.positions), key=abs)
                features[Feature("amount", 1, "from the last value", "words")] = away
                features |= _kind(f"{away} words from the last value") if abs(away) < LONGEST_SPAN else {}
            if note and one.note and (note.line is one.note.line or note.line is one.note.line.parent):
                features |= _kind("in the same record as the last value")
            yield Offer(features, (form, ending), one)


def _pending(unused: Iterable[Value]) -> Features:
    marks = (f for one in unused for f in one.features if f.kind in ("clue", "asked", "read") or f == WHOLE)
    return dict(Counter(Feature("pending", 1, f"{f.kind} {f.source} {f.word}") for f in marks))


def _group(one: Value) -> tuple[str, frozenset[Feature]]:
    """Values are of one kind if they come from one source, and stand alike to the mission and to what was done."""
    marks = (f for f in one.features if f.kind in ("clue", "done", "asked") or (f.kind == "shape" and not one.note))
    return one.sources[0], frozenset(marks)


def coerced(value: Any, schema: Schema) -> Any:
    """A value as the schema's type has it, or UNKNOWN if it cannot be one."""
    kind = schema.get("type")
    if kind in ("integer", "number"):
        if isinstance(value, str):
            amount = quantity(value) if value[-1:].isdigit() and not value[1:].count("-") and ":" not in value else None
            value = amount[0] if amount else NUMBERS.get(value.lower())
            value = int(value) if isinstance(value, float) and value.is_integer() else value
        return value if type(value) is int or (type(value) is float and kind == "number") else UNKNOWN
    if value is None or (kind == "string" and isinstance(value, bool)):
        return UNKNOWN
    value = str(value) if kind == "string" else value
    narrow = schema.keys() & {"pattern", "minLength", "maxLength"}
    return UNKNOWN if narrow and "enum" not in schema and not schemas.fits(value, json.dumps(schema)) else value


def _alternatives(schema: Any) -> tuple[list[Schema], bool]:
    """The shapes that a schema allows, and whether null is another. Scalars of several types are left untyped."""
    schema = dict(schema) if isinstance(schema, dict) else {}
    for part in schema.pop("allOf", ()):
        schema = _merged(_alternatives(part)[0][0], schema)
    types = schema.pop("type") if isinstance(schema.get("type"), list) else ()
    choices = schema.pop("anyOf", None) or schema.pop("oneOf", None) or [{"type": kind} for kind in types]
    if not choices:
        return [schema], False
    given = [one for choice in choices for one in _alternatives(choice)[0]]
    real = [one for one in given if one.get("type") != "null"] or [{"const": None}]
    if len(real) > 1 and all("const" in one or "enum" in one for one in real):
        real = [{"enum": [value for one in real for value in one.get("enum", [one.get("const")])]}]
    elif len(real) > 1 and not any(one.get("type") in ("object", "array") or "properties" in one for one in real):
        real = [{}]
    return [_merged(one, schema) for one in real], any(one.get("type") == "null" for one in given)


def _merged(one: Schema, other: Schema) -> Schema:
    both = one | other
    if "properties" in both:
        both["properties"] = one.get("properties", {}) | other.get("properties", {})
        both["required"] = list(dict.fromkeys([*one.get("required", ()), *other.get("required", ())]))
    return both


def _same(one: Any, other: Any) -> bool:
    return (
        one == other
        and isinstance(one, bool) == isinstance(other, bool)
        and isinstance(one, Mark) == isinstance(other, Mark)
    )


def _spelt(value: Any) -> tuple[str, ...]:
    return words(str(value).replace("_", " "))


def _ending(one: Value) -> str:
    """What a choice's context may mean something different for: a mark, a value of the schema's, or a source."""
    if isinstance(one.value, Mark):
        return one.value.meaning
    return json.dumps(one.value) if one.sources[:1] in ((), (SCHEMA,), (USUAL,)) else one.sources[0]


def _kind(kind: str) -> Features:
    return {Feature("kind", 1, "", kind): 1}

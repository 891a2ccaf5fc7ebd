"""A world of tools whose text is a page. A tool is offered together with each element that it could act on."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from aec.core.records import Call, Percept, Tool, Transition
from aec.world.features import Candidate, Contrast, Description, Effect, Feature, Situation
from aec.world.tools.arguments import UNKNOWN, Pick, Schema, Value, coerced
from aec.world.tools.elements import Element
from aec.world.tools.page import Page, contrasted
from aec.world.tools.world import Constants, Sources, ToolWorld


class PageTools(ToolWorld):
    """From the first reply that is no page, it is a plain world of tools."""

    def __init__(self, opening: Percept, sources: Sources, constants: Constants, key: str) -> None:
        self.page: Page | None = Page(key, opening)
        self._aims: dict[str, tuple[str, Any, Element]] = {}
        """For each option: the argument that names an element, its value, and the element."""
        self._options: list[Candidate] = []
        self._target: Element | None = None
        self._offered = False
        super().__init__(opening, sources, constants)

    def augment(self) -> Situation:
        if self.page is None:
            return super().augment()
        transcript = self.transcript
        self._context = Description(transcript.mission() | self.page.context(transcript.deeds))
        return Situation(transcript.percept, self.abstraction(), options=self._starts(), context=self._context)

    def fill(self, start: Candidate, pick: Pick, wanted: Any = UNKNOWN) -> Candidate:
        self._target = self._element(start)
        return super().fill(start, pick, wanted)

    def practised(self, state: Situation, taken: Candidate) -> list[Contrast]:
        """As `contrasts`, with only the closest rivals among the elements, since there is much more practice."""
        return [*self._among_starts(self._start(Call.parse(taken.action)))[:1], *self.among_arguments()]

    def update(self, transition: Transition) -> Effect:
        before, start = self.transcript.percept.text, self._start(Call.parse(transition.action))
        self.match(None, transition.action)
        if self.page:
            self.page.use(self._element(start), start.form, {transition.action, start.action})
        super().update(transition)
        return Effect(idle=self.page is not None and transition.percept.text == before and not transition.done)

    def _starts(self) -> list[Candidate]:
        if self.page and not self._options:
            for tool, argument, schema in _pointers(self.transcript.percept.tools, self.page.handles):
                self._options += self._aimed(self.page, tool, argument, schema) if argument else [self._tool(tool)]
        return self._options or super()._starts()

    def _start(self, call: Call) -> Candidate:
        own = (one for one in self._starts() if one.form == call.name)
        found = (one for one in own if self._fixed(one).items() <= call.arguments.items())
        return next(found, None) or super()._start(call)

    def _fixed(self, start: Candidate) -> dict[str, Any]:
        return dict([self._aims[start.action][:2]]) if start.action in self._aims else {}

    def _among_starts(self, start: Candidate) -> list[Contrast]:
        if self.page is None:
            return super()._among_starts(start)
        return contrasted(self.request, start, ((option, self._element(option)) for option in self._starts()))

    def _repeats(self, action: str) -> int:
        return self.page.repeats(action) if self.page else super()._repeats(action)

    def _element(self, start: Candidate) -> Element | None:
        return self._aims[start.action][2] if start.action in self._aims else None

    def _aimed(self, page: Page, tool: Tool, argument: str, schema: Schema) -> Iterator[Candidate]:
        listed, form = {str(value): value for value in schema.get("enum", ())}, Feature("form", 0, tool.name)
        for handle, element in page.by_handle.items():
            if (value := listed.get(handle, UNKNOWN) if listed else coerced(handle, schema)) is not UNKNOWN:
                action, ending = f"{tool.name} {handle}", Feature("ending", 0, tool.name, element.role)
                self._aims[action] = argument, value, element
                description = Description(element.features | {form: 1, ending: 1}, (form, ending))
                role, repeats = f"{tool.name}({element.role})", self._repeats(action)
                yield Candidate(action, description=description, form=tool.name, role=role, repeats=repeats)

    def _add_reply(self, action: str) -> None:
        percept, page = self.transcript.percept, self.page
        self._offered, self._options, self._aims = False, [], {}
        if page and action:
            page.show(percept)
        if page and not page.by_handle:
            self.page = None
        if self.page is None:
            for earlier in self.notes.replies if page else [action]:
                super()._add_reply(earlier)

    def _supply(self, place: str, schema: Schema, wanted: Any) -> list[Value]:
        if self.page and not self._offered:
            self._offered = True
            for source, found in self.page.texts().items():
                self._keep(source, "", [(text, features, None, "") for text, features in found])
        return super()._supply(place, schema, wanted)

    def _for_place(self, one: Value, place: str, name: set[str]) -> Value:
        one.features.update(self._target.paired(one.features) if self._target else {})
        return super()._for_place(one, place, name)


@lru_cache(64)
def _pointers(tools: tuple[Tool, ...], handles: frozenset[str]) -> list[tuple[Tool, str, Schema]]:
    """The argument by which each tool names an element: one that lists handles, or that most tools have.

    Where that is a guess, as for any string, or the argument is optional, the tool is also offered with no element.
    """
    schemas = [json.loads(tool.schema) for tool in tools]
    shared = Counter(name for schema in schemas for name in schema.get("properties", {}))
    found = []
    for tool, schema in zip(tools, schemas, strict=True):
        parts = {name: part for name, part in schema.get("properties", {}).items() if isinstance(part, dict)}
        fits = {
            name: (shared[name], "enum" in part, part.get("type") == "integer")
            for name, part in parts.items()
            if part.get("type") not in ("object", "array", "boolean")
            and (handles & set(map(str, part["enum"])) if "enum" in part else shared[name] == max(shared.values()))
        }
        name = max(fits, key=fits.__getitem__, default="")
        found += [(tool, name, parts[name])] if name else []
        certain = bool(name) and shared[name] > 1 and any(fits[name][1:]) and name in schema.get("required", ())
        found += [] if certain else [(tool, "", {})]
    return found

"""A world of tools whose text is a page. A tool is offered together with each element that it could act on."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from aec.core.records import Percept, Tool, Transition
from aec.world.features import Candidate, Contrast, Effect, Features, Situation
from aec.world.tools.arguments import UNKNOWN, Schema, Value, coerced
from aec.world.tools.page import MOST_ALTERNATIVES, Page
from aec.world.tools.world import Constants, Sources, Start, ToolWorld

Arguments = dict[str, dict[str, Any]]
"""For each handle, the argument that names its element."""


class PageTools(ToolWorld):
    """From the first reply that is no page, it is a plain world of tools."""

    def __init__(self, opening: Percept, sources: Sources, constants: Constants, key: str) -> None:
        self.page: Page | None = Page(key, opening)
        super().__init__(opening, sources, constants)

    def practised(self, state: Situation, taken: Candidate) -> list[Contrast]:
        """As `contrasts`, with fewer of the elements, since there is much more practice."""
        return [*self._among_starts(self._start(taken.action), MOST_ALTERNATIVES // 2), *self.among_arguments()]

    def update(self, transition: Transition) -> Effect:
        before, start = self.transcript.percept.text, self._start(transition.action)
        self.match(None, transition.action)
        if self.page:
            self.page.use(start, start.form, {transition.action, start.action})
        super().update(transition)
        return Effect(idle=self.page is not None and transition.percept.text == before and not transition.done)

    def _state(self) -> Features:
        return self.page.context(self.transcript) if self.page else super()._state()

    def _list_starts(self) -> Iterator[Start]:
        page, tools = self.page, self.transcript.percept.tools
        for tool, values in _element_arguments(tools, page.handles) if page else ((one, None) for one in tools):
            if page is None or values is None:
                yield self._tool(tool)
                continue
            for handle, element in page.by_handle.items():
                if fixed := values.get(handle):
                    yield Start(
                        action := f"{tool.name} {handle}",
                        description=element.option(tool.name),
                        form=tool.name,
                        role=element.role,
                        names=(handle,),
                        repeats=page.repeats(action),
                        fixed=fixed,
                    )

    def _among_starts(self, start: Start, closest: int | None = None) -> list[Contrast]:
        if self.page is None:
            return super()._among_starts(start)
        return self.page.contrasts(self.request, start, self.starts, closest)

    def _repeats(self, action: str) -> int:
        return self.page.repeats(action) if self.page else super()._repeats(action)

    def _add_reply(self, action: str) -> None:
        percept, page = self.transcript.percept, self.page
        self._has_texts = False
        if page and action:
            page.show(percept)
        if page and not page.by_handle:
            self.page = None
        if self.page is None:
            for earlier in self.notes.replies if page else [action]:
                super()._add_reply(earlier)

    def _candidates(self, start: Start, place: str, schema: Schema, wanted: Any) -> list[Value]:
        if self.page and not self._has_texts:
            self._has_texts = True
            self._add_mission()
            for source, found in self.page.texts().items():
                self._keep(source, "", [(text, features, None, "") for text, features in found])
        values = super()._candidates(start, place, schema, wanted)
        if element := self.page and self.page.target(start):
            for one in values:
                one.features.update(element.paired(one.features))
        return values


@lru_cache(64)
def _element_arguments(tools: tuple[Tool, ...], handles: frozenset[str]) -> list[tuple[Tool, Arguments | None]]:
    """The argument by which each tool names an element: one that lists handles, or that most tools have.

    Where that is a guess, as for any string, or the argument is optional, the tool is also offered with no element.
    """
    schemas = [json.loads(tool.schema) for tool in tools]
    shared = Counter(name for schema in schemas for name in schema.get("properties", {}))
    found: list[tuple[Tool, Arguments | None]] = []
    for tool, schema in zip(tools, schemas, strict=True):
        parts = {name: part for name, part in schema.get("properties", {}).items() if isinstance(part, dict)}
        fits = {
            name: (shared[name], "enum" in part, part.get("type") == "integer")
            for name, part in parts.items()
            if part.get("type") not in ("object", "array", "boolean")
            and (handles & set(map(str, part["enum"])) if "enum" in part else shared[name] == max(shared.values()))
        }
        if name := max(fits, key=fits.__getitem__, default=""):
            values = {str(value): value for value in parts[name].get("enum", ())}
            pairs = values.items() or ((handle, coerced(handle, parts[name])) for handle in handles)
            found.append((tool, {handle: {name: value} for handle, value in pairs if value is not UNKNOWN}))
        certain = bool(name) and shared[name] > 1 and any(fits[name][1:]) and name in schema.get("required", ())
        found += [] if certain else [(tool, None)]
    return found

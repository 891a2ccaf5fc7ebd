"""A world of tools whose text is a page. A tool is offered together with each element that it could act on."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import Any

from aec.core.records import Call, Percept, Tool, Transition
from aec.world.features import Candidate, Contrast, Description, Effect, Feature, Features, Situation
from aec.world.relations import REACH
from aec.world.tools.arguments import UNKNOWN, Pick, Schema, Value, coerced
from aec.world.tools.elements import STEM, Element, Page
from aec.world.tools.spans import spans
from aec.world.tools.world import MISSION, Constants, Found, Sources, ToolWorld

MOST_RIVALS = 48


class PageWorld(ToolWorld):
    """From the first reply that is no page, it is a plain world of tools."""

    def __init__(self, opening: Percept, sources: Sources, constants: Constants, key: str) -> None:
        self.page: Page | None = Page(key, opening.mission, opening.text)
        self._aims: dict[str, tuple[str, Any, Element]] = {}
        """For each option: the argument that names an element, its value, and the element."""
        self._options: list[Candidate] = []
        self._target: Element | None = None
        self._tries: Counter[tuple[str, str]] = Counter()
        super().__init__(opening, sources, constants)

    def augment(self) -> Situation:
        if self.page is None:
            return super().augment()
        transcript = self.transcript
        # Steps are known by their roles, and not counted: the page shows what is left to do, however much that is.
        done = {Feature("did", 0, deed.role): 1.0 for deed in transcript.deeds}
        done[Feature("just did", 0, transcript.deeds[-1].role if done else "none", "the last")] = 1
        self._context = Description(transcript.mission() | self.page.context() | done)
        return Situation(transcript.percept, self.abstraction(), options=self._starts(), context=self._context)

    def fill(self, start: Candidate, pick: Pick, wanted: Any = UNKNOWN) -> Candidate:
        self._target = self._aims[start.action][2] if start.action in self._aims else None
        return super().fill(start, pick, wanted)

    def practised(self, taken: Candidate) -> list[Contrast]:
        """As `contrasts`, with only the closest rivals among the elements, since there is much more practice."""
        return [*self._among_starts(self._start(Call.parse(taken.action)))[:1], *self.among_arguments()]

    def update(self, transition: Transition) -> Effect:
        before, start = self.transcript.percept.text, self._start(Call.parse(transition.action))
        self.match(None, transition.action)
        if self.page and (aim := self._aims.get(start.action)):
            self.page.use(aim[2], start.form)
        self._tries.update({(before, transition.action), (before, start.action)})
        super().update(transition)
        return Effect(idle=self.page is not None and transition.percept.text == before and not transition.done)

    def _starts(self) -> list[Candidate]:
        if self.page and not self._options:
            for tool, argument, schema in _pointers(self.transcript.percept.tools, frozenset(self.page.by_handle)):
                self._options += self._aimed(self.page, tool, argument, schema) if argument else [self._tool(tool)]
        return self._options or super()._starts()

    def _start(self, call: Call) -> Candidate:
        own = (one for one in self._starts() if one.form == call.name)
        found = (one for one in own if self._fixed(one).items() <= call.arguments.items())
        return next(found, None) or super()._start(call)

    def _fixed(self, start: Candidate) -> dict[str, Any]:
        return dict([self._aims[start.action][:2]]) if start.action in self._aims else {}

    def _among_starts(self, start: Candidate) -> list[Contrast]:
        """A page has too many rivals to keep them all, so it keeps some of each sort, and the most alike first."""
        if self.page is None:
            return super()._among_starts(start)
        groups, own = defaultdict(list), frozenset(start.description.features)
        for option in (option for option in self._starts() if option.action != start.action):
            element = self._aims[option.action][2] if option.action in self._aims else None
            groups[option.form, element and (element.kind, frozenset(element.relations))].append(option.description)
        order = sorted(groups.values(), key=lambda group: -len(own.intersection(group[0].features)))
        rivals = list(islice(filter(None, chain.from_iterable(zip_longest(*order))), REACH * MOST_RIVALS))
        parts = (rivals[at : at + MOST_RIVALS] for at in range(0, len(rivals), MOST_RIVALS))
        return [Contrast(self.request, [start.description, *part], (0,)) for part in parts]

    def _repeats(self, action: str) -> int:
        """On a page, only a repeat on the very same page is likely to be in vain."""
        return self._tries[self.transcript.percept.text, action] if self.page else super()._repeats(action)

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
            page.show(percept.mission, percept.text)
        if page and not page.by_handle:
            self.page = None
        if self.page is None:
            for earlier in self.notes.replies if page else [action]:
                super()._add_reply(earlier)

    def _supply(self, place: str, schema: Schema, wanted: Any) -> list[Value]:
        if self.page and not self._offered:
            self._offered = True
            for source, found in _shown(self.page).items():
                self._keep(source, "", found)
        return super()._supply(place, schema, wanted)

    def _for_place(self, one: Value, place: str, name: set[str]) -> Value:
        """A value is also described by the words round it in the mission, against the label of its element."""
        if self._target:
            near = [f for f in one.features if f.kind == "near" and f.source[0] in "12" and f.word.isalpha()]
            label = self._target.label
            one.features.update(
                (Feature("together", 1, f.source, f"{f.word}/{word}"), 1) for f in near for word in label
            )
            stems = {word[:STEM] for word in label}
            one.features.update((Feature("alike", 1, f.source, "the label"), 1) for f in near if f.word[:STEM] in stems)
        return super()._for_place(one, place, name)


def _shown(page: Page) -> dict[str, list[Found]]:
    """What a page gives to type: its phrases and their words, and what the mission quotes in another case."""
    phrases: list[Found] = []
    words: list[Found] = []
    for one in page.elements:
        first = one.row.phrases[0][1]
        for key, value in filter(all, one.row.phrases[1:] or one.row.phrases):
            own: Features = {Feature("field", 1, "", f"{key} of {first}"): 1}
            phrases.append((value, own | one.relations, None, ""))
            parts = re.findall(r"\w+", value) if value.count(" ") > 1 else []
            for at, word in enumerate(parts, 1):
                ends = {Feature("kind", 1, "", "the last word"): 1.0} if at == len(parts) else {}
                if (place := ends | page.counted(at, "among words")) or at <= REACH:
                    words.append((word, own | place | {Feature("kind", 1, "", f"word {min(at, REACH)}"): 1}, None, ""))
    marked = [span for span in spans(page.request.text) if span.stands_out]
    return {"a phrase of the page": phrases, "a word of the page": words} | {
        f"{MISSION} in {case} case": [(change(one.text), one.features, None, "") for one in marked]
        for case, change in (("upper", str.upper), ("lower", str.lower))
    }


@lru_cache(64)
def _pointers(tools: tuple[Tool, ...], handles: frozenset[str]) -> list[tuple[Tool, str, Schema]]:
    """The argument by which each tool names an element, if any: one that lists handles, or that most tools have."""
    arguments = [json.loads(tool.schema).get("properties", {}) for tool in tools]
    shared = Counter(name for own in arguments for name in own)
    found = []
    for tool, own in zip(tools, arguments, strict=True):
        fits = {
            name: ("enum" in part, shared[name], part.get("type") == "integer")
            for name, part in own.items()
            if isinstance(part, dict) and part.get("type") not in ("object", "array", "boolean")
            if (handles.issuperset(map(str, part["enum"])) if "enum" in part else shared[name] == max(shared.values()))
        }
        name = max(fits, key=fits.__getitem__, default="")
        found.append((tool, name, own.get(name, {})))
    return found

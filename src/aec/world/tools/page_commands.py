"""A world of listed commands whose text is a page, and whose commands name its elements, as "click 5" does."""

import re
from collections.abc import Container
from functools import lru_cache

from msgspec import structs

from aec.core.records import Percept, Transition
from aec.world.commands import CommandWorld
from aec.world.features import Candidate, Contrast, Description, Effect, Feature, Features, Situation
from aec.world.relations import ASKED, OTHER, PastAction
from aec.world.text.commands import LINKS, Command
from aec.world.tools.elements import Element
from aec.world.tools.listing import BARE, RUN, handle_key, listing
from aec.world.tools.page import MOST_ALTERNATIVES, Page
from aec.world.tools.spans import spans

_WORD = re.compile(r""""(.*)"|(?<!\w)'(.*)'|(?:\w+=)?([^\s"'=,()[\]]*[^\s"'=,()[\]:])""")


def page_key(opening: Percept) -> str | None:
    """The key of its handles, if most commands have one. A menu of sentences is no page: it may be a place."""
    if not (key := handle_key(opening.text)):
        return None
    rows = [row for row in listing(opening.text, key) if row.handle]
    handles = frozenset(row.handle for row in rows)
    named = sum(_handle_and_text(action, handles)[0] in handles for action in opening.actions)
    prose = all(row.sort.istitle() and all(own in (BARE, RUN) for own, _ in row.phrases) for row in rows)
    prose |= 2 * opening.text.count(".\n") > len(rows)
    return key if 2 * named > len(opening.actions) and not prose else None


class PageCommands(CommandWorld):
    """From the first reply that is no page, it is a plain world of commands."""

    def __init__(self, opening: Percept, key: str) -> None:
        super().__init__(opening)
        self.page: Page | None = Page(key, opening)
        self._texts: dict[str, Features] | None = None

    def augment(self) -> Situation:
        if self.page is None:
            return super().augment()
        transcript, options = self.transcript, [self.describe(command, ()) for command in self.offer.commands]
        context = Description(self.page.context(transcript))
        return Situation(transcript.percept, self.abstraction(), options=options, context=context)

    def describe(self, command: Command, shown: Container[str]) -> Candidate:
        element, text = self._target(command.text)
        if self.page is None or element is None:
            return super().describe(command, shown)
        features: Features = {}
        if element.row.handle in self.page.mentioned:
            features |= super().describe(command, shown).description.features
        role = f"{command.verb} {element.role}"
        if text:
            role += f" {ASKED if text in self.notes.mission else OTHER}"
            typed = self._typed(self.page).get(text, {})
            described = typed | element.paired(typed) | {Feature("is", 1, "", text): 1}
            described |= {Feature("done", 1): 1} if (text,) in self.transcript.done_to else {}
            features |= {structs.replace(feature, slot=2): value for feature, value in described.items()}
        return Candidate(
            command.text,
            command.text,
            description=element.option(command.verb).extended(features),
            form=command.form,
            role=role,
            names=(element.row.handle, text),
            repeats=self.page.repeats(command.text),
        )

    def contrasts(self, state: Situation, taken: Candidate, closest: int | None = None) -> list[Contrast]:
        if self.page is None:
            return super().contrasts(state, taken)
        return self.page.contrasts(state.context, taken, state.options, closest)

    def practised(self, state: Situation, taken: Candidate) -> list[Contrast]:
        return self.contrasts(state, taken, MOST_ALTERNATIVES // 2)

    def update(self, transition: Transition) -> Effect:
        before, page = self.transcript.percept.text, self.page
        effect = super().update(transition)
        if page and not transition.done:
            command = self.parse(transition.action)
            page.use(self.describe(command, ()), command.verb, [transition.action])
            page.show(transition.percept)
            effect, self._texts = Effect(idle=transition.percept.text == before), None
            self.page = page if page.by_handle else None
        return effect

    def _past_action(
        self, command: Command, reward: float, place: str = "", *, effective: bool = False
    ) -> tuple[PastAction, str]:
        past, short_role = super()._past_action(command, reward, place, effective=effective)
        element, text = self._target(command.text)
        if element:
            past = structs.replace(past, role=self.describe(command, ()).role, names=(*past.names, (text,)))
        return past, short_role

    def _target(self, action: str) -> tuple[Element | None, str]:
        if self.page is None:
            return None, ""
        handle, text = _handle_and_text(action, self.page.handles)
        return self.page.by_handle.get(handle), text

    def _typed(self, page: Page) -> dict[str, Features]:
        if self._texts is None:
            self._texts = {}
            asked = [(one.text, one.features) for one in spans(self.notes.mission)]
            for source, found in {"the mission": asked, **page.texts()}.items():
                for text, features in found:
                    self._texts.setdefault(text, {}).update(features | {Feature("read", 1, f"in {source}"): 1})
        return self._texts


@lru_cache(16384)
def _handle_and_text(action: str, handles: frozenset[str]) -> tuple[str, str]:
    """A command's handle, which is the one after a preposition if there is one, and its other text."""
    parts = list(_WORD.finditer(action))[1:]
    bare = [part[3] for part in parts if part[3]]
    linked = [at for at in range(1, len(bare)) if bare[at] in handles and bare[at - 1] in LINKS]
    at = next(iter(linked or [at for at, word in enumerate(bare) if word in handles]), None)
    quoted = next((part[1] or part[2] for part in parts if not part[3]), None)
    return ("", "") if at is None else (bare[at], quoted or " ".join(bare[: at - bool(linked)] + bare[at + 1 :]))

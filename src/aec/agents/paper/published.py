"""`aec`: the paper's agent with the four prompts of Appendix D."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec import Struct

from aec.agents.paper.abstraction import Abstraction
from aec.agents.paper.control import PaperPolicy, PaperRoles
from aec.agents.paper.options import PaperOptions
from aec.agents.paper.rooms import Rooms, RoomUpdate
from aec.agents.parts import Parts
from aec.agents.prompting.history import History
from aec.agents.prompting.prompts import PromptOptions, Prompts, lanes_for
from aec.core.protocols import Start
from aec.core.records import GraphView, Recording, Transition
from aec.core.settings import DEFAULT_MODEL
from aec.language.chat import Chat
from aec.language.chat.replies import Phrase, Thought
from aec.memory import Evidence, Step

__all__ = ["DEFAULT_MODEL", "Options", "build"]


@dataclass(frozen=True)
class Options(PaperOptions, PromptOptions):
    def __post_init__(self) -> None:
        PaperOptions.__post_init__(self)
        PromptOptions.__post_init__(self)


class Augmented(Struct, frozen=True):
    """The first two fields let the model think. Only the last is the key."""

    reasoning: Thought
    target: Phrase
    state: Abstraction


class Verdict(Struct, frozen=True):
    critical: bool


class PromptedRoles(PaperRoles):
    def __init__(self, chat: Chat, prompts: Prompts, options: Options, policy: PaperPolicy, start: Start) -> None:
        super().__init__(policy, start)
        self._chat, self._prompts, self._options = chat, prompts, options
        self._history = History(start, options.history)
        self._rooms = Rooms()
        self._unmapped = deque([("", "", start.percept.text)])

    def abstract(self) -> str | None:
        reply = self._chat.ask("augmenter", self._prompt("augmenter"), Augmented, max_tokens=384)
        return str(reply.state) if reply else None

    def recognise(self, key: str) -> bool | None:
        reply = self._chat.ask("recogniser", self._prompt("recogniser", abstraction=key), Verdict)
        return reply.critical if reply else None

    def choose(self) -> str | None:
        prompt = self._prompt("explorer", graph=str(self._mapped()) if self._options.working_memory else "")
        temperature = self._options.temperature
        sample = self.rng.getrandbits(30) if temperature else 0
        return self._chat.choose("explorer", prompt, self.percept.actions, temperature=temperature, sample=sample)

    def track(self, key: str | None, transition: Transition) -> None:
        before, after = self._history.percept.text, transition.percept.text
        if after != before:
            self._unmapped.append((before, transition.action, after))
        self._history.add(transition)

    def graph(self) -> GraphView:
        return self._mapped().view() if self._options.working_memory else GraphView()

    def store(self, recording: Recording, steps: Sequence[Step], evidence: list[Evidence]) -> None:
        self.policy.memory.commit(recording, world="paper", steps=steps, evidence=evidence)

    def _mapped(self) -> Rooms:
        """The graph, brought up to date when it is read, so that steps after its last reader cost no call."""
        while self._unmapped:
            previous, action, observation = self._unmapped[0]
            prompt = self._prompts.render(
                "graph",
                description=self._history.description,
                graph=str(self._rooms),
                previous=previous,
                action=action,
                observation=observation,
            )
            if update := self._chat.ask("graph", prompt, RoomUpdate, max_tokens=512):
                self._rooms.add(update)
            self._unmapped.popleft()
        return self._rooms

    def _prompt(self, role: str, **more: Any) -> str:
        return self._prompts.render(role, **self._history.variables(), **more)


def build(parts: Parts, options: Options) -> PaperPolicy:
    make_roles = partial(PromptedRoles, parts.chat, Prompts(options.prompts), options)
    policy = PaperPolicy(parts, options, make_roles)
    policy.lanes = lanes_for(parts.settings)
    policy.calls_per_frame = 1 + options.augment + options.working_memory
    return policy

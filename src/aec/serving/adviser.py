"""Asking the predictor about a conversation under way, without reading all of it again each time."""

from itertools import accumulate

from aec.core.records import Call
from aec.serving.context import Context
from aec.serving.episodes import mission, steps
from aec.serving.messages import Conversation
from aec.serving.predictor import Predictor

MOST_CONTEXTS = 512

Key = tuple[str, str, int]
"""The system prompt, the mission, and a hash of the steps."""


class Adviser:
    """For one thread. `predictor` may be replaced at any time."""

    def __init__(self) -> None:
        self.predictor = Predictor()
        self._contexts: dict[Key, tuple[list[tuple[str, str]], Context]] = {}

    def advise(self, conversation: Conversation, only: str | None) -> Call | None:
        opening = conversation.setup.prompt, mission(conversation.messages)
        taken = [(step.action, step.text) for step in steps(conversation.messages)]
        keys = [(*opening, key) for key in accumulate(taken, lambda key, step: hash((key, step)), initial=0)]
        read, context = next((self._contexts.pop(key) for key in reversed(keys) if key in self._contexts), ([], None))
        if context is None or read != taken[: len(read)]:
            read, context = [], Context(*opening)
        for step in taken[len(read) :]:
            context.update(*step)
        self._contexts[keys[-1]] = taken, context
        if len(self._contexts) > MOST_CONTEXTS:
            del self._contexts[next(iter(self._contexts))]
        proposal = self.predictor.answer(context, conversation.setup, only)
        return proposal.call if proposal else None

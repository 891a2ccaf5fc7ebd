"""What ReAct and Tree of Thoughts share: think, act, and learn nothing from one episode to the next."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from aec.agents.base import Remembering
from aec.agents.parts import Parts
from aec.agents.prompting.history import History
from aec.agents.prompting.prompts import PromptOptions, Prompts, lanes_for
from aec.agents.recorder import Recorder
from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, Transition
from aec.language.chat.replies import Thought, with_choice


class Move(Struct, frozen=True):
    thought: Thought
    action: str


class ThinkingPolicy(Remembering):
    """`think` chooses each move. The memory file holds only the count of frames and episodes."""

    def __init__(
        self, parts: Parts, options: PromptOptions, think: "Callable[[ThinkingEpisode], Move | None]", calls: int
    ) -> None:
        self.chat, self.prompts = parts.chat, Prompts(options.prompts)
        self.options, self.think = options, think
        self.lanes, self.calls_per_frame = lanes_for(parts.settings), calls
        super().__init__(parts)

    def begin(self, start: Start) -> "ThinkingEpisode":
        return ThinkingEpisode(self, start)


class ThinkingEpisode:
    def __init__(self, policy: ThinkingPolicy, start: Start) -> None:
        self._policy, self._rng = policy, start.rng
        self._history = History(start, policy.options.history)
        self._thought = ""
        self._recorder = Recorder(start.percept)

    def act(self) -> Decision:
        move = self._policy.think(self)
        if move is None:
            return self._recorder.decided(Decision(self._rng.choice(self._history.percept.actions), "fallback"))
        self._thought = move.thought
        return self._recorder.decided(Decision(move.action, "policy"))

    def prompt(self, role: str, **more: Any) -> str:
        return self._policy.prompts.render(role, **self._history.variables(), **more)

    def draw_move(self, role: str, **more: Any) -> Move | None:
        """One sample of a thought with an action that is allowed now."""
        kind = with_choice(Move, "action", self._history.percept.actions)
        temperature = self._policy.options.temperature
        sample = self._rng.getrandbits(30) if temperature else 0
        return self._policy.chat.ask(role, self.prompt(role, **more), kind, temperature=temperature, sample=sample)

    def observe(self, transition: Transition) -> None:
        self._history.add(transition, self._thought)
        self._recorder.observe(transition)
        self._thought = ""

    def explain(self) -> Explanation:
        return Explanation(intent=self._thought)

    def finish(self) -> None:
        self._policy.memory.commit(self._recorder.recording())

"""A conversation as an episode in a world of tools."""

import json
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct, structs

from aec.core.errors import InputError
from aec.core.records import Call, Percept, Recording, Source, Tool, Transition
from aec.serving.messages import Conversation, Message, Setup, place_in_row

if TYPE_CHECKING:
    from aec.memory import AgentMemory

NEEDED = 0.8
WORLD = "conversation"
REPLY = Tool("reply in prose", "Say something to the user.")
"""The model's prose counts as a call of this tool. No real one has spaces in its name."""
PROSE = str(Call(REPLY.name))
INFERRED = "Its schema was inferred from calls."

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


class Permissions(Struct, frozen=True):
    """Globs for the tools that memory may answer with. A read-only call must be at least that likely to be `needed`."""

    read_only: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    needed: float = NEEDED

    def __post_init__(self) -> None:
        if not 1 / 2 <= self.needed < 1:
            raise InputError(f"needed must be a share from 0.5 to below 1, not {self.needed!r}.")

    @property
    def names_no_tool(self) -> bool:
        return not self.read_only and not self.allow

    def reads(self, name: str) -> bool:
        """With no tool named, memory answers none, and scores them all as if they only read."""
        return self.names_no_tool or any(fnmatchcase(name, glob) for glob in self.read_only)

    def covers(self, name: str) -> bool:
        return self.reads(name) or any(fnmatchcase(name, glob) for glob in self.allow)


class Step(NamedTuple):
    """`message` is the position of the assistant's message that took it."""

    message: int
    action: str
    text: str
    source: Source


def mission(messages: Sequence[Message]) -> str:
    return _said(takewhile(lambda one: one.role != "assistant", messages))


def steps(messages: Sequence[Message]) -> Iterator[Step]:
    """A step's text is its tool's result, or after prose the user's next words. The prose itself is not kept."""
    turns = [at for at, one in enumerate(messages) if one.role == "assistant"]
    for at, end in zip(turns, [*turns[1:], None], strict=False):
        turn, following = messages[at], messages[at + 1 : end]
        source: Source = "teacher" if turn.taught else "policy"
        results = [one for one in following if one.role == "tool"]
        for call in turn.calls:
            # Some logs have no ids, or one id for all. The results are then in the calls' order.
            result = next((one for one in results if one.answers == call.id), results[0] if results else None)
            results = [one for one in results if one is not result]
            yield Step(at, call.action, result.text if result else "", "recall" if place_in_row(call.id) else source)
        if (said := _said(following)) or not turn.calls:
            yield Step(at, PROSE, said, "policy" if turn.calls else source)


def recording(conversation: Conversation) -> Recording | None:
    """None if the model never replied. A conversation without a reward is not a failure."""
    setup, reward = conversation.setup, conversation.reward
    first = Percept(mission(conversation.messages), setup.prompt, (), (*setup.tools, REPLY))
    transitions = [
        Transition(step.action, structs.replace(first, text=step.text), 0.0, False, False, source=step.source)
        for step in steps(conversation.messages)
    ]
    if not transitions:
        return None
    last = structs.replace(transitions[-1], reward=reward or 0.0, terminated=True, success=reward is None or reward > 0)
    return Recording(first, (*transitions[:-1], last))


def setup_of(recording: Recording) -> Setup:
    return Setup(recording.first.text, recording.first.tools[:-1])


def store(memory: "AgentMemory", recordings: Iterable[Recording]) -> None:
    with memory.transaction():
        for one in recordings:
            memory.commit(one, world=WORLD)


class InferredTools:
    """Schemas for a log that has none. They hold the names and types of the arguments seen so far, and no values."""

    def __init__(self) -> None:
        self._schemas: dict[str, dict[str, Any]] = {}

    def learn(self, conversation: Conversation) -> Recording | None:
        """Take in a conversation's calls, and give its recording."""
        for call in (Call.parse(call.action) for one in conversation.messages for call in one.calls):
            if "" not in call.arguments:
                self._schemas[call.name] = _widened(self._schemas.get(call.name), call.arguments)
        return recording(self.given_to(conversation))

    def given_to(self, conversation: Conversation) -> Conversation:
        if conversation.setup.tools:
            return conversation
        tools = tuple(Tool(name, INFERRED, json.dumps(schema)) for name, schema in self._schemas.items())
        return structs.replace(conversation, setup=Setup(conversation.setup.prompt, tools))


def _widened(schema: dict[str, Any] | None, value: Any) -> dict[str, Any]:
    """A schema that fits this value, and all that the old one did."""
    kind = _JSON_TYPES.get(type(value))
    if schema is not None and schema.get("type") != kind:
        return {"type": "number"} if {schema.get("type"), kind} == {"integer", "number"} else {}
    if kind == "array":
        items = (schema or {}).get("items")
        for part in value:
            items = _widened(items, part)
        return {"type": kind} if items is None else {"type": kind, "items": items}
    if kind == "object":
        known = schema["properties"] if schema else {}
        properties = known | {name: _widened(known.get(name), part) for name, part in value.items()}
        required = [name for name in (schema["required"] if schema else value) if name in value]
        return {"type": kind, "properties": properties, "required": required}
    return {"type": kind} if kind else {}


def _said(messages: Iterable[Message]) -> str:
    return "\n".join(one.text for one in messages if one.role == "user")

"""The lines of an export, and how each maps to an item of a memory.

They spell out their fields, with bounds, so that a change to a record cannot change the format unnoticed.
"""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, structs

from aec.core.records import Percept, Recording, Source, Tool, Transition
from aec.memory.batches import MAX_DIM, packed
from aec.memory.contents import Attachment, Keyed
from aec.memory.records import Action, Address, Base, Cover, Entry, Episode, Identity, State, StepRow

Count = Annotated[int, Meta(ge=0, le=2**53)]
Positive = Annotated[int, Meta(ge=1, le=2**53)]
Written = str | list[float]
"""A state as a file shows it: text, or a vector."""
WrittenStep = tuple[Written, Action, float, Written, float]
"""A state, an action, a reward, the next state, and the sum of the rewards from there on."""


class Line(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class HeadLine(Line, tag="memory"):
    format_version: Positive
    identity: Identity
    dim: Annotated[int, Meta(ge=1, le=MAX_DIM)] | None
    last: Count = 0


class EntryLine(Line, tag="entry"):
    id: Count
    topic: str
    key: str
    action: Action
    count: Positive
    returns: Count
    mean_return: float
    best_return: float
    worst_return: float
    outcomes: dict[str, Count]
    written: Count
    vector: list[float]
    payload: Any = None


class Totals(Line):
    """The part of an entry that comes from one episode or base."""

    topic: str
    key: str
    action: Action
    count: Positive
    returns: Count = 0
    mean_return: float = 0.0
    best_return: float = 0.0
    worst_return: float = 0.0
    outcomes: dict[str, Count] = {}
    written: Count = 0


class BaseLine(Line, tag="base"):
    time: float
    covers: dict[str, Cover]
    evidence: list[Totals]


class WrittenTransition(Line):
    """The mission, the actions and the tools are given only where they change."""

    action: str
    text: str
    reward: float
    source: Source
    terminated: bool = False
    truncated: bool = False
    success: bool = False
    failure: bool = False
    mission: str | None = None
    actions: tuple[str, ...] | None = None
    tools: tuple[Tool, ...] | None = None


class EpisodeLine(Line, tag="episode"):
    number: Positive
    id: Annotated[str, Meta(pattern=r"^\w{1,64}-[1-9][0-9]{0,14}\Z")]
    world: str
    time: float
    frames: Count
    success: bool
    truncated: bool
    first: Percept | None = None
    transitions: list[WrittenTransition] = []
    steps: list[WrittenStep] = []
    evidence: list[Totals] = []
    forget: list[Address] = []
    evicted: list[Address] = []


class EpisodeLine1(Line, tag="episode"):
    """An episode in format 1."""

    frames: Count
    success: bool
    truncated: bool
    fingerprint: Annotated[str, Meta(pattern=r"^\w{1,56}\Z")]
    steps: list[WrittenStep]


class AttachmentLine(Line, tag="attachment"):
    name: str
    content: bytes


class EndLine(Line, tag="end"):
    pass


_CHANGING = ("mission", "actions", "tools")


def to_line(item: Keyed | Base | Episode | Attachment) -> Line:
    match item:
        case Keyed(entry, vector):
            return EntryLine(**structs.asdict(entry), vector=_numbers(vector))
        case Attachment(name, content):
            return AttachmentLine(name, content)
        case Base(time, covers, evidence):
            return BaseLine(time, covers, list(map(_totals, evidence)))
    fields: dict[str, Any] = structs.asdict(item) | {
        "steps": [(_written(key), act, gain, _written(after), total) for key, act, gain, after, total in item.steps],
        "evidence": list(map(_totals, item.evidence)),
    }
    if recording := fields.pop("recording"):
        fields |= {"first": recording.first, "transitions": _transitions(recording)}
    return EpisodeLine(**fields)


def from_line(line: EntryLine | BaseLine | EpisodeLine | AttachmentLine) -> Keyed | Base | Episode | Attachment:
    fields = structs.asdict(line)
    match line:
        case EntryLine():
            vector = _bytes(fields.pop("vector"))
            return Keyed(Entry(**fields), vector)
        case AttachmentLine():
            return Attachment(**fields)
    fields["evidence"] = [Entry(0, **structs.asdict(one)) for one in line.evidence]
    if isinstance(line, BaseLine):
        return Base(**fields)
    first, transitions = fields.pop("first"), fields.pop("transitions")
    fields["steps"] = stored_steps(line.steps)
    return Episode(**fields, recording=first and _recording(first, transitions))


def stored_steps(steps: list[WrittenStep]) -> list[StepRow]:
    return [(_stored(key), action, reward, _stored(after), total) for key, action, reward, after, total in steps]


def _transitions(recording: Recording) -> list[WrittenTransition]:
    written, before = [], recording.first
    for one in recording.transitions:
        changes = {name: now for name in _CHANGING if (now := getattr(one.percept, name)) != getattr(before, name)}
        ending = one.terminated, one.truncated, one.success, one.failure
        written.append(WrittenTransition(one.action, one.percept.text, one.reward, one.source, *ending, **changes))
        before = one.percept
    return written


def _recording(first: Percept, written: list[WrittenTransition]) -> Recording:
    transitions, percept = [], first
    for one in written:
        changes = {name: now for name in _CHANGING if (now := getattr(one, name)) is not None}
        percept = structs.replace(percept, text=one.text, **changes)
        ending = one.terminated, one.truncated, one.success
        transitions.append(Transition(one.action, percept, one.reward, *ending, one.source, one.failure))
    return Recording(first, tuple(transitions))


def _totals(entry: Entry) -> Totals:
    return Totals(*structs.astuple(entry)[1:-1])


def _numbers(vector: bytes) -> list[float]:
    return np.frombuffer(vector, "<f4").tolist()


def _written(state: State) -> Written:
    return state if isinstance(state, str) else _numbers(state)


def _stored(state: Written) -> State:
    return state if isinstance(state, str) else _bytes(state)


def _bytes(numbers: list[float]) -> bytes:
    return packed(np.array(numbers, np.float32))

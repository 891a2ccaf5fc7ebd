"""Recorded episodes as JSON Lines, one episode a line."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from aec.core.contract import read_percept
from aec.core.errors import InputError
from aec.core.records import Percept, Recording, Transition
from aec.core.tools import read_action, tool_spec
from aec.memory.lines import at_line, read_lines


class RecordedStep(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An action and what followed it. The mission and the actions or tools are given only where they change."""

    action: str | int | dict[str, Any]
    text: str
    reward: float = 0.0
    actions: tuple[str, ...] | None = None
    mission: str | None = None
    tools: list[Any] | None = None


class RecordedEpisode(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where `success` is left out, an episode succeeded if its rewards add up to more than 0."""

    mission: str
    text: str
    actions: tuple[str, ...] | None = None
    tools: list[Any] | None = None
    steps: Annotated[list[RecordedStep], Meta(min_length=1)]
    success: bool | None = None
    terminated: bool = True


def recording_line(recording: Recording) -> bytes:
    """One line of the file, with its newline."""
    steps, before = [], recording.first
    for transition in recording.transitions:
        after = transition.percept
        action = msgspec.json.decode(transition.action) if before.tools else transition.action
        offer = {} if (after.actions, after.tools) == (before.actions, before.tools) else _offer(after)
        mission = None if after.mission == before.mission else after.mission
        steps.append(RecordedStep(action, after.text, transition.reward, mission=mission, **offer))
        before = after
    first, last = recording.first, recording.transitions[-1]
    total = sum(one.reward for one in recording.transitions)
    episode = RecordedEpisode(
        mission=first.mission,
        text=first.text,
        steps=steps,
        success=last.success if last.success or last.failure or total > 0 else None,
        terminated=last.terminated,
        **_offer(first),
    )
    return msgspec.json.encode(episode) + b"\n"


def _offer(percept: Percept) -> dict[str, Any]:
    return {"tools": list(map(tool_spec, percept.tools))} if percept.tools else {"actions": percept.actions}


def read_recordings(path: Path | str) -> list[Recording]:
    """Every episode in a file, or an error that names the first bad line."""
    path, recordings = Path(path), []
    for number, line in read_lines(path):
        with at_line(path, number):
            recordings.append(_recording(msgspec.json.decode(line, type=RecordedEpisode)))
    if not recordings:
        raise InputError(f"{path} is empty. It should have one recorded episode a line.")
    return recordings


def _recording(episode: RecordedEpisode) -> Recording:
    if not (info := _info(episode)):
        raise InputError("It needs the field `actions` or `tools`")
    first = percept = read_percept({"mission": episode.mission, "text": episode.text}, info)
    success = sum(step.reward for step in episode.steps) > 0 if episode.success is None else episode.success
    transitions = []
    for position, step in enumerate(episode.steps):
        try:
            action = read_action(step.action, percept, listed=False)
        except InputError as error:
            raise InputError(f"in `steps[{position}]`: {error}") from error
        last = step is episode.steps[-1]
        mission = percept.mission if step.mission is None else step.mission
        info = _info(step) or info
        percept = read_percept({"mission": mission, "text": step.text}, info, final=last)
        ended, cut_off = last and episode.terminated, last and not episode.terminated
        failure = last and episode.success is False
        transitions.append(Transition(action, percept, step.reward, ended, cut_off, last and success, failure=failure))
    return Recording(first, tuple(transitions))


def _info(part: RecordedEpisode | RecordedStep) -> dict[str, Any]:
    return {key: value for key, value in (("actions", part.actions), ("tools", part.tools)) if value is not None}

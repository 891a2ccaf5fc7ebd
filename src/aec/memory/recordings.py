"""Recorded episodes as JSON Lines, one episode a line."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from aec.core.contract import read_percept
from aec.core.errors import InputError
from aec.core.records import Percept, Recording, Transition
from aec.memory.lines import at_line, read_lines


class RecordedStep(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An action and what followed it. The mission and the allowed actions are given only where they change."""

    action: str | int
    text: str
    reward: float = 0.0
    actions: tuple[str, ...] | None = None
    mission: str | None = None


class RecordedEpisode(Struct, forbid_unknown_fields=True):
    """Where `success` is left out, an episode succeeded if its rewards add up to more than 0."""

    mission: str
    text: str
    actions: tuple[str, ...]
    steps: Annotated[list[RecordedStep], Meta(min_length=1)]
    success: bool | None = None
    terminated: bool = True


def recording_line(recording: Recording) -> bytes:
    """One line of the file, with its newline."""
    steps, before = [], recording.first
    for transition in recording.transitions:
        after = transition.percept
        actions = None if after.actions == before.actions else after.actions
        mission = None if after.mission == before.mission else after.mission
        steps.append(RecordedStep(transition.action, after.text, transition.reward, actions, mission))
        before = after
    first, last = recording.first, recording.transitions[-1]
    episode = RecordedEpisode(first.mission, first.text, first.actions, steps, last.success, last.terminated)
    return msgspec.json.encode(episode) + b"\n"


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
    first = percept = _percept(episode.mission, episode.text, episode.actions, final=False)
    success = sum(step.reward for step in episode.steps) > 0 if episode.success is None else episode.success
    transitions = []
    for position, step in enumerate(episode.steps):
        action = dict(enumerate(percept.actions)).get(step.action) if isinstance(step.action, int) else step.action
        if action is None or action not in percept.actions:
            allowed = ", ".join(percept.actions)[:200]
            raise InputError(f"`steps[{position}]` takes {step.action!r}, which is not an allowed action ({allowed})")
        last = step is episode.steps[-1]
        mission = percept.mission if step.mission is None else step.mission
        percept = _percept(mission, step.text, percept.actions if step.actions is None else step.actions, final=last)
        ended, cut_off = last and episode.terminated, last and not episode.terminated
        transitions.append(Transition(action, percept, step.reward, ended, cut_off, last and success))
    return Recording(first, tuple(transitions))


def _percept(mission: str, text: str, actions: tuple[str, ...], *, final: bool) -> Percept:
    return read_percept({"mission": mission, "text": text}, {"actions": actions}, final=final)

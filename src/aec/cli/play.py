import json
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aec.cli import options
from aec.cli.output import say
from aec.core.errors import InputError, suggestion
from aec.core.files import require_folder

if TYPE_CHECKING:
    from aec.core.contract import TextEnv
    from aec.core.records import Percept, Recording, Tool

QUIT = "/quit"


@click.command("play")
@click.argument("env")
@click.option("--record", type=options.FILE, help="Add each finished episode to this file, for `aec memory import`.")
@click.option("--episodes", type=click.IntRange(min=1), help="Stop after this many.  [default: when you quit]")
@options.env_arg_option
@options.seed_option
def command(env: str, record: Path | None, episodes: int | None, env_args: dict[str, Any], seed: int) -> None:
    """Play ENV yourself. Type an action or its number, and /quit or Ctrl-D to stop.

    With tools, type a tool's name or number and then its arguments as JSON: get_order {"id": "A17"}

    The episodes are training's, so a recording never gives away one that `aec eval` plays.
    """
    from aec.core.contract import TextEnv
    from aec.core.loop import episode_seed
    from aec.memory.recordings import read_recordings

    if record:
        require_folder(record)
    # Reading the file refuses one that is not a recording, and lets a second sitting go on to new episodes.
    first = len(read_recordings(record)) if record and record.exists() and record.stat().st_size else 0
    with closing(options.env_factory(env, env_args)()) as made:
        for index in range(first, first + episodes) if episodes else count(first):
            episode = _play(TextEnv(made), episode_seed(seed, index, learning=True))
            if episode is None:
                say("Stopped. The unfinished episode was not recorded." if record else "Stopped.")
                return
            if record:
                _append(record, episode)
                say(f"Recorded in {record}.")


def _play(env: "TextEnv", seed: int) -> "Recording | None":
    from aec.core.records import Recording

    first = percept = env.reset(seed)
    transitions, mission, tools = [], None, None
    while True:
        if percept.mission != mission:
            mission = percept.mission
            say(f"\nMission: {mission}")
        say(f"\n{percept.text}\n")
        if percept.tools != tools:
            tools = percept.tools
            for number, tool in enumerate(tools, 1):
                say(f"{number:>4}  {_signature(tool)}")
        if (action := _ask_call(percept) if tools else _ask(percept)) is None:
            return None
        transition = env.step(action)
        transitions.append(transition)
        percept = transition.percept
        if transition.reward:
            say(f"Reward {transition.reward:+.3g}")
        if transition.done:
            verdict = "Success" if transition.success else "Failure"
            earned = sum(step.reward for step in transitions)
            say(f"\n{percept.text}\n{verdict}. Steps: {len(transitions)}. Return: {earned:.3g}.")
            return Recording(first, tuple(transitions))


def _ask(percept: "Percept") -> str | None:
    numbered = {str(number): action for number, action in enumerate(percept.actions, 1)}
    # An action that is itself a number means that action, so such lists are not numbered.
    if any(action.strip() in numbered for action in percept.actions):
        numbered = {}
    for line in [f"{number:>4}  {action}" for number, action in numbered.items()] or percept.actions:
        say(line)
    named = {action.strip().casefold(): action for action in percept.actions}
    for typed in _typed_lines():
        if typed in percept.actions:
            return typed
        if (action := named.get(typed.casefold(), numbered.get(typed))) is not None:
            return action
        say(f"Type one of the listed actions, or {QUIT}.{suggestion(typed, percept.actions)}")
    return None


def _ask_call(percept: "Percept") -> str | None:
    from aec.core.tools import read_action

    numbered = {str(number): tool.name for number, tool in enumerate(percept.tools, 1)}
    for typed in _typed_lines():
        name, brace, rest = typed.partition("{")
        call = {"name": numbered.get(name.strip(), name.strip()), "arguments": brace + rest}
        try:
            return read_action(call if name else typed, percept)
        except InputError as error:
            say(f'{error} Type a tool and its arguments, as in NAME {{"key": "value"}}, or {QUIT}.')
    return None


def _typed_lines() -> Iterator[str]:
    """What the user types, until they quit."""
    while True:
        click.echo("> ", nl=False)
        line = sys.stdin.readline()
        if not line or line.strip() == QUIT:
            return
        yield line.strip()


def _signature(tool: "Tool") -> str:
    schema = json.loads(tool.schema)
    parameters = ", ".join(
        f"{name}{'' if name in schema.get('required', ()) else '?'}: {_kind(part)}"
        for name, part in schema.get("properties", {}).items()
    )
    return f"{tool.name}({parameters})  {' '.join(tool.description.split())}".rstrip()


def _kind(schema: Any) -> str:
    """A plain type by its name, and any other as its schema."""
    plain = isinstance(schema, dict) and schema.keys() - {"title", "description", "default"} == {"type"}
    return str(schema["type"]) if plain else json.dumps(schema, ensure_ascii=False)


def _append(path: Path, episode: "Recording") -> None:
    from aec.memory.recordings import recording_line

    # An editor may have dropped the file's last newline.
    unended = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
    with path.open("ab") as file:
        file.write((b"\n" if unended else b"") + recording_line(episode))

"""Options that several commands share."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from aec.core.names import AGENTS, DEFAULT_AGENT
from aec.core.settings import Settings

if TYPE_CHECKING:
    from aec.api import Agent
    from aec.core.contract import Env

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)
ENV_HELP = "A short name (see `aec envs`) or a Gymnasium id, such as my_module:MyEnv-v0."

_SPELLINGS = {"True": True, "False": False, "None": None}


def _pairs(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    """KEY=VALUE pairs as a dict. A value that reads as JSON is that value, and any other is a string."""
    values: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not key or not equals:
            raise click.BadParameter(f"write {pair!r} as KEY=VALUE")
        try:
            values[key] = json.loads(text)
        except ValueError:
            values[key] = _SPELLINGS.get(text, text)
    return values


def json_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise click.BadParameter(f"""it is not JSON ({error}). Write it as in '{{"top_k": 20}}'""") from None


_KINDS: dict[Any, Any] = {int: int, float: float, dict[str, Any]: json_text}

pairs_option = partial(click.option, multiple=True, metavar="KEY=VALUE", callback=_pairs)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object; progress goes to stderr.")
seed_option = click.option("--seed", type=int, default=0, show_default=True, help="Fixes every random choice.")
env_arg_option = pairs_option("--env-arg", "env_args", help="A keyword for gymnasium.make. Repeatable.")


def settings_options(command: Command) -> Command:
    """One option for each field of `Settings`."""
    for declared in reversed(fields(Settings)):
        kind = next((_KINDS[kind] for kind in _KINDS if declared.type in (kind, kind | None)), str)
        default = "" if declared.default is None else f"  [default: {declared.default}]"
        option = click.option(
            f"--{declared.name.replace('_', '-')}", type=kind, help=declared.metadata["help"] + default
        )
        command = option(command)
    return command


def agent_options(command: Command) -> Command:
    """--agent, --set and the shared settings. Collect them in `**agent` and hand that to `open_agent`."""
    command = pairs_option("--set", "options", help="One of the agent's own options. Repeatable.")(
        settings_options(command)
    )
    return click.option(
        "--agent", metavar="NAME", help=f"{', '.join(AGENTS)}.  [default: the memory's, else {DEFAULT_AGENT}]"
    )(command)


def open_agent(memory: Path | None, agent: Mapping[str, Any]) -> "Agent":
    from aec.api import Agent

    given = {key: value for key, value in agent.items() if value is not None}
    options = {key.replace("-", "_"): value for key, value in given.pop("options", {}).items()}
    return Agent(**{**given, **options, "memory": memory})


def env_factory(name: str, env_args: Mapping[str, Any]) -> Callable[[], "Env"]:
    from aec.envs import make

    return partial(make, name, **env_args)


def stdout_reserved() -> AbstractContextManager[Any]:
    """Send whatever an environment prints to standard error, so that standard output holds the result alone."""
    return redirect_stdout(sys.stderr)


reset_seed_option = click.option(
    "--reset-seed",
    "reset_seeds",
    type=click.IntRange(min=0),
    multiple=True,
    help="Play just the episode that has this seed in the outcomes of `aec eval --json`. It may be repeated.",
)

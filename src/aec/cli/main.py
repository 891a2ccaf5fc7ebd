"""The entry point: finds a command, runs it, and turns errors into exit statuses."""

import io
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from aec.core.errors import AecError, InputError
from aec.core.terminal import printable

# Each command is `command` in its own module, which loads only when it is run. That keeps `aec --help` quick.
COMMANDS = {
    "demo": "Watch an agent learn a task from nothing.",
    "train": "Learn from an environment into a memory file.",
    "eval": "Score an agent on fresh episodes, without learning.",
    "explain": "Play one episode and show why each action was chosen.",
    "memory": "Inspect, correct, merge, export and import memories.",
    "replay": "Say what memory would have saved in an agent's logs.",
    "serve": "Put the memory in front of an agent that exists, as a proxy.",
    "cache": "Inspect or clear the cache of model replies.",
    "envs": "List the built-in environments.",
    "check-env": "Check your own environment against the contract.",
    "play": "Play an environment yourself, and record demonstrations.",
    "demonstrate": "Record a benchmark's expert on its train split.",
    "sweep": "Run agents, tasks and seeds from a TOML file.",
    "reproduce": "Run the paper's experiments and write the report.",
    "report": "Write the HTML report for a folder of results.",
    "differentiable": "Train an NTM, a DNC or an LSTM on a copy or recall task.",
    "bench": "Time aec against its environments and plain alternatives.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = import_module(f"aec.cli.{cmd_name.replace('-', '_')}").command
        command.short_help = COMMANDS[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="agentic-episodic-control", prog_name="aec")
def aec() -> None:
    """A language agent that learns a text task from its own experience."""


def main(arguments: list[str] | None = None) -> NoReturn:
    # As with `python -m`, so that `--env my_module:MyEnv-v0` finds a module in the working folder.
    sys.path.append("")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Redirected on Windows, it has a code page that lacks most letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = aec.main(arguments, prog_name="aec", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        _fail("Interrupted. Everything that had finished is kept.", 130)
    except Exception as error:
        if os.environ.get("AEC_DEBUG"):
            raise
        if isinstance(error, AecError | OSError):
            _fail(f"Error: {error}", 2 if isinstance(error, InputError) else 1)
        _fail(f"Error: unexpected {type(error).__name__}: {error}. Set AEC_DEBUG=1 to see where.", 1)
    sys.exit(status or 0)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(printable(message), err=True)
    sys.exit(status)

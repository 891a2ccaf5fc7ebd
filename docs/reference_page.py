"""The reference, from the command's help, the docstrings of the public names and the agents' options."""

import ast
import inspect
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import Field, fields
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
import msgspec

import aec
from aec.cli.main import aec as root
from aec.core.names import AGENTS

SHARED_FROM = 3
"""An option that so many commands take is described once."""
SETTINGS = {f"--{each.name.replace('_', '-')}" for each in fields(aec.Settings)}
GROUPS = {"an agent": SETTINGS | {"--agent", "--set"}, "settings": SETTINGS}
WITH_METHODS = ("Agent", "Episode", "EpisodicMemory", "Recogniser", "ValueRule")
CONSTRUCTED = ("Agent", "Env", "Memory", "Usage")
"""The endings of the classes that users make themselves."""


def one_line(text: str | None) -> str:
    """Without a help text's verbatim example, and with its defaults in brackets that Markdown leaves alone."""
    return re.sub(r"\[default(?: file)?: (.*?)\]", r"(\1)", " ".join((text or "").partition("\b")[0].split()))


def first_sentence(text: str | None) -> str:
    return re.split(r"(?<=\.) (?=[A-Z`])", one_line(text))[0]


def commands(group: click.Group = root, prefix: str = "aec") -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def options_of(command: click.Command) -> dict[str, str]:
    """Each option's flag, by the line that describes it."""
    lines = {}
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            default = option.get_help_extra(click.Context(command)).get("default")
            line = f"- `{'/'.join(option.opts)}` {one_line(option.help)}{f' ({default})' if default else ''}"
            lines[line] = max(option.opts, key=len) if option.opts[0][1] != "-" else option.opts[0]
    return lines


def synopsis(name: str, command: click.Command) -> str:
    arguments = command.collect_usage_pieces(click.Context(command))[1:]
    required = [
        f"{each.opts[0]} {each.metavar or each.opts[0].lstrip('-').upper()}"
        for each in command.params
        if isinstance(each, click.Option) and each.required
    ]
    return " ".join([name, *arguments, *required])


def command_sections() -> Iterator[str]:
    found = dict(commands())
    uses = Counter(line for command in found.values() for line in options_of(command))
    flags = {line: flag for command in found.values() for line, flag in options_of(command).items()}
    shared = [line for line, count in uses.items() if count >= SHARED_FROM]
    yield "## The command\n\nDefaults are in brackets, and `--help` says more."
    yield "A command that takes an agent takes `--agent`, `--set` and the settings."
    yield "### Settings\n\nEach is also a keyword of `aec.Agent`, and a key of a sweep's `options`."
    yield "\n".join(line for line in shared if flags[line] in SETTINGS)
    yield "### Shared options"
    yield "\n".join(line for line in shared if flags[line] not in SETTINGS)
    yield "### Commands"
    described: set[str] = set(shared)
    for name, command in found.items():
        options = options_of(command)
        also = [flag for line, flag in options.items() if line in described]
        whole = next((name for name, group in GROUPS.items() if group <= set(also)), "")
        left = [
            flag for flag in also if flag not in GROUPS.get(whole, ()) and flag not in synopsis(name, command).split()
        ]
        named = [f"`{flag}`" for flag in left] + [whole] * bool(whole)
        takes = f" Takes {', '.join(named)}." if named else ""
        yield f"**`{synopsis(name, command)}`** {first_sentence(command.help)}{takes}"
        yield "\n".join(line for line in options if line not in described)
        described |= options.keys()


def call(name: str, function: Any) -> str:
    """Its signature without types. `Agent`'s keywords are left to the settings and the options."""
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self" and (name != "Agent" or each.default is not msgspec.UNSET)
    ]
    return f"`{name}{signature.replace(parameters=parameters, return_annotation=signature.empty)}`"


def own_doc(thing: Any) -> str:
    doc = one_line(thing.__doc__)
    return "" if doc.startswith(f"{thing.__name__}(") else doc


def python_sections() -> Iterator[str]:
    yield "## Python\n\nEvery name here is imported from `aec`, and has type annotations."
    for name in aec._HOMES:
        thing = getattr(aec, name)
        if names := getattr(thing, "__struct_fields__", None):
            yield f"**`{name}`** {own_doc(thing)} Fields: {', '.join(f'`{each}`' for each in names)}."
        elif thing is aec.Settings:
            yield f"**`{name}`** The [settings](#settings), as keywords."
        elif inspect.isfunction(thing) or name.endswith(CONSTRUCTED):
            yield f"**{call(name, thing)}** {own_doc(thing)}"
        else:
            yield f"**`{name}`** {own_doc(thing)}"
        if name in WITH_METHODS:
            methods = {key: each for owner in thing.__mro__[::-1] for key, each in vars(owner).items()}
            yield "\n".join(
                f"- {call(key, each)} {first_sentence(each.__doc__)}"
                for key, each in methods.items()
                if inspect.isfunction(each) and not key.startswith("_")
            )


def literal(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def option_line(option: Field[Any]) -> str:
    others = [each for each in get_args(option.type) if each != option.default]
    choices = f" Or {', '.join(f'`{each}`' for each in others)}." if get_origin(option.type) is Literal else ""
    default = "" if option.default is None else f"={literal(option.default)}"
    return f"- `{option.name}{default}` {option.metadata['help']}{choices}"


def preset_values(option: Field[Any]) -> str:
    values = dict.fromkeys(map(literal, (option.default, option.metadata["published"])))
    return f"`{option.name}={'/'.join(values)}`"


def option_sections() -> Iterator[str]:
    yield (
        "## Agents' options\n\nGive one as `--set KEY=VALUE`, or as a keyword of `aec.Agent`. An agent that shares an "
        "option with one above it only names it. A baseline's are `tuned/published`, and its `Options` class "
        "describes them."
    )
    described: set[str] = set()
    earlier: dict[str, set[str]] = {}
    for agent, module in AGENTS.items():
        options = fields(import_module(module).Options)
        lines = {preset_values(each) if "published" in each.metadata else option_line(each): each for each in options}
        known = ", ".join(f"`{each.name}`" for line, each in lines.items() if line in described)
        if base := next((other for other, own in earlier.items() if own and own <= lines.keys()), None):
            known = f"as `{base}`"
        earlier[agent] = set(lines)
        fresh = [line for line in lines if line not in described]
        described |= lines.keys()
        if options and "published" in options[0].metadata:
            yield f"**`{agent}`** {', '.join(fresh + [known] * bool(known))}"
        elif options:
            yield f"**`{agent}`** {known}"
            yield "\n".join(fresh)


def module_sections() -> Iterator[str]:
    yield "## Modules\n\nThe packages under `src/aec`. [Architecture](architecture.md) has their order."
    source = Path(aec.__file__).parent
    packages = sorted([*source.glob("*/__init__.py"), *source.glob("*/*/__init__.py")], key=lambda path: path.parent)
    yield "\n".join(
        f"{'  ' * (path.parent.parent != source)}- `{path.parent.name}` "
        + first_sentence(ast.get_docstring(ast.parse(path.read_bytes())))
        for path in packages
    )


def page() -> str:
    contents = (
        "[The command](#the-command) · [Python](#python) · [Agents' options](#agents-options) · [Modules](#modules)"
    )
    parts = ["# Reference", contents, *command_sections(), *python_sections(), *option_sections(), *module_sections()]
    return "\n\n".join(re.sub(r"(?<=\S) +(?= |$)", "", part, flags=re.MULTILINE) for part in parts if part)

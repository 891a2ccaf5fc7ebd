"""From a name, a file and settings to a policy with its parts."""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from aec.agents.parts import Parts
from aec.baselines.checkpoint import checkpoint_identity
from aec.core.errors import InputError, unknown
from aec.core.names import AGENTS, DEFAULT_AGENT
from aec.core.protocols import Policy
from aec.core.settings import DEFAULT_ENCODER, Settings, parse_settings
from aec.memory import Identity, read_identity

REPLACEABLE = ("reader", "encoder", "chat")
CODE_REFERENCE = re.compile(r"[^:/\\]+:[^/\\]+")


def stored_identity(path: Path | None) -> Identity | None:
    """Who wrote this file, or None if there is no file yet."""
    if path is None or not path.exists():
        return None
    return checkpoint_identity(path) or read_identity(path)


def assemble(name: str | None, path: Path | None, values: Mapping[str, Any]) -> tuple[Parts, Policy]:
    """Build an agent. What `values` leaves out comes from the file, and then from the defaults."""
    if name is not None and name not in AGENTS:
        raise unknown("agent", name, AGENTS)
    if path is not None and not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or keep the memory elsewhere.")
    stored = stored_identity(path)
    if stored and stored.agent not in AGENTS:
        raise InputError(f"{path} was not written by one of aec's agents. Open it with aec.EpisodicMemory.")
    if stored and name not in (None, stored.agent):
        raise InputError(
            f"{path} belongs to the agent {stored.agent}, not {name}. Leave the agent out, or use a new file."
        )
    name = stored.agent if stored else name or DEFAULT_AGENT
    module = import_module(AGENTS[name])

    ready = {part: values[part] for part in REPLACEABLE if not isinstance(values.get(part), str | Path | None)}
    given = {key: str(value) if isinstance(value, Path) else value for key, value in values.items() if key not in ready}
    if "encoder" in ready:
        given["encoder"] = ready["encoder"].name
    shared = [declared.name for declared in fields(Settings)]
    own = [declared.name for declared in fields(module.Options)]
    for key in given:
        if key not in shared and key not in own:
            raise unknown(f"{name} option", key, own + shared)

    settings = parse_settings(Settings, {key: given[key] for key in shared if given.get(key) is not None})
    if stored:
        settings = replace(settings, model=settings.model or stored.model, encoder=settings.encoder or stored.encoder)
    for key, value in stored.options.items() if stored else ():
        # A file may come from anyone, so it must not decide what code is imported.
        if isinstance(value, str) and CODE_REFERENCE.fullmatch(value) and key not in given:
            raise InputError(f"{path} was trained with your own code. To load that, pass {key}={value} again (--set).")
    chosen = {**(stored.options if stored else {}), **{key: given[key] for key in own if key in given}}
    options = parse_settings(module.Options, chosen, f"{name} option")
    recorded = {key: value for key, value in msgspec.to_builtins(options).items() if key in chosen}
    model = settings.model or getattr(module, "DEFAULT_MODEL", None)
    parts = Parts(settings, Identity(name, model, settings.encoder or DEFAULT_ENCODER, recorded), path)
    vars(parts).update(ready)
    return parts, module.build(parts, options)

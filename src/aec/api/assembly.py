"""From a name, a file and settings to a policy with its parts."""

import re
from collections.abc import Mapping
from dataclasses import fields, make_dataclass, replace
from importlib import import_module
from inspect import signature
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec

from aec.agents.base import Remembering
from aec.agents.parts import Parts
from aec.baselines.checkpoint import checkpoint_identity
from aec.core.errors import InputError, unknown
from aec.core.files import require_folder
from aec.core.loading import load
from aec.core.names import AGENTS, DEFAULT_AGENT
from aec.core.protocols import Policy
from aec.core.settings import DEFAULT_ENCODER, Settings, parse_settings
from aec.memory import Identity, read_identity

REPLACEABLE = ("reader", "encoder", "chat", "teacher")
CODE_REFERENCE = re.compile(r"[^:/\\]+:[^/\\]+")


def stored_identity(path: Path | None) -> Identity | None:
    """Who wrote this file, or None if there is no file yet."""
    if path is None or not path.exists():
        return None
    return checkpoint_identity(path) or read_identity(path)


def assemble(name: str | None, path: Path | None, values: Mapping[str, Any]) -> tuple[Parts, Policy]:
    """Build an agent. What `values` leaves out comes from the file, and then from the defaults."""
    if path is not None:
        require_folder(path)
    stored = stored_identity(path)
    name = _agent_name(name, stored, path)
    module = agent_module(name)
    if isinstance(values.get("teacher"), str):
        values = {**values, "teacher": load("teacher", values["teacher"])}
    if not callable(values.get("teacher") or print):
        raise InputError(f"teacher must be a function of an observation and its info, not {values['teacher']!r}.")

    ready = {part: values[part] for part in REPLACEABLE if not isinstance(values.get(part), str | Path | None)}
    given = {key: str(value) if isinstance(value, Path) else value for key, value in values.items() if key not in ready}
    given.pop("teacher", None)
    if "encoder" in ready:
        given["encoder"] = ready["encoder"].name
    shared = [declared.name for declared in fields(Settings)]
    own = [declared.name for declared in fields(module.Options)]
    for key in given:
        if key not in shared and key not in own:
            raise unknown(f"{name} option", key, own + shared)

    settings = parse_settings(Settings, {key: given[key] for key in shared if given.get(key) is not None})
    chosen = {key: given[key] for key in own if key in given}
    lacks_server = (
        stored is not None and stored.served and not (settings.base_url or settings.model or ready.keys() - {"teacher"})
    )
    if stored and lacks_server and name == DEFAULT_AGENT:
        # Its memory does not depend on the model that read for it or taught it.
        stored, lacks_server = msgspec.structs.replace(stored, model=None), False
    if stored:
        settings = replace(settings, model=settings.model or stored.model, encoder=settings.encoder or stored.encoder)
        chosen = _with_stored_options(chosen, stored, path)
    options = parse_settings(module.Options, chosen, f"{name} option")
    recorded = {key: value for key, value in msgspec.to_builtins(options).items() if key in chosen}
    recorded.pop("experiment", None)  # A file must not grant a permission.
    model = settings.model or getattr(module, "DEFAULT_MODEL", None)
    identity = Identity(name, model, settings.encoder or DEFAULT_ENCODER, recorded, bool(settings.base_url))
    parts = Parts(settings, identity, path)
    vars(parts).update(ready)
    # The server's address is not stored, since a file must not choose where a key is sent.
    if lacks_server and parts.memory.readings is None:
        raise InputError(f"{path} was trained with {model} on a server. Give its --base-url, or a --model to run here.")
    policy = module.build(parts, options)
    inapplicable = {
        "teacher": parts.teacher and not getattr(policy, "takes_teacher", False),
        "preset": settings.preset and isinstance(policy, Remembering),
        "parallel": (settings.parallel or 1) > policy.lanes,
        "request_fields": settings.request_fields and not settings.base_url,
        "eviction": settings.eviction and not settings.capacity,
    }
    for option in (option for option, refused in inapplicable.items() if refused):
        parts.close()
        raise InputError(f"The option {option} does not apply to {name} as it is set up here. Leave it out.")
    return parts, policy


def agent_module(name: str) -> Any:
    """What has an agent's `Options` and `build`. A user's "module:name" has both too, or is `build` itself."""
    if name in AGENTS:
        return import_module(AGENTS[name])
    found = load("agent", name)
    build = getattr(found, "build", found)
    try:
        signature(build).bind(None, None)
    except (TypeError, ValueError) as error:
        raise InputError(f"agent={name} must be a function build(parts, options) that returns a policy.") from error
    declared = (getattr(holder, "Options", None) for holder in (found, import_module(name.partition(":")[0])))
    return SimpleNamespace(
        build=build, Options=next(filter(None, declared), make_dataclass("Options", [], frozen=True))
    )


def _agent_name(name: str | None, stored: Identity | None, path: Path | None) -> str:
    if name is not None and name not in AGENTS and ":" not in name:
        raise unknown("agent", name, AGENTS)
    if stored is None:
        return name or DEFAULT_AGENT
    if ":" in stored.agent and name is None:
        raise InputError(f"{path} was trained by your own agent. To load its code, give --agent {stored.agent} again.")
    if stored.agent not in AGENTS and ":" not in stored.agent:
        raise InputError(f"{path} was not written by one of aec's agents. Open it with aec.EpisodicMemory.")
    if name not in (None, stored.agent):
        raise InputError(
            f"{path} belongs to the agent {stored.agent}, not {name}. Leave the agent out, or use a new file."
        )
    return stored.agent


def _with_stored_options(chosen: dict[str, Any], stored: Identity, path: Path | None) -> dict[str, Any]:
    for key, value in stored.options.items():
        # A file may come from anyone, so it must not decide what code is imported.
        if isinstance(value, str) and CODE_REFERENCE.fullmatch(value) and key not in chosen:
            raise InputError(f"{path} was trained with your own code. To load that, pass {key}={value} again (--set).")
    return {key: value for key, value in stored.options.items() if key != "experiment"} | chosen

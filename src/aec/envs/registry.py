"""Environments by name."""

from importlib import import_module
from typing import Any

import gymnasium

from aec.core.contract import Env
from aec.core.errors import AecError, InputError, RunError, unknown

NAMESPACE = "aec"


def built_in() -> dict[str, str]:
    """The Gymnasium id of each short name."""
    return {spec.name: spec.id for spec in gymnasium.registry.values() if spec.namespace == NAMESPACE}


def make(name: str, /, **keywords: Any) -> Env:
    """Make an environment from a short name or a Gymnasium id, which may start with `module:`."""
    module, _, name = name.rpartition(":")
    if module:
        _import(module)
    short = built_in()
    identifier = name if module else short.get(name, name)
    # Gymnasium also takes an id without its version.
    if identifier not in gymnasium.registry and not any(
        key.startswith(f"{identifier}-v") for key in gymnasium.registry
    ):
        if module:
            raise InputError(f"Importing {module} did not register {name!r}. Call gymnasium.register there.")
        raise InputError(f"{unknown('environment', name, short)} For an environment of your own, write module:id.")
    try:
        # The loop checks the contract itself at every step, with messages that say what to change.
        return gymnasium.make(identifier, **{"disable_env_checker": True, **keywords})
    except AecError:
        raise
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(f"Cannot make the environment {name!r}: {error}") from error
    except Exception as error:
        raise RunError(f"Making the environment {name!r} raised {type(error).__name__}: {error}") from error


def _import(module: str) -> None:
    try:
        import_module(module)
    except Exception as error:
        raise InputError(
            f"Cannot import the environment's module {module!r} ({type(error).__name__}: {error}). "
            "It must be installed or in the working folder, and named without .py."
        ) from error

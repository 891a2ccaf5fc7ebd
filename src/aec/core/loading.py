"""Users' own code, named as "module:name"."""

from importlib import import_module
from typing import Any

from aec.core.errors import InputError


def load(option: str, target: str) -> Any:
    module, _, name = target.partition(":")
    try:
        return getattr(import_module(module), name)
    except Exception as error:
        raise InputError(
            f"Cannot load {option}={target} ({type(error).__name__}: {error}). "
            "Write module:name, for a module that is installed or in the working folder."
        ) from error


def load_class(option: str, target: str | None, method: str) -> Any:
    """The class that `target` names, if it names one. Nothing is called unless it has the protocol's method."""
    if target is None:
        return None
    found = load(option, target)
    if not isinstance(found, type) or not callable(getattr(found, method, None)):
        raise InputError(f"{option}={target} must be a class with a method `{method}`.")
    return found

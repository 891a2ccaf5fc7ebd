"""The errors that users see. Each message names the cause and the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class AecError(Exception):
    """The base of every error that aec raises on purpose."""


class InputError(AecError, ValueError):
    """Something that the user supplied is wrong. The command exits with status 2."""


class RunError(AecError, RuntimeError):
    """A run cannot go on. What it had committed is kept, and the command exits with status 1."""


def unknown(what: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among the valid ones, with the closest as a suggestion."""
    names = list(valid)
    hint = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, names, n=1))
    return InputError(f"Unknown {what} {name!r}.{hint} Valid: {', '.join(names) or 'none'}.")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional package into its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'{purpose} needs the package {error.name}. In a clone of aec, run: pip install ".[{extra}]"'
        ) from error

"""The errors that users see. Each message names the cause and the fix."""

from collections.abc import Iterable, Iterator, Sequence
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
    return InputError(f"Unknown {what} {name!r}.{suggestion(name, names)} Valid: {', '.join(names) or 'none'}.")


def suggestion(name: str, valid: Sequence[str]) -> str:
    """A sentence to append that names the closest of the valid names, or nothing if none is close."""
    closest = get_close_matches(name, valid, n=1)
    return f" Did you mean {closest[0]!r}?" if closest else ""


def require_count(name: str, value: object) -> None:
    if not isinstance(value, int) or value < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def without_root(error: BaseException) -> str:
    """msgspec's message with the field `$.a.b` named as its user wrote it, `a.b`."""
    return str(error).replace("`$.", "`")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional package into its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'{purpose} needs the package {error.name}. In a clone of aec, run: pip install ".[{extra}]"'
        ) from error

"""A game's PDDL as the planner takes it. Translating is slow, so the cache folder keeps the result."""

import sys
import zlib
from contextlib import suppress
from hashlib import sha256
from threading import Lock
from unittest.mock import patch

import fast_downward
import msgspec

from aec.core.files import replace_file
from aec.core.settings import cache_folder

_TRANSLATOR = Lock()


class Translation(msgspec.Struct):
    """`parameters` has each action's names and types. Each of the first `facts` is a predicate and its objects."""

    sas: str
    supertypes: dict[str, list[str]]
    types: dict[str, str]
    parameters: dict[str, list[tuple[str, str]]]
    facts: list[tuple[str, list[str]]]


def translate(domain: str, problem: str, *, for_search: bool = False) -> Translation:
    """The form `for_search` leaves out whatever does not bear on the goal."""
    path = cache_folder() / "alfworld" / sha256(msgspec.json.encode([domain, problem, for_search])).hexdigest()
    with suppress(OSError, zlib.error, msgspec.DecodeError):
        return msgspec.json.decode(zlib.decompress(path.read_bytes()), type=Translation)
    # The translator keeps its options in a module, and overwrites the command line.
    with _TRANSLATOR, patch.object(sys, "argv"):
        task, sas = fast_downward.pddl2sas(domain, problem, optimize=for_search)
    translation = Translation(
        sas,
        {kind.name: kind.supertype_names for kind in reversed(task.types)},  # Of two with a name, the first.
        {thing.name: thing.type_name for thing in task.objects},
        {action.name: [(p.name.strip("?"), p.type_name) for p in action.parameters] for action in task.actions},
        [(atom.predicate, list(atom.args)) for atom in task.init if getattr(atom, "predicate", "=") != "="],
    )
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, zlib.compress(msgspec.json.encode(translation)))
    return translation

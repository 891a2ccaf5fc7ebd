"""Carrying out the paper's experiments into a folder."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from aec.baselines.differentiable.records import Outcome, Plan
from aec.core.errors import InputError
from aec.core.files import replace_file
from aec.core.settings import parse_settings
from aec.experiments import neighbours
from aec.experiments.neighbours import Agreement
from aec.experiments.protocol import NETWORKS, Size
from aec.experiments.sweep.results import FORMAT_VERSION, Record, memory_path

EXTRAS = "reproduction.json"


class Extras(Struct, frozen=True):
    """What a reproduction holds besides its sweep. This file also makes the report follow the paper's layout."""

    format_version: int
    size: Size
    neighbours: tuple[Agreement, ...] = ()
    copying: tuple[Outcome, ...] = ()


def read_extras(folder: Path) -> Extras | None:
    path = folder / EXTRAS
    if not path.exists():
        return None
    try:
        extras = msgspec.json.decode(path.read_text(encoding="utf-8-sig", errors="replace"), type=Extras)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it, and run `aec reproduce` again.") from error
    if extras.format_version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer aec. Upgrade to read it.")
    return extras


def write_extras(folder: Path, extras: Extras) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    replace_file(folder / EXTRAS, msgspec.json.encode(extras) + b"\n")


def open_extras(folder: Path, size: Size) -> Extras:
    extras = read_extras(folder) or Extras(FORMAT_VERSION, size)
    if extras.size.name != size.name:
        raise InputError(f"{folder} holds a {extras.size.name} reproduction. Use another folder for a {size.name} one.")
    return extras


def with_copying(extras: Extras, seeds: int) -> Iterator[Extras]:
    """Train each network under each seed that has no outcome yet, and yield the extras after each."""
    steps = {"steps": extras.size.copy_steps} if extras.size.copy_steps else {}
    done = {(outcome.plan.seed, outcome.plan.model) for outcome in extras.copying}
    for seed, model in product(range(seeds), NETWORKS):
        if (seed, model) not in done:
            from aec.baselines.differentiable.experiment import train

            outcome, _ = train(parse_settings(Plan, {"model": model, "seed": seed, **steps}))
            yield (extras := structs.replace(extras, copying=(*extras.copying, outcome)))


def with_neighbours(extras: Extras, records: Sequence[Record], folder: Path) -> Extras:
    """Add Figure 3 for every kept memory that it does not cover yet."""
    found = {(each.representation, each.seed): each for each in extras.neighbours}
    for run in (record.run for record in records if not record.error):
        memory = memory_path(folder, run)
        if memory.exists() and (neighbours.representations(run)[0], run.seed) not in found:
            found |= {(each.representation, each.seed): each for each in neighbours.measure(run, memory)}
    return structs.replace(extras, neighbours=tuple(found.values()))

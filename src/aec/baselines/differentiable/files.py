"""A run's three files: its result, its weights and its picture."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from aec.baselines.checkpoint import write_tensors
from aec.baselines.differentiable.picture import draw
from aec.baselines.differentiable.records import FORMAT_VERSION, Outcome, Plan
from aec.baselines.training import as_arrays
from aec.core.errors import InputError
from aec.core.files import replace_file

if TYPE_CHECKING:
    from torch import nn


def paths_of(folder: Path, plan: Plan) -> list[Path]:
    return [folder / f"{plan.model}-{plan.task}-{plan.seed}.{suffix}" for suffix in ("json", "safetensors", "png")]


def require_room(folder: Path, plan: Plan) -> None:
    """Refuse before the training, rather than after it."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that you can write to. Choose another with --out.")
    if (result := paths_of(folder, plan)[0]).exists():
        raise InputError(f"{result} holds an earlier run. Delete it, or choose another --out or --seed.")


def write(folder: Path, outcome: Outcome, network: "nn.Module") -> list[Path]:
    """The result goes last, so that it marks a whole run."""
    folder.mkdir(parents=True, exist_ok=True)
    result, weights, picture = paths = paths_of(folder, outcome.plan)
    metadata = {"plan": msgspec.json.encode(outcome.plan).decode(), "format_version": str(FORMAT_VERSION)}
    write_tensors(weights, as_arrays(network.state_dict()), metadata)
    draw(outcome).savefig(picture, dpi=120)
    replace_file(result, msgspec.json.encode(outcome) + b"\n")
    return paths

"""What the baselines' options have in common: their ranges, and how a preset fills them in."""

from collections.abc import Mapping
from dataclasses import asdict, field, fields
from typing import Annotated, Any, TypeVar

from msgspec import Meta

from aec.agents.parts import Parts
from aec.baselines.checkpoint import Header
from aec.core.errors import InputError, unknown
from aec.core.settings import parse_settings

PRESETS = ("tuned", "published")

Count = Annotated[int, Meta(ge=1, le=10**9)]
Whole = Annotated[int, Meta(ge=0, le=10**9)]
Width = Annotated[int, Meta(ge=1, le=4096)]
Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0, le=1e9)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]

T = TypeVar("T")


def option(tuned: T, published: T, help: str, *, fixed: bool = False) -> T:
    """A dataclass field with a value for each preset. A `fixed` one cannot change once a checkpoint exists."""
    return field(default=tuned, metadata={"help": help, "published": published, "fixed": fixed})


def resolve(parts: Parts, options: Any, stored: Header | None) -> tuple[str, Any]:
    """The preset and the options to run with: what the user set, over the checkpoint's values or else the preset's."""
    if parts.settings.capacity or parts.settings.eviction:
        sizes = " and ".join(each.name for each in fields(options) if each.name in ("table_size", "replay_size"))
        instead = f", or set {sizes}" if sizes else ""
        raise InputError(f"A baseline takes no capacity or eviction rule. Leave it out{instead}.")
    preset = parts.settings.preset or (stored.preset if stored else PRESETS[0])
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    values = asdict(options)
    if preset == "published":
        values = {declared.name: declared.metadata["published"] for declared in fields(options)}
    values |= (stored.options if stored else {}) | parts.identity.options
    if stored:
        fixed = {each.name: values[each.name] for each in fields(options) if each.metadata["fixed"]}
        _require_unchanged(
            parts,
            {**stored.options, "preset": stored.preset, "model": stored.identity.model},
            {**fixed, "preset": preset, "model": parts.identity.model},
        )
    return preset, parse_settings(type(options), values)


def _require_unchanged(parts: Parts, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    for name, value in wanted.items():
        if stored.get(name, value) != value:
            raise InputError(
                f"{parts.path} was trained with the {name} {stored[name]}, not {value}. "
                f"Leave the {name} out, or use a new file."
            )

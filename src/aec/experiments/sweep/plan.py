"""From a sweep file to its runs."""

import tomllib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from aec.core.errors import InputError, unknown, without_root

MAX_RUNS = 100_000
STANDARD = "standard"
"""The name of the evaluation that every run gets: its own environments, as it was trained."""

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Names = Annotated[tuple[str, ...], Meta(min_length=1)]


class Trial(Struct, frozen=True, omit_defaults=True):
    """A further evaluation of a trained memory, or of an `empty` one. What it leaves out is as in training."""

    name: str
    envs: Names | None = None
    env_args: dict[str, Any] = {}
    options: dict[str, Any] = {}
    empty: bool = False
    episodes: Positive | None = None


class RunSettings(Struct, frozen=True, kw_only=True):
    """What the runs of one grid share. The `demonstrations` of each environment's expert come before the `frames`."""

    frames: Count
    demonstrations: Count = 0
    variant: str = ""
    options: dict[str, Any] = {}
    env_args: dict[str, Any] = {}
    episodes: Positive = 100
    checkpoints: tuple[Count, ...] = ()
    checkpoint_episodes: Positive | None = None
    tests: tuple[Trial, ...] = ()
    traces: Count = 0
    keep_memory: bool = False
    cold_cache: bool = False


class Run(RunSettings, frozen=True, kw_only=True):
    """One agent, trained on `envs` in turn under one seed, and then evaluated."""

    agent: str
    envs: Names
    seed: int

    @property
    def label(self) -> str:
        return f"{self.agent} ({self.variant})" if self.variant else self.agent

    @property
    def task(self) -> str:
        return " + ".join(self.envs)

    @property
    def key(self) -> tuple[str, str, int, int]:
        """What tells a run from the others in its folder."""
        return self.label, self.task, self.frames, self.seed

    @property
    def name(self) -> str:
        return f"{self.label} on {self.task}, {self.frames:,} frames, seed {self.seed}"


class Grid(RunSettings, frozen=True, kw_only=True):
    """Every agent on every environment under every seed. An inner list of environments is a curriculum."""

    agents: Names
    envs: Annotated[tuple[str | Names, ...], Meta(min_length=1)]
    seeds: Positive | Annotated[tuple[int, ...], Meta(min_length=1)] = 1

    def runs(self) -> list[Run]:
        seeds = range(self.seeds) if isinstance(self.seeds, int) else self.seeds
        if len(self.agents) * len(self.envs) * len(seeds) > MAX_RUNS:
            raise InputError(f"A sweep may have at most {MAX_RUNS:,} runs. Split it.")
        if late := [frames for frames in self.checkpoints if frames > self.frames]:
            raise InputError(f"The checkpoint {late[0]:,} is beyond the run's {self.frames:,} frames.")
        names = [STANDARD, *(trial.name for trial in self.tests)]
        if len(set(names)) < len(names):
            raise InputError(f"Each test needs a name of its own, other than {STANDARD!r}.")
        shared = {name: getattr(self, name) for name in RunSettings.__struct_fields__}
        return [
            Run(agent=agent, envs=(env,) if isinstance(env, str) else env, seed=seed, **shared)
            for seed, agent, env in product(seeds, self.agents, self.envs)
        ]


def read_plan(path: Path) -> list[Run]:
    """The runs of a TOML file, whose top level is one grid, or the defaults of each `[[grids]]` table."""
    try:
        return parse_plan(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, tomllib.TOMLDecodeError, RecursionError, InputError) as error:
        raise InputError(f"{path}: {error}") from error


def parse_plan(document: Mapping[str, Any]) -> list[Run]:
    _check_keys(document, (*Grid.__struct_fields__, "grids"))
    defaults = {key: value for key, value in document.items() if key != "grids"}
    tables = document.get("grids") or [{}]
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("Start each grid with [[grids]].")
    runs: dict[object, Run] = {}
    for number, table in enumerate(tables, 1):
        try:
            grid = _parse_grid(defaults, table).runs()
        except (InputError, msgspec.ValidationError) as error:
            raise InputError((f"Grid {number}: " if table else "") + without_root(error)) from error
        for run in grid:
            if runs.setdefault(run.key, run) is not run:
                raise InputError(f"{run.name} is listed twice. Tell such runs apart with `variant`.")
    return list(runs.values())


def _parse_grid(defaults: Mapping[str, Any], table: Mapping[str, Any]) -> Grid:
    _check_keys(table, Grid.__struct_fields__)
    merged = {**defaults, **table}
    for name in ("options", "env_args"):
        if isinstance(defaults.get(name), dict) and isinstance(table.get(name), dict):
            merged[name] = defaults[name] | table[name]
    if isinstance(merged.get("tests"), list):
        for trial in merged["tests"]:
            _check_keys(trial if isinstance(trial, dict) else {}, Trial.__struct_fields__)
    # Through JSON, so that a run equals its own record when the sweep is resumed.
    return msgspec.json.decode(msgspec.json.encode(merged), type=Grid)


def _check_keys(table: Mapping[str, Any], valid: tuple[str, ...]) -> None:
    for key in table:
        if key not in valid:
            raise unknown("key", key, valid)

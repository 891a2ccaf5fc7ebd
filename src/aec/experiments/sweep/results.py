"""A sweep's results: one JSON line a run."""

import os
import re
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from aec.api import Result
from aec.core.errors import InputError
from aec.core.files import replace_file
from aec.experiments.sweep.plan import Run
from aec.experiments.sweep.presets import true_settings
from aec.experiments.trace import Trace

FORMAT_VERSION = 2
RESULTS = "results.jsonl"


class Evaluation(Struct, frozen=True):
    """A frozen evaluation, made after `trained` frames."""

    test: str
    env: str
    trained: int
    result: Result


class Record(Struct, frozen=True):
    """A finished run, or with `error` a failed one. `settings` has every setting and option, defaults included."""

    format_version: int
    run: Run
    settings: dict[str, Any] = {}
    versions: dict[str, str] = {}
    training: Result | None = None
    evaluations: tuple[Evaluation, ...] = ()
    traces: tuple[Trace, ...] = ()
    cpu_seconds: float = 0.0
    error: str | None = None


class _Versioned(Struct):
    format_version: int


def failure(run: Run, error: str) -> Record:
    return Record(FORMAT_VERSION, run, error=error)


def read_records(path: Path) -> list[Record]:
    """The latest record of each run in a results file."""
    records = {}
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                if msgspec.json.decode(line, type=_Versioned).format_version > FORMAT_VERSION:
                    raise InputError(f"{path} was written by a newer aec. Upgrade to read it.")
                record = msgspec.json.decode(line, type=Record)
            except msgspec.DecodeError as error:
                if not line.endswith("\n") and not isinstance(error, msgspec.ValidationError) and _is_cut(line):
                    break
                raise InputError(f"{path}, line {number}, is not a sweep's result ({error}). Remove it.") from error
            if record.format_version == 1:
                settings = true_settings(record.run, record.settings)
                record = structs.replace(record, format_version=FORMAT_VERSION, settings=settings)
            records[record.run.key] = record
    return list(records.values())


def _is_cut(line: str) -> bool:
    """Whether this can be the start of a record that a kill cut short."""
    start = '{"format_version":'
    return line.startswith(start) or start.startswith(line)


def append_record(path: Path, record: Record) -> None:
    with path.open("ab") as file:
        file.write(msgspec.json.encode(record) + b"\n")
        file.flush()
        os.fsync(file.fileno())


def write_records(path: Path, records: Iterable[Record]) -> None:
    """Replace the file, in an order that does not depend on which run finished first."""
    replace_file(path, msgspec.json.Encoder().encode_lines(sorted(records, key=lambda record: record.run.key)))


def memory_path(folder: Path, run: Run) -> Path:
    """Where a run with `keep_memory` leaves what it learned."""
    words = re.sub(r"\W+", "-", f"{run.label} {run.task}", flags=re.ASCII)[:80]
    digest = blake2b(run.name.encode(), digest_size=3).hexdigest()
    return folder / "memories" / f"{words}-{run.frames}-seed{run.seed}-{digest}.memory"

"""A memory as JSON Lines: a head, its entries and episodes, and a last line that shows the file to be whole."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from secrets import token_hex
from time import time
from typing import Any, NoReturn

import msgspec
from msgspec.structs import replace

from aec.core.errors import InputError
from aec.core.files import sole_writer
from aec.memory import format1
from aec.memory.batches import as_actions, as_numbers, as_vectors, digest, packed
from aec.memory.contents import Head, Item, Keyed, build, head, items
from aec.memory.database import require_version
from aec.memory.export_format import (
    AttachmentLine,
    BaseLine,
    EndLine,
    EntryLine,
    EpisodeLine,
    EpisodeLine1,
    HeadLine,
    Line,
    WrittenStep,
    from_line,
    stored_steps,
    to_line,
)
from aec.memory.folding import fold, rewrite
from aec.memory.lines import at_line, read_lines
from aec.memory.records import Base, Cover, Episode
from aec.memory.schema import FORMAT_VERSION
from aec.memory.store import Store

_LINES: dict[int, Any] = {
    1: EntryLine | EpisodeLine1 | AttachmentLine | EndLine,
    2: EntryLine | BaseLine | EpisodeLine | AttachmentLine | EndLine,
}


def export_lines(path: Path) -> Iterator[bytes]:
    with closing(Store.open(path)) as store, store.database.reading():
        first = head(store)
        opening = HeadLine(FORMAT_VERSION, first.identity, first.dim, first.last)
        yield from map(_encoded, chain([opening], map(to_line, items(store)), [EndLine()]))


def is_export(source: Path) -> bool:
    """Whether a file begins as an export does, and not as recorded episodes do."""
    for _, line in read_lines(source):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            fields = msgspec.json.decode(line, type=dict)
            return "format_version" in fields or fields.get("type") in ("memory", "entry", "episode")
        break
    return False


def import_export(source: Path, out: Path) -> None:
    """Make a memory from an export. A bad line leaves `out` as it was."""
    lines = read_lines(source)
    number, line = next(lines, (1, "{}"))
    with at_line(source, number):
        if isinstance(version := msgspec.json.decode(line, type=dict).get("format_version"), int):
            require_version(source, version)
        first = msgspec.json.decode(line, type=HeadLine)
    checked = _checked_lines(source, first, lines)
    contents = _from_format_1(checked, source.stat().st_mtime) if version == 1 else map(from_line, checked)
    with sole_writer(out):
        build(out, Head(first.identity, first.dim, first.last), contents, _keep_corrections)


def _encoded(line: Line) -> bytes:
    if isinstance(line, EntryLine) and line.payload is None:
        return msgspec.json.encode(line) + b"\n"
    # The standard library is slow on vectors, but only it passes lone surrogates, which come out as JSON's escapes.
    text = json.dumps(msgspec.to_builtins(line), ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"


def _decoded(line: str, kinds: Any) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise InputError(f"{constant} is not a finite number")

    try:
        return msgspec.convert(json.loads(line.encode().decode(), parse_constant=refuse), kinds)
    except json.JSONDecodeError as error:
        raise InputError(f"it is not JSON ({error.msg} at column {error.colno})") from error


def _checked_lines(source: Path, first: HeadLine, lines: Iterator[tuple[int, str]]) -> Iterator[Any]:
    last_id, last_number, ended = 0, 0, False
    ids: set[str] = set()
    for number, text in lines:
        with at_line(source, number):
            line = _decoded(text, _LINES[first.format_version])
            if ended:
                raise InputError("it follows the export's last line")
            if isinstance(line, EntryLine):
                if line.id <= last_id:
                    raise InputError(f"the id {line.id} follows {last_id}, but ids must rise")
                line, last_id = _checked_entry(line, first), line.id
            if isinstance(line, EpisodeLine):
                if line.number <= last_number or line.id in ids:
                    raise InputError("an episode needs an id of its own, and a number above the last one's")
                last_number = line.number
                ids.add(line.id)
            if isinstance(line, EpisodeLine | EpisodeLine1):
                _check_steps(line.steps, first)
        ended = isinstance(line, EndLine)
        if not ended:
            yield line
    if not ended:
        raise InputError(f'{source} was cut short: its last line is not {{"type":"end"}}. Nothing was imported.')


def _checked_entry(line: EntryLine, first: HeadLine) -> EntryLine:
    as_actions([line.action], 1)
    as_numbers([line.mean_return, line.best_return, line.worst_return], 3, "returns")
    vector = as_vectors(line.vector, first.dim or 0, "vector")
    if len(vector) != 1 or line.count < line.returns:
        raise InputError("an entry needs a vector, and a count that is at least its number of returns")
    return line if line.topic else replace(line, key=digest(packed(vector[0])))


def _check_steps(steps: list[WrittenStep], first: HeadLine) -> None:
    for key, action, _, next_key, _ in steps:
        as_actions([action], 1)
        if not first.identity.agent:
            as_vectors([key, next_key], first.dim or 0, "states")
        elif not (isinstance(key, str) and isinstance(next_key, str)):
            raise InputError("an agent's states must be text")


def _from_format_1(lines: Iterator[Any], saved: float) -> Iterator[Item]:
    entries, episodes = [], []
    for line in lines:
        if isinstance(line, EpisodeLine1):
            episodes.append(line)
            continue
        yield (item := from_line(line))
        if isinstance(item, Keyed):
            entries.append(replace(item.entry, id=0))
    ids = format1.episode_ids([one.fingerprint for one in episodes], bool(entries))
    yield format1.base_of(ids, entries, saved)
    for number, (id, one) in enumerate(zip(ids, episodes, strict=True), 1):
        yield Episode(number, id, "", saved, one.frames, one.success, one.truncated, steps=stored_steps(one.steps))


def _keep_corrections(store: Store) -> None:
    """An entry that was edited or deleted by hand no longer follows from the episodes, and overrules them."""
    totals, entries = fold(store), store.entries()
    edited = [replace(entry, id=0, payload=None) for entry in entries if not totals.agrees(entry)]
    overruled = {entry.address for entry in edited} | (totals.keys() - {entry.address for entry in entries})
    if overruled:
        corrections = [Base(time(), {token_hex(8): Cover()}, edited)] if edited else []
        rewrite(store, lambda episode: episode, lambda bases: bases + corrections, overruled)

"""A memory as JSON Lines: a head, its entries and episodes, and a last line that shows the file to be whole."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import msgspec

from aec.core.errors import InputError
from aec.core.files import sole_writer
from aec.memory.batches import as_actions, as_vectors, digest, packed
from aec.memory.contents import Attachment, EntryItem, EpisodeItem, Head, Item, Written, build, head, items
from aec.memory.database import require_version
from aec.memory.lines import at_line, read_lines
from aec.memory.records import Action
from aec.memory.store import Store


class End(Item, tag="end"):
    pass


_decode = msgspec.json.Decoder(EntryItem | EpisodeItem | Attachment | End).decode


def export_lines(path: Path) -> Iterator[bytes]:
    with closing(Store.open(path)) as store, store.database.reading():
        for item in chain([head(store)], items(store), [End()]):
            yield msgspec.json.encode(item) + b"\n"


def is_export(source: Path) -> bool:
    """Whether a file begins as an export does, and not as recorded episodes do."""
    for _, line in read_lines(source):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            return "type" in msgspec.json.decode(line, type=dict)
        break
    return False


def import_export(source: Path, out: Path) -> None:
    """Make a memory from an export. A bad line leaves `out` as it was."""
    lines = read_lines(source)
    number, line = next(lines, (1, "{}"))
    with at_line(source, number):
        if isinstance(version := msgspec.json.decode(line, type=dict).get("format_version"), int):
            require_version(source, version)
        first = msgspec.json.decode(line, type=Head)
    with sole_writer(out):
        build(out, first, _checked_items(source, first, lines))


def _checked_items(source: Path, first: Head, lines: Iterator[tuple[int, str]]) -> Iterator[Item]:
    last_id, ended = 0, False
    for number, line in lines:
        with at_line(source, number):
            item = _decode(line)
            if ended:
                raise InputError("it follows the export's last line")
            if isinstance(item, EntryItem):
                if item.id <= last_id:
                    raise InputError(f"the id {item.id} follows {last_id}, but ids must rise")
                item, last_id = _checked_entry(item, first), item.id
            elif isinstance(item, EpisodeItem):
                for key, action, _, next_key, _ in item.steps:
                    _check_step(key, action, next_key, first)
        ended = isinstance(item, End)
        yield item
    if not ended:
        raise InputError(f'{source} was cut short: its last line is not {{"type":"end"}}. Nothing was imported.')


def _checked_entry(item: EntryItem, first: Head) -> EntryItem:
    as_actions([item.action], 1)
    vector = as_vectors(item.vector, first.dim or 0, "vector")
    if len(vector) != 1 or item.count < item.returns:
        raise InputError("an entry needs a vector, and a count that is at least its number of returns")
    if first.identity.agent:
        return item
    return msgspec.structs.replace(item, topic="", key=digest(packed(vector[0])))


def _check_step(key: Written, action: Action, next_key: Written, first: Head) -> None:
    as_actions([action], 1)
    if not first.identity.agent:
        as_vectors([key, next_key], first.dim or 0, "states")
    elif not (isinstance(key, str) and isinstance(next_key, str)):
        raise InputError("an agent's states must be text")

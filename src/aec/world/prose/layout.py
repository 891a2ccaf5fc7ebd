"""Putting each record of a tool's output on one line, so that its fields are read as belonging together."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

_BRACED = re.compile(r"\{[^{}]*\}")
_FIELD = re.compile(r"[\s-]*(\w[\w -]{0,30})(?:: |=)\s*\S.*(?<![.!?])")


def one_record_a_line(text: str) -> str:
    """Records are JSON objects, or runs of "key: value" lines as in YAML. A single one is left as it is."""
    if len(_BRACED.findall(text)) > 1:
        text = _BRACED.sub(lambda record: "\n" + " ".join(re.split(r"[,;]?\s+", record[0])) + "\n", text)
    if text.count("\n") < 3:
        return text
    lines = [(line, field[1] if (field := _FIELD.fullmatch(line)) else "") for line in text.split("\n") if line.strip()]
    runs = (list(run) for _, run in groupby(lines, lambda line: bool(line[1])))
    return "\n".join(line for run in runs for line in _joined(run))


def _joined(run: list[tuple[str, str]]) -> Iterator[str]:
    """Lines with their keys. A record begins wherever the first key that recurs does."""
    keys = [key for _, key in run]
    times = Counter(keys)
    first = next((key for key in keys if times[key] > 1), "")
    starts = [at for at, key in enumerate(keys) if key == first]
    if not first or sum(count > 1 for count in times.values()) < 2 or len({run[at][0] for at in starts}) < len(starts):
        starts = []
    yield from (line for line, _ in run[: starts[0] if starts else None])
    for start, end in pairwise([*starts, len(run)]):
        yield " ".join(line.strip() for line, _ in run[start:end])

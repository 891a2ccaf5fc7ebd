"""Finding JSON and YAML in text, and flattening it into records."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

MOST_NODES = 200_000
MOST_DEPTH = 32
MOST_FALSE_STARTS = 50

Scalar = str | int | float | bool | None

_OPENING = re.compile(r"""\{\s*["']|\[\s*[{\["'\d]""")
_YAML_LINE = re.compile(r"(\s*(?:- )?)([\w -]{1,40}):(?: |$)|\s*- ")
_YAML_KEY = re.compile(r":(?:\s|$)")
_DECODER = json.JSONDecoder(strict=False)


class Record(NamedTuple):
    """An object's scalars, with those of its objects and its lists of scalars. `parent` is an earlier index."""

    path: str
    fields: list[tuple[str, Scalar]]
    parent: int | None


def split_data(text: str) -> Iterator[str | list[Record]]:
    """The text in order, as stretches of prose and the records of each piece of data."""
    done = at = false_starts = 0
    while false_starts < MOST_FALSE_STARTS and (opening := _OPENING.search(text, at)):
        try:
            value, end = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            # Python prints its dicts as YAML's flow style has them.
            end = text.rfind("}" if opening[0][0] == "{" else "]", at, text.find("\n", opening.end()) % (len(text) + 1))
            value, end = _yaml(text[opening.start() : end + 1]) if "'" in text[at:end] else None, end + 1
        if isinstance(value, dict | list) and (
            isinstance(value, dict) or len(value) > 1 or not opening[0][-1].isdigit()
        ):
            yield from (text[done : opening.start()], flatten(value))
            done = at = end
        else:
            at, false_starts = opening.end(), false_starts + 1
    rest = text[done:]
    value = _yaml(rest) if _looks_like_yaml(rest) else None
    yield flatten(value) if isinstance(value, dict | list) else rest


def flatten(value: Any) -> list[Record]:
    records = [Record("", [], None)]

    def visit(node: Any, owner: int, key: str, depth: int) -> None:
        record = records[owner]
        if not isinstance(node, dict | list) or depth > MOST_DEPTH:
            record.fields.append((key, json.dumps(node) if isinstance(node, dict | list) else node))
        elif isinstance(node, dict) and not _is_table(node):
            for name, part in node.items():
                visit(part, owner, f"{key}.{name}" if key else name, depth + 1)
        else:
            record.fields.append((f"len({key})", len(node)))
            for name, part in node.items() if isinstance(node, dict) else enumerate(node):
                if isinstance(name, str) or isinstance(part, dict | list):
                    records.append(Record(f"{record.path}{key}[].", [("key", name)] * isinstance(name, str), owner))
                    visit(part, len(records) - 1, "", depth + 1)
                else:
                    record.fields.append((f"{key}[]", part))

    visit(value, 0, "", 0)
    return records


def _is_table(node: dict[str, Any]) -> bool:
    """Whether an object's keys are data: they are identifiers, or they name several objects with the same fields."""
    parts = list(node.values())
    alike = len(parts) > 1 and all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts)
    return alike or (bool(node) and all(sum(map(str.isdigit, key)) > 1 for key in node))


def _looks_like_yaml(text: str) -> bool:
    """Lines of "key: value" are prose, unless they nest or their keys recur."""
    if len(_YAML_KEY.findall(text)) < 2:
        return False
    matches = [_YAML_LINE.match(line) for line in text.splitlines() if line.strip() not in ("", "---")]
    keys = [match for match in matches if match and match[2]]
    structured = any(key[1] for key in keys) or len({key[2] for key in keys}) < len(keys)
    return len(keys) > 1 and structured and matches.count(None) * 4 < len(matches)


def _yaml(text: str) -> Any:
    """None if it is not YAML. Nodes are read directly, since loading would keep only the last of a repeated key."""
    import yaml

    budget = iter(range(MOST_NODES))

    def plain(node: Any, depth: int) -> Any:
        if next(budget, None) is None or depth > MOST_DEPTH:
            raise yaml.YAMLError
        if isinstance(node, yaml.ScalarNode):
            typed = node.tag.endswith((":int", ":float", ":bool")) and re.fullmatch(_JSON_SCALAR, node.value.lower())
            return json.loads(node.value.lower()) if typed else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(part, depth + 1) for part in node.value]
        objects: list[dict[str, Any]] = [{}]
        for key, part in node.value:
            if str(key.value) in objects[-1]:
                objects.append({})
            objects[-1][str(key.value)] = plain(part, depth + 1)
        return objects if len(objects) > 1 else objects[0]

    try:
        root = yaml.compose(text, yaml.SafeLoader)
        return root and plain(root, 0)
    except (yaml.YAMLError, RecursionError):
        return None


_JSON_SCALAR = r"true|false|-?(0|[1-9]\d{0,17})(\.\d+)?"

"""Random values for a JSON Schema."""

import math
import string
from random import Random
from typing import Any

LONGEST = 1_000
"""No string or list is drawn longer than this, whatever its schema demands."""


def draw(schema: Any, rng: Random) -> Any:
    """A value that is likely to fit. Keywords such as `not` and `if` are left to the caller's validation."""
    schema = _flattened(schema, rng)
    if "const" in schema:
        return schema["const"]
    if schema.get("enum"):
        return rng.choice(schema["enum"])
    if isinstance(schema.get("examples"), list) and schema["examples"] and rng.random() < 0.5:
        return rng.choice(schema["examples"])
    kind = schema.get("type", "object" if "properties" in schema else "array" if "items" in schema else "string")
    match rng.choice(kind) if isinstance(kind, list) else kind:
        case "object":
            properties = schema.get("properties", {})
            names = dict.fromkeys([*schema.get("required", []), *(name for name in properties if rng.random() < 0.5)])
            while len(names) < min(schema.get("minProperties", 0), LONGEST) and not properties:
                names[draw(schema.get("propertyNames"), rng) + str(len(names))] = None
            return {name: draw(properties.get(name, schema.get("additionalProperties")), rng) for name in names}
        case "array":
            items = schema.get("items", schema.get("contains"))
            if fixed := schema.get("prefixItems", items if isinstance(items, list) else None):
                return [draw(item, rng) for item in fixed]
            return [draw(items, rng) for _ in range(_length(schema.get("minItems", 0), schema.get("maxItems"), 2, rng))]
        case "integer":
            return round(_number(schema, rng))
        case "number":
            return _number(schema, rng)
        case "boolean":
            return rng.random() < 0.5
        case "null":
            return None
    if "pattern" in schema:
        from rstr.xeger import Xeger

        return Xeger(rng).xeger(schema["pattern"])
    length = _length(schema.get("minLength", 1), schema.get("maxLength"), 7, rng)
    return "".join(rng.choices(string.ascii_lowercase, k=length))


def _flattened(schema: Any, rng: Random) -> dict[str, Any]:
    """One schema in place of its `allOf` and a choice from its `anyOf` and `oneOf`."""
    if not isinstance(schema, dict):
        return {}
    flat = {key: value for key, value in schema.items() if key not in ("allOf", "anyOf", "oneOf")}
    for part in [*schema.get("allOf", []), *(rng.choice(schema[key]) for key in ("anyOf", "oneOf") if key in schema)]:
        for key, value in _flattened(part, rng).items():
            if key == "properties":
                flat[key] = {**flat.get(key, {}), **value}
            else:
                flat[key] = [*flat.get(key, []), *value] if key == "required" else value
    return flat


def _length(least: int, most: int | None, spread: int, rng: Random) -> int:
    return int(min(least + rng.randint(0, spread), LONGEST, LONGEST if most is None else most))


def _number(schema: dict[str, Any], rng: Random) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    if low is None:
        low = 0 if high is None else high - 100
    value = rng.uniform(low, low + 100 if high is None else min(high, low + 100))
    step = schema.get("multipleOf")
    return math.ceil(value / step) * step if step else value

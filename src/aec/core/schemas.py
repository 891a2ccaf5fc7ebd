"""The JSON Schemas of tools' arguments: checking them, inlining their references, and validating against them."""

import json
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from aec.core.errors import InputError

MAX_DEPTH = 20
MAX_PARTS = 2_000
MAX_SCHEMA_CHARACTERS = 200_000

# Only under these keywords is a value a schema. Under `default` or `enum`, "$ref" is data.
_HOLD_NAMED = {"properties", "patternProperties", "dependentSchemas", "dependencies"}
_HOLD_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "contentSchema"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}
_DROPPED = {"$ref", "$defs", "definitions", "$schema", "$id"}
_NOTES = {"title", "description", "default", "examples", "deprecated", "$comment"}


def read_schema(schema: Any) -> str:
    """The schema as JSON text with no references left, or an error whose message begins with "its schema"."""
    from jsonschema import SchemaError

    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise InputError('its schema must describe an object, as {"type": "object", "properties": {...}} does')
    whole = _Inliner(schema).inline(schema, (), 0)
    if isinstance(schema.get("$schema"), str):
        whole = {"$schema": schema["$schema"], **whole}
    text = json.dumps(whole, ensure_ascii=False)
    if len(text) > MAX_SCHEMA_CHARACTERS:
        raise InputError(f"its schema has {len(text):,} characters, and the limit is {MAX_SCHEMA_CHARACTERS:,}")
    try:
        _validator(text).check_schema(whole)
    except SchemaError as error:
        raise InputError(f"its schema is invalid at {error.json_path}: {error.message[:200]}") from error
    return text


def fits(value: Any, schema: str) -> bool:
    return _validator(schema).is_valid(value)


def fault(value: Any, schema: str) -> str | None:
    """Why the value does not fit the schema, if it does not."""
    from jsonschema.exceptions import best_match

    error = best_match(_validator(schema).iter_errors(value))
    return error and f"{error.json_path.replace('$', 'arguments', 1)}: {error.message[:300]}"


@lru_cache(maxsize=4096)
def _validator(schema: str) -> Any:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    parsed = json.loads(schema)
    # Without a registry of its own, jsonschema fetches a reference that is a URL.
    return validators.validator_for(parsed, default=Draft202012Validator)(parsed, registry=Registry())


class _Inliner:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root, self._parts = root, 0

    def inline(self, schema: Any, within: tuple[str, ...], depth: int) -> Any:
        """`within` are the references that led here. What is malformed is passed on, for the metaschema to name."""
        if depth > MAX_DEPTH:
            raise InputError(f"its schema is nested deeper than the limit of {MAX_DEPTH} levels")
        if isinstance(schema, list):
            return [self.inline(part, within, depth + isinstance(part, list)) for part in schema]
        if not isinstance(schema, dict):
            return schema
        self._parts += 1
        if self._parts > MAX_PARTS:
            raise InputError(f"its schema has more than the limit of {MAX_PARTS:,} parts")
        if "$dynamicRef" in schema or "$recursiveRef" in schema:
            raise InputError("its schema is recursive. Write out as many levels as the tool needs")
        own = {key: value for key, value in schema.items() if key not in _DROPPED}
        for key, value in own.items():
            if key in _HOLD_SCHEMAS:
                own[key] = self.inline(value, within, depth + 1)
            elif key in _HOLD_NAMED and isinstance(value, dict):
                own[key] = {name: self.inline(part, within, depth + 1) for name, part in value.items()}
        if isinstance(own.get("allOf"), list) and len(own["allOf"]) == 1:
            own = _joined(own.pop("allOf")[0], own)
        if "$ref" not in schema:
            return own
        reference = schema["$ref"]
        if reference in within:
            raise InputError(f"its schema is recursive through {reference}. Write out as many levels as the tool needs")
        return _joined(self.inline(self._target(reference), (*within, reference), depth + 1), own)

    def _target(self, reference: Any) -> Any:
        if not isinstance(reference, str) or reference.partition("/")[0] != "#":
            raise InputError(f'its schema refers to {reference!r}. Only local references, as "#/$defs/Name", are read')
        target: Any = self._root
        try:
            for step in unquote(reference).split("/")[1:]:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"its schema refers to {reference}, which it does not define") from error
        return target


def _joined(base: Any, own: dict[str, Any]) -> dict[str, Any]:
    """A schema that demands both. It is flat where `own` only adds notes."""
    if isinstance(base, dict) and all(key in _NOTES or base.get(key) == value for key, value in own.items()):
        return {**base, **own}
    return {"allOf": [base, own]}

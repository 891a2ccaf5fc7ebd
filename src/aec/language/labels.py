"""What names a model wherever its answers are kept. A label changes with whatever changes those answers."""

import json
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any


def served_label(model: str | None, url: str, request_fields: Mapping[str, Any] | None) -> str:
    if not request_fields:
        return f"{model} at {url}"
    digest = blake2b(json.dumps(request_fields, sort_keys=True).encode(), digest_size=4).hexdigest()
    return f"{model} at {url} with fields {digest}"

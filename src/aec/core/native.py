"""Loading native libraries that do not get along."""

import os
from importlib import import_module
from typing import Any

# ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def usearch_index(**settings: Any) -> Any:
    # usearch 2.26 makes a library's symbols global, and importing ONNX Runtime after that crashes the process.
    import_module("onnxruntime")
    return import_module("usearch.index").Index(**settings)

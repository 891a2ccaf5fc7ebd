"""Running models from their published weights. The defaults run on a CPU, without torch."""

import os

# ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

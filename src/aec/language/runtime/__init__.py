"""Running models from their published weights. The defaults run on a CPU, without torch."""

import aec.core.native  # noqa: F401  (turns ONNX Runtime's telemetry off)

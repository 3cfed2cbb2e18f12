"""Inference on ONNX Runtime. `engine`, `graph_cache` and `from_directory` import neither torch nor transformers."""

import os

# Otherwise, importing onnxruntime creates a device identifier and sends telemetry.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

"""Saving a graph with its weights, for other processors and older versions of ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from hf_xlnmt.onnx_backend.engine import FATAL_LOG_SEVERITY
from hf_xlnmt.onnx_backend.graph_cache import TracedGraph


def save_portable_graph(graph: TracedGraph, weights: Mapping[str, np.ndarray], path: Path) -> None:
    """Write `graph` with its weights quantized, and with no operator that the trace does not have.

    The basic optimization level folds constants, which quantizes the weights. Higher levels add fused operators that
    depend on the runtime's version or on the processor, so they are left to the machine that loads the graph.

    Args:
        graph: A traced graph, which holds no weights.
        weights: The model's state dict.
        path: The `.onnx` file to write.
    """
    selected_weights = graph.select_weights(weights)
    initializers = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in selected_weights.values()]
    options = onnxruntime.SessionOptions()
    options.log_severity_level = FATAL_LOG_SEVERITY
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    options.add_external_initializers(list(selected_weights), initializers)
    onnxruntime.InferenceSession(graph.serialized_graph, options, ["CPUExecutionProvider"])

    # ONNX Runtime lists every operator set that it knows, and an older version refuses one that is newer than its own.
    saved_model = onnx.load(path)
    del saved_model.opset_import[:]
    saved_model.opset_import.extend(onnx.load_from_string(graph.serialized_graph).opset_import)
    onnx.save(saved_model, path)

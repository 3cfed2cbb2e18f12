"""Choosing and creating the fastest engine for a loaded torch model."""

import json
import logging
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch

from hf_xlnmt.modeling.network.embedder_registry import get_embedder_kind
from hf_xlnmt.modeling.network.torch_engine import TorchEngine
from hf_xlnmt.modeling.search.engine import Engine
from hf_xlnmt.onnx_backend.engine import OnnxEngine
from hf_xlnmt.onnx_backend.graph_cache import TracedGraph, cache_graphs, load_cached_graphs

logger = logging.getLogger("hf_xlnmt")

_FINGERPRINT_SAMPLE_COUNT = 61  # a prime, so that the stride seldom stays within one column of a matrix


class _TensorFingerprint(NamedTuple):
    """Detects a change to a tensor without reading all of it."""

    address: int  # changes when the tensor is replaced
    version: int | None  # changes with in-place operations; an inference tensor has none
    sampled_values: bytes  # detects writes through `.data`, which leave the version unchanged


class _CachedEngine(NamedTuple):
    weight_fingerprints: list[_TensorFingerprint]
    engine: OnnxEngine | None  # None if the export failed


_engines_by_model: WeakKeyDictionary[Any, _CachedEngine] = WeakKeyDictionary()


def create_fastest_engine(model: Any) -> Engine:
    """Return an `OnnxEngine` if the `XlnmtModel` can be exported, and otherwise a `TorchEngine`.

    ONNX Runtime holds a quantized copy of the weights, so its engine is reused only while they are unchanged.
    """
    if not can_export(model):
        return TorchEngine(model)
    weight_fingerprints = [_compute_fingerprint(tensor) for tensor in model.state_dict().values()]
    cached_engine = _engines_by_model.get(model)
    if cached_engine is None or cached_engine.weight_fingerprints != weight_fingerprints:
        cached_engine = _CachedEngine(weight_fingerprints, _create_onnx_engine(model))
        _engines_by_model[model] = cached_engine
    return cached_engine.engine or TorchEngine(model)


def _compute_fingerprint(tensor: torch.Tensor) -> _TensorFingerprint:
    stride = 1 + tensor.numel() // _FINGERPRINT_SAMPLE_COUNT
    return _TensorFingerprint(
        address=tensor.data_ptr(),
        version=None if tensor.is_inference() else tensor._version,
        sampled_values=tensor.flatten()[::stride].numpy().tobytes(),
    )


def _create_onnx_engine(model: Any) -> OnnxEngine | None:
    try:
        traced_graphs = get_graphs(model)
        weights = get_weights(model)
    except Exception as error:  # the tracing exporter is deprecated, and a later torch may not have it
        logger.warning(f"The model translates more slowly, on torch, since its ONNX export failed: {error!s:.200}")
        return None
    get_graph = cache(lambda name: traced_graphs[name].bind_weights(weights))
    return OnnxEngine(get_graph, vars(model.config), model.ngram_model, torch.get_num_threads)


def can_export(model: Any) -> bool:
    """Return whether the `XlnmtModel` is in fp32 on the CPU, is unmodified, and has an embedder that can be traced.

    A cached graph serves every model with the same config, so it must not include a user's hooks or modules.
    """
    return (
        model.device.type == "cpu"
        and model.dtype == torch.float
        and all(_is_unmodified(module) for module in model.modules())
        and get_embedder_kind(model.config.embedder).is_exportable
    )


def _is_unmodified(module: torch.nn.Module) -> bool:
    is_known_class = type(module).__module__.startswith(("hf_xlnmt.", "torch.nn.modules."))
    has_hooks = bool(module._forward_hooks or module._forward_pre_hooks)
    return is_known_class and not has_hooks


def get_graphs(model: Any) -> dict[str, TracedGraph]:
    """Return the graphs of an `XlnmtModel` by name, from the cache, or else by tracing and caching them."""
    config = json.loads(model.config.to_json_string())  # as in config.json, so that the cache key is the same
    traced_graphs = load_cached_graphs(config)
    if traced_graphs is None:
        from hf_xlnmt.onnx_backend.tracing import trace_graphs  # imports onnx, which is slow

        traced_graphs = trace_graphs(model)
        cache_graphs(config, traced_graphs)
    return traced_graphs


def get_weights(model: Any) -> dict[str, np.ndarray]:
    """Return the state dict of a model on the CPU as contiguous arrays, which share its memory where possible."""
    return {name: tensor.contiguous().numpy() for name, tensor in model.state_dict().items()}

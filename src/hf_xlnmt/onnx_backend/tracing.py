"""Exporting the torch modules to ONNX, so that the network has one implementation."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from hf_xlnmt.modeling.network.source_batch import SourceBatch
from hf_xlnmt.modeling.network.torch_engine import decode_step, encode_batch
from hf_xlnmt.modeling.search.beam_layout import BeamLayout, create_beam_layout
from hf_xlnmt.modeling.search.engine import POSITIONS_MULTIPLE
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_FEATURE, FIRST_FROZEN_FEATURE, FIRST_LANGUAGE, START, WordShape
from hf_xlnmt.modeling.vocabulary.word_batch import read_word_batch
from hf_xlnmt.onnx_backend.engine import ENCODER_GRAPH, INPUT_NAME_PREFIX, get_step_graph_name
from hf_xlnmt.onnx_backend.graph_cache import WEIGHT_NAME_PREFIX, TracedGraph

_OPSET_VERSION = 20
_EXAMPLE_BATCH_SIZE = 2
_EXAMPLE_BEAM_SENTENCES = (0, 0, 1)


class _FunctionModule(nn.Module):
    """Wraps `function(model, *inputs)` as a module, for the exporter."""

    def __init__(self, model: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.model = model  # the attribute's name is `WEIGHT_NAME_PREFIX`
        self.function = function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self.model, *inputs)


@torch.inference_mode(False)
@torch.no_grad()
@torch.autocast("cpu", enabled=False)
def trace_graphs(model: Any) -> dict[str, TracedGraph]:
    """Trace the encoder, and a decoder step for each distinct set of output candidates.

    Args:
        model: An `XlnmtModel` in fp32, on the CPU.

    Returns:
        The graphs, under `ENCODER_GRAPH` and the names from `get_step_graph_name`.
    """
    encoder_inputs = _create_example_encoder_inputs(model)
    step_inputs = _create_example_step_inputs(_run_encoder(model, *encoder_inputs))
    graphs = {ENCODER_GRAPH: _trace_module(_FunctionModule(model, _run_encoder), encoder_inputs)}
    for language_index in range(model.config.num_languages):
        graph_name = get_step_graph_name(vars(model.config), language_index)
        if graph_name not in graphs:
            step_module = _FunctionModule(model, partial(_run_decoder_step, language_index))
            graphs[graph_name] = _trace_module(step_module, step_inputs)
    return graphs


def _run_encoder(model: Any, *inputs: Tensor) -> tuple[Tensor, ...]:
    *word_tensors, length_control = inputs
    return encode_batch(model, SourceBatch.from_word_tensors(*word_tensors), length_control)


def _run_decoder_step(
    language_index: int, model: Any, token_ids: Tensor, parent_rows: Tensor, decoder_state: Tensor, *inputs: Tensor
) -> tuple[Tensor, ...]:
    """`inputs` are the fields of a `BeamLayout`, and then the encoder's tensors."""
    layout = BeamLayout(*inputs[: len(BeamLayout._fields)])
    encoder_tensors = inputs[len(layout) :]
    candidates = model.output.create_candidates(language_index)
    return decode_step(model, candidates, token_ids, parent_rows, decoder_state, layout, encoder_tensors)


def _create_example_encoder_inputs(model: Any) -> list[Tensor]:
    """Return the arguments of `_run_encoder` for sentences of two distinct words."""
    first_word = [WordShape.LOWER, FIRST_FEATURE]
    if model.config.frozen_source_rows:
        first_word.append(FIRST_FROZEN_FEATURE)
    second_word = [*first_word, FIRST_FEATURE]
    sentence = [FIRST_LANGUAGE, FIRST_LANGUAGE, *first_word, *second_word]
    word_batch = read_word_batch(np.array([sentence] * _EXAMPLE_BATCH_SIZE), POSITIONS_MULTIPLE)
    return [torch.from_numpy(array) for array in (*word_batch, model.length_control)]


def _create_example_step_inputs(encoder_outputs: Sequence[Tensor]) -> list[Tensor]:
    """Return the tensor arguments of `_run_decoder_step`. None shares memory, or the tracer would merge them."""
    decoder_state, *encoder_tensors = (tensor.clone() for tensor in encoder_outputs)
    beam_sentences = np.array(_EXAMPLE_BEAM_SENTENCES)
    token_ids = torch.full((len(beam_sentences),), START)
    parent_rows = torch.tensor(beam_sentences)
    _, layout = create_beam_layout(np.arange(_EXAMPLE_BATCH_SIZE), beam_sentences)
    layout_tensors = [torch.tensor(indices) for indices in layout]
    return [token_ids, parent_rows, decoder_state, *layout_tensors, *encoder_tensors]


def _trace_module(module: _FunctionModule, example_inputs: Sequence[Tensor]) -> TracedGraph:
    """Export with the tracing exporter. `torch.export` takes many times as long."""
    input_names = [f"{INPUT_NAME_PREFIX}{index}" for index in range(len(example_inputs))]
    dynamic_axes = {name: list(range(tensor.ndim)) for name, tensor in zip(input_names, example_inputs, strict=True)}
    buffer = io.BytesIO()
    # The tracer warns of branches on tensor sizes, but every batch takes the same branches.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(example_inputs),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            autograd_inlining=False,
            export_params=False,
            do_constant_folding=False,
            opset_version=_OPSET_VERSION,
            input_names=input_names,
            dynamic_axes=dynamic_axes,
        )
    onnx_model = onnx.load_from_string(buffer.getvalue())
    _convert_weights_to_initializers(onnx_model.graph)
    weight_names = [initializer.name for initializer in onnx_model.graph.initializer]
    return TracedGraph(onnx_model.SerializeToString(), weight_names)


def _convert_weights_to_initializers(graph: onnx.GraphProto) -> None:
    """Replace the weight inputs by external initializers, which a session quantizes and packs once, on creation."""
    weight_inputs = [graph_input for graph_input in graph.input if graph_input.name.startswith(WEIGHT_NAME_PREFIX)]
    for weight_input in weight_inputs:
        graph.input.remove(weight_input)
        tensor_type = weight_input.type.tensor_type
        shape = [dimension.dim_value for dimension in tensor_type.shape.dim]
        initializer = graph.initializer.add(name=weight_input.name, data_type=tensor_type.elem_type, dims=shape)
        initializer.data_location = onnx.TensorProto.EXTERNAL
        initializer.external_data.add(key="location", value="model.safetensors")  # a placeholder, never opened

"""Operations with a custom ONNX export: the int8 matrix product, and `index_add`."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_MAX_QUANTIZED_WEIGHT = 63  # not 127: without VNNI, a processor adds pairs of products in 16 bits, and would saturate
_INPUT_SCALE = 1 / 127
_INPUT_ZERO_POINT = 128  # the inputs are uint8
_MIN_RANGE = 1e-10


def apply_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return `F.linear(inputs, weight, bias)`. While tracing for export, the product is quantized to int8.

    Each row of `inputs` has a separate scale, so a sentence's result does not depend on the rest of its batch.
    """
    if not torch.jit.is_tracing():
        return F.linear(inputs, weight, bias)
    input_ranges = _compute_row_ranges(inputs)  # [..., 1]
    outputs = apply_bounded_linear(inputs / input_ranges, weight, None) * input_ranges
    return outputs if bias is None else outputs + bias


def apply_bounded_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`apply_linear` for `inputs` from -1 to 1, such as an LSTM's hidden state. They need no scale."""
    if not torch.jit.is_tracing():
        return F.linear(inputs, weight, bias)
    weight_scales = _compute_row_ranges(weight) / _MAX_QUANTIZED_WEIGHT  # [output_size, 1]
    quantized_weight = (weight / weight_scales).round().to(torch.int8).T  # [input_size, output_size]
    biases = [] if bias is None else [bias]
    return _QuantizedLinear.apply(inputs, quantized_weight, weight_scales.flatten(), *biases)


def _compute_row_ranges(matrix: Tensor) -> Tensor:
    return matrix.abs().amax(-1, keepdim=True) + _MIN_RANGE


class _QuantizedLinear(torch.autograd.Function):
    """Quantizes `inputs`, multiplies them by the int8 `weight`, scales each output column, and adds any bias."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, weight_scales: Tensor, *biases: Tensor) -> Tensor:
        return (inputs / _INPUT_SCALE).round() @ weight.float() * (_INPUT_SCALE * weight_scales) + sum(biases)

    @staticmethod
    def symbolic(graph: Any, inputs: Any, weight: Any, weight_scales: Any, *biases: Any) -> Any:
        input_scale = graph.op("Constant", value_t=torch.tensor(_INPUT_SCALE))
        input_zero_point = graph.op("Constant", value_t=torch.tensor(_INPUT_ZERO_POINT, dtype=torch.uint8))
        weight_zero_point = graph.op("Constant", value_t=torch.tensor(0, dtype=torch.int8))
        quantized_inputs = graph.op("QuantizeLinear", inputs, input_scale, input_zero_point)
        scales_and_zero_points = (input_scale, weight_scales, input_zero_point, weight_zero_point)
        outputs = graph.op(
            "com.microsoft::MatMulIntegerToFloat", quantized_inputs, weight, *scales_and_zero_points, *biases
        )
        # The exporter cannot infer the shape of a non-standard operator.
        dynamic_dimensions = [None] * (inputs.type().dim() - 1)
        return outputs.setType(inputs.type().with_sizes([*dynamic_dimensions, *weight_scales.type().sizes()]))


def get_constant_size(tensor: Tensor) -> int:
    """Return the last dimension, which the config must determine. A traced graph then does not compute it."""
    return int(tensor.shape[-1])


class IndexAdd(torch.autograd.Function):
    """Adds `vectors` [count, size] to the rows `indices` [count, 1] of `sums`.

    It is exported as `ScatterND`, which adds whole rows. The default export of `index_add` adds one element at a time.
    """

    @staticmethod
    def forward(ctx: Any, sums: Tensor, indices: Tensor, vectors: Tensor) -> Tensor:
        return sums.index_add(0, indices[:, 0], vectors)

    @staticmethod
    def symbolic(graph: Any, sums: Any, indices: Any, vectors: Any) -> Any:
        return graph.op("ScatterND", sums, indices, vectors, reduction_s="add")

"""A linear layer for a loop over time steps, which computes its weight gradient once for the whole loop."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from hf_xlnmt.modeling.network.onnx_operations import apply_linear


def create_step_linear(
    weights: list[Tensor], bias: Tensor | None, step_count: int, row_count: int
) -> Callable[[list[Tensor]], Tensor]:
    """Return the function Σᵢ inputsᵢ weightsᵢᵀ + bias, which must be called exactly `step_count` times.

    Args:
        weights: An [output_size, input_sizeᵢ] matrix for each input.
        bias: [output_size], or None.
        step_count: The length of the loop.
        row_count: The first dimension of every input.

    Returns:
        A function from a list of [rows, input_sizeᵢ] to [rows, output_size].
    """
    if step_count > 1:
        return _DeferredGradientLinear(weights, bias, step_count, row_count)
    return partial(_sum_linear_outputs, weights, bias)


def _sum_linear_outputs(weights: list[Tensor], bias: Tensor | None, inputs: list[Tensor]) -> Tensor:
    output = apply_linear(inputs[0], weights[0], bias)
    for layer_input, weight in zip(inputs[1:], weights[1:], strict=True):
        output = output + apply_linear(layer_input, weight, None)
    return output


class _DeferredGradientLinear:
    """Avoids the weight-sized gradient that autograd would allocate and accumulate at every step.

    A step multiplies by detached weights, records its inputs, and adds its slice of a [steps, rows, output_size] bias.
    The gradient of that bias equals the gradient of every step's output, from which `_WeightGradient` computes each
    weight's gradient in one matrix product.
    """

    def __init__(self, weights: list[Tensor], bias: Tensor | None, step_count: int, row_count: int) -> None:
        device_type = weights[0].device.type
        dtype = torch.get_autocast_dtype(device_type) if torch.is_autocast_enabled(device_type) else weights[0].dtype
        self.transposed_weights = [weight.detach().to(dtype).T for weight in weights]
        self.step_inputs: list[list[Tensor]] = []
        if bias is None:
            bias = weights[0].new_zeros(len(weights[0]))
        expanded_bias = bias.to(dtype).expand(step_count, row_count, -1)  # [steps, rows, output_size]
        self.step_biases = _WeightGradient.apply(self.step_inputs, expanded_bias, *weights).unbind()

    def __call__(self, inputs: list[Tensor]) -> Tensor:
        step = len(self.step_inputs)
        output = self.step_biases[step]  # [rows, output_size]
        inputs = [layer_input.to(output.dtype) for layer_input in inputs]
        self.step_inputs.append([layer_input.detach() for layer_input in inputs])
        for layer_input, transposed_weight in zip(inputs, self.transposed_weights, strict=True):
            output = torch.addmm(output, layer_input, transposed_weight)
        return output


class _WeightGradient(torch.autograd.Function):
    """The identity on `expanded_bias`. `step_inputs` is filled between the forward and the backward pass."""

    @staticmethod
    def forward(ctx: Any, step_inputs: list[list[Tensor]], expanded_bias: Tensor, *weights: Tensor) -> Tensor:
        ctx.step_inputs = step_inputs
        return expanded_bias.view_as(expanded_bias)

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        bias_gradient = output_gradients[0]  # [steps, rows, output_size]
        transposed_gradient = bias_gradient.flatten(0, 1).T  # [output_size, steps * rows]
        inputs_by_weight = zip(*ctx.step_inputs, strict=True)
        weight_gradients = [transposed_gradient @ torch.cat(inputs) for inputs in inputs_by_weight]
        return None, bias_gradient, *weight_gradients

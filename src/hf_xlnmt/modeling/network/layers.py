"""Standard layers, in forms that are fast on a CPU and can be exported to ONNX."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_xlnmt.modeling.network.onnx_operations import apply_bounded_linear, apply_linear, get_constant_size

_BYTE_VALUES = 256
_BYTES_PER_INT64 = 8
_ROW_COUNT_MULTIPLE = 64


class Dropout(nn.Dropout):
    """Dropout with a scheduled rate. On a CPU it uses one random byte an element, so the rate is rounded to 1/256.

    Attributes:
        strength: The fraction of `p` that currently applies. The trainer varies it over a run.
    """

    strength = 1.0

    @property
    def rate(self) -> float:
        return self.p * self.strength

    def forward(self, input: Tensor) -> Tensor:
        return self._apply_random_mask(input) if self.training and self.rate else input

    def _apply_random_mask(self, input: Tensor) -> Tensor:
        if not input.is_cpu:
            return F.dropout(input, self.rate)
        threshold = min(round(self.rate * _BYTE_VALUES), _BYTE_VALUES - 1)
        integer_count = (input.numel() + _BYTES_PER_INT64 - 1) // _BYTES_PER_INT64
        random_integers = torch.empty(integer_count, dtype=torch.int64).random_(-(2**63), None)
        random_bytes = random_integers.view(torch.uint8)[: input.numel()].view(input.shape)
        keep_mask = (random_bytes >= threshold).view(torch.uint8).to(input.dtype)
        return input * keep_mask.mul_(_BYTE_VALUES / (_BYTE_VALUES - threshold))


class WordDropout(Dropout):
    """Zeroes whole vectors along the last dimension, and does not rescale the others."""

    def _apply_random_mask(self, input: Tensor) -> Tensor:
        return input * (torch.rand_like(input[..., :1]) >= self.rate)


class Linear(nn.Linear):
    """A linear layer that is exported in int8."""

    def forward(self, input: Tensor) -> Tensor:
        return apply_linear(input, self.weight, self.bias)


class LstmState(NamedTuple):
    """The state of one LSTM layer. Both tensors are [rows, size]."""

    hidden: Tensor
    cell: Tensor


class Lstm(nn.LSTM):
    """One batch-first LSTM layer, over a whole sentence or a single step."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, batch_first=True)

    def forward(self, input: Any, hx: Any = None) -> Any:
        if not (input.is_cuda and torch.is_autocast_enabled("cuda")):
            return super().forward(input, hx)
        with torch.autocast("cuda", enabled=False):  # cuDNN's autocast may choose fp16, with no loss scaling
            return super().forward(input.float(), hx and tuple(part.float() for part in hx))

    def advance(self, inputs: Tensor, state: LstmState) -> tuple[Tensor, LstmState]:
        """Return the outputs [rows, length, size] for `inputs` [rows, length, input_size], and the final state."""
        if inputs.shape[1] == 1:  # the sequence kernel would repack its weights at every step
            input_weight, hidden_weight, input_bias, hidden_bias = self.all_weights[0]
            input_gates = apply_linear(inputs.flatten(1), input_weight, None)  # [rows, 4 * size]
            hidden_gates = apply_bounded_linear(state.hidden, hidden_weight, input_bias + hidden_bias)  # likewise
            next_state = update_lstm_state(input_gates + hidden_gates, state.cell)
            return next_state.hidden[:, None], next_state
        outputs, (hidden, cell) = self(inputs, (state.hidden[None].contiguous(), state.cell[None].contiguous()))
        return outputs, LstmState(hidden[0], cell[0])


def update_lstm_state(gates: Tensor, cell: Tensor) -> LstmState:
    """Return the next state.

    Args:
        gates: [rows, 4 * size], before their activations, in torch's order: input, forget, candidate, output.
        cell: [rows, size], the previous cell state.
    """
    input_gate, forget_gate, candidate, output_gate = gates.split([get_constant_size(cell)] * 4, dim=1)
    next_cell = torch.addcmul(forget_gate.sigmoid() * cell, input_gate.sigmoid(), candidate.tanh())
    return LstmState(output_gate.sigmoid() * next_cell.tanh(), next_cell)


def create_projection(input_size: int, output_size: int) -> nn.Module:
    """Return a linear layer without a bias, or the identity if the sizes are equal."""
    return nn.Identity() if input_size == output_size else Linear(input_size, output_size, bias=False)


def disable_cpu_autocast(device: torch.device) -> AbstractContextManager:
    """Run small matrix products of varying shapes in fp32. In bf16, oneDNN compiles a kernel for each shape."""
    return torch.autocast("cpu", enabled=False) if device.type == "cpu" else nullcontext()


def round_up_row_count(row_count: int) -> int:
    """Limit the distinct shapes of a large matrix product. Padding rows cost less than oneDNN's kernel compilation."""
    return row_count + -row_count % _ROW_COUNT_MULTIPLE

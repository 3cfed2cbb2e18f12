"""The log partition function of the output softmax, with its gradient computed in the forward pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_xlnmt.modeling.network.layers import round_up_row_count

_CPU_CHUNK_ELEMENTS = 1 << 22  # so that a chunk of logits fits in the processor's cache
_GPU_CHUNK_ELEMENTS = 1 << 26
_MIN_CHUNK_TOKENS = 256


class LogPartition(torch.autograd.Function):
    """Σₙ log(exp(copy_log_partitionₙ) + Σᵥ exp(queriesₙ · weightsᵥ + biasᵥ)), over tokens n and units v.

    The logits are computed for one chunk of tokens at a time, so the [tokens, units] matrix is never stored.
    """

    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, trained_weights: Tensor, weights: Tensor, bias: Tensor, copy_log_partition: Tensor
    ) -> Tensor:
        """Return the scalar sum, and save its gradients.

        Args:
            ctx: The autograd context.
            queries: [tokens, size].
            trained_weights: [trained units, size], the leading rows of `weights`. Only they receive a gradient.
            weights: [units, size], detached.
            bias: [units].
            copy_log_partition: [tokens], the logsumexp of the copy logits.
        """
        device_type = queries.device.type
        compute_dtype = weights.dtype
        if torch.is_autocast_enabled(device_type):
            compute_dtype = torch.get_autocast_dtype(device_type)
        chunk_elements = _CPU_CHUNK_ELEMENTS if queries.is_cpu else _GPU_CHUNK_ELEMENTS
        chunk_size = max(_MIN_CHUNK_TOKENS, round_up_row_count(chunk_elements // len(weights)))

        # A padding token gives all its probability to copying, so it adds nothing to the gradients.
        token_count = len(queries)
        padding_count = round_up_row_count(token_count) - token_count
        queries = F.pad(queries, (0, 0, 0, padding_count))
        copy_log_partition = F.pad(copy_log_partition, (0, padding_count), value=torch.inf)

        log_partition = torch.empty_like(copy_log_partition)  # [tokens]
        unit_mass = torch.empty_like(copy_log_partition)  # [tokens], the probability of a unit rather than a copy
        query_gradient = torch.empty_like(queries)
        weight_gradient = torch.zeros_like(trained_weights)
        bias_gradient = torch.zeros_like(bias)
        with torch.autocast(device_type, enabled=False):
            queries = queries.to(compute_dtype)
            weights = weights.to(compute_dtype)
            bias = bias.to(compute_dtype)
            for start in range(0, len(queries), chunk_size):
                chunk = slice(start, start + chunk_size)
                logits = torch.addmm(bias, queries[chunk], weights.T)  # [chunk, units]
                probabilities = logits.softmax(-1)  # [chunk, units], given that the token is a unit

                # logsumexp = max logit - log(max probability). `logsumexp` itself would take several more passes.
                max_logits = logits.amax(-1).to(log_partition.dtype)  # [chunk]
                max_probabilities = probabilities.amax(-1).to(log_partition.dtype)  # [chunk]
                unit_log_partition = max_logits - max_probabilities.log()  # [chunk]
                log_partition[chunk] = torch.logaddexp(unit_log_partition, copy_log_partition[chunk])
                unit_mass[chunk] = (unit_log_partition - log_partition[chunk]).exp()

                # The gradient with respect to the logits is probabilities * unit_mass.
                chunk_mass = unit_mass[chunk, None].to(compute_dtype)  # [chunk, 1]
                query_gradient[chunk] = (probabilities @ weights) * chunk_mass
                weight_gradient += probabilities[:, : len(trained_weights)].T @ (queries[chunk] * chunk_mass)
                bias_gradient += (chunk_mass.T @ probabilities)[0]
        copy_gradient = 1 - unit_mass[:token_count]
        ctx.save_for_backward(query_gradient[:token_count], weight_gradient, bias_gradient, copy_gradient)
        return log_partition[:token_count].sum()

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        scaled_gradients = [gradient * output_gradients[0] for gradient in ctx.saved_tensors]
        query_gradient, weight_gradient, bias_gradient, copy_gradient = scaled_gradients
        return query_gradient, weight_gradient, None, bias_gradient, copy_gradient

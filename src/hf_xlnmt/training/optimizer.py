"""An optimizer that applies AdamW to embeddings and vectors, and one-sided Shampoo to the layers' weight matrices."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

_COVARIANCE_INTERVAL = 8  # in steps; the covariance changes slowly
_INITIAL_COVARIANCE_STEPS = 4  # each of the first steps updates it
_INVERSE_ROOT_INTERVAL = 40
_INITIAL_INVERSE_ROOT_STEPS = (1, 4, 16)
_EIGENVALUE_DAMPING = 1e-3  # relative to the mean eigenvalue
_EPSILON = 1e-20
_UPDATE_RMS = 0.2  # that of a typical Adam update, so that both methods can use one learning rate


class ShampooAdamW(torch.optim.AdamW):
    """Fused AdamW, except in parameter groups whose `whiten` key is "fp32" or "bf16".

    Those use one-sided Shampoo (Gupta et al. 2018) in that precision. A layer's inputs are correlated, so a few
    directions dominate its gradient. Multiplying the momentum by the inverse square root of the gradient's covariance
    equalises them.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._step_supports_amp_scaling = False  # so that fp16's GradScaler skips all groups when a step overflows

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        all_groups = self.param_groups
        self.param_groups = [group for group in all_groups if not group.get("whiten")]
        try:
            loss = super().step(closure)
        finally:
            self.param_groups = all_groups
        for group in all_groups:
            if group.get("whiten"):
                self._apply_shampoo(group)
        return loss

    def _apply_shampoo(self, group: dict[str, Any]) -> None:
        for weight in group["params"]:
            if weight.grad is None:
                continue
            update = _compute_shampoo_update(weight.grad, self.state[weight], group["whiten"], *group["betas"])
            if group["weight_decay"]:
                weight.mul_(1 - group["lr"] * group["weight_decay"])
            flat_update = update.view(-1)
            update_norm = flat_update.dot(flat_update).sqrt()
            scale = _UPDATE_RMS * update.numel() ** 0.5 / (update_norm + _EPSILON)
            weight.addcmul_(update, scale, value=-group["lr"])


def create_parameter_groups(model: nn.Module, bf16: bool) -> list[dict[str, Any]]:
    """Return the groups for `ShampooAdamW`: embeddings, vectors (without weight decay), and the layers' matrices."""
    layers = [module for module in model.modules() if isinstance(module, nn.Linear | nn.LSTM | nn.LSTMCell)]
    layer_parameters = {parameter for layer in layers for parameter in layer.parameters()}
    embeddings = []
    vectors = []
    matrices = []
    for parameter in model.parameters():
        if not parameter.requires_grad:
            continue
        if parameter.ndim == 1 or len(parameter) == 1:
            vectors.append(parameter)
        elif parameter in layer_parameters:
            matrices.append(parameter)
        else:
            embeddings.append(parameter)
    return [
        {"params": embeddings},
        {"params": vectors, "weight_decay": 0.0},
        {"params": matrices, "whiten": "bf16" if bf16 else "fp32"},
    ]


def _compute_shampoo_update(
    gradient: Tensor, state: dict[str, Tensor], precision: str, momentum_decay: float, covariance_decay: float
) -> Tensor:
    """Advance `state` by one step, and return the unscaled update. It and `gradient` are [outputs, inputs]."""
    if not state:
        input_size = gradient.shape[1]
        state["step"] = torch.zeros(())
        state["momentum"] = torch.zeros_like(gradient)  # [outputs, inputs]
        state["covariance"] = gradient.new_zeros(input_size, input_size)  # [inputs, inputs]
        state["inverse_root"] = torch.eye(input_size).to(gradient)  # [inputs, inputs]
    state["step"] = state["step"].cpu() + 1  # loading a checkpoint moves it to the GPU
    step = int(state["step"])

    state["momentum"].lerp_(gradient, 1 - momentum_decay)
    if step % _COVARIANCE_INTERVAL == 0 or step <= _INITIAL_COVARIANCE_STEPS:
        interval_decay = covariance_decay**_COVARIANCE_INTERVAL
        state["covariance"].addmm_(gradient.T, gradient, beta=interval_decay, alpha=1 - interval_decay)
    if step % _INVERSE_ROOT_INTERVAL == 0 or step in _INITIAL_INVERSE_ROOT_STEPS:
        with suppress(torch.linalg.LinAlgError):  # eigh rarely fails to converge; the previous root is then kept
            state["inverse_root"] = _compute_inverse_root(state["covariance"])

    dtype = torch.bfloat16 if precision == "bf16" else gradient.dtype
    nesterov_momentum = gradient.lerp(state["momentum"], momentum_decay)  # [outputs, inputs]
    return (nesterov_momentum.to(dtype) @ state["inverse_root"].to(dtype)).float()


def _compute_inverse_root(covariance: Tensor) -> Tensor:
    """Return the damped `covariance` ** -1/2, [inputs, inputs]. MPS has no `eigh`, so it uses the CPU."""
    eigenvalues, eigenvectors = torch.linalg.eigh(covariance.cpu() if covariance.is_mps else covariance)
    damped_eigenvalues = eigenvalues.clamp(min=0) + _EIGENVALUE_DAMPING * eigenvalues.mean() + _EPSILON  # [inputs]
    inverse_root = (eigenvectors * damped_eigenvalues.rsqrt()) @ eigenvectors.T
    return inverse_root.to(covariance.device)

"""Curriculum dropout (Morerio et al. 2017), which here also decays at the end of a run.

Dropout only slows the first epoch, and is needed more with each further one. The last epochs have little again, so that
the network fits text without noise, as at inference. One setting therefore suits both a large corpus on a short budget
and a small corpus on a long one.
"""

import math
from typing import Any

from torch import nn
from transformers import TrainerCallback, TrainerControl, TrainerState

from hf_xlnmt.modeling.network.layers import Dropout
from hf_xlnmt.training.schedule import BudgetSchedule


class DropoutSchedule(TrainerCallback):
    """Before each step, sets the `strength` of the model's `Dropout` layers, which scales their rates."""

    def __init__(self, model: nn.Module, schedule: BudgetSchedule) -> None:
        self._layers = [module for module in model.modules() if isinstance(module, Dropout)]
        self._schedule = schedule

    def get_epochs_from_boundary(self, epoch: float, state: TrainerState) -> float:
        """Return the distance in epochs from `epoch` to the start or the end of the run, whichever is nearer.

        The end is extrapolated from the budget spent so far. Without `--fade_noise`, only the start counts.
        """
        budget_fraction = self._schedule.progress.budget_fraction
        total_epochs = math.inf
        if self._schedule.args.fade_noise and state.epoch and budget_fraction:
            total_epochs = state.epoch / budget_fraction
        return max(min(epoch, total_epochs - epoch), 0)

    def on_step_begin(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if not args.dropout_epochs:
            return
        epochs_from_boundary = self.get_epochs_from_boundary(state.epoch or 0, state)
        strength = min(math.log1p(epochs_from_boundary) / math.log1p(args.dropout_epochs), 1.0)
        for layer in self._layers:
            layer.strength = strength

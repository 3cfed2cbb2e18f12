"""The fraction of its budget that a run has spent, which sets the learning rate and when to evaluate, save and stop."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.optim.lr_scheduler import LambdaLR
from transformers import TrainerCallback, TrainerControl, TrainerState, get_scheduler

from hf_xlnmt.training.arguments import DEFAULT_PATIENCE, UNLIMITED_STEPS, TrainingSettings

_PROGRESS_FILE = "progress.json"
_PROGRESS_KEYS = {
    "budget_fraction": "share",
    "steps": "steps",
    "elapsed_seconds": "seconds",
    "reserved_seconds": "check_seconds",
    "step_seconds": "step_seconds",
    "target_tokens": "target_tokens",
    "best_score": "best_score",
    "unimproved_evaluations": "failed_checks",
    "dev_sample_size": "dev_sentences",
}
"""The key in progress.json of each field of `TrainingProgress`."""

_EVALUATION_FRACTION = 0.3  # of the budget; its end is also evaluated
# Under a time budget, a slow step or evaluation makes the spent fraction jump. These bounds keep the two apart.
_MAX_EVALUATION_FRACTION = 0.8
_MIN_FINAL_EVALUATION_STEP_RATIO = 1.1  # of the last step's number to that of the first evaluation
_MIN_EVALUATION_INTERVAL = 200  # in steps. Without a budget, the interval is one epoch, within these bounds
_MAX_EVALUATION_INTERVAL = 2000
_MIN_MINUTES_FOR_EVALUATIONS = 2  # a shorter run would spend a tenth of its time on them
_SCORE_TOLERANCE = 0.02  # relative to the best dev score
_TOLERANCE_SAMPLE_SIZE = 1500  # the tolerance of a smaller dev sample grows as 1 / sqrt(size)
_VIRTUAL_STEP_COUNT = 100_000  # the steps into which a time budget is divided for transformers' schedulers
_DEFAULT_PLATEAU_FACTOR = 0.5


@dataclass
class TrainingProgress:
    """The state that a checkpoint needs in addition to `TrainerState`.

    Attributes:
        budget_fraction: How much of the budget is spent, from 0 to 1.
        steps: The number of optimizer steps.
        elapsed_seconds: Wall-clock time, including evaluation and saving.
        reserved_seconds: The estimated time of the final evaluation and of tuning, which the budget must include.
        step_seconds: Wall-clock time of the training steps alone.
        target_tokens: The number of target tokens trained on.
        best_score: The best dev score. None before the first evaluation.
        unimproved_evaluations: The total number of evaluations that did not exceed the best score.
        dev_sample_size: The number of dev sentences in each evaluation. None for all of them.
    """

    budget_fraction: float = 0.0
    steps: int = 0
    elapsed_seconds: float = 0.0
    reserved_seconds: float = 0.0
    step_seconds: float = 0.0
    target_tokens: int = 0
    best_score: float | None = None
    unimproved_evaluations: int = 0
    dev_sample_size: int | None = None

    def save(self, checkpoint: Path) -> None:
        saved_values = {key: getattr(self, name) for name, key in _PROGRESS_KEYS.items()}
        (checkpoint / _PROGRESS_FILE).write_text(json.dumps(saved_values, indent=2))

    @classmethod
    def load(cls, checkpoint: Path) -> "TrainingProgress":
        """Read the progress of `checkpoint`. A key that its format lacks takes the field's default."""
        saved_values = json.loads((checkpoint / _PROGRESS_FILE).read_bytes())
        return cls(**{name: saved_values[key] for name, key in _PROGRESS_KEYS.items() if key in saved_values})


class BudgetSchedule(TrainerCallback):
    """Tracks the step budget and the time budget, and follows the one with the larger fraction spent.

    Without a budget, training stops after `--patience` evaluations without improvement.

    Attributes:
        max_steps: The step budget, or `UNLIMITED_STEPS`. The trainer sets it once the length of an epoch is known.
        will_tune_search: Whether the search is tuned after training, so that time must be reserved for it.
        is_stop_requested: Whether this process has received a stop signal.
        is_interrupted: Whether any process had received one by the end of the last step.
    """

    def __init__(self, args: TrainingSettings, can_tune_search: bool = False) -> None:
        self.args = args
        self.progress = TrainingProgress()
        self.max_steps = args.max_steps
        self.will_tune_search = can_tune_search and self._has_time_for_evaluations
        self.is_stop_requested = False
        self.is_interrupted = False
        self._reduces_on_plateau = args.lr_scheduler_type == "reduce_lr_on_plateau"
        self._last_update_time = 0.0
        self._step_start_time = 0.0
        self._elapsed_at_last_save = 0.0
        self._last_evaluation_step = 0  # of the default schedule under a budget

    @property
    def has_budget(self) -> bool:
        return bool(self.args.max_minutes) or self.max_steps != UNLIMITED_STEPS

    @property
    def is_finished(self) -> bool:
        if not self.has_budget:
            return self.progress.unimproved_evaluations >= (self.args.patience or DEFAULT_PATIENCE)
        return self._compute_budget_fraction() >= 1

    @property
    def _anneals_over_budget(self) -> bool:
        return self.has_budget and not self._reduces_on_plateau

    @property
    def _has_time_for_evaluations(self) -> bool:
        return (self.args.max_minutes or math.inf) >= _MIN_MINUTES_FOR_EVALUATIONS

    def create_lr_scheduler(self, optimizer: torch.optim.Optimizer) -> LambdaLR:
        """Return the scheduler of `--lr_scheduler_type`. Under a time budget, it decays by time and not by steps."""
        warmup_steps = self.args.get_warmup_steps(self.max_steps)
        scheduler_options: Any = self.args.lr_scheduler_kwargs or {}

        def get_warmup_factor(step: int) -> float:
            return min(1.0, (step + 1) / max(warmup_steps, 1))

        if self._reduces_on_plateau:
            decay = scheduler_options.get("factor", _DEFAULT_PLATEAU_FACTOR)
            return LambdaLR(
                optimizer, lambda step: get_warmup_factor(step) * decay**self.progress.unimproved_evaluations
            )

        if self.args.max_minutes:
            get_decay = self._create_lr_function(0, _VIRTUAL_STEP_COUNT, scheduler_options)

            def get_timed_factor(step: int) -> float:
                virtual_step = int(self.progress.budget_fraction * _VIRTUAL_STEP_COUNT)
                return get_warmup_factor(step) * get_decay(virtual_step)

            return LambdaLR(optimizer, get_timed_factor)

        get_factor = self._create_lr_function(warmup_steps, self.max_steps, scheduler_options)
        # LambdaLR saves the attributes of a callable object in a checkpoint, and nothing of a plain function.
        return LambdaLR(optimizer, lambda step: get_factor(step))

    def _create_lr_function(self, warmup_steps: int, total_steps: int, options: Any) -> Callable[[int], float]:
        """Return transformers' function from a step to a learning rate factor, for `--lr_scheduler_type`."""
        placeholder_optimizer = torch.optim.SGD([torch.zeros(1)], lr=self.args.learning_rate)
        scheduler = get_scheduler(
            self.args.lr_scheduler_type,
            placeholder_optimizer,
            num_warmup_steps=warmup_steps,
            num_training_steps=total_steps,
            scheduler_specific_kwargs=options,
        )
        return scheduler.lr_lambdas[0]

    def record_evaluation(self, score: float, reserved_seconds: float) -> bool:
        """Record a dev `score`, and return whether its model should replace the saved one.

        A tie selects the later model. While a budget anneals the learning rate, so does a score within a tolerance of
        the best, because the noise of a small dev set exceeds the gains of the last steps.

        Args:
            score: The value of `--metric_for_best_model`.
            reserved_seconds: A new estimate for `TrainingProgress.reserved_seconds`.
        """
        progress = self.progress
        if not self.is_finished:  # otherwise a fast final evaluation would make the run unfinished again
            progress.reserved_seconds = reserved_seconds
        if progress.best_score is not None and score <= progress.best_score:
            progress.unimproved_evaluations += 1
        progress.best_score = max(score, progress.best_score or 0.0)

        if self._reduces_on_plateau:
            return score >= progress.best_score
        noise_factor = max(_TOLERANCE_SAMPLE_SIZE / (progress.dev_sample_size or math.inf), 1) ** 0.5
        return score >= progress.best_score * (1 - _SCORE_TOLERANCE * noise_factor)

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self._last_update_time = time.monotonic()
        self._step_start_time = self._last_update_time
        self._elapsed_at_last_save = self.progress.elapsed_seconds

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        progress = self.progress
        previous_fraction = progress.budget_fraction
        progress.steps = state.global_step
        progress.step_seconds += time.monotonic() - self._step_start_time
        self._synchronize_clock()
        # The fraction never falls, which would repeat an evaluation, unless a finished run resumes with a new budget.
        min_fraction = previous_fraction if previous_fraction < 1 else 0.0
        progress.budget_fraction = min(max(self._compute_budget_fraction(), min_fraction), 1.0)

        if self.args.eval_strategy == "no":
            control.should_evaluate = self._is_evaluation_due(previous_fraction, len(kwargs["train_dataloader"]))
        is_model_new = progress.steps >= _MIN_FINAL_EVALUATION_STEP_RATIO * self._last_evaluation_step
        control.should_evaluate |= self.is_finished and is_model_new
        control.should_training_stop |= self.is_finished or self.is_interrupted
        is_save_due = progress.elapsed_seconds - self._elapsed_at_last_save >= 60 * self.args.save_minutes
        control.should_save |= is_save_due or control.should_training_stop
        self._step_start_time = time.monotonic()

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if self.args.eval_strategy == "no" and self._anneals_over_budget:
            self._last_evaluation_step = self.progress.steps
        if not self.has_budget and self.is_finished:
            control.should_training_stop = True
            control.should_save = True
        self._step_start_time = time.monotonic()

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self._elapsed_at_last_save = self.progress.elapsed_seconds
        self._step_start_time = time.monotonic()

    def _is_evaluation_due(self, previous_fraction: float, batches_per_epoch: int) -> bool:
        """The default evaluation schedule, for when the user has set no `--eval_strategy`."""
        if self._anneals_over_budget:
            current_fraction = self.progress.budget_fraction
            is_due = previous_fraction < _EVALUATION_FRACTION <= current_fraction < _MAX_EVALUATION_FRACTION
            return is_due and self._has_time_for_evaluations
        steps_per_epoch = batches_per_epoch // self.args.gradient_accumulation_steps
        interval = min(max(steps_per_epoch, _MIN_EVALUATION_INTERVAL), _MAX_EVALUATION_INTERVAL)
        return self.progress.steps % interval == 0

    def _compute_budget_fraction(self) -> float:
        step_fraction = self.progress.steps / self.max_steps
        if not self.args.max_minutes:
            return step_fraction
        budget_seconds = 60 * self.args.max_minutes
        training_seconds = max(budget_seconds - self.progress.reserved_seconds, budget_seconds / 2)
        return max(step_fraction, self.progress.elapsed_seconds / training_seconds)

    def _synchronize_clock(self) -> None:
        """Update the times and `is_interrupted` to their maximum over processes, so that all act at the same step."""
        progress = self.progress
        now = time.monotonic()
        elapsed_seconds = progress.elapsed_seconds + now - self._last_update_time
        values = [elapsed_seconds, progress.reserved_seconds, float(self.is_stop_requested)]
        if self.args.world_size > 1:
            reduced_values = torch.tensor(values, dtype=torch.float64, device=self.args.device)
            torch.distributed.all_reduce(reduced_values, torch.distributed.ReduceOp.MAX)
            values = reduced_values.tolist()
        progress.elapsed_seconds, progress.reserved_seconds, stop_flag = values
        self.is_interrupted = bool(stop_flag)
        self._last_update_time = now

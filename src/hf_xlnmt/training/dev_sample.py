"""Sampling the dev set, so that evaluations take a small part of a time budget."""

import time

import numpy as np
from accelerate.utils import gather_object
from datasets import Dataset

from hf_xlnmt.evaluation.evaluation_set import group_rows_by_direction, translate_pairs
from hf_xlnmt.modeling.hf.torch_translator import TorchTranslator

_BUDGET_FRACTION_PER_EVALUATION = 0.01  # a run has two evaluations, and tuning costs about ten more
_MIN_SAMPLE_SIZE = 48


def sample_dev_pairs(dev_pairs: Dataset, sample_size: int | None) -> Dataset:
    """Return a deterministic sample, so that the scores of successive evaluations are comparable.

    It is stratified by direction and by the target's length relative to the source's, since tuning fits the output
    length to it.

    Args:
        dev_pairs: The dev set.
        sample_size: The maximum number of pairs, or None for all.

    Returns:
        The sampled pairs, in their original order.
    """
    if sample_size is None or sample_size >= len(dev_pairs):
        return dev_pairs
    all_source_lengths = np.array([len(line) for line in dev_pairs["source"][:]])
    all_target_lengths = np.array([len(line) for line in dev_pairs["target"][:]])
    sorted_rows: list[int] = []
    for rows in group_rows_by_direction(dev_pairs).values():
        source_lengths = all_source_lengths[rows]
        target_lengths = all_target_lengths[rows]
        # target - source * (the direction's length ratio), multiplied by the source total to stay an integer
        excess_lengths = target_lengths * source_lengths.sum() - source_lengths * target_lengths.sum()
        sorted_rows.extend(rows[index] for index in excess_lengths.argsort(stable=True))
    stratum_midpoints = [(2 * index + 1) * len(sorted_rows) // (2 * sample_size) for index in range(sample_size)]
    return dev_pairs.select(sorted(sorted_rows[midpoint] for midpoint in stratum_midpoints))


def choose_dev_sample_size(translator: TorchTranslator, dev_pairs: Dataset, max_minutes: float) -> int | None:
    """Time a few translations, and return how many `dev_pairs` an evaluation can afford, or None for all.

    Every process must call this, and all get the same result.
    """
    if len(dev_pairs) <= 2 * _MIN_SAMPLE_SIZE:
        return None
    start_time = time.monotonic()
    translate_pairs(translator, sample_dev_pairs(dev_pairs, _MIN_SAMPLE_SIZE))
    trial_seconds = gather_object([time.monotonic() - start_time])  # one value per process

    available_seconds = 60 * max_minutes * _BUDGET_FRACTION_PER_EVALUATION * len(trial_seconds)
    affordable_trials = available_seconds / max(*trial_seconds, 1e-6)
    sample_size = int(max(affordable_trials, 1) * _MIN_SAMPLE_SIZE)
    return sample_size if sample_size < len(dev_pairs) else None

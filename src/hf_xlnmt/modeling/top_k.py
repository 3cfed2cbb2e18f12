"""Selecting the highest scores of each row."""

import math
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel, share_with_kernels


class ScoredTokens(NamedTuple):
    """Cells of a step's scores [rows, columns], sorted by row. Each array is [tokens]."""

    rows: np.ndarray
    columns: np.ndarray
    scores: np.ndarray


def select_top_k(scores: np.ndarray, k: int, margin: float = math.inf) -> ScoredTokens:
    """Return up to `k` of each row of `scores`, highest first, that are finite and within `margin` of its highest."""
    capacity = len(scores) * k
    rows = np.empty(capacity, np.int64)
    columns = np.empty(capacity, np.int64)
    top_scores = np.empty(capacity)
    count = _fill_top_k(scores, k, margin, rows, columns, top_scores)
    return ScoredTokens(rows[:count], columns[:count], top_scores[:count])


@compile_kernel
def _fill_top_k(
    scores: np.ndarray, k: int, margin: float, rows: np.ndarray, columns: np.ndarray, top_scores: np.ndarray
) -> int:
    """Fill in the fields of `ScoredTokens`, and return their length."""
    end = 0
    for row in range(len(scores)):
        start = end
        threshold = -math.inf
        for column, score in enumerate(scores[row]):
            if score > threshold:
                end = min(end + 1, start + k)
                rows[end - 1] = row
                _insert_sorted(top_scores[start:end], columns[start:end], score, column)
                threshold = max(top_scores[start] - margin, top_scores[end - 1] if end == start + k else -math.inf)
        while end > start and top_scores[end - 1] <= top_scores[start] - margin:
            end -= 1
    return end


@share_with_kernels
def _insert_sorted(scores: np.ndarray, columns: np.ndarray, score: float, column: int) -> None:
    """Replace the last entry of the descending `scores` and of their `columns`, and restore the order."""
    index = len(scores) - 1
    while index > 0 and scores[index - 1] < score:
        scores[index] = scores[index - 1]
        columns[index] = columns[index - 1]
        index -= 1
    scores[index] = score
    columns[index] = column

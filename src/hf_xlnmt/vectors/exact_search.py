"""Exact nearest-neighbour search, and CSLS retrieval reduced to Euclidean search."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from hf_xlnmt.vectors.table import normalize_rows

CSLS_NEIGHBOURS = 10
QUERY_BLOCK_SIZE = 512
POINT_BLOCK_SIZE = 4096

Measure = Literal["csls", "euclidean"]
SearchFunction = Callable[[np.ndarray, np.ndarray, int], "Neighbours"]
"""A function with the signature of `find_exact_neighbours`."""


class Neighbours(NamedTuple):
    """The result of a search, nearest point first.

    Attributes:
        rows: `[queries, k]`, indices into the points.
        squared_distances: `[queries, k]`, squared Euclidean distances from the query.
    """

    rows: np.ndarray
    squared_distances: np.ndarray


class _RowMinima(NamedTuple):
    """The `[rows, k]` column indices and values of each row's smallest entries, in ascending order."""

    columns: np.ndarray
    values: np.ndarray


def find_exact_neighbours(queries: np.ndarray, points: np.ndarray, k: int = 1) -> Neighbours:
    """Find each query's nearest points by brute force, in fixed-size blocks that bound the memory use.

    Args:
        queries: `[queries, dim]`.
        points: `[points, dim]`.
        k: The number of neighbours for each query.

    Returns:
        The `[queries, k]` rows and squared distances.
    """
    point_squared_norms = np.einsum("ij,ij->i", points, points)  # [points]
    blocks = [
        _search_query_block(queries[start : start + QUERY_BLOCK_SIZE], points, point_squared_norms, k)
        for start in range(0, len(queries), QUERY_BLOCK_SIZE)
    ]
    rows = np.vstack([block.rows for block in blocks])  # [queries, k]
    squared_distances = np.vstack([block.squared_distances for block in blocks])  # [queries, k]
    return Neighbours(rows, squared_distances.clip(min=0))  # rounding can make a distance negative


def _search_query_block(queries: np.ndarray, points: np.ndarray, point_squared_norms: np.ndarray, k: int) -> Neighbours:
    """Select the `k` nearest points of each point block, and then the `k` nearest of those candidates."""
    candidate_rows = []
    candidate_scores = []
    for start in range(0, len(points), POINT_BLOCK_SIZE):
        block = slice(start, start + POINT_BLOCK_SIZE)
        # |q - p|² = |p|² - 2 q·p + |q|². The last term does not affect the ranking, so it is added at the end.
        scores = (-2 * queries) @ points[block].T  # [queries, block_points]
        scores += point_squared_norms[block]
        block_minima = _pop_row_minima(scores, k)
        candidate_rows.append(block_minima.columns + start)
        candidate_scores.append(block_minima.values)
    minima = _pop_row_minima(np.hstack(candidate_scores), k)
    rows = np.take_along_axis(np.hstack(candidate_rows), minima.columns, axis=1)  # [queries, k]
    query_squared_norms = np.square(queries).sum(axis=1, keepdims=True)  # [queries, 1]
    return Neighbours(rows, minima.values + query_squared_norms)


def _pop_row_minima(scores: np.ndarray, k: int) -> _RowMinima:
    """Return each row's `k` smallest scores, and overwrite them with infinity in `scores`."""
    row_indices = np.arange(len(scores))
    columns = []
    values = []
    for _ in range(min(k, scores.shape[1])):  # for a small k, repeated argmin is faster than a partition
        minimum_columns = scores.argmin(axis=1)  # [rows]
        columns.append(minimum_columns)
        values.append(scores[row_indices, minimum_columns])
        scores[row_indices, minimum_columns] = np.inf
    return _RowMinima(np.column_stack(columns), np.column_stack(values))


def find_best_matches(
    source: np.ndarray, target: np.ndarray, measure: Measure, search: SearchFunction = find_exact_neighbours
) -> np.ndarray:
    """Find each source vector's best match among the target vectors.

    Args:
        source: `[source_words, dim]`.
        target: `[target_words, dim]`.
        measure: The retrieval criterion, `csls` or `euclidean`.
        search: The Euclidean nearest-neighbour search to use.

    Returns:
        `[source_words]`, indices into `target`.
    """
    if measure == "csls":
        return _find_csls_matches(source, target, search)
    if measure == "euclidean":
        return search(source, target, 1).rows[:, 0]
    raise ValueError(f"Unknown measure {measure!r}: expected 'csls' or 'euclidean'.")


def _find_csls_matches(source: np.ndarray, target: np.ndarray, search: SearchFunction) -> np.ndarray:
    """Match by cross-domain similarity local scaling (Conneau et al. 2018).

    CSLS maximizes `2 cos(x, y) - r(y)`, where the hubness `r(y)` is the mean cosine of `y` with its nearest source
    vectors. For unit vectors that minimizes `|x - y|² + r(y) + 1`, which is the squared Euclidean distance after
    appending the coordinate `√(r(y) + 1)` to `y` and 0 to `x`.
    """
    source = normalize_rows(source)
    target = normalize_rows(target)
    neighbour_count = min(CSLS_NEIGHBOURS, len(source))
    squared_distances = search(target, source, neighbour_count).squared_distances  # [target_words, neighbours]
    hubness = 1 - squared_distances.mean(axis=1, keepdims=True) / 2  # [target_words, 1]; cos = 1 - |x - y|² / 2
    hubness_coordinate = np.sqrt(np.maximum(hubness + 1, 0))  # [target_words, 1]
    augmented_target = np.hstack([target, hubness_coordinate])  # [target_words, dim + 1]
    augmented_source = np.pad(source, [(0, 0), (0, 1)])  # [source_words, dim + 1]
    return search(augmented_source, augmented_target, 1).rows[:, 0]

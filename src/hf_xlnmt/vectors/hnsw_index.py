"""Nearest-neighbour search through a cached HNSW index, for the jobs where that is faster than exact search."""

import time
from pathlib import Path
from typing import NamedTuple

import hnswlib
import numpy as np
import xxhash
from tqdm.auto import tqdm

from hf_xlnmt.cache import get_cache_directory
from hf_xlnmt.files import write_atomically
from hf_xlnmt.vectors.exact_search import Neighbours, find_exact_neighbours

TARGET_RECALL = 0.995
MIN_INDEXED_POINTS = 50_000
"""With fewer points, an index search is not much faster than exact search."""
MIN_QUERIES_TO_BUILD = 75_000
"""Building an index costs about as much as 125,000 exact queries, for 20,000 to 1,000,000 points. The threshold is
lower because later jobs reuse the index."""
TUNING_QUERY_COUNT = 1000

LINKS_PER_NODE = 32
EF_CONSTRUCTION = 200
BUILD_BLOCK_SIZE = 10_000
SIMD_WIDTH = 16
EF_CANDIDATES = [round(16 * 1.2**step) for step in range(40)]
"""The values to try for `ef`, the length of a search's candidate list, in ascending order."""


class SearchPlan(NamedTuple):
    """A two-pass search.

    Attributes:
        first_ef: The `ef` of the first pass, over all queries.
        retry_ef: The `ef` of the second pass.
        retry_distance: A query gets the second pass if the squared distance of its k-th result is at least this.
    """

    first_ef: int
    retry_ef: int
    retry_distance: float

    @classmethod
    def create_single_pass(cls, ef: int) -> "SearchPlan":
        return cls(first_ef=ef, retry_ef=ef, retry_distance=np.inf)


def find_nearest_neighbours(queries: np.ndarray, points: np.ndarray, k: int = 1) -> Neighbours:
    """Find each query's nearest points: through an index for a large job, and otherwise exactly.

    Args:
        queries: `[queries, dim]`.
        points: `[points, dim]`.
        k: The number of neighbours for each query.

    Returns:
        The `[queries, k]` rows and squared distances. An index search is tuned to `TARGET_RECALL`.
    """
    if _should_use_index(len(queries), points):
        index = HnswIndex(points)
        if index.tune(queries, k):
            return index.search(queries, k)
    return find_exact_neighbours(queries, points, k)


def _should_use_index(query_count: int, points: np.ndarray) -> bool:
    if len(points) < MIN_INDEXED_POINTS or query_count <= TUNING_QUERY_COUNT:
        return False
    return query_count >= MIN_QUERIES_TO_BUILD or _get_index_path(points).exists()


class HnswIndex:
    """An HNSW graph (Malkov and Yashunin 2018), built once for given points and then loaded from the cache.

    Args:
        points: `[points, dim]`.
    """

    def __init__(self, points: np.ndarray) -> None:
        self._points = points
        self._graph = _load_or_build_graph(points)
        self.plan = SearchPlan.create_single_pass(EF_CANDIDATES[0])

    def search(self, queries: np.ndarray, k: int = 1) -> Neighbours:
        """Return the approximate `k` nearest points of `[queries, dim]` vectors, following `self.plan`."""
        neighbours = self._query_graph(queries, k, self.plan.first_ef)
        retry_mask = neighbours.squared_distances[:, -1] >= self.plan.retry_distance  # [queries]
        if retry_mask.any():
            retried = self._query_graph(queries[retry_mask], k, self.plan.retry_ef)
            neighbours.rows[retry_mask] = retried.rows
            neighbours.squared_distances[retry_mask] = retried.squared_distances
        return neighbours

    def tune(self, queries: np.ndarray, k: int = 1) -> bool:
        """Set `self.plan` by increasing `ef` until a sample of `queries` reaches `TARGET_RECALL`.

        Returns:
            False if the index becomes slower than exact search before it reaches that recall.
        """
        stride = max(1, len(queries) // TUNING_QUERY_COUNT)
        sample = queries[::stride]  # [sample, dim]
        start_time = time.perf_counter()
        exact_distances = find_exact_neighbours(sample, self._points, k).squared_distances  # [sample, k]
        exact_seconds = time.perf_counter() - start_time
        # Recall compares distances rather than rows, so that a tied point counts as correct.
        max_correct_distances = exact_distances[:, -1:] * (1 + 1e-4) + 1e-6  # [sample, 1]

        distances_by_ef = {}
        for ef in EF_CANDIDATES:
            if ef < k:
                continue
            self.plan = SearchPlan.create_single_pass(ef)
            start_time = time.perf_counter()
            distances_by_ef[ef] = self._query_graph(sample, k, ef).squared_distances  # [sample, k]
            if time.perf_counter() - start_time > exact_seconds:
                return False
            recall = (distances_by_ef[ef] <= max_correct_distances).mean()
            if recall >= TARGET_RECALL:
                self.plan = _choose_plan(distances_by_ef, ef, max_correct_distances)
                return True
        return False

    def _query_graph(self, queries: np.ndarray, k: int, ef: int) -> Neighbours:
        self._graph.set_ef(ef)
        rows, squared_distances = self._graph.knn_query(_pad_to_simd_width(queries), k)
        return Neighbours(rows.astype(np.int64), squared_distances)


def _choose_plan(
    distances_by_ef: dict[int, np.ndarray], retry_ef: int, max_correct_distances: np.ndarray
) -> SearchPlan:
    """Return the cheapest two-pass plan with the sample recall of a single pass at `retry_ef`.

    A search with a small `ef` that misses a neighbour ends far from its query, so only distant results are retried.

    Args:
        distances_by_ef: The sample's `[sample, k]` squared distances at each `ef` tried.
        retry_ef: The `ef` that reached `TARGET_RECALL`.
        max_correct_distances: `[sample, 1]`, the largest squared distance of a correct neighbour.
    """
    required_correct_counts = (distances_by_ef[retry_ef] <= max_correct_distances).sum(axis=1)  # [sample]
    cost_by_plan = {}
    for first_ef, distances in distances_by_ef.items():
        correct_counts = (distances <= max_correct_distances).sum(axis=1)  # [sample]
        kth_distances = distances[:, -1]  # [sample]
        retry_distance = kth_distances[correct_counts < required_correct_counts].min(initial=np.inf)
        retry_fraction = (kth_distances >= retry_distance).mean()
        cost_by_plan[SearchPlan(first_ef, retry_ef, retry_distance)] = first_ef + retry_ef * retry_fraction
    return min(cost_by_plan, key=lambda plan: cost_by_plan[plan])


def _load_or_build_graph(points: np.ndarray) -> hnswlib.Index:
    index_path = _get_index_path(points)
    graph = _create_empty_graph(points)
    try:
        graph.load_index(str(index_path))
    except RuntimeError:  # the file is missing or corrupt
        graph = _build_graph(points)
        with write_atomically(index_path) as temporary_path:
            graph.save_index(str(temporary_path))
    return graph


def _build_graph(points: np.ndarray) -> hnswlib.Index:
    graph = _create_empty_graph(points)
    graph.init_index(len(points), M=LINKS_PER_NODE, ef_construction=EF_CONSTRUCTION)
    block_starts = range(0, len(points), BUILD_BLOCK_SIZE)
    for start in tqdm(block_starts, desc="Indexing", unit_scale=BUILD_BLOCK_SIZE, delay=1, disable=None):
        graph.add_items(_pad_to_simd_width(points[start : start + BUILD_BLOCK_SIZE]))
    return graph


def _create_empty_graph(points: np.ndarray) -> hnswlib.Index:
    padded_dim = _pad_to_simd_width(points[:1]).shape[1]
    return hnswlib.Index("l2", padded_dim)


def _pad_to_simd_width(table: np.ndarray) -> np.ndarray:
    """Append zero columns, which change no distance, up to the multiple that hnswlib's widest instructions need."""
    padding = -table.shape[1] % SIMD_WIDTH
    return np.pad(table, [(0, 0), (0, padding)])


def _get_index_path(points: np.ndarray) -> Path:
    points_hash = xxhash.xxh3_128_hexdigest(np.ascontiguousarray(points).data)
    file_name = f"{points_hash}-{points.shape[1]}-{LINKS_PER_NODE}-{EF_CONSTRUCTION}.hnsw"
    return get_cache_directory("lexicon", "indexes") / file_name

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_xlnmt.vectors import hnsw_index as neighbours
from hf_xlnmt.vectors.exact_search import find_best_matches, find_exact_neighbours


def sample_tables(seed, *counts, dim=8):
    generator = np.random.default_rng(seed)
    return [generator.standard_normal((count, dim), np.float32) for count in counts]


@pytest.fixture
def list_indexes(tmp_path, monkeypatch):
    """Return a function that lists the cached indexes, under low size thresholds and a simulated clock.

    A query costs one time unit for each point in exact search, and 20 for each candidate in the index.
    """
    clock = SimpleNamespace(time=0)
    query_graph = neighbours.HnswIndex._query_graph

    def search_exactly(queries, points, k):
        clock.time += len(queries) * len(points)
        return find_exact_neighbours(queries, points, k)

    def search_index(index, queries, k, ef):
        clock.time += len(queries) * 20 * ef
        return query_graph(index, queries, k, ef)

    monkeypatch.setattr(neighbours, "get_cache_directory", lambda *_: tmp_path)
    monkeypatch.setattr(neighbours, "time", SimpleNamespace(perf_counter=lambda: clock.time))
    monkeypatch.setattr(neighbours, "find_exact_neighbours", search_exactly)
    monkeypatch.setattr(neighbours.HnswIndex, "_query_graph", search_index)
    monkeypatch.setattr(neighbours, "MIN_INDEXED_POINTS", 500)
    monkeypatch.setattr(neighbours, "MIN_QUERIES_TO_BUILD", 1500)
    return lambda: list(tmp_path.glob("*.hnsw"))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 99), count=st.sampled_from([3, 50, 8193, 20_000]), k=st.integers(1, 3))
def test_exact_search_equals_sorting_every_distance(seed, count, k):
    queries, points = sample_tables(seed, 7, count)
    distances = np.square(queries[:, None] - points).sum(axis=2)
    rows, actual_distances = find_exact_neighbours(queries, points, k)
    assert np.array_equal(rows, distances.argsort(axis=1)[:, :k])
    assert actual_distances == pytest.approx(np.sort(distances, axis=1)[:, :k], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_csls_equals_its_definition(seed):
    source, target = sample_tables(seed, 1100, 90)
    cosines = source @ target.T / np.outer(np.linalg.norm(source, axis=1), np.linalg.norm(target, axis=1))
    csls = 2 * cosines - np.sort(cosines, axis=0)[-10:].mean(axis=0)
    assert np.array_equal(find_best_matches(source, target, "csls"), csls.argmax(axis=1))


@pytest.mark.parametrize(("seed", "dim", "k"), [(0, 8, 1), (1, 32, 1), (2, 16, 10)])
def test_index_agrees_with_exact_search(list_indexes, seed, dim, k):
    queries, points = sample_tables(seed, 2000, 3000, dim=dim)
    rows, _ = neighbours.find_nearest_neighbours(queries, points, k)
    assert (rows[:, 0] == find_exact_neighbours(queries, points).rows[:, 0]).mean() >= 0.99
    assert len(list_indexes()) == 1


def test_exact_search_is_used_when_the_index_would_be_slower(list_indexes):
    queries, points = sample_tables(0, 2600, 600, dim=300)
    assert np.array_equal(
        neighbours.find_nearest_neighbours(queries, points).rows, find_exact_neighbours(queries, points).rows
    )
    assert len(list_indexes()) == 1


@pytest.mark.parametrize(("query_count", "point_count"), [(1499, 1000), (1500, 499)])
def test_no_index_is_built_below_either_threshold(list_indexes, query_count, point_count):
    neighbours.find_nearest_neighbours(*sample_tables(0, query_count, point_count))
    assert not list_indexes()


def test_cached_index_is_reused(list_indexes):
    queries, points = sample_tables(0, 1500, 1000)
    rows = neighbours.find_nearest_neighbours(queries, points).rows
    (index_path,) = list_indexes()
    inode = index_path.stat().st_ino
    assert np.array_equal(neighbours.find_nearest_neighbours(queries, points).rows, rows)
    assert index_path.stat().st_ino == inode


def test_smaller_job_uses_the_cached_index_and_rebuilds_it_if_corrupt(list_indexes):
    queries, points = sample_tables(0, 1500, 1000)
    rows = neighbours.find_nearest_neighbours(queries, points).rows
    (index_path,) = list_indexes()
    index_path.write_bytes(index_path.read_bytes()[:1000])
    assert (neighbours.find_nearest_neighbours(queries[:1200], points).rows == rows[:1200]).mean() >= 0.99
    assert index_path.stat().st_size > 1000

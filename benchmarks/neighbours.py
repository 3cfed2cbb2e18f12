"""Nearest neighbours on one thread: the project's index and exact search, faiss's flat index and SciPy's KD-tree.

    OMP_NUM_THREADS=1 taskset -c 0 python benchmarks/neighbours.py --words 200000 --kind clustered

Needs faiss-cpu and scipy. "Translated" queries are stored words with noise added; "unrelated" ones are fresh draws.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import typer

DIM = 300
TOPIC_COUNT = 50
WORDS_PER_CLUSTER = 100
TRANSLATION_COSINE = 0.7
QUERY_COUNT = 3000
TUNING_QUERY_COUNT = 1000
KD_TREE_QUERY_COUNT = 20


def generate_data(words: int, kind: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return `[words, DIM]` unit vectors and named query sets. Cosines are about 0.55 in a cluster, 0.15 in a topic."""
    generator = np.random.default_rng(0)

    def sample_around(centres: np.ndarray, count: int, cosine: float) -> np.ndarray:
        vectors = generator.standard_normal((count, DIM), np.float32) * ((1 - cosine**2) / DIM) ** 0.5
        vectors += cosine * centres[generator.integers(len(centres), size=count)]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    centres = np.zeros((1, DIM), np.float32)
    if kind == "clustered":
        topic_centres = sample_around(centres, TOPIC_COUNT, 0)
        centres = sample_around(topic_centres, words // WORDS_PER_CLUSTER, 0.5)
    points = sample_around(centres, words, 0.75)
    return points, {
        "translated": sample_around(points, QUERY_COUNT, TRANSLATION_COSINE),
        "unrelated": sample_around(centres, QUERY_COUNT, 0.75),
    }


def time_search(search: Callable[[np.ndarray], np.ndarray], queries: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each query's nearest row, and the number of queries per second."""
    start = time.perf_counter()
    rows = search(queries)
    return rows.ravel(), len(queries) / (time.perf_counter() - start)


def main(words: int = 200_000, kind: Literal["clustered", "random"] = "clustered") -> None:
    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["HF_ASSETS_CACHE"] = cache_directory  # read on import; a saved index would hide the build
        compare_searches(*generate_data(words, kind), Path(cache_directory))


def compare_searches(points: np.ndarray, query_sets: dict[str, np.ndarray], cache_directory: Path) -> None:
    import faiss
    import psutil
    from scipy.spatial import KDTree

    from hf_xlnmt.vectors.exact_search import find_exact_neighbours
    from hf_xlnmt.vectors.hnsw_index import HnswIndex

    initial_rss = psutil.Process().memory_info().rss
    start = time.perf_counter()
    index = HnswIndex(points)
    seconds = time.perf_counter() - start
    memory_bytes = psutil.Process().memory_info().rss - initial_rss
    disk_bytes = sum(path.stat().st_size for path in cache_directory.rglob("*.hnsw"))
    print(
        f"index: built in {seconds:.0f} s; {memory_bytes / 1e6:,.0f} MB in memory, {disk_bytes / 1e6:,.0f} MB on disk"
    )

    faiss_index = faiss.IndexFlatL2(DIM)
    faiss_index.add(points)
    tree = KDTree(points)
    for name, all_queries in query_sets.items():
        tuning_queries = all_queries[:TUNING_QUERY_COUNT]
        queries = all_queries[TUNING_QUERY_COUNT:]
        is_index_faster = index.tune(tuning_queries)
        exact_rows, exact_rate = time_search(lambda batch: find_exact_neighbours(batch, points).rows, queries)
        rows, index_rate = time_search(lambda batch: index.search(batch)[0], queries)
        _, faiss_rate = time_search(lambda batch: faiss_index.search(batch, 1)[1], queries)
        _, tree_rate = time_search(lambda batch: tree.query(batch)[1], queries[:KD_TREE_QUERY_COUNT])
        recall = (rows == exact_rows).mean()
        print(
            f"{name}: ef {index.plan.first_ef} and {index.plan.retry_ef}, recall at 1 {recall:.3f}, "
            f"{'index' if is_index_faster else 'exact search'} chosen; queries per second: index {index_rate:,.0f}, "
            f"exact {exact_rate:,.0f}, faiss flat {faiss_rate:,.0f}, KD-tree {tree_rate:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)

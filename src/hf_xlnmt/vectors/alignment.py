"""Supervised alignment of word vectors: a linear map from one space into another, learned from word pairs."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import numpy as np

from hf_xlnmt.vectors.dictionary import WordPair, find_paired_rows
from hf_xlnmt.vectors.exact_search import CSLS_NEIGHBOURS
from hf_xlnmt.vectors.table import WordVectors, centre_rows, normalize_rows

if TYPE_CHECKING:
    import torch

Method = Literal["procrustes", "rcsls"]

MIN_WORD_PAIRS = 10
RCSLS_STEPS = 100
RCSLS_LEARNING_RATE = 0.002
RCSLS_BATCH_SIZE = 512
MAX_RCSLS_WORDS = 20_000
"""RCSLS searches for neighbours among this many of each language's most frequent words."""


def align_to_space(
    source: WordVectors, target: WordVectors, pairs: Iterable[WordPair], method: Method = "rcsls"
) -> WordVectors:
    """Map the source vectors into the target's space.

    Args:
        source: The vectors to map, `[source_words, source_dim]`.
        target: Vectors in the destination space, `[target_words, target_dim]`.
        pairs: The training dictionary of (source word, target word). Pairs that lack a vector are ignored.
        method: `procrustes` for the best orthogonal map, or `rcsls` to refine that map by gradient descent.

    Returns:
        The source words with unit-length vectors, `[source_words, target_dim]`.

    Raises:
        ValueError: Fewer than `MIN_WORD_PAIRS` pairs have both vectors.
    """
    row_pairs = np.array(find_paired_rows(source, target, pairs))  # [pairs, 2]
    if len(row_pairs) < MIN_WORD_PAIRS:
        raise ValueError(
            f"Only {len(row_pairs)} word pairs have both a source and a target vector; "
            f"alignment requires at least {MIN_WORD_PAIRS}.\n"
            "Use a larger dictionary, with the source language in its first column."
        )
    source_table = normalize_rows(centre_rows(normalize_rows(source.table)))  # [source_words, source_dim]
    target_table = normalize_rows(target.table)  # [target_words, target_dim]
    paired_source = source_table[row_pairs[:, 0]]  # [pairs, source_dim]
    paired_target = target_table[row_pairs[:, 1]]  # [pairs, target_dim]
    mapping = _solve_procrustes(paired_source, paired_target)  # [source_dim, target_dim]
    if method == "rcsls":
        mapping = _refine_with_rcsls(source_table, target_table, row_pairs, mapping)
    return WordVectors(source.words, normalize_rows(source_table @ mapping))


def _solve_procrustes(paired_source: np.ndarray, paired_target: np.ndarray) -> np.ndarray:
    """Return the orthogonal `[source_dim, target_dim]` matrix W that minimizes |paired_source W - paired_target|."""
    cross_covariance = paired_source.T @ paired_target  # [source_dim, target_dim]
    decomposition = np.linalg.svd(cross_covariance, full_matrices=False)
    return decomposition.U @ decomposition.Vh


def _refine_with_rcsls(
    source_table: np.ndarray, target_table: np.ndarray, row_pairs: np.ndarray, initial_mapping: np.ndarray
) -> np.ndarray:
    """Maximize the word pairs' mean CSLS, without the orthogonality constraint (Joulin et al. 2018).

    Args:
        source_table: `[source_words, source_dim]`, unit-length rows.
        target_table: `[target_words, target_dim]`, unit-length rows.
        row_pairs: `[pairs, 2]`, the source row and the target row of each word pair.
        initial_mapping: `[source_dim, target_dim]`.

    Returns:
        The refined `[source_dim, target_dim]` mapping.
    """
    import torch  # takes seconds to import
    from torch.nn.functional import normalize

    source_vectors = torch.from_numpy(source_table)
    target_vectors = torch.from_numpy(target_table)
    frequent_target = target_vectors[:MAX_RCSLS_WORDS]  # [frequent_words, target_dim]
    mapping = torch.tensor(initial_mapping, requires_grad=True)
    optimizer = torch.optim.Adam([mapping], lr=RCSLS_LEARNING_RATE)
    generator = np.random.default_rng(0)
    for _ in range(RCSLS_STEPS):
        batch_rows = torch.from_numpy(generator.permutation(row_pairs)[:RCSLS_BATCH_SIZE])  # [batch, 2]
        batch_source = normalize(source_vectors[batch_rows[:, 0]] @ mapping)  # [batch, target_dim]
        batch_target = target_vectors[batch_rows[:, 1]]  # [batch, target_dim]
        frequent_source = normalize(source_vectors[:MAX_RCSLS_WORDS] @ mapping)  # [frequent_words, target_dim]
        cosines = (batch_source * batch_target).sum(dim=1)  # [batch]
        source_hubness = _compute_hubness(batch_source, frequent_target)  # [batch]
        target_hubness = _compute_hubness(batch_target, frequent_source)  # [batch]
        csls = 2 * cosines - source_hubness - target_hubness  # [batch]
        loss = -csls.mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return mapping.detach().numpy()


def _compute_hubness(queries: "torch.Tensor", candidates: "torch.Tensor") -> "torch.Tensor":
    """Return each unit-length query's mean cosine with its nearest candidates, `[queries]`."""
    cosines = queries.detach() @ candidates.detach().T  # [queries, candidates]
    neighbour_count = min(CSLS_NEIGHBOURS, len(candidates))
    neighbour_rows = cosines.topk(neighbour_count).indices  # [queries, neighbours]
    mean_neighbour = candidates[neighbour_rows].mean(dim=1)  # [queries, dim]
    return (queries * mean_neighbour).sum(dim=1)

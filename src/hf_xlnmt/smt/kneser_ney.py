"""Estimating the n-gram model, with interpolated Kneser-Ney smoothing (Chen and Goodman 1999)."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hf_xlnmt.modeling.search.ngram_model import NGRAM_ORDER, NgramModel, hash_ngrams
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, START

MIN_DISCOUNT = 0.5
MAX_DISCOUNT = 0.95
REPEATED_DISCOUNT_FACTOR = 1.4  # for an n-gram with a count above 1


def estimate_ngram_model(
    sentences: Iterable[Sequence[int]], group_ids: Sequence[int], language: int, unit_count: int
) -> NgramModel:
    """Estimate one language's model, without the n-grams of two or more subwords that only one sentence group has.

    Hashes can be inverted by enumeration, so those n-grams would spell out sentences and rare words. Their probability
    mass goes to the back-off weight of their context.

    Args:
        sentences: The subword ids of each sentence.
        group_ids: Each sentence's id in `SentenceGroups`.
        language: The language's index.
        unit_count: The size of the target vocabulary.
    """
    padded = chain.from_iterable([*[START] * (NGRAM_ORDER - 1), *sentence, EOS] for sentence in sentences)
    tokens = np.fromiter(padded, np.int64)
    rows = sliding_window_view(tokens, NGRAM_ORDER)[tokens[NGRAM_ORDER - 1 :] != START]  # [rows, ORDER]
    is_sentence_start = rows[:, -2] == START  # [rows]
    row_group_ids = np.asarray(group_ids)[is_sentence_start.cumsum() - 1]  # [rows]
    ngram_hashes = hash_ngrams(rows, language)  # [rows, ORDER]
    context_hashes = np.pad(hash_ngrams(rows[:, :-1], language), ((0, 0), (1, 0)))  # [rows, ORDER]
    lower_order = np.full(len(rows), 1 / unit_count)  # [rows]
    scores = []
    backoffs = []
    for context_size in range(NGRAM_ORDER):
        keys, first_rows, key_indices, counts = np.unique(
            ngram_hashes[:, context_size], return_index=True, return_inverse=True, return_counts=True
        )
        if context_size < NGRAM_ORDER - 1:  # a shorter n-gram counts once for each token that it follows
            _, extension_rows = np.unique(ngram_hashes[:, context_size + 1], return_index=True)
            counts = np.bincount(key_indices[extension_rows])  # [keys]
        is_in_other_group = row_group_ids != row_group_ids[first_rows][key_indices]  # [rows]
        is_stored = (np.bincount(key_indices, is_in_other_group) > 0) | (context_size == 0)  # [keys]
        discounted_counts = (counts - _estimate_discounts(counts)) * is_stored  # [keys]
        contexts, context_indices = np.unique(context_hashes[first_rows, context_size], return_inverse=True)
        totals = np.bincount(context_indices, counts)  # [contexts]
        backoff = 1 - np.bincount(context_indices, discounted_counts) / totals  # [contexts]
        probabilities = discounted_counts / totals[context_indices] + backoff[context_indices] * lower_order[first_rows]
        lower_order = probabilities[key_indices]
        scores.append((keys[is_stored], np.log(probabilities[is_stored])))
        backoffs.append((contexts[backoff < 1], np.log(backoff[backoff < 1])))
    keys = np.unique(np.concatenate([table_keys for table_keys, _ in scores + backoffs]))
    values = np.zeros((len(keys), 2), np.float32)
    for column, tables in enumerate((scores, backoffs)):
        for table_keys, table_values in tables:
            values[keys.searchsorted(table_keys), column] = table_values
    return NgramModel(keys, values)


def _estimate_discounts(counts: np.ndarray) -> np.ndarray:
    """Return the discount of each of `counts` [keys], from D = n1 / (n1 + 2 n2), where nk keys have a count of k."""
    singleton_count = (counts == 1).sum()
    doubleton_count = (counts == 2).sum()
    discount = np.clip(singleton_count / max(singleton_count + 2 * doubleton_count, 1), MIN_DISCOUNT, MAX_DISCOUNT)
    return discount * np.where(counts > 1, REPEATED_DISCOUNT_FACTOR, 1)

"""Selecting the aligned vectors that a model stores."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.vocabulary.frozen_words import FrozenWordTable
from hf_xlnmt.vectors import WordVectors

DEFAULT_TARGET_WORD_LIMIT = 12_000  # for each language


class VectorCoverage(NamedTuple):
    """The fraction of running words that have a vector, and the words that have none."""

    fraction: float
    missing_words: list[str]


def select_vectors(
    vectors: WordVectors, words: Iterable[str], orthography: Orthography, limit: int | None = None
) -> WordVectors:
    """Return the vectors of `words`, in that order and spelling. The lookup ignores case.

    Args:
        vectors: One language's vectors.
        words: The words to select. Those without a vector are skipped.
        orthography: That language's orthography.
        limit: The maximum number of vectors to return.
    """
    table = FrozenWordTable({orthography.language: vectors.words})
    words_by_row: dict[int, str] = {}
    for word in words:
        row = table.find_row(word, orthography) if orthography.is_word(word) else None
        if row is not None:
            words_by_row.setdefault(row, word)
        if len(words_by_row) == limit:
            break
    return WordVectors(list(words_by_row.values()), vectors.table[list(words_by_row)])


def compute_coverage(vectors: WordVectors, word_counts: Mapping[str, int], orthography: Orthography) -> VectorCoverage:
    """Return the coverage of a text by `vectors`. The missing words are in the order of `word_counts`."""
    table = FrozenWordTable({orthography.language: vectors.words})
    missing_words = [word for word in word_counts if table.find_row(word, orthography) is None]
    missing_count = sum(word_counts[word] for word in missing_words)
    total_count = max(sum(word_counts.values()), 1)
    return VectorCoverage(1 - missing_count / total_count, missing_words)


def average_shared_words(language_vectors: Iterable[WordVectors]) -> WordVectors:
    """Return the thesis's joint table, in which a word of several languages has the mean of its vectors."""
    tables = list(language_vectors)
    rows_by_word: dict[str, int] = {}
    joint_rows = [
        [rows_by_word.setdefault(word.lower(), len(rows_by_word)) for word in vectors.words] for vectors in tables
    ]
    sums = np.zeros((len(rows_by_word), tables[0].dim), np.float32)  # [words, dim]
    for vectors, rows in zip(tables, joint_rows, strict=True):
        np.add.at(sums, rows, vectors.table)
    vector_counts = np.bincount(np.concatenate(joint_rows)).astype(np.float32)  # [words]
    return WordVectors(list(rows_by_word), sums / vector_counts[:, None])

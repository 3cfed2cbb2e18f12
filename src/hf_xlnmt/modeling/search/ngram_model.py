"""A back-off n-gram language model over target subwords, stored as a sorted hash table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel, share_with_kernels

NGRAM_ORDER = 4
LANGUAGE_SHIFT = 52  # a key is a language index, shifted above this many bits of hash
_HASH_MULTIPLIERS = np.array([0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB, 0x2545F4914F6CDD1D])
_HASH_MASK = (1 << LANGUAGE_SHIFT) - 1

UNSEEN_LOG_PROBABILITY = -12.0
"""Of a subword that has no unigram."""
NO_TABLE_LOG_PROBABILITY = -3.5
"""Of every subword in a language with no n-grams. It is a typical value, so that tuned weights keep their scale."""


class _HashTable(NamedTuple):
    """The keys with `key >> bucket_shift == n` are those from `bucket_offsets[n]` to before `bucket_offsets[n + 1]`."""

    keys: np.ndarray
    values: np.ndarray
    bucket_offsets: np.ndarray
    bucket_shift: int


@dataclass(eq=False)
class NgramModel:
    """The n-grams of every target language, as in an ARPA file but with hashes for keys.

    Attributes:
        keys: [ngrams], from `hash_ngrams`, ascending.
        values: [ngrams, 2], the log-probability of the last token, and the log back-off weight as a context.
    """

    keys: np.ndarray
    values: np.ndarray

    @classmethod
    def empty(cls) -> "NgramModel":
        return cls(np.zeros(0, np.int64), np.zeros((0, 2), np.float32))

    def score(self, sequences: np.ndarray, language_index: int) -> np.ndarray:
        """Return [rows], log p(a row's later tokens | its first `NGRAM_ORDER - 1`).

        Args:
            sequences: [rows, NGRAM_ORDER - 1 + any], padded with 0.
        """
        if language_index not in self._language_indices:
            return NO_TABLE_LOG_PROBABILITY * np.count_nonzero(sequences[:, NGRAM_ORDER - 1 :], axis=1)
        scores = np.zeros(len(sequences))
        with np.errstate(over="ignore"):  # hashing wraps around
            _add_scores(scores, self._table, sequences, language_index << LANGUAGE_SHIFT)
        return scores

    @cached_property
    def _language_indices(self) -> set[int]:
        return set(np.bincount(self.keys >> LANGUAGE_SHIFT).nonzero()[0].tolist())

    @cached_property
    def _table(self) -> _HashTable:
        """Hashes are uniform, so a bucket has about one key."""
        keys_per_language = len(self.keys) // len(self._language_indices)
        bucket_shift = LANGUAGE_SHIFT - keys_per_language.bit_length()
        key_limit = (max(self._language_indices) + 1) << LANGUAGE_SHIFT
        bucket_sizes = np.bincount(self.keys >> bucket_shift, minlength=key_limit >> bucket_shift)
        bucket_offsets = np.append(0, bucket_sizes.cumsum()).astype(np.int32)
        return _HashTable(self.keys, self.values, bucket_offsets, bucket_shift)


def hash_ngrams(tokens: np.ndarray, language_index: int) -> np.ndarray:
    """Return [rows, n], where column i is the key of the last i + 1 tokens of that row of `tokens` [rows, n].

    The keys are saved with a model, so this function must not change.
    """
    token_hashes = _hash_token(tokens[:, ::-1], np.arange(tokens.shape[1]))
    return (token_hashes.cumsum(1) & _HASH_MASK) | (language_index << LANGUAGE_SHIFT)


@share_with_kernels
def _hash_token(token_id: Any, distance: Any) -> Any:
    """Hash a token that is `distance` before the end of its n-gram. Both are scalars, or both are arrays."""
    product = token_id * _HASH_MULTIPLIERS[distance]
    return (product ^ (product >> 29)) * _HASH_MULTIPLIERS[1]


@compile_kernel
def _add_scores(scores: np.ndarray, table: _HashTable, sequences: np.ndarray, language_bits: int) -> None:
    for row in range(len(sequences)):
        for end in range(NGRAM_ORDER, sequences.shape[1] + 1):
            if not sequences[row, end - 1]:
                break
            for start in range(end - NGRAM_ORDER, end):  # back off, from the longest n-gram
                index = _find_ngram(table, sequences, row, start, end, language_bits)
                if index >= 0:
                    scores[row] += table.values[index, 0]
                    break
                if start == end - 1:
                    scores[row] += UNSEEN_LOG_PROBABILITY
                    break
                context_index = _find_ngram(table, sequences, row, start, end - 1, language_bits)
                if context_index >= 0:
                    scores[row] += table.values[context_index, 1]


@share_with_kernels
def _find_ngram(table: _HashTable, sequences: np.ndarray, row: int, start: int, end: int, language_bits: int) -> int:
    """Return the index of the key of `sequences[row, start:end]`, or -1."""
    ngram_hash = 0
    for position in range(start, end):
        ngram_hash += _hash_token(sequences[row, position], end - 1 - position)
    key = (ngram_hash & _HASH_MASK) | language_bits
    bucket = key >> table.bucket_shift
    for index in range(table.bucket_offsets[bucket], table.bucket_offsets[bucket + 1]):
        if table.keys[index] == key:
            return index
    return -1

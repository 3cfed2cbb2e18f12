"""Parsing a batch of `input_ids` into its distinct words. It runs in numpy, to avoid device synchronization."""

from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.vocabulary.token_ids import (
    FIRST_FEATURE,
    FIRST_FROZEN_FEATURE,
    FIRST_LANGUAGE,
    FIRST_PIECE,
    is_language,
    is_word_start,
)

HASH_BITS = 54  # the low bits of a word's 64-bit key; the high bits hold its language index


class WordBatch(NamedTuple):
    """The distinct words of a batch, sorted by language, and the positions at which they occur.

    A word is one bag of rows in the trained table and one in the frozen table. Segment ids give each row's word.
    """

    shapes: np.ndarray  # [batch, src_len]; 0 at padding, and at position 0, which holds the target-language token
    word_indices: np.ndarray  # [batch, src_len]; the word at each position that has a shape
    lengths: np.ndarray  # [batch]; includes position 0
    target_languages: np.ndarray  # [batch]
    languages: np.ndarray  # [words]
    trained_rows: np.ndarray  # [trained_features]
    trained_segment_ids: np.ndarray  # [trained_features]; ascending
    frozen_rows: np.ndarray  # [frozen_features]
    frozen_segment_ids: np.ndarray  # [frozen_features]; ascending


def read_language_pairs(input_ids: np.ndarray) -> np.ndarray:
    """Return the source and target language indices, [batch, 2], of `input_ids`, [batch, stream_len]."""
    languages = input_ids[is_language(input_ids)] - FIRST_LANGUAGE
    if len(languages) != 2 * len(input_ids):
        raise ValueError("input_ids must come from this model's tokenizer, one whole sentence to a row.")
    return languages.reshape(-1, 2)


def read_word_batch(input_ids: np.ndarray, multiple: int = 1) -> WordBatch:
    """Parse `input_ids`, and deduplicate its words so that the embedder computes each once.

    Args:
        input_ids: The tokenizer's output, [batch, stream_len].
        multiple: `src_len` is padded to a multiple of this.
    """
    source_languages, target_languages = read_language_pairs(input_ids).T  # [batch] each
    start_mask = is_word_start(input_ids)  # [batch, stream_len]
    lengths = start_mask.sum(1) + 1  # [batch]
    positions = np.arange(lengths.max() + -lengths.max() % multiple)  # [src_len]
    word_mask = (positions > 0) & (positions < lengths[:, None])  # [batch, src_len]

    # A token is one occurrence of a word. Tokens are numbered through the whole batch.
    feature_offsets = np.flatnonzero((input_ids >= FIRST_FEATURE) & (input_ids < FIRST_PIECE))  # [features]
    feature_ids = input_ids.ravel()[feature_offsets]  # [features]
    token_of_feature = np.flatnonzero(start_mask).searchsorted(feature_offsets) - 1  # [features]
    token_languages = source_languages.repeat(lengths - 1)  # [tokens]
    token_keys = _hash_tokens(feature_ids, token_of_feature, token_languages)  # [tokens]
    _, first_token_of_word, word_of_token = np.unique(token_keys, return_index=True, return_inverse=True)

    # Select the features of each word's first token, in word order.
    word_of_feature = word_of_token[token_of_feature]  # [features]
    selected = np.flatnonzero(first_token_of_word[word_of_feature] == token_of_feature)  # [word_features]
    selected = selected[word_of_feature[selected].argsort(kind="stable")]
    selected_ids = feature_ids[selected]  # [word_features]
    segment_ids = word_of_feature[selected]  # [word_features]
    is_frozen = selected_ids >= FIRST_FROZEN_FEATURE  # [word_features]

    shapes = np.zeros(word_mask.shape, np.int64)
    shapes[word_mask] = input_ids[start_mask]
    word_indices = np.zeros(word_mask.shape, np.int64)
    word_indices[word_mask] = word_of_token
    # Padding points at word 0, which must exist even if every sentence is empty.
    dummy_word = np.zeros(0 if len(first_token_of_word) else 1, np.int64)
    return WordBatch(
        shapes=shapes,
        word_indices=word_indices,
        lengths=lengths,
        target_languages=target_languages.copy(),
        languages=np.append(token_languages[first_token_of_word], dummy_word),
        trained_rows=selected_ids[~is_frozen] - FIRST_FEATURE,
        trained_segment_ids=segment_ids[~is_frozen],
        frozen_rows=selected_ids[is_frozen] - FIRST_FROZEN_FEATURE,
        frozen_segment_ids=segment_ids[is_frozen],
    )


def _hash_tokens(feature_ids: np.ndarray, token_of_feature: np.ndarray, token_languages: np.ndarray) -> np.ndarray:
    """Return keys, [tokens], that are equal for tokens with the same language and the same bag of features."""
    feature_hashes = (feature_ids + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
    feature_hashes = (feature_hashes ^ (feature_hashes >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    feature_hashes = (feature_hashes ^ (feature_hashes >> 27)) * np.uint64(0x94D049BB133111EB)
    feature_hashes ^= feature_hashes >> 31
    token_hashes = np.zeros(len(token_languages), np.uint64)
    np.add.at(token_hashes, token_of_feature, feature_hashes)
    return (token_hashes >> (64 - HASH_BITS)) | (token_languages.astype(np.uint64) << HASH_BITS)

"""An inverted index from character n-grams to words, searched by a weighted Dice coefficient."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel
from hf_xlnmt.modeling.top_k import select_top_k

_CODE_POINT_BITS = 21  # so three code points fit in an int64


class DiceQuery(NamedTuple):
    """A word's known `ngram_ids` and its total `weight`, and the limits on the results."""

    ngram_ids: np.ndarray
    weight: float
    min_similarity: float
    max_count: int


class NgramPostings(NamedTuple):
    """Words are padded with a space at both ends.

    Attributes:
        ngram_ids: The id of each n-gram that occurs.
        offsets: [ngrams + 1]; n-gram n is in the `word_ids` from `offsets[n]` to before `offsets[n + 1]`.
        word_ids: [postings], each at most once for an n-gram.
    """

    ngram_ids: dict[str, int]
    offsets: np.ndarray
    word_ids: np.ndarray

    def get_ids(self, ngrams: Iterable[str]) -> np.ndarray:
        """Return the ids of those `ngrams` that occur. They are sorted, so that sums ignore the hash seed."""
        return np.array(sorted(map(self.ngram_ids.__getitem__, self.ngram_ids.keys() & ngrams)), np.int64)

    def find_best_words(
        self, query: DiceQuery, ngram_weights: np.ndarray, word_weights: np.ndarray
    ) -> Iterable[tuple[int, float]]:
        """Return word ids with 2 * shared weight / (word weight + query weight), highest first, and then by id.

        Args:
            ngram_weights: [ngrams].
            word_weights: [words].
        """
        shared_weights = np.zeros(len(word_weights))
        _add_postings(shared_weights, self.offsets, self.word_ids, ngram_weights, query.ngram_ids)
        word_ids = np.empty(len(word_weights), np.int64)
        similarities = np.empty(len(word_weights))
        count = _filter_words(word_ids, similarities, shared_weights, word_weights, query.weight, query.min_similarity)
        best = select_top_k(similarities[None, :count], query.max_count)
        return zip(word_ids[best.columns].tolist(), best.scores.tolist(), strict=True)


def create_postings(words: Sequence[str], ngram_lengths: Iterable[int]) -> NgramPostings:
    """Index the n-grams of `words`. `ngram_lengths` are at most 3."""
    text = "".join(f" {word} " for word in words)
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)
    padded_lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2  # [words]
    character_words = np.arange(len(words), dtype=np.int32).repeat(padded_lengths)  # [characters]
    remaining_lengths = padded_lengths.cumsum()[character_words] - np.arange(len(text))  # [characters], in the word

    ngrams: list[str] = []
    posting_counts = [np.zeros(1, np.int64)]
    word_ids = []
    for length in ngram_lengths:
        starts = np.flatnonzero(remaining_lengths >= length)  # [occurrences], as are the arrays below
        codes = np.sum([code_points[starts + offset] << offset * _CODE_POINT_BITS for offset in range(length)], 0)
        order = codes.argsort(kind="stable")
        starts = starts[order]
        is_new_ngram = np.diff(codes[order], prepend=-1) != 0
        is_posting = is_new_ngram | (np.diff(character_words[starts], prepend=-1) != 0)
        ngrams += [text[start : start + length] for start in starts[is_new_ngram].tolist()]
        posting_counts.append(np.bincount(is_new_ngram.cumsum()[is_posting] - 1))
        word_ids.append(character_words[starts[is_posting]])
    ngram_ids = {ngram: ngram_id for ngram_id, ngram in enumerate(ngrams)}
    return NgramPostings(ngram_ids, np.concatenate(posting_counts).cumsum(), np.concatenate(word_ids))


@compile_kernel
def _add_postings(
    shared_weights: np.ndarray,
    offsets: np.ndarray,
    word_ids: np.ndarray,
    ngram_weights: np.ndarray,
    ngram_ids: np.ndarray,
) -> None:
    for ngram_id in ngram_ids:
        ngram_weight = ngram_weights[ngram_id]
        for word_id in word_ids[offsets[ngram_id] : offsets[ngram_id + 1]]:
            shared_weights[word_id] += ngram_weight


@compile_kernel
def _filter_words(
    word_ids: np.ndarray,
    similarities: np.ndarray,
    shared_weights: np.ndarray,
    word_weights: np.ndarray,
    query_weight: float,
    min_similarity: float,
) -> int:
    """Fill in the `word_ids` and `similarities` of the words that reach `min_similarity`, and return their number."""
    count = 0
    for word_id, shared_weight in enumerate(shared_weights):
        total_weight = word_weights[word_id] + query_weight
        if 2 * shared_weight >= min_similarity * total_weight:
            word_ids[count] = word_id
            similarities[count] = min(2 * shared_weight / total_weight, 1.0)
            count += 1
    return count

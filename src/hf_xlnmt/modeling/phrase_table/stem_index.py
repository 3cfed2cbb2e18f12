"""Finding the words that share a stem with a word, whether their language inflects by prefixes or by suffixes."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from hf_xlnmt.modeling.phrase_table.ngram_postings import DiceQuery, create_postings

MIN_SIMILARITY = 0.2
IDF_EXPONENT = 1.5


class StemIndex:
    """Compares words by a Dice coefficient in which a character n-gram weighs more the fewer words have it.

    Affixes occur in many words, so they count for little.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._words = list(words)
        self._postings = create_postings(self._words, ngram_lengths=[2, 3])
        word_counts = np.diff(self._postings.offsets)  # [ngrams]
        self._ngram_weights = self._compute_weight(word_counts)  # [ngrams]
        self._unknown_weight = float(self._compute_weight(1))
        posting_weights = self._ngram_weights.repeat(word_counts)
        self._word_weights = np.bincount(self._postings.word_ids, posting_weights, len(self._words)).astype(np.float64)

    def find_similar_words(self, word: str, max_count: int) -> dict[str, float]:
        """Return up to `max_count` words with their similarity, the highest first, down to `MIN_SIMILARITY`."""
        ngrams = extract_ngrams(word)
        ngram_ids = self._postings.get_ids(ngrams)
        query_weight = self._ngram_weights[ngram_ids].sum() + self._unknown_weight * (len(ngrams) - len(ngram_ids))
        query = DiceQuery(ngram_ids, query_weight, MIN_SIMILARITY, max_count)
        best_words = self._postings.find_best_words(query, self._ngram_weights, self._word_weights)
        return {self._words[word_id]: similarity for word_id, similarity in best_words}

    def _compute_weight(self, word_count: Any) -> Any:
        return np.log((len(self._words) + 2) / (word_count + 1)) ** IDF_EXPONENT


def extract_ngrams(word: str) -> set[str]:
    """Return the character bigrams and trigrams of `word`, which is padded with a space at both ends."""
    text = f" {word} "
    bigrams = list(map(operator.add, text, text[1:]))
    return {*bigrams, *map(operator.add, bigrams, text[2:])}


def compute_overlap(first_ngrams: set[str], second_ngrams: set[str]) -> float:
    """Return the unweighted Dice coefficient of two results of `extract_ngrams`."""
    return 2 * len(first_ngrams & second_ngrams) / (len(first_ngrams) + len(second_ngrams))

"""Finding the words with the most similar spelling, by the Dice coefficient of their character bigrams."""

from collections.abc import Iterable

import numpy as np

from hf_xlnmt.modeling.phrase_table.ngram_postings import DiceQuery, create_postings

MIN_SIMILARITY = 0.45


class SpellingIndex:
    """Words are padded with a space at both ends, so one of n letters has n + 1 bigrams."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = list(words)
        self._postings = create_postings(self._words, ngram_lengths=[2])
        self._bigram_weights = np.ones(len(self._postings.ngram_ids))
        self._bigram_counts = np.fromiter(map(len, self._words), np.float64, len(self._words)) + 1  # [words]

    def find_similar_words(self, word: str, max_count: int) -> dict[str, float]:
        """Return up to `max_count` words with their similarity, the highest first, down to `MIN_SIMILARITY`."""
        query = DiceQuery(self._postings.get_ids(_extract_bigrams(word)), len(word) + 1.0, MIN_SIMILARITY, max_count)
        best_words = self._postings.find_best_words(query, self._bigram_weights, self._bigram_counts)
        return {self._words[word_id]: similarity for word_id, similarity in best_words}


def compute_similarity(first: str, second: str) -> float:
    """Return the similarity that a `SpellingIndex` gives two words."""
    return 2 * len(_extract_bigrams(first) & _extract_bigrams(second)) / (len(first) + len(second) + 2)


def _extract_bigrams(word: str) -> set[str]:
    return set(map(str.__add__, f" {word}", f"{word} "))

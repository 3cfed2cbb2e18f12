"""A bag-of-character-trigrams model, for deciding which language a text resembles."""

import math
import operator
from collections import Counter
from collections.abc import Container, Sequence

from hf_xlnmt.modeling.text.word_cache import WordCache


def extract_trigrams(text: str) -> list[str]:
    """Return the trigram around each character of `text`, which is padded with a space at both ends."""
    bigrams = map(operator.add, f" {text}", text)
    return list(map(operator.add, bigrams, f"{text[1:]} "))


class TrigramModel:
    """p(trigram) = (count + pseudo_count) / (total count + 1).

    Args:
        counts: The trigrams of the training text.
        pseudo_count: The additive smoothing, above 0.
    """

    def __init__(self, counts: Counter[str], pseudo_count: float) -> None:
        self._counts = counts
        self._pseudo_count = pseudo_count
        self._denominator = counts.total() + 1
        self._log_probabilities = WordCache(self._compute_log_probability)
        self._held_out_corrections = WordCache(self.compute_held_out_correction)

    def score_trigrams(self, trigrams: Sequence[str], held_out: Container[str] = ()) -> float:
        """Return the log-likelihood of `trigrams`.

        Args:
            trigrams: From `extract_trigrams`.
            held_out: Trigrams of the training text whose counts are reduced by 1, for a leave-one-out score.
        """
        log_likelihood = sum(map(self._log_probabilities.__getitem__, trigrams))
        if held_out:
            held_out_trigrams = filter(held_out.__contains__, trigrams)
            log_likelihood += sum(map(self._held_out_corrections.__getitem__, held_out_trigrams))
        return log_likelihood

    def _compute_log_probability(self, trigram: str) -> float:
        return math.log((self._counts[trigram] + self._pseudo_count) / self._denominator)

    def compute_held_out_correction(self, trigram: str) -> float:
        """Return the change in the log-probability of a trigram of the training text if its count is reduced by 1."""
        smoothed_count = self._counts[trigram] + self._pseudo_count
        return math.log((smoothed_count - 1) / smoothed_count)

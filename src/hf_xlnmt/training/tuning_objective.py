"""The score that weight tuning maximizes, from sacreBLEU's sufficient statistics."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from sacrebleu import BLEU, CHRF

from hf_xlnmt.modeling.text.orthography import Orthography

LENGTH_RATIO_RANGE = (0.93, 1.04)


class TuningObjective:
    """BLEU plus chrF, less 100 times the distance of the length ratio from `LENGTH_RATIO_RANGE`.

    chrF still ranks systems where BLEU is near 0, and the penalty keeps output of the wrong length from gaming either.

    Args:
        references: One for each dev sentence.
        orthography: The target language's. BLEU counts its tokens, so that it works for scripts without spaces.
    """

    def __init__(self, references: Sequence[str], orthography: Orthography) -> None:
        self._orthography = orthography
        tokenized_references = [[self._tokenize(reference) for reference in references]]
        self._bleu = BLEU(tokenize="none", smooth_method="add-k", references=tokenized_references)
        self._chrf = CHRF(references=tokenized_references)
        self._bleu_statistic_count = 2 + 2 * self._bleu.max_ngram_order  # two lengths, then matches and totals
        self._get_statistics = cache(self._count_statistics)  # most translations recur in every pass

    def compute_statistics(self, sentence_index: int, translation: str) -> np.ndarray:
        """Return the counts of one translation. Summed over sentences, they determine the score."""
        return self._get_statistics(sentence_index, translation)

    def _count_statistics(self, sentence_index: int, translation: str) -> np.ndarray:
        text = self._tokenize(translation)
        statistics: list[int] = []
        for metric in (self._bleu, self._chrf):
            statistics += metric._compute_segment_statistics(text, metric._ref_cache[sentence_index])
        return np.array(statistics)

    def compute_scores(self, statistics: np.ndarray) -> np.ndarray:
        """Return [systems], from `statistics` [systems, counts], each system's summed over the sentences."""
        return np.array([self.compute_score(counts) for counts in statistics.tolist()])

    def compute_length_error(self, statistics: Sequence[int]) -> float:
        """Return the distance of the length ratio from `LENGTH_RATIO_RANGE`, given summed `statistics`."""
        translation_length, reference_length = statistics[:2]
        ratio = translation_length / max(reference_length, 1)
        min_ratio, max_ratio = LENGTH_RATIO_RANGE
        return max(min_ratio - ratio, ratio - max_ratio, 0)

    def compute_score(self, statistics: list[int]) -> float:
        """Return one system's score, from its `statistics` summed over the sentences."""
        bleu = self._bleu._compute_score_from_stats(statistics[: self._bleu_statistic_count])
        chrf = self._chrf._compute_score_from_stats(statistics[self._bleu_statistic_count :])
        return bleu.score + chrf.score - 100 * self.compute_length_error(statistics)

    def _tokenize(self, text: str) -> str:
        return " ".join(self._orthography.split_words(text))

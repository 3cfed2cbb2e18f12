"""Detection of input that is already in the target language."""

import math
from collections.abc import Iterable

from hf_xlnmt.modeling.phrase_table.phrase import EMPTY_ENTRY
from hf_xlnmt.modeling.translation.direction_resources import DirectionResources
from hf_xlnmt.modeling.vocabulary.token_ids import UNKNOWN

PSEUDO_COUNT = 0.5
MAX_WORD_LOG_RATIO = 3.0  # so that no single word, such as a loanword, decides
MIN_LOG_RATIO = 5.0
MIN_MEAN_LOG_RATIO = 1.0


class TargetLanguageDetector:
    """A unigram likelihood-ratio test between the two sides of one direction's training corpus."""

    def __init__(self, resources: DirectionResources) -> None:
        self._resources = resources
        self._source = resources.source_orthography
        self._target = resources.target_orthography
        self._phrase_table = resources.phrase_table

    def is_target_language(self, words: Iterable[str]) -> bool:
        """Whether the words of a line are much more probable in the target language than in the source language."""
        if self._resources.src_lang == self._resources.tgt_lang:
            return False
        log_ratios = [self._compute_log_ratio(word) for word in words]
        return sum(log_ratios) >= max(MIN_LOG_RATIO, MIN_MEAN_LOG_RATIO * len(log_ratios))

    def _compute_log_ratio(self, word: str) -> float:
        """Return log p(word | target) / p(word | source). A parallel corpus's two sides have about the same size."""
        key = self._source.get_key(word)
        if not (self._phrase_table and self._phrase_table.target_word_counts):
            return self._estimate_log_ratio(key)
        source_count = self._phrase_table.entries.get((key,), EMPTY_ENTRY).source_count
        target_count = self._phrase_table.target_word_counts.get(key, 0)
        log_ratio = math.log((target_count + PSEUDO_COUNT) / (source_count + PSEUDO_COUNT))
        return max(-MAX_WORD_LOG_RATIO, min(log_ratio, MAX_WORD_LOG_RATIO))

    def _estimate_log_ratio(self, key: str) -> float:
        """A model without a phrase table has no counts, and only its two vocabularies."""
        is_source_word = self._resources.is_known_word(key)
        target_ids = self._resources.vocabulary.target.encode_word(key, self._target)
        is_target_word = len(target_ids) == 1 and target_ids != [UNKNOWN]
        return MAX_WORD_LOG_RATIO * (is_target_word - is_source_word)


def describe_target_language_lines(line_count: int, src_lang: str, tgt_lang: str) -> str:
    """Return the warning for `line_count` lines for which `is_target_language` holds."""
    subject = "1 line appears" if line_count == 1 else f"{line_count:,} lines appear"
    return (
        f"{subject} to be in the target language ({tgt_lang}) already, and not in the source language ({src_lang}). "
        "Check --src_lang and --tgt_lang (src_lang and tgt_lang in Python)."
    )

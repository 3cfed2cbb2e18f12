"""The hard rules of the search, and the bonuses that help a beam to satisfy them."""

import math
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel, share_with_kernels
from hf_xlnmt.modeling.search.encoded_batch import EncodedBatch
from hf_xlnmt.modeling.vocabulary.token_ids import WordShape

COPY_BONUS = 2.0  # nats, for copying a possible name or a required word
_LATE_COPY_PENALTY = 4.0  # nats, for copying a required word where the beam would have ended
_MAX_TERM_PROBABILITY = 0.95


class _Rules(NamedTuple):
    eos_column: int
    no_repeat_ngram_size: int
    is_required: np.ndarray  # [batch, copies]
    name_bonuses: np.ndarray  # [batch, copies]
    max_lengths: np.ndarray  # [batch]


class Constraints:
    """Changes a step's scores [rows, columns] so that every translation obeys these rules:

    - It is not empty, has no `UNKNOWN`, and has a length that its source limits.
    - It copies no source word twice, and each required word (a protected span or a term) exactly once.
    - It repeats no n-gram of `no_repeat_ngram_size` tokens.

    Copying a possible name gets a bonus, since a network tends to replace a name that it has not seen.

    Args:
        eos_column: The column of `EOS`. The copies come before it, and `UNKNOWN` follows it.
    """

    def __init__(self, batch: EncodedBatch, eos_column: int, no_repeat_ngram_size: int = 0) -> None:
        shapes = batch.shapes[:, :eos_column]  # [batch, copies]
        self._is_term = shapes == WordShape.TERM
        self._has_terms = self._is_term.any()
        self._rules = _Rules(
            eos_column,
            no_repeat_ngram_size,
            is_required=(shapes == WordShape.LITERAL) | self._is_term,
            name_bonuses=COPY_BONUS * (shapes == WordShape.UNKNOWN_CAPITALIZED),
            max_lengths=4 + 2 * batch.lengths + batch.byte_counts // 2,
        )

    def boost_terms(self, scores: np.ndarray, attention: np.ndarray, sentences: np.ndarray) -> None:
        """Give each term's copy about as much probability as it has attention, by changing `scores` in place.

        The network never trained on terms. It would postpone one and write filler, since it may not end without it.

        Args:
            scores: [rows, columns], log-probabilities.
            attention: [rows, source_length].
            sentences: [rows], the index of each beam's sentence.
        """
        if self._has_terms:
            _boost_terms(scores, attention, sentences, self._is_term)

    def apply(self, scores: np.ndarray, history: np.ndarray, sentences: np.ndarray) -> None:
        """Apply the rules and bonuses to `scores` [rows, columns] in place. The other arguments are as in `Beams`."""
        _apply_rules(scores, history, sentences, self._rules)


@compile_kernel
def _boost_terms(scores: np.ndarray, attention: np.ndarray, sentences: np.ndarray, is_term: np.ndarray) -> None:
    for row, sentence in enumerate(sentences):
        total_probability = 0.0
        for position in range(is_term.shape[1]):
            if is_term[sentence, position]:
                total_probability += _MAX_TERM_PROBABILITY * attention[row, position]
        if total_probability:
            log_remainder = math.log1p(-total_probability)
            for column in range(scores.shape[1]):
                scores[row, column] += log_remainder
        for position in range(is_term.shape[1]):
            if is_term[sentence, position]:
                term_score = math.log(_MAX_TERM_PROBABILITY * attention[row, position] + 1e-9)
                scores[row, position] = np.logaddexp(scores[row, position], term_score)


@compile_kernel
def _apply_rules(scores: np.ndarray, history: np.ndarray, sentences: np.ndarray, rules: _Rules) -> None:
    eos_column = rules.eos_column
    length = history.shape[1]
    for row, sentence in enumerate(sentences):
        row_scores = scores[row]
        _ban_repeats(row_scores, history[row, 1:], eos_column, rules.no_repeat_ngram_size)
        row_scores[eos_column + 1] = -math.inf
        is_too_long = length >= rules.max_lengths[sentence]
        if is_too_long:
            row_scores[eos_column + 1 :].fill(-math.inf)

        may_end = length > 1
        for column in range(eos_column):
            is_pending = rules.is_required[sentence, column] and row_scores[column] > -math.inf
            score = -math.inf if is_too_long else row_scores[column] + rules.name_bonuses[sentence, column]
            if is_pending:  # the probability of `EOS` moves to a required word that the beam has yet to copy
                score = np.logaddexp(score + COPY_BONUS, row_scores[eos_column] - _LATE_COPY_PENALTY)
                may_end = False
            row_scores[column] = score
        if not may_end:
            row_scores[eos_column] = -math.inf


@share_with_kernels
def _ban_repeats(scores: np.ndarray, columns: np.ndarray, eos_column: int, ngram_size: int) -> None:
    """Ban a second copy of a word, and a repeated n-gram, in one beam's `scores`, given the `columns` that it wrote."""
    for index, column in enumerate(columns):
        max_length = min(ngram_size - 1, index)
        match_length = 0  # of the tokens before `index` that equal the beam's last tokens
        while match_length < max_length and columns[index - 1 - match_length] == columns[-1 - match_length]:
            match_length += 1
        if column < eos_column or match_length == ngram_size - 1:
            scores[column] = -math.inf

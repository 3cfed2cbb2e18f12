"""Rewards for the tokens that continue a piece of a translation in the memory (after Zhang et al. 2018)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel
from hf_xlnmt.modeling.phrase_table.translation_options import FIXED_POINT_SCALE, SentenceOptions
from hf_xlnmt.modeling.search.beam_search import START_COLUMN, Beams
from hf_xlnmt.modeling.search.engine import pad_rows
from hf_xlnmt.modeling.vocabulary.token_ids import PAD, START

MAX_MATCH_LENGTH = 10
"""The reward grows with the length of the matching n-gram, up to this many tokens."""
MIN_CONSUMED_LENGTH = 2
"""A slot that has ended a match of this length gives the beam no further reward, so that it does not loop."""

_BOUNDARY_COLUMN = -2  # matches no token


class _Slots(NamedTuple):
    columns: np.ndarray  # [batch, slots]
    weights: np.ndarray  # [batch, slots]
    counts: np.ndarray  # [batch], without padding


class MemoryMatcher:
    """Follows every beam through the `TranslationPieces` of its sentence. A slot is one of their tokens.

    Args:
        sentence_options: Those of each sentence in the batch.
        column_ids: [columns], the ascending token id of each column of the scores.
    """

    def __init__(self, sentence_options: Sequence[SentenceOptions], column_ids: np.ndarray) -> None:
        token_ids = pad_rows([sentence.pieces.token_ids for sentence in sentence_options])  # [batch, slots]
        columns = column_ids[:-1].searchsorted(token_ids)
        columns[column_ids[columns] != token_ids] = _BOUNDARY_COLUMN  # also a token that this batch cannot write
        columns[token_ids == PAD] = _BOUNDARY_COLUMN
        columns[token_ids == START] = START_COLUMN
        weights = pad_rows([sentence.pieces.weights for sentence in sentence_options], 0) / FIXED_POINT_SCALE
        slot_counts = np.array([len(sentence.pieces.token_ids) for sentence in sentence_options])
        self._slots = _Slots(columns, weights, slot_counts)
        self._match_lengths = np.zeros(columns.shape, np.int16)  # [rows, slots], of the match that ends before the slot
        self._is_consumed = np.zeros(columns.shape, bool)  # [rows, slots]

    def add_rewards(self, beams: Beams, feature_weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Advance past each beam's last token, and add the next token's weighted rewards to `scores` in place.

        A token's reward is the highest, over its slots, of the slot's weight times the relative length of the n-gram
        that the beam would have in common with the piece. The first token of a match gets none.

        Args:
            feature_weights: [batch], the weight of a reward.
            scores: [rows, columns].

        Returns:
            [rows, columns], the rewards, from 0 to 1.
        """
        self._match_lengths = self._match_lengths.take(beams.parents, 0)
        self._is_consumed = self._is_consumed.take(beams.parents, 0)
        rewards = np.zeros(scores.shape, np.float32)
        _follow_pieces(self._slots, self._match_lengths, self._is_consumed, beams, feature_weights, rewards, scores)
        return rewards


@compile_kernel
def _follow_pieces(
    slots: _Slots,
    match_lengths: np.ndarray,
    is_consumed: np.ndarray,
    beams: Beams,
    feature_weights: np.ndarray,
    rewards: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Update `match_lengths`, `is_consumed` and `scores`, and fill in `rewards`, which is zero."""
    for row, sentence in enumerate(beams.sentences):
        last_column = beams.history[row, -1]
        match_length = 0  # of the match that ends at the previous slot
        for slot in range(slots.counts[sentence]):
            column = slots.columns[sentence, slot]
            extended_length = match_lengths[row, slot] + 1 if column == last_column else 0
            if extended_length >= MIN_CONSUMED_LENGTH:
                is_consumed[row, slot] = True
            match_lengths[row, slot] = match_length
            if match_length and column >= 0 and not is_consumed[row, slot]:
                reward = slots.weights[sentence, slot] * min(match_length + 1, MAX_MATCH_LENGTH) / MAX_MATCH_LENGTH
                if reward > rewards[row, column]:
                    scores[row, column] += feature_weights[sentence] * (reward - rewards[row, column])
                    rewards[row, column] = reward
            match_length = extended_length

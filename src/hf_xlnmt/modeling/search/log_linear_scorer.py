"""Combines the network, the phrase HMM, the n-gram model and the memory into the features of each candidate token."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel
from hf_xlnmt.modeling.phrase_table.translation_options import SentenceOptions
from hf_xlnmt.modeling.search.beam_search import Beams
from hf_xlnmt.modeling.search.deletion_costs import DeletionCosts, StepCosts
from hf_xlnmt.modeling.search.encoded_batch import EncodedBatch
from hf_xlnmt.modeling.search.features import DECODER_FEATURES, Candidates, get_feature_names, resolve_weights
from hf_xlnmt.modeling.search.memory_matcher import MemoryMatcher
from hf_xlnmt.modeling.search.ngram_model import NgramModel
from hf_xlnmt.modeling.search.phrase_hmm import UNEXPLAINED_PROBABILITY, PhraseHmm, TokenPrediction
from hf_xlnmt.modeling.search.subword_history import SubwordHistory
from hf_xlnmt.modeling.vocabulary.token_ids import WordShape

_MAX_OOV_DOUBT = 2.0  # nats, by which the network may lower the score of an OOV candidate


class _HmmStep(NamedTuple):
    """What a step knows from the phrase HMM.

    Attributes:
        network_scores: [entries], of the predicted tokens.
        is_oov_option: [entries], from `DeletionCosts.find_oov_options`.
    """

    prediction: TokenPrediction
    costs: StepCosts
    network_scores: np.ndarray
    is_oov_option: np.ndarray


class LogLinearScorer:
    """Each step has two stages: the `add_` methods on all columns, which is cheap, and `compute_features` on the best.

    Args:
        batch: Sentences with one target language.
        sentence_options: Those of each of them.
        column_ids: [columns], the ascending token id of each column of the scores.

    Attributes:
        weights: [batch, features], in the order of `DECODER_FEATURES`.
    """

    def __init__(
        self,
        batch: EncodedBatch,
        sentence_options: Sequence[SentenceOptions],
        column_ids: np.ndarray,
        ngram_model: NgramModel,
    ) -> None:
        source_length = batch.shapes.shape[1]
        self.weights = np.array(
            [[*resolve_weights(sentence.feature_weights).values()] for sentence in sentence_options]
        )
        self._column_ids = column_ids
        self._ngram_model = ngram_model
        self._language_index = int(batch.target_languages[0])
        self._hmm = PhraseHmm(sentence_options, column_ids, source_length)
        self._deletion_costs = DeletionCosts(sentence_options, self._hmm)
        has_pieces = any(sentence.pieces.token_ids for sentence in sentence_options)
        self._memory_matcher = MemoryMatcher(sentence_options, column_ids) if has_pieces else None
        self._memory_weights = self.weights[:, get_feature_names().index("memory")].copy()  # [batch]
        self._is_term = batch.shapes[:, : self._hmm.copy_count] == WordShape.TERM  # [batch, copies]
        self._subwords = SubwordHistory(sentence_options, column_ids)
        length_ratios = np.array([sentence.length_ratio for sentence in sentence_options])
        self._expected_lengths = length_ratios * batch.byte_counts  # [batch], in subwords

    def add_hmm_scores(self, beams: Beams, scores: np.ndarray) -> None:
        """Add the HMM's probabilities to the network's, in place, so that a token that either predicts scores well.

        Args:
            beams: The live beams, which must continue those of the previous call.
            scores: [rows, columns], log-probabilities.
        """
        if beams.history.shape[1] > 1:
            last_columns = beams.history[:, -1].copy()
            self._hmm.advance(beams.parents, last_columns)
            self._subwords.advance(beams.sentences, beams.parents, last_columns)
        costs = self._deletion_costs.compute_costs(beams.sentences, scores)
        prediction = self._hmm.predict_tokens(beams.sentences, costs.min_transitions)
        is_oov_option = self._deletion_costs.find_oov_options(costs, prediction)
        self._step = _HmmStep(prediction, costs, np.zeros(len(is_oov_option)), is_oov_option)
        _mix_scores(self._step, beams.sentences, self._is_term, scores)

    def add_memory_rewards(self, beams: Beams, scores: np.ndarray) -> None:
        """Add the weighted rewards to `scores` in place, so that the memory can propose a candidate."""
        if self._memory_matcher:
            self._memory_rewards = self._memory_matcher.add_rewards(beams, self._memory_weights, scores)

    def compute_features(self, beams: Beams, rows: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return [candidates, features], in the order of `DECODER_FEATURES`.

        Args:
            rows, columns: [candidates], each candidate's beam and token.
            scores: [candidates], each one's score after `add_hmm_scores` and `add_memory_rewards`.
        """
        sentences = beams.sentences[rows]
        memory_rewards = self._memory_rewards[rows, columns] if self._memory_matcher else np.zeros(len(rows))
        combined_scores = scores - self._memory_weights[sentences] * memory_rewards
        predictions = np.empty((4, len(rows)))
        _gather_predictions(predictions, self._step, rows, columns, combined_scores)
        network_scores, hmm_probabilities, coverage_gains, delay_costs = predictions
        subword_ids, subword_counts = self._subwords.spell_tokens(sentences, rows, columns)
        candidates = Candidates(
            token_ids=self._column_ids[columns],
            previous_token_ids=self._column_ids.take(beams.history[:, 1:]).take(rows, 0),
            subword_ids=subword_ids,
            subword_counts=subword_counts,
            remaining_lengths=self._expected_lengths[sentences] - self._subwords.lengths[rows],
            network_scores=network_scores,
            hmm_probabilities=hmm_probabilities,
            combined_scores=combined_scores,
            coverage_gains=coverage_gains,
            delay_costs=delay_costs,
            memory_rewards=memory_rewards,
            ngram_model=self._ngram_model,
            language_index=self._language_index,
        )
        return np.array([feature.compute(candidates) for feature in DECODER_FEATURES]).T

    def accept_translations(self, rows: np.ndarray, columns: np.ndarray, positions: np.ndarray) -> None:
        """Count the word at `positions[n]` as translated by beam `rows[n]`, unless the HMM expects `columns[n]`."""
        prediction = self._step.prediction
        is_unexpected = prediction.probabilities[prediction.entry_indices[rows, columns]] <= UNEXPLAINED_PROBABILITY
        self._hmm.progress.completion[rows[is_unexpected], positions[is_unexpected]] = 1


@compile_kernel
def _mix_scores(step: _HmmStep, sentences: np.ndarray, is_term: np.ndarray, scores: np.ndarray) -> None:
    """Add the HMM's probabilities and the closing costs to `scores`, and fill in `step.network_scores`."""
    prediction = step.prediction
    for entry in range(1, len(prediction.rows)):
        row = prediction.rows[entry]
        column = prediction.columns[entry]
        network_score = scores[row, column]
        combined_score = math.log(math.exp(network_score) + prediction.probabilities[entry])
        scores[row, column] = combined_score

        # The network never trained on terms or OOV candidates, so its low score for them says little.
        if column < is_term.shape[1] and is_term[sentences[row], column]:
            network_score = combined_score
        elif step.is_oov_option[entry]:
            network_score = max(network_score, combined_score - _MAX_OOV_DOUBT)
        step.network_scores[entry] = network_score

    for row, closing_cost in enumerate(step.costs.closing_costs):
        eos_column = step.costs.closing_columns[row, 0]
        mark_column = step.costs.closing_columns[row, 1]
        scores[row, eos_column] -= closing_cost
        if mark_column != eos_column:
            scores[row, mark_column] -= closing_cost


@compile_kernel
def _gather_predictions(
    values: np.ndarray, step: _HmmStep, rows: np.ndarray, columns: np.ndarray, combined_scores: np.ndarray
) -> None:
    """Fill in `values` [4, candidates], whose rows are fields of `Candidates`."""
    network_scores = values[0]
    hmm_probabilities = values[1]
    coverage_gains = values[2]
    delay_costs = values[3]
    prediction, costs, predicted_network_scores, is_oov_option = step
    for index, row in enumerate(rows):
        column = columns[index]
        entry = prediction.entry_indices[row, column]
        if entry:
            network_scores[index] = predicted_network_scores[entry]
        elif column == costs.closing_columns[row, 0] or column == costs.closing_columns[row, 1]:
            network_scores[index] = combined_scores[index] + costs.closing_costs[row]
        else:
            network_scores[index] = combined_scores[index]
        hmm_probabilities[index] = prediction.probabilities[entry]
        coverage_gains[index] = prediction.coverage_gains[entry]
        delay_costs[index] = 0.0 if is_oov_option[entry] else costs.delay_costs[row]

"""Scoring the steps of a beam search with the full model: network, phrase table, n-gram model and constraints."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.search.beam_search import Beams, Hypothesis
from hf_xlnmt.modeling.search.constraints import Constraints
from hf_xlnmt.modeling.search.encoded_batch import EncodedBatch
from hf_xlnmt.modeling.search.engine import Engine
from hf_xlnmt.modeling.search.features import get_feature_names
from hf_xlnmt.modeling.search.log_linear_scorer import LogLinearScorer
from hf_xlnmt.modeling.top_k import ScoredTokens, select_top_k
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, START

_MIN_CANDIDATES = 4  # of each beam, that get features; the weighted sum may reorder them
_CANDIDATE_MARGIN = 7.0  # nats; a token this far below its beam's best gets no features
_CONSTRAINT_BONUS_WEIGHT = 0.5  # under 1, because the phrase table also favours copying names


class HypothesisScores(NamedTuple):
    """Sums over the tokens of a translation.

    Attributes:
        total: The weighted sum of the features.
        features: Each feature's value, by name. Without a phrase table there is only "network".
        token_count: Including `EOS`.
        constraint_bonus: What the constraints added to `total` in the search.
    """

    total: float
    features: Mapping[str, float]
    token_count: int
    constraint_bonus: float = 0.0


class ScoredHypothesis(NamedTuple):
    """A translation's token ids, with `EOS` and no start token, its scores, and its attention [ids, source_length]."""

    ids: list[int]
    scores: HypothesisScores
    attention: np.ndarray


class _RecordedStep(NamedTuple):
    """The tokens that a step scored. `features` is [tokens, features], and the other arrays are [tokens]."""

    rows: np.ndarray
    columns: np.ndarray
    features: np.ndarray
    constraint_bonuses: np.ndarray


class StepScorer:
    """The `BeamScorer` of a batch. It records each step, so that `describe_hypotheses` needs no second pass.

    Args:
        batch: Sentences with one target language, of which all have translation options or none has.

    Attributes:
        column_ids: [columns + 1], the token id of each column, and last that of `START_COLUMN`.
        log_linear: None if the network translates alone.
    """

    def __init__(self, engine: Engine, batch: EncodedBatch, no_repeat_ngram_size: int = 0) -> None:
        column_ids, self._state = engine.encode(batch.ids)
        self._engine = engine
        self.column_ids = np.append(column_ids, START)
        self.eos_column = int(column_ids.searchsorted(EOS))
        self.constraints = Constraints(batch, self.eos_column, no_repeat_ngram_size)
        sentence_options = [options for options in batch.options if options is not None]
        self.log_linear = None
        if len(sentence_options) == len(batch):
            self.log_linear = LogLinearScorer(batch, sentence_options, column_ids, engine.ngram_model)
        self._step_attention: list[np.ndarray] = []  # each [rows, source_length]
        self._recorded_steps: list[_RecordedStep] = []

    def score_step(self, beams: Beams, continuation_count: int) -> ScoredTokens:
        scores = self.score_all_columns(beams)  # [rows, columns]
        # The constraints give bonuses only to the columns up to `EOS`. Elsewhere a score is unchanged or banned.
        leading_scores = scores[:, : self.eos_column + 1].copy()
        self.constraints.apply(scores, beams.history, beams.sentences)
        shortlist = self.select_shortlist(scores, continuation_count)
        original_scores = leading_scores[shortlist.rows, np.minimum(shortlist.columns, self.eos_column)]
        unconstrained = np.where(shortlist.columns > self.eos_column, shortlist.scores, original_scores)
        return self.score_shortlist(beams, shortlist, unconstrained)

    def score_all_columns(self, beams: Beams) -> np.ndarray:
        """Advance the network, and return [rows, columns], the scores that choose each beam's shortlist."""
        last_ids = self.column_ids[beams.history[:, -1]]
        scores, attention, self._state = self._engine.step(self._state, last_ids, beams.parents, beams.sentences)
        self._step_attention.append(attention)
        self.constraints.boost_terms(scores, attention, beams.sentences)
        if self.log_linear:
            self.log_linear.add_hmm_scores(beams, scores)
            self.log_linear.add_memory_rewards(beams, scores)
        return scores

    def accept_forced_tokens(self, rows: np.ndarray, columns: np.ndarray) -> None:
        """Record that the user, and not the search, chose this step's token of some beams.

        A forced token that no translation option predicts is taken to translate the word that the network attends to.
        Otherwise the search would add the table's translation of that word later.
        """
        if self.log_linear:
            attended_positions = self._step_attention[-1][rows].argmax(1)
            self.log_linear.accept_translations(rows, columns, attended_positions)

    def select_shortlist(self, scores: np.ndarray, continuation_count: int) -> ScoredTokens:
        """Return the tokens that are worth computing features for, by their `scores` [rows, columns]."""
        if not self.log_linear:
            return select_top_k(scores, continuation_count)
        return select_top_k(scores, max(continuation_count, _MIN_CANDIDATES), _CANDIDATE_MARGIN)

    def score_shortlist(self, beams: Beams, shortlist: ScoredTokens, unconstrained: np.ndarray) -> ScoredTokens:
        """Return the result of `score_step`, and record it. The arguments are as in `score_candidates`."""
        scores, features, bonuses = self.score_candidates(beams, shortlist, unconstrained)
        self._recorded_steps.append(_RecordedStep(shortlist.rows, shortlist.columns, features, bonuses))
        return ScoredTokens(shortlist.rows, shortlist.columns, scores)

    def score_candidates(
        self, beams: Beams, candidates: ScoredTokens, unconstrained: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the full model's scores, the features [candidates, features], and the constraints' bonuses.

        Args:
            candidates: With their entries of `score_all_columns` after `Constraints.apply`.
            unconstrained: [candidates], those entries before it.
        """
        rows, columns, constrained = candidates
        if not self.log_linear:
            return constrained, unconstrained[:, None], np.zeros(len(rows))
        bonuses = _CONSTRAINT_BONUS_WEIGHT * (constrained - unconstrained)
        features = self.log_linear.compute_features(beams, rows, columns, unconstrained)
        weights = self.log_linear.weights.take(beams.sentences[rows], 0)  # [candidates, features]
        return (features * weights).sum(1) + bonuses, features, bonuses

    def describe_hypotheses(self, nbest_lists: list[list[Hypothesis]]) -> list[list[ScoredHypothesis]]:
        """Return each sentence's hypotheses with their token ids, feature values and attention."""
        attention = np.concatenate(self._step_attention)
        step_offsets = np.cumsum([0, *map(len, self._step_attention)])
        rows, columns, features, bonuses = self._concatenate_steps()

        def describe_hypothesis(sentence_index: int, hypothesis: Hypothesis) -> ScoredHypothesis:
            indices = hypothesis.token_indices
            scores = self._create_scores(sentence_index, features[indices].sum(0), bonuses[indices].sum(), len(indices))
            attention_rows = step_offsets[: len(indices)] + rows[indices]
            return ScoredHypothesis(self.column_ids[columns[indices]].tolist(), scores, attention[attention_rows])

        return [
            [describe_hypothesis(sentence_index, hypothesis) for hypothesis in hypotheses]
            for sentence_index, hypotheses in enumerate(nbest_lists)
        ]

    def _concatenate_steps(self) -> _RecordedStep:
        """Return the tokens of all steps, which `Hypothesis.token_indices` index."""
        return _RecordedStep(*map(np.concatenate, zip(*self._recorded_steps, strict=True)))

    def _create_scores(
        self, sentence_index: int, feature_sums: np.ndarray, constraint_bonus: float, token_count: int
    ) -> HypothesisScores:
        values = feature_sums.tolist()
        if not self.log_linear:
            return HypothesisScores(values[0], {"network": values[0]}, token_count)
        total = float(feature_sums @ self.log_linear.weights[sentence_index])
        features = dict(zip(get_feature_names(), values, strict=True))
        return HypothesisScores(total, features, token_count, float(constraint_bonus))

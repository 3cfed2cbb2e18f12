"""The costs that keep the search from deleting source words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel
from hf_xlnmt.modeling.phrase_table.translation_options import OOV_DELETION_COST, SentenceOptions, WordOptions
from hf_xlnmt.modeling.search.option_lattice import OptionLattice
from hf_xlnmt.modeling.search.phrase_hmm import (
    UNEXPLAINED_PROBABILITY,
    HmmPaths,
    PhraseHmm,
    SourceProgress,
    TokenPrediction,
)

_MIN_COMPLETION = 0.2  # a word counts as translated from this probability, since several words may share an option
_MIN_STEM_COVERAGE = 0.5  # or an OOV word from this fraction of an option, since the network may choose another ending
_RETURN_PROBABILITY = 0.2  # of the HMM's move back to an OOV word that it has passed
_DELAY_COST = 6.0  # nats, for each other subword written while such a word is untranslated


class StepCosts(NamedTuple):
    """What the words that each beam has not translated cost at one step.

    Attributes:
        closing_columns: [rows, 2], the columns of `EOS` and of the final punctuation, or of `EOS` twice.
        closing_costs: [rows], of writing one of those.
        delay_costs: [rows], of a subword that is in no option of an untranslated OOV word.
        min_transitions: [rows, width], the minimum probability of the HMM's move to each source position.
        is_pending_oov: [rows, width], whether a position has an untranslated OOV word.
    """

    closing_columns: np.ndarray
    closing_costs: np.ndarray
    delay_costs: np.ndarray
    min_transitions: np.ndarray
    is_pending_oov: np.ndarray


class DeletionCosts:
    """Tracks the source words that each beam has not translated.

    Closing a sentence costs the sum of their deletion costs. Its final punctuation pays that as well as `EOS`, or a
    recovered word would follow the punctuation. An OOV word's cost rules closing out, and the network would rather
    add filler than write a word that it does not know. So every step that delays one has a cost too, from the point
    where the phrase HMM passes it.
    """

    def __init__(self, sentence_options: Sequence[SentenceOptions], hmm: PhraseHmm) -> None:
        self._hmm = hmm
        self._word_costs = np.zeros((len(sentence_options), hmm.width))
        self._closing_columns = np.full((len(sentence_options), 2), hmm.copy_count)  # `EOS` follows the copies
        for sentence_index, sentence in enumerate(sentence_options):
            for position, word in enumerate(sentence.words, start=1):
                self._word_costs[sentence_index, position] = word.deletion_cost or 0
            mark_column = _find_closing_mark(hmm.lattice, sentence_index, sentence.words)
            if mark_column is not None:
                self._closing_columns[sentence_index, 1] = mark_column
        self._is_oov = self._word_costs >= OOV_DELETION_COST  # [batch, width]

    def compute_costs(self, sentences: np.ndarray, scores: np.ndarray) -> StepCosts:
        """Return a step's costs. Call it after the HMM has advanced.

        Args:
            sentences: [rows], the source of each beam.
            scores: [rows, columns], the network's log-probabilities.
        """
        costs = StepCosts(
            closing_columns=self._closing_columns.take(sentences, 0),
            closing_costs=np.zeros(len(sentences)),
            delay_costs=np.zeros(len(sentences)),
            min_transitions=np.zeros((len(sentences), self._hmm.width)),
            is_pending_oov=self._is_oov.take(sentences, 0),
        )
        _fill_costs(costs, self._word_costs.take(sentences, 0), self._hmm.progress, scores)
        return costs

    def find_oov_options(self, costs: StepCosts, prediction: TokenPrediction) -> np.ndarray:
        """Return [entries], whether a predicted token is a likely subword of an untranslated OOV word's option."""
        is_oov_option = np.zeros(len(prediction.rows), bool)
        _mark_oov_options(
            self._hmm.lattice,
            self._hmm.paths,
            costs.is_pending_oov,
            prediction.entry_indices,
            UNEXPLAINED_PROBABILITY,
            is_oov_option,
        )
        return is_oov_option


def _find_closing_mark(lattice: OptionLattice, sentence_index: int, words: Sequence[WordOptions]) -> int | None:
    """Return the column that translates the first mark after the last word, unless it translates an earlier mark too.

    The options of words are not compared, because a sentence-final particle often has a full stop among them.
    """
    inner_columns: list[int] = []
    trailing_columns: list[int] = []  # the best translation of each mark since the last word
    for position, word in enumerate(words, start=1):
        if word.deletion_cost is None:
            trailing_columns += lattice.get_first_columns(sentence_index, position)[:1].tolist()
        else:
            inner_columns += trailing_columns
            trailing_columns = []
    return trailing_columns[0] if trailing_columns and trailing_columns[0] not in inner_columns else None


@compile_kernel
def _fill_costs(costs: StepCosts, word_costs: np.ndarray, progress: SourceProgress, scores: np.ndarray) -> None:
    """Clear the translated words from `word_costs` [rows, width] and `costs.is_pending_oov`, and fill in the rest."""
    is_pending_oov = costs.is_pending_oov
    width = word_costs.shape[1]
    for row in range(len(scores)):
        eos_column = costs.closing_columns[row, 0]
        mark_column = costs.closing_columns[row, 1]
        closing_probability = math.exp(max(scores[row, eos_column], scores[row, mark_column]))
        overdue = costs.min_transitions[row]  # at first, p(the beam has passed a pending OOV word, or will close)
        closing_cost = 0.0
        passed_probability = 0.0
        total_overdue = 0.0
        for position in range(width - 1, -1, -1):
            passed_probability += progress.end_probabilities[row, position]
            has_stem = is_pending_oov[row, position] and progress.coverage[row, position] >= _MIN_STEM_COVERAGE
            if has_stem or progress.completion[row, position] >= _MIN_COMPLETION:
                word_costs[row, position] = 0
                is_pending_oov[row, position] = False
            closing_cost += word_costs[row, position]
            overdue[position] = max(passed_probability, closing_probability) if is_pending_oov[row, position] else 0.0
            total_overdue += overdue[position]
            costs.delay_costs[row] = max(costs.delay_costs[row], _DELAY_COST * overdue[position])
        costs.closing_costs[row] = closing_cost

        # The probability that closing loses goes to the untranslated words, in proportion to their costs.
        closing_scale = closing_probability * -math.expm1(-closing_cost) / max(closing_cost, 1e-9)
        return_scale = _RETURN_PROBABILITY / max(total_overdue, 1.0)
        for position in range(width):
            closing_jump = closing_scale * word_costs[row, position]
            costs.min_transitions[row, position] = max(closing_jump, return_scale * overdue[position])


@compile_kernel
def _mark_oov_options(
    lattice: OptionLattice,
    paths: HmmPaths,
    is_pending_oov: np.ndarray,
    entry_indices: np.ndarray,
    min_probability: float,
    is_oov_option: np.ndarray,
) -> None:
    for row in range(len(is_pending_oov)):
        for path in range(paths.offsets[row], paths.offsets[row + 1]):
            state = paths.states[path]
            if paths.probabilities[path] > min_probability and is_pending_oov[row, lattice.span_starts[state]]:
                is_oov_option[entry_indices[row, lattice.columns[state]]] = True

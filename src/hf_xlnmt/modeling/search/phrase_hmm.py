"""The phrase table's distribution over the next token, from an HMM (after Vogel, Ney and Tillmann 1996).

Inside a translation option, the HMM emits that option's tokens in order. Between options it moves along the source:
usually to the next word, and freely past words that are already translated or that need no translation. Each beam keeps
the forward probabilities of the HMM, given the tokens that it has written.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel
from hf_xlnmt.modeling.phrase_table.translation_options import SentenceOptions
from hf_xlnmt.modeling.search.option_lattice import OptionLattice, create_lattice
from hf_xlnmt.modeling.vocabulary.token_ids import EOS

UNEXPLAINED_PROBABILITY = 0.02
"""Of a token that no option emits. The HMM then stays where it was."""
MIN_TRANSITION_PROBABILITY = 1e-3
MIN_PATH_PROBABILITY = MIN_TRANSITION_PROBABILITY / 2
NOISE_PROBABILITY = 0.02
"""The least probability of skipping a word, or of translating it again."""
BACKWARD_SCALE = 8.0
"""The probability of a backward move, as a multiple of the reordering rate."""
BACKWARD_DECAY = 0.7
"""The factor on a backward move for each further word."""


class HmmPaths(NamedTuple):
    """The hidden states that the beams may be in.

    Attributes:
        offsets: [rows + 1]; beam n has the paths from `offsets[n]` to before `offsets[n + 1]`.
        states, probabilities: [paths], and then unused entries.
    """

    offsets: np.ndarray
    states: np.ndarray
    probabilities: np.ndarray


class SourceProgress(NamedTuple):
    """How far each beam has translated its source. Each array is [rows, width].

    Attributes:
        end_probabilities: p(the beam is between options, and the last one ended at this position).
        coverage: The expected fraction of each word's translation that the beam has written.
        completion: The probability that it has written a whole translation of the word, or its copy.
    """

    end_probabilities: np.ndarray
    coverage: np.ndarray
    completion: np.ndarray


class TokenPrediction(NamedTuple):
    """A sparse distribution over the next token of each beam. Entry 0 stands for every token that is not predicted.

    Attributes:
        entry_indices: [rows, columns], each token's entry.
        rows, columns: [entries], the beam and the token.
        probabilities: [entries], the HMM's probability of the token.
        coverage_gains: [entries], that probability, times the expected number of source words that it newly covers.
    """

    entry_indices: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    probabilities: np.ndarray
    coverage_gains: np.ndarray


class PhraseHmm:
    """Call `predict_tokens` at each step, and `advance` between two steps.

    Args:
        sentence_options: Those of each sentence in the batch.
        column_ids: [columns], the ascending token id of each column of the scores.
        source_length: The batch's padded number of source positions. `width` is one more, for `EOS`.

    Attributes:
        paths: After `predict_tokens`, the states that may emit the next token.
    """

    def __init__(self, sentence_options: Sequence[SentenceOptions], column_ids: np.ndarray, source_length: int) -> None:
        self.width = source_length + 1
        self.column_count = len(column_ids)
        self.copy_count = int(column_ids.searchsorted(EOS))
        self.lattice = create_lattice(sentence_options, column_ids, self.width)
        self._reordering_rates = np.array([sentence.reordering_rate for sentence in sentence_options], np.float64)
        self._eos_positions = np.array([len(sentence.words) + 1 for sentence in sentence_options])

        at_start = np.eye(1, self.width).repeat(len(sentence_options), 0)  # [batch, width]
        self.progress = SourceProgress(at_start, at_start.copy(), np.zeros_like(at_start))
        self.paths = self._allocate_paths(len(sentence_options))

    def predict_tokens(self, sentences: np.ndarray, min_transitions: np.ndarray) -> TokenPrediction:
        """Return the distribution over each beam's next token.

        Args:
            sentences: [rows], the index of each beam's sentence.
            min_transitions: [rows, width], a lower bound on p(next option starts here | between options).
        """
        lattice = self.lattice
        transitions = np.zeros(min_transitions.shape)
        _fill_transitions(
            transitions,
            self.progress,
            sentences,
            self._eos_positions,
            self._reordering_rates,
            lattice.deletion_probabilities,
            min_transitions,
        )
        paths = self._allocate_paths(len(sentences))
        _start_options(paths, self.paths, lattice, sentences, transitions)
        self.paths = paths

        capacity = paths.offsets[-1] + 1
        entry_indices = np.zeros((len(sentences), self.column_count), np.int32)
        entries = (np.zeros(capacity, np.int64), np.zeros(capacity, np.int64), np.zeros(capacity), np.zeros(capacity))
        entry_count = _sum_paths(TokenPrediction(entry_indices, *entries), paths, lattice, self.progress.coverage)
        return TokenPrediction(entry_indices, *[array[:entry_count] for array in entries])

    def advance(self, parents: np.ndarray, columns: np.ndarray) -> None:
        """Condition on the tokens that the search chose: new beam n is row `parents[n]` followed by `columns[n]`."""
        self.progress = SourceProgress(*[array.take(parents, 0) for array in self.progress])
        paths = self._allocate_paths(len(parents))
        _emit_tokens(paths, self.progress, self.paths, self.lattice, parents, columns, self.copy_count)
        self.paths = paths

    def _allocate_paths(self, row_count: int) -> HmmPaths:
        """Return no paths, with room for every state of each beam's sentence."""
        capacity = row_count * self.lattice.max_state_count
        return HmmPaths(np.zeros(row_count + 1, np.int64), np.empty(capacity, np.int32), np.empty(capacity))


@compile_kernel
def _fill_transitions(
    transitions: np.ndarray,
    progress: SourceProgress,
    sentences: np.ndarray,
    eos_positions: np.ndarray,
    reordering_rates: np.ndarray,
    deletion_probabilities: np.ndarray,
    min_transitions: np.ndarray,
) -> None:
    """Fill in `transitions` [rows, width], the probability that the next option starts at each position j.

    With end[i] for `end_probabilities`, and pass[k] for the probability of moving past word k:

        forward[j] = sum over i < j of end[i] * product over i < k < j of pass[k]
        backward[j] = sum over i >= j of end[i] * backward probability * BACKWARD_DECAY ** (i - j)
    """
    ends, coverage, _ = progress
    for row, sentence in enumerate(sentences):
        eos_position = eos_positions[sentence]
        reordering_rate = reordering_rates[sentence]
        boundary_probability = ends[row, 0]
        decayed_sum = 0.0
        for position in range(eos_position, 0, -1):
            boundary_probability += ends[row, position]
            decayed_sum = ends[row, position] + BACKWARD_DECAY * decayed_sum
            transitions[row, position] = BACKWARD_SCALE * reordering_rate * decayed_sum

        forward = ends[row, 0]
        total = 0.0
        for position in range(1, eos_position + 1):
            uncovered_fraction = 1 + NOISE_PROBABILITY - coverage[row, position]
            transitions[row, position] = (transitions[row, position] + forward) * uncovered_fraction
            total += transitions[row, position]
            skip_probability = deletion_probabilities[sentence, position] + reordering_rate + NOISE_PROBABILITY
            forward = forward * min(coverage[row, position] + skip_probability, 1.0) + ends[row, position]

        scale = min(boundary_probability / total, 1.0)
        for position in range(1, eos_position + 1):
            lower_bound = min_transitions[row, position] * boundary_probability
            transitions[row, position] = max(scale * transitions[row, position], lower_bound)


@compile_kernel
def _start_options(
    new_paths: HmmPaths, paths: HmmPaths, lattice: OptionLattice, sentences: np.ndarray, transitions: np.ndarray
) -> None:
    """Fill `new_paths` with `paths`, and with a path at the first state of each option that is likely to be next."""
    offsets, states, probabilities = new_paths
    width = transitions.shape[1]
    path_count = 0
    for row, sentence in enumerate(sentences):
        for path in range(paths.offsets[row], paths.offsets[row + 1]):
            states[path_count] = paths.states[path]
            probabilities[path_count] = paths.probabilities[path]
            path_count += 1
        for position, transition in enumerate(transitions[row]):
            if transition <= MIN_TRANSITION_PROBABILITY:
                continue
            node = sentence * width + position
            for option in range(lattice.node_offsets[node], lattice.node_offsets[node + 1]):
                probability = transition * lattice.probabilities[option]
                if probability > MIN_PATH_PROBABILITY:
                    states[path_count] = lattice.first_states[option]
                    probabilities[path_count] = probability
                    path_count += 1
        offsets[row + 1] = path_count


@compile_kernel
def _sum_paths(prediction: TokenPrediction, paths: HmmPaths, lattice: OptionLattice, coverage: np.ndarray) -> int:
    """Add `paths` to `prediction`, which is zero, and return the number of its entries."""
    entry_indices, rows, columns, probabilities, coverage_gains = prediction
    entry_count = 1
    for row in range(len(coverage)):
        for path in range(paths.offsets[row], paths.offsets[row + 1]):
            state = paths.states[path]
            column = lattice.columns[state]
            if not entry_indices[row, column]:
                entry_indices[row, column] = entry_count
                rows[entry_count] = row
                columns[entry_count] = column
                entry_count += 1
            entry = entry_indices[row, column]
            uncovered_fraction = 1 - coverage[row, lattice.span_starts[state]]
            word_gain = uncovered_fraction * lattice.span_lengths[state] * lattice.option_fractions[state]
            probabilities[entry] += paths.probabilities[path]
            coverage_gains[entry] += paths.probabilities[path] * word_gain
    return entry_count


@compile_kernel
def _emit_tokens(
    new_paths: HmmPaths,
    progress: SourceProgress,
    paths: HmmPaths,
    lattice: OptionLattice,
    parents: np.ndarray,
    columns: np.ndarray,
    copy_count: int,
) -> None:
    """Fill `new_paths` with the `paths` that continue, and update `progress`. Both have a row for each new beam."""
    offsets, states, posteriors = new_paths
    ends, coverage, completion = progress
    path_count = 0
    for row, parent in enumerate(parents):
        column = columns[row]
        parent_paths = range(paths.offsets[parent], paths.offsets[parent + 1])
        likelihood = UNEXPLAINED_PROBABILITY
        for path in parent_paths:
            if lattice.columns[paths.states[path]] == column:
                likelihood += paths.probabilities[path]

        unexplained_scale = UNEXPLAINED_PROBABILITY / likelihood / ends[row].sum()
        for position in range(ends.shape[1]):
            ends[row, position] *= unexplained_scale
        for path in parent_paths:
            state = paths.states[path]
            if lattice.columns[state] != column:
                continue
            posterior = paths.probabilities[path] / likelihood
            span_end = lattice.span_starts[state] + lattice.span_lengths[state]
            for position in range(lattice.span_starts[state], span_end):
                coverage[row, position] = min(
                    coverage[row, position] + posterior * lattice.option_fractions[state], 1.0
                )
                completion[row, position] += posterior * lattice.is_final[state]
            if lattice.is_final[state]:
                ends[row, span_end - 1] += posterior
            elif posterior > MIN_PATH_PROBABILITY:
                states[path_count] = state + 1
                posteriors[path_count] = posterior
                path_count += 1
        if column < copy_count:  # a copy's column is its source position
            completion[row, column] = 1
        offsets[row + 1] = path_count

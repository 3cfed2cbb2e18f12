"""A batch's translation options as flat arrays: the hidden states of the phrase HMM."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.phrase_table.translation_options import SentenceOptions, TranslationOption
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, FIRST_UNIT

PHRASE_PREFERENCE = 0.5
"""A word's own options lose this fraction of the probability of the longer phrases that start at it."""
MIN_WORD_OPTION_SCALE = 0.1

_END_OF_SENTENCE = TranslationOption(source_length=1, probability=1.0, token_ids=(EOS,))


class OptionLattice(NamedTuple):
    """A state is one token of one option, and an option's states are consecutive.

    `EOS` is the only option of the position after a sentence's last word. A node is a source position of one sentence,
    numbered `sentence_index * width + position`.

    Attributes:
        columns: [states], the state's token.
        span_starts, span_lengths: [states], the source positions that the state's option translates.
        option_fractions: [states], 1 / the number of tokens in that option.
        is_final: [states], whether the state is its option's last.
        first_states, probabilities: [options], of each option that has tokens, sorted by node.
        node_offsets: [nodes + 1]; node n has the options from `node_offsets[n]` to before `node_offsets[n + 1]`.
        deletion_probabilities: [batch, width], the probability that a word needs no translation.
        max_state_count: Of one sentence.
    """

    columns: np.ndarray
    span_starts: np.ndarray
    span_lengths: np.ndarray
    option_fractions: np.ndarray
    is_final: np.ndarray
    first_states: np.ndarray
    probabilities: np.ndarray
    node_offsets: np.ndarray
    deletion_probabilities: np.ndarray
    max_state_count: int

    def get_first_columns(self, sentence_index: int, position: int) -> np.ndarray:
        """Return the first token of each option at a source position."""
        offsets = self.node_offsets[sentence_index * self.deletion_probabilities.shape[1] :]
        return self.columns[self.first_states[offsets[position] : offsets[position + 1]]]


def create_lattice(sentence_options: Sequence[SentenceOptions], column_ids: np.ndarray, width: int) -> OptionLattice:
    """Flatten the options of a batch.

    Args:
        sentence_options: Those of each sentence in the batch.
        column_ids: [columns], the ascending token id of each column of the scores.
        width: The number of nodes of a sentence, at least 2 more than the longest has words.
    """
    node_count = len(sentence_options) * width
    options_by_node = _list_options_by_node(sentence_options, width)
    nodes = np.arange(node_count).repeat(list(map(len, options_by_node)))  # [options], as are the arrays below
    source_lengths, option_probabilities, option_token_ids = zip(*chain.from_iterable(options_by_node), strict=True)
    span_lengths = np.fromiter(source_lengths, np.int64)
    token_counts = np.fromiter(map(len, option_token_ids), np.int64)
    probabilities = np.fromiter(option_probabilities, np.float64)

    is_phrase = span_lengths > 1
    phrase_masses = np.bincount(nodes, probabilities * is_phrase, node_count)[nodes]
    word_option_scales = np.maximum(1 - PHRASE_PREFERENCE * phrase_masses, MIN_WORD_OPTION_SCALE)
    probabilities *= np.where(is_phrase, 1, word_option_scales)

    has_tokens = token_counts > 0
    state_ends = token_counts.cumsum()
    is_final = np.zeros(state_ends[-1], bool)  # [states], as are the arrays below
    is_final[state_ends[has_tokens] - 1] = True
    sentence_indices, span_starts = np.divmod(nodes.repeat(token_counts), width)
    token_ids = np.fromiter(chain.from_iterable(option_token_ids), np.int64)
    is_copy = token_ids < FIRST_UNIT  # an option's copies count from the start of its span
    return OptionLattice(
        columns=column_ids.searchsorted(token_ids + is_copy * span_starts),
        span_starts=span_starts,
        span_lengths=span_lengths.repeat(token_counts),
        option_fractions=1 / token_counts.repeat(token_counts),
        is_final=is_final,
        first_states=(state_ends - token_counts)[has_tokens],
        probabilities=probabilities[has_tokens],
        node_offsets=nodes[has_tokens].searchsorted(np.arange(node_count + 1)),
        deletion_probabilities=np.bincount(nodes, probabilities * ~has_tokens, node_count).reshape(-1, width),
        max_state_count=int(np.bincount(sentence_indices).max()),
    )


def _list_options_by_node(sentence_options: Sequence[SentenceOptions], width: int) -> list[Sequence[TranslationOption]]:
    options_by_node: list[Sequence[TranslationOption]] = []
    for sentence in sentence_options:
        padding = [()] * (width - len(sentence.words) - 2)
        options_by_node += [(), *(word.options for word in sentence.words), (_END_OF_SENTENCE,), *padding]
    return options_by_node

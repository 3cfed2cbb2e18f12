"""The subwords that each beam has written, which the n-gram model and the length features read."""

from collections.abc import Sequence

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel
from hf_xlnmt.modeling.phrase_table.translation_options import SentenceOptions
from hf_xlnmt.modeling.search.ngram_model import NGRAM_ORDER
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, START

_MAX_SPELLING_LENGTH = 6  # subwords of a copied word that the n-gram model reads
_CONTEXT_OFFSETS = np.arange(NGRAM_ORDER - 1)


class SubwordHistory:
    """A token is one subword, or the copy of a source word, which stands for the subwords that spell that word.

    Args:
        sentence_options: Those of each sentence in the batch.
        column_ids: [columns], the ascending token id of each column of the scores.

    Attributes:
        lengths: [rows], the number of subwords that each beam has written.
    """

    def __init__(self, sentence_options: Sequence[SentenceOptions], column_ids: np.ndarray) -> None:
        self._column_ids = column_ids
        copy_count = column_ids.searchsorted(EOS)
        self._spellings = np.zeros((len(sentence_options), copy_count, _MAX_SPELLING_LENGTH), np.int64)
        for sentence_spellings, sentence in zip(self._spellings, sentence_options, strict=True):
            for spelling, word in zip(sentence_spellings[1:], sentence.words, strict=False):
                spelling[: len(word.spelling_ids)] = word.spelling_ids[:_MAX_SPELLING_LENGTH]
        self._contexts = np.full((len(sentence_options), NGRAM_ORDER - 1), START)  # [rows, context], the last subwords
        self.lengths = np.zeros(len(sentence_options), np.int64)

    def spell_tokens(
        self, sentences: np.ndarray, rows: np.ndarray, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the `subword_ids` and `subword_counts` of `Candidates`, given each one's sentence, beam and token."""
        subword_ids = np.zeros((len(rows), NGRAM_ORDER - 1 + _MAX_SPELLING_LENGTH), np.int64)
        subword_ids[:, : NGRAM_ORDER - 1] = self._contexts.take(rows, 0)
        subword_counts = np.zeros(len(rows), np.int64)
        _append_subwords(subword_ids, subword_counts, self._spellings, self._column_ids, sentences, columns)
        return subword_ids, subword_counts

    def advance(self, sentences: np.ndarray, parents: np.ndarray, columns: np.ndarray) -> None:
        """Follow the search: new beam n, of `sentences[n]`, is row `parents[n]` followed by `columns[n]`."""
        subword_ids, subword_counts = self.spell_tokens(sentences, parents, columns)
        self._contexts = subword_ids[np.arange(len(parents))[:, None], subword_counts[:, None] + _CONTEXT_OFFSETS]
        self.lengths = self.lengths[parents] + subword_counts


@compile_kernel
def _append_subwords(
    subword_ids: np.ndarray,
    subword_counts: np.ndarray,
    spellings: np.ndarray,
    column_ids: np.ndarray,
    sentences: np.ndarray,
    columns: np.ndarray,
) -> None:
    _, copy_count, spelling_length = spellings.shape
    context_length = subword_ids.shape[1] - spelling_length
    for index, column in enumerate(columns):
        if column >= copy_count:
            subword_ids[index, context_length] = column_ids[column]
            subword_counts[index] = 1
            continue
        for offset, subword_id in enumerate(spellings[sentences[index], column]):
            subword_ids[index, context_length + offset] = subword_id
            subword_counts[index] += subword_id != 0

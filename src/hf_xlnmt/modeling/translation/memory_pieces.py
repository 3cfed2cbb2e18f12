"""The pieces of similar rows' translations that also translate a new sentence (after Zhang et al. 2018).

A target word's weight is its row's similarity, times how far the source words that it is aligned to occur in the
sentence. A near duplicate could overrule the rest of the model, and a literal row has reliable links, so their pieces
end wherever the sentence has other words than the row, or more.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.phrase_table.stem_index import extract_ngrams
from hf_xlnmt.modeling.phrase_table.table import get_source_key
from hf_xlnmt.modeling.phrase_table.translation_options import FIXED_POINT_SCALE, TranslationPieces
from hf_xlnmt.modeling.text.orthography import PLACEHOLDER, Orthography
from hf_xlnmt.modeling.text.word_cache import WordCache
from hf_xlnmt.modeling.translation.aligned_row import AlignedRow, RowAligner
from hf_xlnmt.modeling.translation.memory_index import MemoryIndex, SimilarRow, find_similar_rows
from hf_xlnmt.modeling.vocabulary.target_vocabulary import CopySource, TargetVocabulary
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_UNIT, PAD, START, UNKNOWN

MAX_ROWS = 6
MIN_SIMILARITY = 0.2
SIMILARITY_EXPONENT = 1.3
NEAR_DUPLICATE_SIMILARITY = 0.5
RECENCY_DECAY = 0.8  # of a row's weight, for each newer row that is about as similar
RIVAL_SIMILARITY_RATIO = 0.9

MIN_FORM_OVERLAP = 0.55  # of a row word's character n-grams in one word of the sentence, to be another form of it
MIN_WORD_WEIGHT = 0.25  # a word with less gets this if its link is in doubt, and otherwise ends its piece
UNALIGNED_WEIGHT = 0.3  # of a word whose neighbours are unaligned too
MAX_GAP_LENGTH = 3
MIN_GAP_POSTERIOR = 0.3

_EDGE = ""  # stands for the start and the end of a sentence
_WORD_NGRAMS = WordCache(extract_ngrams)


class _SelectedRow(NamedTuple):
    row: AlignedRow
    similarity: float
    weight: float


class PieceRetriever:
    """Finds pieces in the rows of `indexes`, which are oldest first."""

    def __init__(
        self,
        indexes: Sequence[MemoryIndex],
        aligner: RowAligner,
        target_vocabulary: TargetVocabulary,
        source_orthography: Orthography,
        target_orthography: Orthography,
    ) -> None:
        self._indexes = indexes
        self._aligner = aligner
        self._target_vocabulary = target_vocabulary
        self._source_orthography = source_orthography
        self._target_orthography = target_orthography

    def retrieve_pieces(self, words: Sequence[str], positions: Sequence[str]) -> TranslationPieces:
        """Return the pieces for a sentence.

        Args:
            words: The sentence's tokens.
            positions: As in `EncodedPair`. One that differs from its word is a term, whose translation is fixed.
        """
        keys = [
            get_source_key(word, self._source_orthography) if word.lower() == position.lower() else PLACEHOLDER
            for word, position in zip(words, positions, strict=True)
        ]
        matches = WordCache(_SentenceWords(keys).match_word)
        copy_source = CopySource(positions, self._source_orthography)
        token_ids: list[int] = []
        weights: list[int] = []
        for row, similarity, row_weight in self._select_rows(words):
            word_weights = _weigh_target_words(row, np.array([matches[key] for key in row.source_keys]))
            labels = self._target_vocabulary.encode(row.target_tokens, self._target_orthography, copy_source)
            word_weights[[ids[-1] < FIRST_UNIT for ids in labels.ids]] = 1  # a copy, perhaps of a term
            if row.is_literal or similarity >= NEAR_DUPLICATE_SIMILARITY:
                word_weights[(word_weights < MIN_WORD_WEIGHT) | _find_words_beside_gaps(row, keys)] = 0
            else:
                word_weights = np.maximum(word_weights, MIN_WORD_WEIGHT)
            fixed_weights = (FIXED_POINT_SCALE * row_weight * word_weights).astype(int).tolist()
            token_ids.append(START)
            weights.append(0)
            for index, word_ids in enumerate(labels.ids):
                is_other_literal = row.target_keys[index] == PLACEHOLDER and row.target_tokens[index][1] not in words
                if fixed_weights[index] and not is_other_literal and UNKNOWN not in word_ids:
                    token_ids += word_ids
                    weights += [fixed_weights[index]] * len(word_ids)
                elif token_ids[-1] != PAD:
                    token_ids.append(PAD)
                    weights.append(0)
        return TranslationPieces(tuple(token_ids), tuple(weights))

    def _select_rows(self, words: Sequence[str]) -> Iterator[_SelectedRow]:
        """Yield the most similar rows, without any that a newer row with its source replaces."""
        selected: list[tuple[SimilarRow, AlignedRow]] = []
        for similar in find_similar_rows(self._indexes, words):
            if similar.similarity < MIN_SIMILARITY or len(selected) == MAX_ROWS:
                break
            row = self._aligner.align_row(similar.row)
            # A row's other number may be written out in its translation, where no link would exclude it.
            if not row or not row.numbers.issubset(words):
                continue
            if not any(row.source_keys == other.source_keys for _, other in selected):
                selected.append((similar, row))
        for similar, row in selected:
            min_similarity = RIVAL_SIMILARITY_RATIO * similar.similarity
            rival_count = sum(
                other.recency > similar.recency and other.similarity >= min_similarity for other, _ in selected
            )
            weight = similar.similarity**SIMILARITY_EXPONENT * RECENCY_DECAY**rival_count
            yield _SelectedRow(row, similar.similarity, weight)


class _SentenceWords:
    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = set(keys)
        self._word_ngrams = [_WORD_NGRAMS[key] for key in self._keys]
        self._all_ngrams: set[str] = set().union(*self._word_ngrams)

    def match_word(self, key: str) -> float:
        """Return 1 if the sentence has the word `key`, less if it has another form of it, and otherwise 0."""
        if key in self._keys:
            return 1.0
        ngrams = _WORD_NGRAMS[key]
        if len(ngrams & self._all_ngrams) < MIN_FORM_OVERLAP * len(ngrams):
            return 0.0
        overlap = max(len(ngrams & other) / max(len(ngrams), len(other)) for other in self._word_ngrams)
        return overlap if overlap >= MIN_FORM_OVERLAP else 0.0


def _weigh_target_words(row: AlignedRow, source_matches: np.ndarray) -> np.ndarray:
    """Return how far each target word's source is matched. An unaligned word takes the weight of its neighbours."""
    aligned_masses = row.posteriors.sum(0)  # [target]
    matched_masses = source_matches @ row.posteriors  # [target]
    neighbor_weights = (_sum_neighbors(matched_masses) + 0.1 * UNALIGNED_WEIGHT) / (
        _sum_neighbors(aligned_masses) + 0.1
    )
    return matched_masses + (1 - aligned_masses) * neighbor_weights


def _sum_neighbors(values: np.ndarray) -> np.ndarray:
    return np.convolve(values, (1, 0, 1))[1:-1]


def _find_words_beside_gaps(row: AlignedRow, keys: Sequence[str]) -> np.ndarray:
    """Return [target], whether a word translates a neighbour of words that only the row or the sentence `keys` has.

    Such words, a negation for example, often change their neighbours' translations, or stand elsewhere in the target.
    """
    sentence = [_EDGE, *keys, _EDGE]
    source = [_EDGE, *row.source_keys, _EDGE]
    is_beside_gap = np.zeros(len(source), bool)
    insertions = {(sentence[start], sentence[end]) for start, end in _find_gaps(sentence, source)}
    for start, pair in enumerate(pairwise(source)):
        is_beside_gap[start : start + 2] |= pair in insertions
    for start, end in _find_gaps(source, sentence):
        is_beside_gap[[start, end]] |= (source[start], source[end]) in pairwise(sentence)
    return is_beside_gap[1:-1] @ row.posteriors > MIN_GAP_POSTERIOR


def _find_gaps(keys: Sequence[str], other_keys: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the indices of the two `keys` around each short run of words that `other_keys` lacks."""
    shared_keys = set(other_keys)
    for start, end in pairwise(index for index, key in enumerate(keys) if key in shared_keys):
        if end - start <= MAX_GAP_LENGTH + 1 and any(map(str.isalpha, "".join(keys[start + 1 : end]))):
            yield start, end

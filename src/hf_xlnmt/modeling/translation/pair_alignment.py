"""Aligning the words of one sentence pair with a model's phrase table, with no training.

The table links the words that it knows. Any other translation is inferred from its spelling, and from its position: a
link is likely next to another link, and between words that nothing else explains.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hf_xlnmt.modeling.compilation import compile_kernel, share_with_kernels
from hf_xlnmt.modeling.phrase_table.character_map import transliterate_word
from hf_xlnmt.modeling.phrase_table.stem_index import compute_overlap, extract_ngrams
from hf_xlnmt.modeling.phrase_table.table import PhraseTable
from hf_xlnmt.modeling.text.joiners import JOINER
from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.text.word_cache import WordCache
from hf_xlnmt.modeling.translation.memory_index import STEM_LENGTH

ITERATION_COUNT = 3
DIAGONAL_TENSION = 2.0
BASE_POSITION_WEIGHT = 0.1  # a link to the diagonal neighbours on one side adds 1
NEAR_LINK_WEIGHT = 0.3  # of a link that is one word further away
BOTH_SIDES_WEIGHT = 4.0

SAME_STEM_PROBABILITY = 0.5
SPELLING_PROBABILITY = 0.1  # times the cube of the overlap of two spellings
NEW_WORD_PROBABILITY = 0.001  # of a given rare target word, as the translation of an unknown word
KNOWN_WORD_NOVELTY = 0.3  # relative to an unknown word, how readily a known one takes a translation that it never had
FREQUENCY_WEIGHT = 0.25  # of a target word's frequency, in that probability
NULL_PROBABILITY = 0.25 * NEW_WORD_PROBABILITY
NULL_FREQUENCY_WEIGHT = 0.15

_PADDING = 2  # on each side of the links, for `_weigh_position`


class _SourceWord(NamedTuple):
    """Attributes:
    stem_probabilities: p(its translation has a word with this stem).
    novelty: From 0 to 1, how likely its translation is one that the table lacks.
    spellings: For an unknown word, the character n-grams of itself and of its transliteration.
    """

    stem_probabilities: dict[str, float]
    novelty: float
    spellings: list[set[str]]


class PairAligner:
    """Aligns pairs in the direction of `phrase_table`."""

    def __init__(self, phrase_table: PhraseTable, target_orthography: Orthography) -> None:
        self._table = phrase_table
        self._target_orthography = target_orthography
        self._target_word_total = sum(phrase_table.target_word_counts.values()) + 1
        self._source_words = WordCache(self._describe_source_word)
        self._target_ngrams = WordCache(extract_ngrams)

    def align_pair(self, source_keys: Sequence[str], target_keys: Sequence[str]) -> np.ndarray:
        """Return [source, target], p(the source token generated the target token). A column sums to less than 1.

        Args:
            source_keys, target_keys: The `get_source_key` of each token. Neither is empty.
        """
        source_words = [self._source_words[key] for key in source_keys]
        target_counts = np.array([self._table.target_word_counts.get(key, 0) for key in target_keys])
        frequencies = target_counts / self._target_word_total  # [target]
        is_word = np.array(list(map(self._target_orthography.is_word, target_keys)))  # [target]
        posteriors = np.zeros((len(source_keys), len(target_keys)))
        _estimate_posteriors(
            posteriors,
            np.zeros((len(source_keys) + 2 * _PADDING, len(target_keys) + 2 * _PADDING)),
            self._score_translations(source_words, target_keys),
            np.array([word.novelty for word in source_words]),
            (NEW_WORD_PROBABILITY + FREQUENCY_WEIGHT * frequencies) * is_word,
            NULL_PROBABILITY + NULL_FREQUENCY_WEIGHT * frequencies,
        )
        return posteriors.astype(np.float32)

    def _score_translations(self, source_words: list[_SourceWord], target_keys: Sequence[str]) -> np.ndarray:
        """Return [source, target], the translation probabilities by the table and by spelling."""
        target_indices = defaultdict(list)
        for target_index, key in enumerate(target_keys):
            target_indices[key[:STEM_LENGTH]].append(target_index)
        scores = np.zeros((len(source_words), len(target_keys)))
        for source_index, word in enumerate(source_words):
            for spelling in word.spellings:
                overlaps = np.array([compute_overlap(spelling, self._target_ngrams[key]) for key in target_keys])
                scores[source_index] += SPELLING_PROBABILITY * overlaps**3
            for stem in word.stem_probabilities.keys() & target_indices.keys():
                for target_index in target_indices[stem]:
                    scores[source_index, target_index] += word.stem_probabilities[stem]
        return scores

    def _describe_source_word(self, key: str) -> _SourceWord:
        stem_probabilities = defaultdict(float, {key[:STEM_LENGTH]: SAME_STEM_PROBABILITY})
        translated_mass = 0.0
        for phrase, probability in self._table.get_translation_probabilities((key,)).items():
            translated_mass += probability * bool(phrase)
            for spelling in phrase:
                target_key = self._target_orthography.get_key(spelling.replace(JOINER, "").strip())
                stem_probabilities[target_key[:STEM_LENGTH]] += probability
        if not any(map(str.isalpha, key)):
            return _SourceWord(stem_probabilities, novelty=0.0, spellings=[])
        if (key,) in self._table.entries:
            return _SourceWord(stem_probabilities, KNOWN_WORD_NOVELTY * min(translated_mass, 1), spellings=[])
        spellings = {key, transliterate_word(key, self._table.oov_model.character_map) or key}
        return _SourceWord(stem_probabilities, 1.0, [extract_ngrams(spelling) for spelling in sorted(spellings)])


@compile_kernel
def _estimate_posteriors(
    posteriors: np.ndarray,
    links: np.ndarray,
    known_scores: np.ndarray,
    novelties: np.ndarray,
    new_probabilities: np.ndarray,
    null_scores: np.ndarray,
) -> None:
    """Fill in `posteriors`, the result of `align_pair`.

    Args:
        links: Zeros, for the posteriors of the previous iteration, padded and with a total of at most 1 in each row.
        known_scores: [source, target], from `_score_translations`.
        novelties: [source], as in `_SourceWord`.
        new_probabilities: [target], of each word as a translation that the table lacks.
        null_scores: [target], of each word having no source.
    """
    source_length, target_length = known_scores.shape
    links[_PADDING - 1, _PADDING - 1] = 1  # both edges count as links
    links[-_PADDING, -_PADDING] = 1
    for iteration in range(ITERATION_COUNT + 1):
        for source in range(source_length):
            row = source + _PADDING
            link_total = links[row].sum()
            for target in range(target_length):
                score = known_scores[source, target]
                if iteration:  # the first uses only the known translations
                    availability = 1 - link_total + links[row, target + _PADDING]  # p(it has no other translation)
                    score += novelties[source] * new_probabilities[target] * availability
                    score *= _weigh_position(links, row, target + _PADDING)
                distance = abs((source + 0.5) / source_length - (target + 0.5) / target_length)
                posteriors[source, target] = score * math.exp(-DIAGONAL_TENSION * distance)
        for target in range(target_length):
            total_score = posteriors[:, target].sum() + null_scores[target]
            for source in range(source_length):
                posteriors[source, target] /= total_score
        for source in range(source_length):
            fertility = max(posteriors[source].sum(), 1.0)
            for target in range(target_length):
                links[source + _PADDING, target + _PADDING] = posteriors[source, target] / fertility


@share_with_kernels
def _weigh_position(links: np.ndarray, row: int, column: int) -> float:
    """Return the prior of the link at `links[row, column]`, given the links before and after it."""
    near_before = links[row - 2, column - 1] + links[row - 1, column - 2] + links[row - 2, column - 2]
    near_after = links[row + 2, column + 1] + links[row + 1, column + 2] + links[row + 2, column + 2]
    before = min(links[row - 1, column - 1] + NEAR_LINK_WEIGHT * near_before, 1.0)
    after = min(links[row + 1, column + 1] + NEAR_LINK_WEIGHT * near_after, 1.0)
    return BASE_POSITION_WEIGHT + before + after + BOTH_SIDES_WEIGHT * before * after

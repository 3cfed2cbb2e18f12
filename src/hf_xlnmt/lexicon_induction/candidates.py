"""The known words that spelling similarity or a dictionary proposes for a new word, with their prior odds."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from hf_xlnmt.lexicon_induction.known_words import KnownWord, KnownWords

# Each of these is compared with twice as many known words.
MAX_COMPARED_WORDS = 2000
MAX_FUNCTION_WORDS = 150  # short and irregular, but with enough contexts to choose among candidates of any spelling

MIN_SPELLING_SIMILARITY = 0.55
DISSIMILAR_ODDS = 0.002  # of a known word with no letter in common
SIMILARITY_WEIGHT = 5.0  # the log of the factor by which an identical spelling raises those odds

TARGET_SENSE_ODDS = 0.15  # of a dictionary sense in the target language; one in a source language has 1
MIN_RELIABLE_COUNT = 10  # a rarer synonym of a sense is discounted in proportion
SYNONYM_SPELLING_FLOOR = 0.1


def compute_spelling_similarity(first_word: str, second_word: str) -> float:
    """Return the normalized insertion-deletion similarity, from 0 to 1, without diacritics and punctuation."""
    return Indel.normalized_similarity(_strip_marks(first_word), _strip_marks(second_word))


def find_spelling_candidates(words: Iterable[str], known_words: KnownWords) -> dict[str, dict[KnownWord, float]]:
    """Return the odds of the candidates of the first `MAX_COMPARED_WORDS` `words`, the most frequent of their text."""
    relatedness = known_words.relatedness
    frequencies = known_words.frequencies
    frequent_words = list(islice(words, MAX_COMPARED_WORDS))
    ranked_candidates = sorted(frequencies, key=lambda word: -frequencies[word] * relatedness[word.language])
    candidates = ranked_candidates[: 2 * MAX_COMPARED_WORDS]

    similarities = cdist(
        [_strip_marks(word) for word in frequent_words],
        [_strip_marks(candidate.key) for candidate in candidates],
        scorer=Indel.normalized_similarity,
    )  # [words, candidates]
    language_weights = [relatedness[candidate.language] for candidate in candidates]  # [candidates]
    odds = DISSIMILAR_ODDS * np.exp(SIMILARITY_WEIGHT * similarities**2) * language_weights  # [words, candidates]
    is_candidate = similarities >= MIN_SPELLING_SIMILARITY  # [words, candidates]
    is_candidate[:MAX_FUNCTION_WORDS, : 2 * MAX_FUNCTION_WORDS] = True
    return {
        word: {candidates[column]: odds[row, column] for column in np.flatnonzero(is_candidate[row])}
        for row, word in enumerate(frequent_words)
    }


def find_dictionary_candidates(
    headword: str, senses: Iterable[KnownWord], known_words: KnownWords
) -> dict[KnownWord, float]:
    """Return the odds of a headword's `senses` and of their synonyms in other languages. They sum to at least 1."""
    weights = defaultdict[KnownWord, float](float)
    for sense in senses:
        weights[sense] += TARGET_SENSE_ODDS if sense.language == known_words.target_language else 1
        synonyms = known_words.words_by_meaning.get(known_words.get_best_meaning(sense), {})
        for synonym, probability in synonyms.items():
            if synonym == sense or synonym.language != sense.language:
                reliability = min(known_words.counts_by_key[synonym.key] / MIN_RELIABLE_COUNT, 1)
                weights[synonym] += probability * known_words.relatedness[synonym.language] * reliability

    odds = {}
    for candidate, weight in weights.items():
        similarity = Indel.normalized_similarity(headword, candidate.key)
        odds[candidate] = weight * (SYNONYM_SPELLING_FLOOR + similarity**2)
    normalizer = min(sum(odds.values()), 1)
    return {candidate: candidate_odds / normalizer for candidate, candidate_odds in odds.items()}


def _strip_marks(word: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFD", word)))

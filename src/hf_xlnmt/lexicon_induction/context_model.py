"""Scoring a candidate meaning of a word by the word's neighbours, as in decipherment (Dou and Knight 2013)."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from hf_xlnmt.lexicon_induction.known_words import KnownWord, KnownWords

PSEUDO_COUNT = 1.0  # a phrase table lacks the bigrams that occur once
MAX_NEIGHBORS = 60  # on each side of a word
UNKNOWN_MEANING_ID = 0
LEFT_ID_SHIFT = 32  # a bigram's key is left_id << LEFT_ID_SHIFT | right_id
SENTINEL_KEY = 1 << 62  # above every key, so that a binary search always returns a valid index


class ContextModel:
    """Bigram counts of meanings in the known languages, and of words in the text of the new language."""

    def __init__(self, known_words: KnownWords, lines: Sequence[Sequence[str]]) -> None:
        """Count the bigrams of the phrase tables in `known_words`, and of `lines`, which are lists of source keys."""
        self._meaning_ids = {"": UNKNOWN_MEANING_ID}
        unigram_counts = defaultdict[int, float](float)
        bigram_counts = defaultdict[int, float](float)
        for language, table in known_words.tables.items():
            id_by_key = {}
            for key in table.list_source_words():
                meaning = known_words.get_best_meaning(KnownWord(language, key))
                id_by_key[key] = self._meaning_ids.setdefault(meaning, len(self._meaning_ids))
            for phrase, entry in table.entries.items():
                ids = [id_by_key.get(key, UNKNOWN_MEANING_ID) for key in phrase]
                weighted_count = entry.source_count * known_words.relatedness[language]
                if len(ids) == 1:
                    unigram_counts[ids[0]] += weighted_count
                elif len(ids) == 2 and UNKNOWN_MEANING_ID not in ids:
                    bigram_counts[ids[0] << LEFT_ID_SHIFT | ids[1]] += weighted_count

        bigram_keys = [*sorted(bigram_counts), SENTINEL_KEY]
        self._has_bigrams = bool(bigram_counts)
        self._bigram_keys = np.array(bigram_keys)  # [bigrams + 1]
        self._bigram_counts = np.array([bigram_counts.get(key, 0) for key in bigram_keys])  # [bigrams + 1]
        self._unigram_counts = np.array([unigram_counts[index] for index in self._meaning_ids.values()])  # [meanings]

        self._left_neighbors = defaultdict[str, Counter[str]](Counter)
        self._right_neighbors = defaultdict[str, Counter[str]](Counter)
        for (left_word, right_word), count in Counter(pair for line in lines for pair in pairwise(line)).items():
            self._left_neighbors[right_word][left_word] = count
            self._right_neighbors[left_word][right_word] = count

    def score_meanings(self, word: str, candidates: Sequence[str], meanings: Mapping[str, str]) -> np.ndarray:
        """Return each candidate's mean pointwise mutual information with the meanings of the word's neighbours.

        Args:
            word: A word of the new language.
            candidates: Its possible meanings.
            meanings: The meaning of each word that is matched already. Any other word is its own meaning.

        Returns:
            The scores, with shape [candidates].
        """
        weighted_sums = np.zeros(len(candidates))  # [candidates]
        if not self._has_bigrams:
            return weighted_sums
        candidate_ids = self._get_meaning_ids(candidates)[:, None]  # [candidates, 1]
        total_weight = 0.0
        for neighbors_by_word in (self._left_neighbors, self._right_neighbors):
            if word not in neighbors_by_word:
                continue
            neighbor_counts = dict(neighbors_by_word[word].most_common(MAX_NEIGHBORS))
            neighbor_ids = self._get_meaning_ids([meanings.get(key, key) for key in neighbor_counts])  # [neighbors]
            weights = np.sqrt(list(neighbor_counts.values()))  # [neighbors]
            if neighbors_by_word is self._left_neighbors:
                scores = self._compute_pmi(neighbor_ids, candidate_ids)  # [candidates, neighbors]
            else:
                scores = self._compute_pmi(candidate_ids, neighbor_ids)
            weighted_sums += scores @ weights
            total_weight += weights.sum()
        return weighted_sums / max(total_weight, 1)

    def _get_meaning_ids(self, meanings: Sequence[str]) -> np.ndarray:
        return np.array([self._meaning_ids.get(meaning, UNKNOWN_MEANING_ID) for meaning in meanings])

    def _compute_pmi(self, left_ids: np.ndarray, right_ids: np.ndarray) -> np.ndarray:
        """Return the smoothed log(observed count / expected count) of each bigram. The arguments are broadcast."""
        keys = left_ids << LEFT_ID_SHIFT | right_ids
        indices = self._bigram_keys.searchsorted(keys)
        observed_counts = self._bigram_counts[indices] * (self._bigram_keys[indices] == keys)
        expected_counts = self._unigram_counts[left_ids] * self._unigram_counts[right_ids] / self._unigram_counts.sum()
        return np.log((observed_counts + PSEUDO_COUNT) / (expected_counts + PSEUDO_COUNT))

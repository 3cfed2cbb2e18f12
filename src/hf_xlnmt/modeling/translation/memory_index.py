"""The pairs of a translation memory, in inverted indexes that grow one pair at a time.

A term is the stem of a source word. Numbers, marks and markup have none.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.text.protected_spans import is_markup
from hf_xlnmt.modeling.text.word_cache import WordCache
from hf_xlnmt.modeling.top_k import select_top_k
from hf_xlnmt.modeling.translation.number_substitution import is_number

STEM_LENGTH = 5  # characters; a small memory has too few of each inflected form
MAX_POSTINGS = 2000  # a term in more rows than this selects candidates only if the sentence has no rarer one
CANDIDATE_COUNT = 12  # of each index, the rows whose word order is compared with the sentence's
BIGRAM_WEIGHT = 0.5

Terms = tuple[str, ...]


@dataclass(eq=False, slots=True)
class IndexedRow:
    """A pair as it was typed. `alignment` is the `AlignedRow` that `MemoryGuide` computes when it first needs it."""

    source: str
    target: str
    terms: Terms
    alignment: Any = None


class SimilarRow(NamedTuple):
    """Attributes:
    similarity: From 0 to 1.
    recency: Higher for a newer row. All training pairs have the same, the lowest.
    """

    row: IndexedRow
    similarity: float
    recency: int


class MemoryIndex:
    """The rows of one origin, such as a list of files, oldest first.

    Attributes:
        is_training_data: Whether the rows are the model's training pairs, which its phrase table has counted.
        max_source_length: In tokens.
    """

    def __init__(
        self, pairs: Iterable[tuple[str, str]], source_orthography: Orthography, is_training_data: bool = False
    ) -> None:
        self.is_training_data = is_training_data
        self.rows: list[IndexedRow] = []
        self.max_source_length = 0
        self._orthography = source_orthography
        self._get_term = WordCache(self._compute_term).__getitem__
        self._postings: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._rows_by_terms: dict[Terms, list[IndexedRow]] = defaultdict(list)
        self._term_counts = array("i")
        self._source_keys: set[str] = set()
        for source, target in pairs:
            self.add_pair(source, target)

    def add_pair(self, source: str, target: str) -> None:
        words = self._orthography.split_words(source)
        row = IndexedRow(source, target, self.extract_terms(words))
        row_index = len(self.rows)
        self.rows.append(row)
        self._term_counts.append(len(row.terms))
        self._rows_by_terms[row.terms].append(row)
        for term in set(row.terms):
            self._postings[term].append(row_index)
        self._source_keys.update(map(self._orthography.get_key, words))
        self.max_source_length = max(self.max_source_length, len(words))

    def extract_terms(self, words: Iterable[str]) -> Terms:
        return tuple(filter(None, map(self._get_term, words)))

    def get_rows_with_terms(self, terms: Terms) -> Sequence[IndexedRow]:
        """Return the rows whose terms are exactly `terms`, oldest first."""
        return self._rows_by_terms.get(terms, ())

    def iterate_rows_with_word(self, key: str, max_scanned_rows: int) -> Iterator[IndexedRow]:
        """Yield, newest first, the rows that have a word whose `get_key` is `key`, among the newest with its stem."""
        if key not in self._source_keys:
            return
        for row_index in reversed(self._postings.get(key[:STEM_LENGTH], ())[-max_scanned_rows:]):
            row = self.rows[row_index]
            if key in map(self._orthography.get_key, self._orthography.split_words(row.source)):
                yield row

    def count_rows_with_term(self, term: str) -> int:
        return len(self._postings.get(term, ()))

    def select_candidates(self, term_weights: dict[str, float]) -> list[int]:
        """Return the indices of the rows that share the most weight with a sentence for their length."""
        terms = sorted((term for term in term_weights if term in self._postings), key=self.count_rows_with_term)
        terms = [term for term in terms if self.count_rows_with_term(term) <= MAX_POSTINGS] or terms[:1]
        if not terms:
            return []
        postings = [self._postings[term][-MAX_POSTINGS:] for term in terms]
        weights = np.repeat([term_weights[term] for term in terms], [len(row_indices) for row_indices in postings])
        shared_weights = np.bincount(np.concatenate(postings), weights)  # [up to rows]
        row_indices = (shared_weights > shared_weights.max() / 4).nonzero()[0][::-1]  # a newer row wins a tie
        term_counts = np.asarray(self._term_counts)[row_indices]
        scores = shared_weights[row_indices] / np.sqrt(term_counts + len(term_weights))
        return row_indices[select_top_k(scores[None], CANDIDATE_COUNT).columns].tolist()

    def _compute_term(self, word: str) -> str:
        if not any(map(str.isalpha, word)) or is_number(word, self._orthography) or is_markup(word):
            return ""
        return self._orthography.get_key(word)[:STEM_LENGTH]


def find_similar_rows(indexes: Sequence[MemoryIndex], words: Sequence[str]) -> list[SimilarRow]:
    """Return the rows that are most similar to a sentence, best first. The newer row wins a tie.

    The similarity approximates the TF-IDF cosine over terms and their bigrams. A row's norm is estimated from its
    length, so adding a row changes no other's entry.

    Args:
        indexes: At least one, oldest first.
        words: The sentence's tokens.
    """
    terms = indexes[0].extract_terms(words)
    row_count = sum(len(index.rows) for index in indexes)
    max_idf = math.log((row_count + 2) / 0.5)
    idfs = {
        term: math.log((row_count + 2) / (sum(index.count_rows_with_term(term) for index in indexes) + 0.5))
        for term in terms
    }
    term_weights = {term: idf**2 for term, idf in idfs.items()}
    bigram_weights = {
        (first, second): BIGRAM_WEIGHT * min(idfs[first] + idfs[second], max_idf) ** 2
        for first, second in pairwise(terms)
    }
    total_weight = sum(term_weights.values()) + sum(bigram_weights.values())

    similar_rows = []
    for index_number, index in enumerate(indexes):
        for row_index in index.select_candidates(term_weights):
            row = index.rows[row_index]
            shared_weight = math.fsum(map(term_weights.__getitem__, term_weights.keys() & row.terms))
            shared_weight += math.fsum(map(bigram_weights.__getitem__, bigram_weights.keys() & pairwise(row.terms)))
            shared_fraction = shared_weight / total_weight
            similarity = shared_fraction / math.sqrt(max(len(row.terms) / len(terms), shared_fraction))
            recency = -1 if index.is_training_data else index_number * row_count + row_index
            similar_rows.append(SimilarRow(row, min(similarity, 1.0), recency))
    return sorted(similar_rows, key=lambda similar: (similar.similarity, similar.recency))[::-1]
